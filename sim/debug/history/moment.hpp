#pragma once

#include <compare>

#include "sim/machine/machine.hpp"

namespace beamsim {

/// A place between two instructions of a run. The cycle alone is ambiguous, since some instructions take no
/// time.
struct Moment {
  Cycle cycle = 0;
  u64 instructions = 0;

  static Moment of(const Machine& machine) { return {machine.now(), machine.instructions()}; }
  auto operator<=>(const Moment&) const = default;
};

}  // namespace beamsim
