#include "sim/session/state/state_format.hpp"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <bit>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::state_format {
namespace {

static_assert(std::endian::native == std::endian::little, "state files hold numbers as the host does");

constexpr std::string_view magic = "beamsim state\r\n\x1a";
constexpr u32 container_version = 1;
constexpr size_t max_sections = 1000;

/// Turns one section of version `from` into the next version. It may draw on the other sections.
struct Migration {
  std::string_view section;
  u32 from;
  void (*apply)(std::string& bytes, const Sections& all);
};

/// To change what a released section holds, add a line here. That is what raises its version.
constexpr std::array<Migration, 0> migrations{};

template <class Number>
void put(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string_view take(std::string_view& in, size_t size) {
  if (in.size() < size) throw UserError("the state is damaged: it ends too soon");
  const std::string_view taken = in.substr(0, size);
  in.remove_prefix(size);
  return taken;
}

template <class Number>
Number take(std::string_view& in) {
  Number number{};
  take(in, sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

[[noreturn]] void refuse_as_newer() { throw UserError("the state was saved by a newer beamsim"); }

std::string unpack(std::string_view packed) {
  const u64 size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string bytes(size <= max_bytes ? size : 0, '\0');
  if (size > max_bytes || ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != size) {
    throw UserError("the state is damaged: it cannot be unpacked");
  }
  return bytes;
}

}  // namespace

u32 version_of(std::string_view name) {
  return 1 + static_cast<u32>(std::ranges::count(migrations, name, &Migration::section));
}

Sections sections_of(Machine& machine) {
  Sections sections;
  std::ostringstream out;
  const auto close_section = [&] {
    if (!sections.empty()) sections.back().bytes = out.str();
    out.str({});
  };
  Archive archive(out);
  archive.on_section = [&](std::string_view name) {
    close_section();
    sections.push_back({std::string(name), version_of(name)});
  };
  archive(machine);
  close_section();
  return sections;
}

std::string shown(std::string name) {
  constexpr size_t longest = 100;
  name.resize(std::min(name.size(), longest));
  std::ranges::replace_if(
      name, [](u8 byte) { return std::isprint(byte) == 0; }, '?');
  return name;
}

const Section* find_optional(const Sections& sections, std::string_view name) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() ? &*found : nullptr;
}

const Section& find(const Sections& sections, std::string_view name) {
  const Section* found = find_optional(sections, name);
  if (found == nullptr) throw std::runtime_error(fmt::format("it has no section {}", name));
  return *found;
}

void load(const Sections& sections, Machine& machine) {
  std::istringstream in;
  const auto close_section = [&] {
    if (in.rdbuf()->in_avail() > 0) throw std::runtime_error("a section is too long");
  };
  Archive archive(in);
  archive.on_section = [&](std::string_view name) {
    close_section();
    in.str(find(sections, name).bytes);
  };
  archive(machine);
  close_section();
}

std::string encode(const Sections& sections) {
  std::string body;
  for (const auto& [name, version, bytes] : sections) {
    put(body, static_cast<u8>(name.size()));
    body += name;
    put(body, version);
    put(body, static_cast<u32>(bytes.size()));
    body += bytes;
  }
  std::string packed(ZSTD_compressBound(body.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), body.data(), body.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  packed.resize(size);

  std::string file(magic);
  put(file, container_version);
  put<u64>(file, XXH3_64bits(packed.data(), packed.size()));
  return file + packed;
}

Sections decode(std::string_view file) {
  if (!file.starts_with(magic)) throw UserError("this is not a state that beamsim has saved");
  file.remove_prefix(magic.size());
  if (take<u32>(file) != container_version) refuse_as_newer();
  const auto checksum = take<u64>(file);
  if (checksum != XXH3_64bits(file.data(), file.size()))
    throw UserError("the state is damaged: its checksum is wrong");

  const std::string body = unpack(file);
  Sections sections;
  for (std::string_view rest = body; !rest.empty() && sections.size() < max_sections;) {
    Section& section = sections.emplace_back();
    section.name = take(rest, take<u8>(rest));
    section.version = take<u32>(rest);
    section.bytes = take(rest, take<u32>(rest));
  }
  for (const Migration& migration : migrations) {
    auto section = std::ranges::find(sections, migration.section, &Section::name);
    if (section == sections.end() || section->version != migration.from) continue;
    migration.apply(section->bytes, sections);
    ++section->version;
  }
  for (const Section& section : sections) {
    if (section.version != version_of(section.name)) refuse_as_newer();
  }
  return sections;
}

}  // namespace beamsim::state_format
