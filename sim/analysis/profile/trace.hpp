#pragma once

#include <deque>
#include <vector>

#include "sim/analysis/lines/handler_call.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

constexpr Cycle cycles_of(const Executed& record) {
  return Cycle{record.fetch_stall} + record.data_stall + record.cycles;
}

/// The latest of `calls` for that exception, or null if it has returned.
template <class Calls>
HandlerCall* open_call(Calls& calls, unsigned exception) {
  if (exception == 0) return nullptr;
  const auto call = std::ranges::find(calls.rbegin(), calls.rend(), exception, &HandlerCall::exception);
  return call != calls.rend() && call->ended == never ? &*call : nullptr;
}

/// Tells `call`, unless it is null, that its handler has come to a WFI, if that matters on the machine's
/// board.
void note_wait(HandlerCall* call, Machine& machine, Cycle time);

/// Every instruction that the core has run of late. The machine traces for as long as this lives, so make and
/// destroy it between runs. It starts afresh when the machine goes back in time.
class Trace : CpuObserver {
 public:
  /// Instructions that ran back to back, or a sleep.
  struct Piece {
    Cycle start = 0;
    unsigned exception = 0;  ///< 0 in the main program.
    std::vector<Executed> instructions;
    Cycle sleep = 0;
  };

  /// It keeps the last `span` cycles, at up to 24 bytes each.
  Trace(Machine& machine, Cycle span);
  ~Trace() override;

  /// In order of time. What lies between two pieces went to entering and leaving exceptions.
  const std::deque<Piece>& pieces() const { return pieces_; }
  /// The first piece that can reach past `time`.
  std::deque<Piece>::const_iterator piece_at(Cycle time) const;
  /// In order of starting.
  const std::deque<HandlerCall>& calls() const { return calls_; }
  /// The call of `exception` that was raised nearest to `time`, or null.
  const HandlerCall* call_near(unsigned exception, Cycle time) const;

  void forget_before(Cycle time);

 private:
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void slept(Cycle from, Cycle to) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void waited_for_interrupt(Cycle time) override;
  void system_reset() override { calls_.clear(); }
  void move_to(Cycle time);

  Machine& machine_;
  Cycle span_;
  std::deque<Piece> pieces_;
  std::deque<HandlerCall> calls_;
  std::vector<std::vector<Executed>> spare_;
};

}  // namespace beamsim
