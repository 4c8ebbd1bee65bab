#include "sim/analysis/profile/trace.hpp"

#include <algorithm>

namespace beamsim {

Trace::Trace(Machine& machine, Cycle span) : CallFollower(machine), machine_(machine), span_(span) {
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

void Trace::discard_before(Cycle time) {
  constexpr size_t max_free_buffers = 64;
  for (; pieces_.size() > 1 && pieces_[1].start <= time; pieces_.pop_front()) {
    if (free_buffers_.size() < max_free_buffers)
      free_buffers_.push_back(std::move(pieces_.front().instructions));
  }
  while (!calls_.empty() && calls_.front().started < time) calls_.pop_front();
}

void Trace::move_to(Cycle time) {
  if (pieces_.empty()) return;
  if (time < pieces_.back().start) {
    pieces_.clear();
    calls_.clear();
  } else if (time - pieces_.front().start > span_) {
    discard_before(time - span_);
  }
}

void Trace::executed(Cycle start, std::span<const Executed> instructions) {
  move_to(start);
  Piece& piece = pieces_.emplace_back(Piece{start, machine_.active_exception()});
  if (!free_buffers_.empty()) {
    piece.instructions = std::move(free_buffers_.back());
    free_buffers_.pop_back();
  }
  piece.instructions.assign(instructions.begin(), instructions.end());
}

void Trace::slept(Cycle from, Cycle to) {
  move_to(from);
  pieces_.push_back({.start = from, .exception = machine_.active_exception(), .sleep = to - from});
  CallFollower::slept(from, to);
}

void Trace::call_started(const HandlerCall& call) {
  move_to(call.started);
  calls_.push_back(call);
}

void Trace::system_reset() {
  CallFollower::system_reset();
  calls_.clear();
}

}  // namespace beamsim
