#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "peripherals/core/archive.hpp"
#include "sim/machine/machine.hpp"

/// A state file is a list of named sections, each with its own version, so that a release can bring those of
/// an older one up to date. docs/save-states.md describes the bytes.
namespace beamsim::state_format {

struct Section {
  std::string name;
  u32 version = 0;
  std::string bytes;
};
using Sections = std::vector<Section>;

constexpr size_t max_bytes = size_t{384} << 20;

/// The version that this release writes.
u32 version_of(std::string_view name);

template <class... Values>
Section section(const char* name, Values... values) {
  return {name, version_of(name), save_state(values...)};
}

/// A name from the file, made fit for a terminal.
std::string shown(std::string name);

/// The machine's state, cut where its parts begin sections.
Sections sections_of(Machine& machine);
/// Throws if a section is missing, or is not what its part reads. The machine is then fit for nothing.
void load(const Sections& sections, Machine& machine);
/// Throws if there is none.
const Section& find(const Sections& sections, std::string_view name);
/// Null if there is none.
const Section* find_optional(const Sections& sections, std::string_view name);

std::string encode(const Sections& sections);
/// Gives this release's versions. Throws `UserError`, with a cause that does not name the file.
Sections decode(std::string_view file);

}  // namespace beamsim::state_format
