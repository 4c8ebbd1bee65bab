#pragma once

#include "sim/machine/cpu/jit/trace.hpp"

namespace beamsim::jit {

/// An idle loop: each iteration does just what the last did, until an event changes memory or interrupts it.
/// So its iterations need only be counted and timed.
class WaitLoop {
 public:
  /// Empty unless the trace is provably such a loop.
  static std::optional<WaitLoop> find(const Trace& trace, Bus& bus);

  /// While the core traces, the iterations that are skipped go to the log, as passes along that path.
  void log_to(PassLog& log, u32 path);

  struct Skipped {
    Cycle cycles;
    u64 instructions;
  };
  /// To be called after a whole iteration. It leaves time to run one more before the horizon, which leaves
  /// the flash caches as the skipped ones would have.
  Skipped skip(Cycle start, Cycle horizon) const;
  /// The horizon must be further away than this.
  unsigned min_distance() const { return 3 * cycles_; }

 private:
  struct SramAccess {
    unsigned at = 0;  ///< Its cycle in an iteration without stalls.
    size_t step = 0;
    LogEntry::Kind stall = LogEntry::Kind::data_stall;
    u32 path = 0;  ///< That of its stalls in the log.
  };

  template <bool is_plain, bool logs>
  class Skipper;

  void log_stalls(Cycle time) const;

  Contention* sram_ = nullptr;
  std::vector<SramAccess> sram_accesses_;
  PassLog* log_ = nullptr;
  u32 path_ = 0;
  unsigned addresses_ = 0;  // That an iteration logs.
  unsigned cycles_ = 0;
  unsigned worst_cycles_ = 0;
  u64 instructions_ = 0;
};

}  // namespace beamsim::jit
