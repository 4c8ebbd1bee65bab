#pragma once

#include "sim/machine/cpu/jit/trace.hpp"

namespace beamsim::jit {

/// A loop in which each iteration does just what the last did, until an event changes memory or interrupts
/// it. Its iterations need only be counted and timed.
class WaitLoop {
 public:
  /// Nothing unless the trace is provably such a loop.
  static std::optional<WaitLoop> find(const Trace& trace, Bus& bus);

  struct Skipped {
    Cycle cycles;
    u64 instructions;
  };
  /// To be called after a whole iteration. It leaves room for one more before the horizon, which puts the
  /// flash caches just as the skipped ones would have.
  Skipped skip(Cycle start, Cycle horizon) const;
  /// It skips nothing if the horizon is no further away than this.
  unsigned reach() const { return 2 * longest_; }

 private:
  Cycle iterate(Cycle time) const;

  Contention* sram_ = nullptr;
  std::vector<unsigned> sram_accesses_;  // The cycle of each in an iteration without stalls.
  unsigned cycles_ = 0;
  unsigned longest_ = 0;
  u64 instructions_ = 0;
};

}  // namespace beamsim::jit
