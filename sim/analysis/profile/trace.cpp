#include "sim/analysis/profile/trace.hpp"

#include <algorithm>

#include "sim/machine/boards/console.hpp"

namespace beamsim {

void note_wait(HandlerCall* call, Machine& machine, Cycle time) {
  if (call != nullptr && machine.console().description().cpu_stores_pixels)
    call->note_wait(time, machine.waking_since());
}

Trace::Trace(Machine& machine, Cycle span) : machine_(machine), span_(span) {
  machine_.observe(*this);
  machine_.trace_instructions(true);
}

Trace::~Trace() { machine_.trace_instructions(false); }

std::deque<Trace::Piece>::const_iterator Trace::piece_at(Cycle time) const {
  const auto later = std::ranges::upper_bound(pieces_, time, {}, &Piece::start);
  return later == pieces_.begin() ? later : later - 1;
}

const HandlerCall* Trace::call_near(unsigned exception, Cycle time) const {
  const auto distance = [&](const HandlerCall& call) {
    return call.exception != exception ? never : std::max(call.raised, time) - std::min(call.raised, time);
  };
  const auto nearest = std::ranges::min_element(calls_, {}, distance);
  return nearest != calls_.end() && nearest->exception == exception ? &*nearest : nullptr;
}

void Trace::forget_before(Cycle time) {
  constexpr size_t max_spares = 64;
  for (; pieces_.size() > 1 && pieces_[1].start <= time; pieces_.pop_front()) {
    if (spare_.size() < max_spares) spare_.push_back(std::move(pieces_.front().instructions));
  }
  while (!calls_.empty() && calls_.front().started < time) calls_.pop_front();
}

void Trace::move_to(Cycle time) {
  if (pieces_.empty()) return;
  if (time < pieces_.back().start) {
    pieces_.clear();
    calls_.clear();
  } else if (time - pieces_.front().start > span_) {
    forget_before(time - span_);
  }
}

void Trace::executed(Cycle start, std::span<const Executed> instructions) {
  move_to(start);
  Piece& piece = pieces_.emplace_back(Piece{start, machine_.active_exception()});
  if (!spare_.empty()) {
    piece.instructions = std::move(spare_.back());
    spare_.pop_back();
  }
  piece.instructions.assign(instructions.begin(), instructions.end());
}

void Trace::slept(Cycle from, Cycle to) {
  move_to(from);
  pieces_.push_back({.start = from, .exception = machine_.active_exception(), .sleep = to - from});
  if (HandlerCall* call = open_call(calls_, machine_.active_exception())) call->note_sleep(to);
}

void Trace::exception_entered(unsigned number, Cycle raised, Cycle started) {
  move_to(started);
  calls_.push_back({number, raised, started});
}

void Trace::exception_returned(unsigned number, Cycle time) {
  if (HandlerCall* call = open_call(calls_, number)) call->ended = time;
}

void Trace::waited_for_interrupt(Cycle time) {
  note_wait(open_call(calls_, machine_.active_exception()), machine_, time);
}

}  // namespace beamsim
