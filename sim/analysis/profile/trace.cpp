#include "sim/analysis/profile/trace.hpp"

#include <algorithm>

namespace beamsim {

std::vector<Executed> Trace::Piece::instructions() const {
  std::vector<Executed> all;
  if (contents_ != nullptr) all = contents_->records;
  passes_.expand(all);
  return all;
}

size_t Trace::Piece::bytes() const {
  return sizeof(Piece) + sizeof(Contents) + passes_.all.entries.size_bytes() +
         passes_.all.addresses.size_bytes() + (contents_ ? std::span(contents_->records).size_bytes() : 0);
}

void Trace::Piece::copy_from_log(std::shared_ptr<const PathTable> table) {
  if (!is_in_log()) return;
  const auto copy = [](auto items) { return std::vector(items.begin(), items.end()); };
  auto& [all, repeats] = passes_;
  contents_ = std::make_shared<Contents>(
      Contents{std::move(table), copy(all.entries), copy(all.addresses), copy(repeats)});
  all.entries = contents_->entries;
  all.addresses = contents_->addresses;
  repeats = contents_->repeats;
}

Trace::Trace(Machine& machine, Cycle span) : CallFollower(machine), machine_(machine), span_(span) {
  machine_.observe(*this);
  machine_.trace_instructions(true);
}

Trace::~Trace() { machine_.trace_instructions(false); }

std::span<const Trace::Piece>::iterator Trace::piece_at(Cycle time) const {
  const auto later = std::ranges::upper_bound(pieces(), time, {}, &Piece::start);
  return later == pieces().begin() ? later : later - 1;
}

std::vector<Trace::Piece> Trace::pieces_between(Cycle from, Cycle to) const {
  const auto first = piece_at(from);
  std::vector<Piece> copies(first, std::ranges::lower_bound(first, pieces().end(), to, {}, &Piece::start));
  for (Piece& copy : copies) copy.copy_from_log(table_);
  return copies;
}

const HandlerCall* Trace::call_near(unsigned exception, Cycle time) const {
  const auto distance = [&](const HandlerCall& call) {
    return call.exception != exception ? never : std::max(call.raised, time) - std::min(call.raised, time);
  };
  const auto nearest = std::ranges::min_element(calls(), {}, distance);
  return nearest != calls().end() && nearest->exception == exception ? &*nearest : nullptr;
}

void Trace::discard_before(Cycle time) {
  size_t count = 0;
  while (count + 1 < pieces().size() && pieces()[count + 1].start <= time) ++count;
  pieces_.drop(count);
  count = 0;
  while (count < calls().size() && calls()[count].started < time) ++count;
  calls_.drop(count);
}

inline void Trace::move_to(Cycle time) {
  if (pieces().empty()) return;
  if (time < pieces().back().start) {
    pieces_.clear();
    calls_.clear();
    copied_until_ = 0;
  } else if (time - pieces().front().start > span_) {
    discard_before(time - span_);
  }
}

Trace::Piece& Trace::add_piece(Cycle start) {
  move_to(start);
  Piece& piece = pieces_.add();
  piece.start = start;
  piece.exception = machine_.active_exception();
  return piece;
}

void Trace::executed(Cycle start, std::span<const Executed> instructions) {
  add_piece(start).contents_ =
      std::make_shared<Piece::Contents>(Piece::Contents{.records{instructions.begin(), instructions.end()}});
}

void Trace::passed(const Passes& passes) {
  if (table_ != passes.table) {
    passes_expire();
    table_ = passes.table;
  }
  add_piece(passes.start).passes_ = {passes.all, passes.repeats};
}

void Trace::passes_expire() {
  const std::span<Piece> all = pieces_.items();
  for (auto piece = all.rbegin(); piece != all.rend() && piece->start >= copied_until_; ++piece)
    piece->copy_from_log(table_);
  if (!all.empty()) copied_until_ = all.back().start;
}

void Trace::slept(Cycle from, Cycle to) {
  add_piece(from).sleep = to - from;
  CallFollower::slept(from, to);
}

void Trace::call_started(const HandlerCall& call) {
  move_to(call.started);
  calls_.add() = call;
}

void Trace::call_ended(const HandlerCall& call) {
  std::span<HandlerCall> all = calls_.items();
  update_call(all, call);
}

void Trace::system_reset() {
  CallFollower::system_reset();
  calls_.clear();
}

}  // namespace beamsim
