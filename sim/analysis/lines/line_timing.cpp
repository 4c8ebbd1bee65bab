#include "sim/analysis/lines/line_timing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim {
namespace {

using cortex_m::exception::first_interrupt;

constexpr size_t max_calls = 4 * Monitor::max_lines;
/// A timer's interrupt can come a few cycles before its edge reaches the pin.
constexpr Cycle edge_tolerance = 16;
/// A handler that has run for this many lines when its frame ends is taken never to return.
constexpr Cycle hung_lines = 128;
/// A late line's pixels can spill into the lines after it.
constexpr i64 spill_lines = 2;

/// Counted from vertical sync. The line in which that came, and those before it, are negative.
i64 index_at(const VideoFrame& frame, Cycle time) {
  const std::vector<Cycle>& starts = frame.line_starts;
  if (time < starts.front()) {
    return -1 - static_cast<i64>((starts.front() - time - 1) / std::max(frame.mode.line_cycles, 1U));
  }
  return std::ranges::upper_bound(starts, time) - starts.begin() - 1;
}

unsigned line_at(const VideoMode& mode, i64 index) {
  i64 line = index - mode.top;
  while (line < 0) line += mode.lines;
  return static_cast<unsigned>(line);
}

void add_follower(Overrun& group, const Overrun& follower) {
  ++group.follower_count;
  if (group.followers.size() < Overrun::max_followers) group.followers.push_back(follower.work);
  if (group.damaged_lines == 0) {
    group.first_damaged_line = follower.first_damaged_line;
    group.first_damage = follower.first_damage;
  }
  group.damaged_lines += follower.damaged_lines;
  group.lost_interrupts += follower.lost_interrupts;
}

/// `frame` is empty for one that does not count.
void add_work(LineTiming::Line& line, Cycle cycles, Cycle budget, bool missed, std::optional<u64> frame) {
  if (cycles > line.last_work) std::tie(line.last_work, line.last_budget) = std::pair(cycles, budget);
  line.last_missed |= missed;
  if (frame) line.count(cycles, budget, missed, *frame);
}

u64 count_damage(const VideoFrame& frame) {
  u64 count = 0;
  for (size_t i = frame.mode.top; frame.is_picture_line(i); ++i)
    count += frame.damage(i).kind == LineDamage::Kind::none ? 0 : 1;
  return count;
}

}  // namespace

void LineTiming::Line::count(Cycle cycles, Cycle its_budget, bool missed, u64 frame) {
  if (cycles > work.max) std::tie(worst_frame, budget) = std::pair(frame, its_budget);
  work.add({1, cycles, cycles, cycles});
  misses += missed ? 1 : 0;
}

LineTiming::LineTiming(Sources sources, u64 first_frame)
    : sources_(std::move(sources)), first_frame_(first_frame) {}

LineTiming::Totals LineTiming::totals() const {
  return {{misses_.count, blanking_overruns_.count},
          {misses_.groups, blanking_overruns_.groups},
          damaged_lines_,
          tightest_};
}

void LineTiming::take_back_to(const Totals& totals, std::vector<Line> lines) {
  for (size_t kind = 0; Overruns * overruns : {&misses_, &blanking_overruns_}) {
    overruns->count = totals.overruns.at(kind);
    overruns->groups = totals.groups.at(kind++);
    overruns->list.resize(std::min<size_t>(overruns->list.size(), overruns->groups));
  }
  open_group_ = nullptr;
  damaged_lines_ = totals.damaged_lines;
  tightest_ = totals.tightest;
  lines.resize(lines_.size());
  for (size_t i = 0; i < lines.size(); ++i)
    std::tie(lines[i].vga_line, lines[i].lag) = std::pair(lines_[i].vga_line, lines_[i].lag);
  lines_ = std::move(lines);
}

void LineTiming::exception_entered(unsigned number, Cycle raised, Cycle started) {
  if (number == exception_) call_ = {{number, raised, started}};
}

void LineTiming::exception_returned(unsigned number, Cycle time) {
  if (number == exception_ && call_) end_call(time, true);
}

void LineTiming::waited_for_interrupt(Cycle time) {
  if (call_ && stores_pixels()) call_->note_wait(time, sources_.waking_since());
}

