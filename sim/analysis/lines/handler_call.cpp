#include "sim/analysis/lines/handler_call.hpp"

#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

CallFollower::CallFollower(Machine& machine)
    : CallFollower(machine.console().description().video_path,
                   [&machine] { return machine.waking_since(); }) {}

void CallFollower::exception_entered(unsigned number, Cycle raised, Cycle started) {
  // Firmware can end a call without returning from it, by clearing the exception's active bit.
  std::erase_if(open_calls_, [&](const HandlerCall& call) { return call.exception == number; });
  open_calls_.push_back({number, raised, started});
  call_started(open_calls_.back());
}

void CallFollower::exception_returned(unsigned number, Cycle time) {
  const auto call = std::ranges::find(open_calls_, number, &HandlerCall::exception);
  if (call == open_calls_.end()) return;
  call->ended = time;
  call_ended(*call);
  open_calls_.erase(call);
}

void CallFollower::waited_for_interrupt(Cycle time) {
  if (open_calls_.empty() || !work_ends_at_wfi_) return;
  open_calls_.back().waited = time;
  open_calls_.back().woken = std::min(time, waking_since_());
}

void CallFollower::slept(Cycle /*from*/, Cycle to) {
  if (!open_calls_.empty() && open_calls_.back().waited != never) open_calls_.back().woken = to;
}

}  // namespace beamsim
