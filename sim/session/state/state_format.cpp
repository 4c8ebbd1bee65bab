#include "sim/session/state/state_format.hpp"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <map>

#include "base/user_error.hpp"
#include "sim/machine/machine.hpp"
#include "sim/session/state/positional_states.hpp"

namespace beamsim::state_format {
namespace {

constexpr std::string_view magic = "beamsim state\r\n\x1a";
constexpr u32 positional_container = 1;
constexpr u32 container_version = 2;
constexpr size_t max_sections = 10'000;

/// Turns one section of version `from` into the next version. It may draw on the other sections.
struct Migration {
  std::string_view section;
  u32 from;
  void (*apply)(std::string& bytes, const Sections& all);
};

/// To change what a released section holds, add a line here. That is what raises its version.
constexpr std::array<Migration, 0> migrations{};

class SectionWriter final : public Archive {
 public:
  SectionWriter() : Archive(Purpose::save) {}

  bool has_sections() const override { return true; }
  void begin_section(std::string_view name) override {
    const auto [entry, is_new] = indices_.try_emplace(std::string(name), sections.size());
    if (is_new) sections.push_back({entry->first, version_of(name)});
    open_.push_back(entry->second);
  }
  void end_section() override { open_.pop_back(); }

  Sections sections;

 private:
  void transfer_numbers(void* numbers, size_t width, size_t count, Kind /*kind*/) override {
    sections[open_.back()].bytes.append(static_cast<const char*>(numbers), width * count);
  }

  std::map<std::string, size_t> indices_;
  std::vector<size_t> open_;
};

class SectionReader final : public Archive {
 public:
  explicit SectionReader(const Sections& sections) : Archive(Purpose::load) {
    for (const Section& section : sections) cursors_.try_emplace(section.name, Cursor{section.bytes});
  }

  bool has_sections() const override { return true; }
  void begin_section(std::string_view name) override {
    const auto found = cursors_.find(name);
    if (found == cursors_.end()) throw std::runtime_error(fmt::format("it has no section {}", name));
    found->second.opened = true;
    open_.push_back(&found->second);
  }
  void end_section() override { open_.pop_back(); }

  void require_all_read() const {
    for (const auto& [name, cursor] : cursors_) {
      if (cursor.opened && !cursor.unread.empty()) refuse("a section", " is too long");
    }
  }

 private:
  struct Cursor {
    std::string_view unread;
    bool opened = false;
  };

  void transfer_numbers(void* numbers, size_t width, size_t count, Kind /*kind*/) override {
    take(open_.back()->unread, width * count).copy(static_cast<char*>(numbers), width * count);
  }

  std::map<std::string_view, Cursor> cursors_;
  std::vector<Cursor*> open_;
};

template <class Number>
Number take_number(std::string_view& bytes) {
  Number number{};
  load_state(take(bytes, sizeof number), number);
  return number;
}

std::string unpack(std::string_view packed) {
  const u64 size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string bytes(size <= max_bytes ? size : 0, '\0');
  if (size > max_bytes || ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != size) {
    throw UserError("the state is damaged: it cannot be unpacked");
  }
  return bytes;
}

void migrate(Sections& sections) {
  for (const Migration& migration : migrations) {
    const auto section = std::ranges::find(sections, migration.section, &Section::name);
    if (section == sections.end() || section->version != migration.from) continue;
    migration.apply(section->bytes, sections);
    ++section->version;
  }
  for (const Section& section : sections) {
    if (section.version != version_of(section.name)) refuse_as_newer();
  }
}

}  // namespace

u32 version_of(std::string_view name) {
  return 1 + static_cast<u32>(std::ranges::count(migrations, name, &Migration::section));
}

const Section* find_optional(const Sections& sections, std::string_view name) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() ? &*found : nullptr;
}

const Section& find(const Sections& sections, std::string_view name) {
  const Section* found = find_optional(sections, name);
  if (found == nullptr) throw UserError(fmt::format("the state is damaged: it has no section {}", name));
  return *found;
}

std::string_view take(std::string_view& bytes, size_t size) {
  if (bytes.size() < size) throw UserError("the state is damaged: it ends too soon");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

Sections sections_of(Machine& machine) {
  SectionWriter writer;
  writer(machine);
  return std::move(writer.sections);
}

void add_missing(Sections& sections, const Sections& power_on) {
  for (const Section& section : power_on) {
    if (find_optional(sections, section.name) == nullptr) sections.push_back(section);
  }
}

void load(const Sections& sections, Machine& machine) {
  SectionReader reader(sections);
  reader(machine);
  reader.require_all_read();
}

std::string encode(const Sections& sections) {
  std::string body;
  for (const Section& section : sections) {
    auto name_size = static_cast<u8>(section.name.size());
    auto size = static_cast<u32>(section.bytes.size());
    u32 version = section.version;
    body += save_state(name_size);
    body += section.name;
    body += save_state(version, size);
    body += section.bytes;
  }
  std::string packed(ZSTD_compressBound(body.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), body.data(), body.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  packed.resize(size);

  u32 version = container_version;
  u64 checksum = XXH3_64bits(packed.data(), packed.size());
  return std::string(magic) + save_state(version, checksum) + packed;
}

Sections decode(std::string_view file) {
  if (!file.starts_with(magic)) throw UserError("this is not a state that beamsim has saved");
  file.remove_prefix(magic.size());
  const auto container = take_number<u32>(file);
  if (container != container_version && container != positional_container) refuse_as_newer();
  const auto checksum = take_number<u64>(file);
  if (checksum != XXH3_64bits(file.data(), file.size()))
    throw UserError("the state is damaged: its checksum is wrong");

  const std::string body = unpack(file);
  Sections sections;
  for (std::string_view rest = body; !rest.empty();) {
    if (sections.size() == max_sections) throw UserError("the state is damaged: it has too many sections");
    Section& section = sections.emplace_back();
    section.name = take(rest, take_number<u8>(rest));
    section.version = take_number<u32>(rest);
    section.bytes = take(rest, take_number<u32>(rest));
  }
  if (container == positional_container) name_positional_parts(sections);
  migrate(sections);
  return sections;
}

void refuse_as_newer() { throw UserError("the state was saved by a newer beamsim"); }

}  // namespace beamsim::state_format
