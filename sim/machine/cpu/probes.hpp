#pragma once

#include <set>
#include <vector>

#include "sim/machine/cpu/cpu_observer.hpp"
#include "sim/machine/cpu/decoder/instruction.hpp"
#include "sim/machine/cpu/timing/pipeline.hpp"

namespace beamsim {

/// The observers of the core, and what they have asked to hear of. None of it is part of the machine's state,
/// and none of it changes a run: it only makes the recompiler leave more to Unicorn, or take notes.
class Probes : NonCopyable {
 public:
  /// While tracing, the core runs at most so many cycles between deliveries.
  static constexpr Cycle batch_cycles = 1024;

  Probes() { cursor = records_.data(); }

  ObserverList<CpuObserver> observers;
  bool replaying = false;

  template <class Event, class... Arguments>
  void notify(Event event, const Arguments&... arguments) const {
    observers.notify(replaying, event, arguments...);
  }

  std::multiset<u32> breakpoints;
  std::vector<Watchpoint> watchpoints;
  bool is_watched(const Instruction& in, u32 address) const {
    for (const Watchpoint& watchpoint : watchpoints) {
      if (watchpoint.sees(address, in.bytes(), in.is_store())) return true;
    }
    return false;
  }

  unsigned tracers = 0;
  bool tracing() const { return tracers != 0; }
  /// Where the next record goes. Host code moves it too.
  Executed* cursor = nullptr;
  /// All that is known of a record before the instruction runs.
  static Executed describe(const Instruction& in, Outcome outcome, unsigned cycles);
  /// Records are taken from `start` until they are delivered.
  void begin_batch(Cycle start) { start_ = start; }
  void deliver();

 private:
  Cycle start_ = 0;
  // Two instructions in three may take no time, and the last may begin an IT block.
  std::array<Executed, 3 * batch_cycles + 8> records_;
};

}  // namespace beamsim