void LineTiming::slept(Cycle /*from*/, Cycle to) {
  if (call_) call_->note_sleep(to);
}

void LineTiming::end_call(Cycle time, bool returned) {
  if (call_ && calls_.size() < max_calls) {
    Call& call = calls_.emplace_back(*call_);
    call.ended = time;
    if (sources_.vga_line) call.vga_line = sources_.vga_line();
    call.returned = returned;
    if (!returned) call.waited = never;
  }
  call_.reset();
}

void LineTiming::time_jumped() {
  call_.reset();
  last_overrun_end_ = 0;
  frame_began();
}

void LineTiming::frame_began() {
  const std::optional<unsigned> interrupt = sources_.line_interrupt();
  const unsigned exception = interrupt ? *interrupt + first_interrupt : 0;
  if (exception != exception_) call_.reset();
  exception_ = exception;
  calls_.clear();
}

unsigned LineTiming::place_calls(const VideoFrame& frame) {
  const i64 last_index = std::ssize(frame.line_starts) - 1;
  i64 index = -1;
  unsigned stretch = 0;
  Call* previous = nullptr;
  for (Call& call : calls_) {
    const Cycle raised = call.raised + edge_tolerance;
    if (index < 0) index = index_at(frame, raised);
    while (index >= 0 && index < last_index && frame.line_starts[index + 1] <= raised) ++index;
    call.index = index;
    if (previous != nullptr && index > previous->index) {
      previous->lost = index - previous->index - 1;
      if (previous->is_late(frame.mode.line_cycles) && frame.is_picture_line(previous->index) &&
          frame.is_picture_line(index)) {
        stretch += previous->lost;
      }
    }
    previous = &call;
  }
  return stretch;
}

void LineTiming::frame_ended(const VideoFrame& frame, bool complete) {
  const VideoMode& mode = frame.mode;
  last_misses_.clear();
  if (mode.height == 0) return;
  if (call_ && frame.end > call_->raised + hung_lines * mode.line_cycles) end_call(frame.end, false);
  const bool counted = frame.number >= first_frame_;
  const unsigned stretch = place_calls(frame);
  if (complete) follow_mode(mode, stretch);

  blamed_up_to_ = -1;
  unsigned next_lag = 0;
  for (const Call& call : calls_) {
    const i64 index = call.index;
    const unsigned lag = std::exchange(next_lag, next_lag + (index >= mode.top ? call.lost : 0));
    const unsigned number = line_at(mode, index);
    const Cycle cycles = call.work();
    const Cycle budget = call.budget(mode.line_cycles);
    const auto work = [&] {
      return LineWork{frame.number, name_in(mode, number, lag, call.vga_line), cycles, budget, call.raised};
    };
    const i64 slack = static_cast<i64>(budget - cycles);
    const bool missed = counted && slack < 0 && add_overrun(frame, call, work());
    if (missed) last_misses_.push_back(index >= 0 ? frame.line_starts[index] : call.raised);
    if (counted && number < mode.height && (!tightest_ || slack < tightest_->slack())) tightest_ = work();
    for (size_t i = 0; counted && i < listeners_.size(); ++i) listeners_[i](work());
    if (!complete) continue;

    Line& line = lines_[number];
    line.vga_line = call.vga_line;
    line.lag = lag;
    add_work(line, cycles, budget, missed, counted ? std::optional(frame.number) : std::nullopt);
  }
  if (!complete) return;
  mode_ = mode;
  if (counted) damaged_lines_ += count_damage(frame);
}

void LineTiming::follow_mode(const VideoMode& mode, unsigned stretch) {
  stretch_ = stretch;
  const u32 height = mode.height - stretch;
  // A few damaged frames must not rename the rows, but a new mode must.
  constexpr unsigned max_votes = 4;
  if (height_votes_ == 0) usual_height_ = height;
  height_votes_ = height == usual_height_ ? std::min(height_votes_ + 1, max_votes) : height_votes_ - 1;

  lines_.resize(std::max<size_t>(lines_.size(), mode.lines));
  for (Line& line : lines_) {
    line.last_work = 0;
    line.last_missed = false;
  }
}

LineName LineTiming::name_of(unsigned line) const {
  return name_in(mode_, line, lines_[line].lag, lines_[line].vga_line);
}

