#pragma once

#include <algorithm>

#include "base/types.hpp"

namespace beamsim {

/// One run of an exception's handler.
struct HandlerCall {
  unsigned exception = 0;
  Cycle raised = 0;
  Cycle started = 0;
  Cycle ended = never;  ///< Until it has returned.
  // Only where the CPU stores the pixels: the WFI that holds them back until they are due.
  Cycle waited = never;
  Cycle woken = never;  ///< When the interrupt that ends it was raised, which for a late call is before.

  /// `pending` is `Machine::waking_since`.
  void note_wait(Cycle time, Cycle pending) {
    waited = time;
    woken = std::min(time, pending);
  }
  void note_sleep(Cycle until) {
    if (waited != never && ended == never) woken = until;
  }

  // As the line interrupt. Its work ends at that WFI if there is one, or else with its return.
  Cycle work_end() const { return std::min(waited, ended); }
  Cycle work() const { return work_end() - raised; }
  /// A call that is late enough is woken for a later line, at the same point of that line.
  Cycle budget(Cycle line_cycles) const {
    if (waited == never || line_cycles == 0) return line_cycles;
    return line_cycles - (raised + line_cycles - woken % line_cycles) % line_cycles;
  }
  Cycle deadline(Cycle line_cycles) const { return raised + budget(line_cycles); }
  bool is_late(Cycle line_cycles) const { return work() > budget(line_cycles); }
};

}  // namespace beamsim
