#include "sim/analysis/profile/trace.hpp"

#include <algorithm>

namespace beamsim {

std::vector<Executed> Trace::Piece::instructions() const {
  const auto& [table, words, repeats, records] = *contents_;
  std::vector<Executed> all = records;
  if (!words.empty()) Passes{.table = table, .words = words, .repeats = repeats, .expanded = all}.records();
  return all;
}

size_t Trace::Piece::bytes() const {
  return sizeof(Piece) + sizeof(Contents) + std::span(contents_->words).size_bytes() +
         std::span(contents_->records).size_bytes();
}

Trace::Trace(Machine& machine, Cycle span) : CallFollower(machine), machine_(machine), span_(span) {
  machine_.observe(*this);
  machine_.trace_instructions(true);
}

Trace::~Trace() { machine_.trace_instructions(false); }

std::deque<Trace::Piece>::const_iterator Trace::piece_at(Cycle time) const {
  const auto later = std::ranges::upper_bound(pieces_, time, {}, &Piece::start);
  return later == pieces_.begin() ? later : later - 1;
}

std::vector<Trace::Piece> Trace::pieces_between(Cycle from, Cycle to) const {
  const auto first = piece_at(from);
  std::vector<Piece> copies(first, std::ranges::lower_bound(first, pieces_.end(), to, {}, &Piece::start));
  for (Piece& copy : copies) copy.contents_ = std::make_shared<Piece::Contents>(*copy.contents_);
  return copies;
}

const HandlerCall* Trace::call_near(unsigned exception, Cycle time) const {
  const auto distance = [&](const HandlerCall& call) {
    return call.exception != exception ? never : std::max(call.raised, time) - std::min(call.raised, time);
  };
  const auto nearest = std::ranges::min_element(calls_, {}, distance);
  return nearest != calls_.end() && nearest->exception == exception ? &*nearest : nullptr;
}

void Trace::discard_before(Cycle time) {
  constexpr size_t max_spares = 64;
  for (; pieces_.size() > 1 && pieces_[1].start <= time; pieces_.pop_front()) {
    if (spare_contents_.size() < max_spares) spare_contents_.push_back(std::move(pieces_.front().contents_));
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

Trace::Piece::Contents& Trace::add_piece(Cycle start, Cycle sleep) {
  move_to(start);
  if (spare_contents_.empty()) spare_contents_.push_back(std::make_shared<Piece::Contents>());
  Piece& piece = pieces_.emplace_back();
  piece.start = start;
  piece.exception = machine_.active_exception();
  piece.sleep = sleep;
  piece.contents_ = std::move(spare_contents_.back());
  spare_contents_.pop_back();
  piece.contents_->words.clear();
  piece.contents_->records.clear();
  return *piece.contents_;
}

void Trace::executed(Cycle start, std::span<const Executed> instructions) {
  add_piece(start).records.assign(instructions.begin(), instructions.end());
}

void Trace::passed(const Passes& passes) {
  Piece::Contents& contents = add_piece(passes.start);
  contents.table = passes.table;
  contents.words.assign(passes.words.begin(), passes.words.end());
  contents.repeats.assign(passes.repeats.begin(), passes.repeats.end());
}

void Trace::slept(Cycle from, Cycle to) {
  add_piece(from, to - from);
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