FrameAndLine LineTiming::frame_and_line_at(Cycle time, const VideoFrame& frame) const {
  const VideoMode& mode = frame.mode;
  if (frame.line_starts.empty() || mode.line_cycles == 0) return {};
  const i64 lines = mode.lines;
  i64 index = index_at(frame, time);
  u64 number = frame.number;
  if (time > frame.end) {
    index = static_cast<i64>((time - frame.line_starts.back()) / mode.line_cycles) - 1;
    if (++number; index >= lines) return {number};
  } else if (index < -1 && stores_pixels()) {
    // Timers alone make both syncs, so frames go on at their pace whatever becomes of the program.
    const auto frames_ago = static_cast<u64>((-index - 2) / lines + 1);
    if (frames_ago >= number) return {};
    number -= frames_ago;
  } else if (index < -1) {
    if (index < -lines && number > 1) return {number};  // Sync was lost.
    if (--number == 0) return {};
  }
  const unsigned line = line_at(mode, index);
  return {number, line < lines_.size() ? std::optional(name_of(line)) : std::nullopt};
}

LineName LineTiming::name_in(const VideoMode& mode, unsigned line, unsigned lag,
                             std::optional<u32> vga_line) const {
  LineName name{.line = line, .in_picture = line < mode.height, .vga_line = vga_line};

  // A kernel draws one row ahead of DMA. With doubled lines an odd height means that line 0 is a second half.
  const unsigned height = usual_height_ == 0 ? mode.height : usual_height_;
  const unsigned lines_a_row = mode.doubled() ? 2 : 1;
  const unsigned lead = stores_pixels() ? 0 : mode.doubled() ? 2 - height % 2 : 1;
  const unsigned drawn = (line - lag + lead) % mode.lines;
  // Kernels that send 479 or 478 lines still draw all of 480 or 240 rows.
  const unsigned rows_sent = (height + lines_a_row - 1) / lines_a_row;
  if (drawn / lines_a_row < rows_sent + rows_sent % 2) name.row = drawn / lines_a_row;
  if (mode.doubled() && (name.row || name.in_picture)) name.half = drawn % 2;
  return name;
}

Overrun LineTiming::effect_of(const VideoFrame& frame, const Call& call) {
  const i64 index = call.index;
  Overrun overrun{.returned = call.returned};
  // Of the interrupts that come while the handler runs, one is kept pending.
  const i64 end_index = index_at(frame, call.ended);
  const i64 start_index = call.raised < last_overrun_end_ ? index_at(frame, last_overrun_end_) : index;
  overrun.lost_interrupts = stores_pixels() ? call.lost : std::max<i64>(end_index - start_index - 1, 0);

  const i64 first_sent = stores_pixels() ? index : index + 1;
  for (i64 i = std::max(first_sent, blamed_up_to_ + 1); i <= end_index + spill_lines; ++i) {
    const LineDamage damage = frame.damage(i);
    if (damage.kind == LineDamage::Kind::none) {
      if (i > end_index) break;
    } else if (overrun.damaged_lines++ == 0) {
      overrun.first_damaged_line = line_at(frame.mode, i);
      overrun.first_damage = damage;
    }
    blamed_up_to_ = i;
  }
  return overrun;
}

bool LineTiming::add_overrun(const VideoFrame& frame, const Call& call, const LineWork& work) {
  Overrun overrun = effect_of(frame, call);
  overrun.work = work;
  // Interrupts that are lost in every frame alike leave a steady signal, if the handler makes vertical sync.
  const bool stretched = overrun.lost_interrupts > 0 &&
                         (stores_pixels() || (mode_.lines != 0 && frame.mode.lines > mode_.lines));
  const bool missed = work.name.in_picture || overrun.damaged_lines > 0 || stretched || !call.returned;

  Overruns& overruns = missed ? misses_ : blanking_overruns_;
  ++overruns.count;
  if (call.raised >= last_overrun_end_ || open_group_ != &overruns) {
    if (++overruns.groups <= Overruns::capacity) overruns.list.push_back(std::move(overrun));
  } else if (overruns.groups <= Overruns::capacity) {
    add_follower(overruns.list.back(), overrun);
  }
  open_group_ = &overruns;
  last_overrun_end_ = call.ended;
  return missed;
}

}  // namespace beamsim
