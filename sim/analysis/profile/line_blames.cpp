#include "sim/analysis/profile/line_blames.hpp"

#include <algorithm>
#include <utility>

#include "sim/machine/boards/console.hpp"

namespace beamsim {
namespace {

/// Longer than any handler that returns within its frame.
constexpr Cycle trace_span = 4'000'000;

bool is_at(const LineAddress& address, const LineWork& work) {
  return address.frame == work.frame && address.line && address.line->matches(work.name);
}

}  // namespace

std::vector<const BlamedLine*> LineBlames::tightest() const {
  constexpr size_t max_lines = 10;
  std::vector<const BlamedLine*> lines;
  for (const auto& [number, line] : worst) {
    if (line.work.name.in_picture) lines.push_back(&line);
  }
  std::ranges::stable_sort(lines, {}, [](const BlamedLine* line) { return line->work.slack(); });
  lines.resize(std::min(lines.size(), max_lines));
  return lines;
}

const Blame* LineBlames::find(const LineWork& work) const {
  if (const auto miss = misses.find(work.raised); miss != misses.end()) return &miss->second;
  const auto line = worst.find(work.name.line);
  return line != worst.end() && line->second.work.raised == work.raised ? &line->second.blame : nullptr;
}

std::vector<const BlamedLine*> LineBlames::at(const LineAddress& address) const {
  std::vector<const BlamedLine*> lines;
  for (const BlamedLine& line : found) {
    if (is_at(address, line.work)) lines.push_back(&line);
  }
  return lines;
}

BlameCollector::KeptCall::KeptCall(const Trace& trace, const HandlerCall& call)
    : call_(call), pieces_(trace.pieces_between(call.raised, call.work_end())) {
  constexpr size_t max_bytes = size_t{48} << 10;
  size_t bytes = 0;
  for (const Trace::Piece& piece : pieces_) bytes += piece.bytes();
  if (bytes > max_bytes) settle();
}

void BlameCollector::KeptCall::settle() {
  if (!pieces_.empty()) blame_ = blame_call(std::exchange(pieces_, {}), call_);
}

Blame BlameCollector::KeptCall::blame() const { return blame_ ? *blame_ : blame_call(pieces_, call_); }

BlameCollector::BlameCollector(Machine& machine, LineTiming& timing, u64 first_frame,
                               std::vector<LineAddress> wanted)
    : machine_(machine),
      timing_(timing),
      trace_(machine, trace_span),
      first_frame_(first_frame),
      blames_{.wanted = std::move(wanted)},
      to_beat_(Monitor::max_lines) {
  machine.observe(*this);
  machine.console().monitor().observe(*this);
  timing.observe(*this);
  BlameCollector::frame_began();  // A state may have been loaded.
}

LineBlames BlameCollector::blames() const {
  LineBlames all = blames_;
  for (const auto& [work, call] : worst_) {
    if (work.cycles != 0) all.worst[work.name.line] = {work, call.blame()};
  }
  return all;
}

size_t BlameCollector::slot_of(Cycle raised) const {
  if (line_cycles_ == 0 || raised < first_raised_) return 0;
  return std::min((raised - first_raised_ + line_cycles_ / 2) / line_cycles_, to_beat_.size() - 1);
}

void BlameCollector::frame_began() {
  const u64 frame = machine_.console().monitor().frame_number();
  counting_ = frame >= first_frame_;
  line_cycles_ = timing_.mode().line_cycles;
  blaming_all_ = std::ranges::none_of(worst_, [](const Worst& line) { return line.work.cycles != 0; }) ||
                 std::ranges::count(blames_.wanted, frame, &LineAddress::frame) != 0;
  first_raised_ = never;
  this_frame_.clear();
}

// Pieces keep their table of paths alive, and old tables must not pile up.
void BlameCollector::passed(const Passes& passes) {
  if (table_ == passes.table) return;
  table_ = passes.table;
  for (Worst& line : worst_) line.call.settle();
}

void BlameCollector::exception_returned(unsigned number, Cycle time) {
  const HandlerCall* call = number == timing_.exception() ? trace_.call_near(number, time) : nullptr;
  if (call == nullptr) return;
  first_raised_ = std::min(first_raised_, call->raised);
  const Cycle work = call->work();
  const bool overran = call->is_late(line_cycles_);
  const bool may_be_listed =
      overran && call->raised >= last_overrun_end_ && blames_.misses.size() < Overruns::capacity;
  if (overran) last_overrun_end_ = time;
  if (counting_ && this_frame_.size() < Monitor::max_lines &&
      (blaming_all_ || may_be_listed || work > to_beat_[slot_of(call->raised)])) {
    this_frame_.emplace(call->raised, KeptCall(trace_, *call));
  }
  trace_.discard_before(call->started);  // The next call may have been raised since then.
}

void BlameCollector::line_timed(const LineWork& work) {
  const unsigned line = work.name.line;
  worst_.resize(std::max<size_t>(worst_.size(), line + 1));
  if (const auto found = this_frame_.find(work.raised); found != this_frame_.end()) {
    const KeptCall& call = found->second;
    const std::vector<Overrun>& listed = timing_.misses().list;
    if (!listed.empty() && listed.back().work.raised == work.raised)
      blames_.misses.emplace(work.raised, call.blame());
    if (work.cycles > worst_[line].work.cycles) worst_[line] = {work, call};
    const auto is_this = [&](const LineAddress& wanted) { return is_at(wanted, work); };
    if (std::ranges::any_of(blames_.wanted, is_this) && blames_.at({work.frame, LineNumber{line}}).empty())
      blames_.found.push_back({work, call.blame()});
  }
  to_beat_[slot_of(work.raised)] = worst_[line].work.cycles;
}

}  // namespace beamsim
