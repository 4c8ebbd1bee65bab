// A state's checksum says nothing of one that was made by hand.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "peripherals/core/archive.hpp"
#include "sim/host/output_file.hpp"
#include "sim/session/state/state_file.hpp"
#include "tests/fuzz/scene.hpp"

namespace beamsim::fuzz {
namespace {

/// Where each value of each section lies.
class Layout final : Archive {
 public:
  struct Value {
    size_t offset;
    size_t size;
  };

  explicit Layout(Machine& machine) : Archive(Purpose::save) { (*this)(machine); }

  std::map<std::string, std::vector<Value>> sections;

 private:
  bool has_sections() const override { return true; }
  void begin_section(std::string_view name) override { open_.push_back(&sections[std::string(name)]); }
  void end_section() override { open_.pop_back(); }
  void transfer_numbers(void* /*numbers*/, size_t width, size_t count, Kind /*kind*/) override {
    std::vector<Value>& values = *open_.back();
    if (count > 0)
      values.push_back({values.empty() ? 0 : values.back().offset + values.back().size, width * count});
  }

  std::vector<std::vector<Value>*> open_;
};

/// The device whose state, register or event a section holds.
std::string_view device_of(std::string_view section) {
  for (const std::string_view prefix : {"events.", "SAMD21."}) {
    if (section.starts_with(prefix)) section.remove_prefix(prefix.size());
  }
  return section.substr(0, section.find('.'));
}

/// Sections that differ from power-on are in use, and so are chosen more often. Most sections hold a single
/// register or event, and would crowd out the larger ones if they were chosen as often.
size_t choose_section(Random& random, const state_format::Sections& sections, Session& session) {
  const auto scene =
      std::ranges::find(scenes(), session.options().path, [](const Scene& one) { return one.options.path; });
  while (true) {
    const size_t index = random.below(sections.size());
    const std::string& bytes = sections[index].bytes;
    if (bytes.empty() || (bytes.size() <= sizeof(Cycle) + 1 && !random.one_in(4))) continue;
    if (bytes != scene->moments.front()[index].bytes || random.one_in(10)) return index;
  }
}

void damage_value(Random& random, state_format::Section& section, const std::vector<Layout::Value>& values) {
  // Long lists lie between the values that matter most.
  const size_t near_end = random.below(std::min<size_t>(values.size(), 100));
  auto [offset, size] =
      values[random.pick<size_t>({random.below(values.size()), near_end, values.size() - 1 - near_end})];
  if (size > sizeof(u64)) {  // An array of numbers.
    const size_t part = 1 << random.below(4);
    offset += random.below(size / part) * part;
    size = part;
  }
  mutate_number(random, section.bytes, offset, size);
  fmt::print("{}: {} bytes at {} of {}\n", section.name, size, offset, section.bytes.size());
}

}  // namespace

/// Whatever the parts' own checks let through must neither crash nor hang the host.
void state_values(Random& random) {
  const std::unique_ptr<Session> session = enter_scene(random);
  Machine& machine = session->machine();
  state_format::Sections sections = state_format::sections_of(machine);
  const Layout layout(machine);
  const size_t index = choose_section(random, sections, *session);
  // Each change that is let through stays, until there are a few.
  for (u32 tries = 0, left = 1 + random.of_bits(2); tries < 8 && left > 0; ++tries) {
    std::string before = sections[index].bytes;
    damage_value(random, sections[index], layout.sections.at(sections[index].name));
    try {
      state_format::load(sections, machine);
      --left;
    } catch (const std::exception& error) {
      fmt::print("refused: {}\n", error.what());
      sections[index].bytes = std::move(before);
    }
  }
  state_format::load(sections, machine);
  session->resume_elsewhere();
  look_at(*session);
  if (random.one_in(20)) {
    SessionOptions options = session->options();
    options.prepare = [&](Session& other) {
      state_format::load(sections, other.machine());
      other.resume_elsewhere();
    };
    return run_with_outputs(random, options);
  }
  machine.run_until(machine.now() + random.below(random.one_in(8) ? 6'000'000 : 200'000));
  inject_accesses(random, *session, device_of(sections[index].name));
  machine.run_until(machine.now() + random.below(200'000));
  look_at(*session);
  state_format::sections_of(machine);
}

void state_file(Random& random) {
  const std::unique_ptr<Session> session = enter_scene(random);
  state_format::Sections sections = state_format::decode(encode_state(*session));
  // The last few are not the machine's.
  state_format::Section& section =
      sections[sections.size() - 1 - random.below(random.pick<size_t>({6, sections.size()}))];
  switch (random.below(7)) {
    case 0: mutate(random, section.name); break;
    case 1: section.version = random.of_bits(2); break;
    case 2: section = random.pick(sections); break;
    case 3: sections.erase(sections.begin() + (&section - sections.data())); break;
    default: mutate(random, section.bytes);
  }
  std::string bytes = state_format::encode(sections);
  if (random.one_in(10)) mutate(random, bytes);
  write_file("state", bytes);
  if (accepts([&] { StateFile("state", *session).load(); })) {
    session->run_until(session->seconds() + 0.002);
    encode_state(*session);
  }
}

}  // namespace beamsim::fuzz
