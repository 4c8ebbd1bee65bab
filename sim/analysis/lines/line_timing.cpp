#include "sim/analysis/lines/line_timing.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim {
namespace {

using cortex_m::exception::first_interrupt;

constexpr size_t max_calls = 4 * Monitor::max_lines;
/// A handler that has run for this many lines when its frame ends is taken never to return.
constexpr Cycle hung_lines = 128;
/// A late line's pixels can spill into the lines after it.
constexpr i64 spill_lines = 2;

/// The index of the line at `time`, counted from vertical sync. Lines before the frame's first are negative.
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

u64 count_damage(const VideoFrame& frame) {
  u64 count = 0;
  for (size_t i = frame.mode.top; frame.is_picture_line(i); ++i)
    count += frame.damage(i).kind == LineDamage::Kind::none ? 0 : 1;
  return count;
}

}  // namespace

void LineTiming::Line::count(Cycle cycles, Cycle its_budget, bool missed, u64 frame) {
  if (cycles > work.max) {
    worst_frame = frame;
    budget = its_budget;
  }
  work.add_sample(cycles);
  misses += missed ? 1 : 0;
}

LineTiming::LineTiming(Sources sources, u64 first_frame)
    : CallFollower(sources.video_path(), sources.waking_since, sources.is_software_interrupt),
      sources_(std::move(sources)),
      first_frame_(first_frame),
      path_(sources_.video_path()) {}

bool LineTiming::has_timed_a_line() const {
  return std::ranges::any_of(lines_, [](const Line& line) { return line.work.count != 0; });
}

void LineTiming::observe(LineObserver& observer) {
  observers_.add(observer);
  is_observed_ = true;
}

LineTiming::Totals LineTiming::totals() const {
  return {{misses_.count, blanking_overruns_.count},
          {misses_.groups, blanking_overruns_.groups},
          damaged_lines_,
          tightest_};
}

void LineTiming::rewind_to(const Totals& totals, std::vector<Line> lines) {
  for (size_t kind = 0; Overruns * overruns : {&misses_, &blanking_overruns_}) {
    overruns->count = totals.overruns.at(kind);
    overruns->groups = totals.groups.at(kind++);
    overruns->list.resize(std::min<size_t>(overruns->list.size(), overruns->groups));
  }
  open_group_ = nullptr;
  damaged_lines_ = totals.damaged_lines;
  tightest_ = totals.tightest;
  lines.resize(lines_.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i].vga_line = lines_[i].vga_line;
    lines[i].lag = lines_[i].lag;
  }
  lines_ = std::move(lines);
}

void LineTiming::call_started(const HandlerCall& call) { timing_open_call_.set(call.exception); }

void LineTiming::call_ended(const HandlerCall& call) {
  if (timing_open_call_[call.exception]) add_call(call, true);
}

void LineTiming::add_call(const HandlerCall& call, bool returned) {
  timing_open_call_.reset(call.exception);
  // Any handler may turn out to be the line interrupt, but a flood of others must not crowd that one out.
  const bool is_known = interrupt_.lines_for(call.exception) != 0;
  if (calls_.size() >= (is_known ? 2 * max_calls : max_calls)) return;
  Call& added = calls_.emplace_back(call, returned);
  if (is_known && sources_.vga_line) added.vga_line = sources_.vga_line();
  interrupt_.add(call);
}

void LineTiming::end_hung_call(const VideoFrame& frame) {
  for (HandlerCall call : open_calls()) {
    const bool is_idle = call.waited != never && !path_.work_ends_at_wfi;
    if (!timing_open_call_[call.exception] || interrupt_.lines_for(call.exception) == 0 || is_idle ||
        frame.end <= call.raised + hung_lines * frame.mode.line_cycles) {
      continue;
    }
    call.ended = frame.end;
    call.waited = call.woken = never;
    add_call(call, false);
  }
}

void LineTiming::time_jumped() {
  system_reset();
  last_overrun_end_ = 0;
  frame_began();
}

void LineTiming::frame_began() {
  const std::optional<unsigned> interrupt = sources_.line_interrupt();
  if (interrupt_.begin_frame(interrupt ? *interrupt + first_interrupt : 0)) timing_open_call_.reset();
  calls_.clear();
}

void LineTiming::select_calls(const VideoFrame& frame) {
  std::erase_if(calls_, [&](const Call& call) { return interrupt_.lines_for(call.exception) == 0; });
  const bool has_one_a_line = interrupt_.is_alone();
  if (!has_one_a_line) std::ranges::stable_sort(calls_, {}, &Call::raised);

  const i64 last_index = std::ssize(frame.line_starts) - 1;
  i64 index = -1;
  for (Call& call : calls_) {
    const Cycle raised = call.raised + interrupt_.last().lead;
    if (index < 0) index = index_at(frame, raised);
    while (index >= 0 && index < last_index && frame.line_starts[index + 1] <= raised) ++index;
    call.index = index;
    call.lines = interrupt_.lines_for(call.exception);
  }
  if (has_one_a_line) return;

  // Of several calls in one line, the one with the least slack counts.
  size_t kept = 0;
  for (const Call& call : calls_) {
    if (kept == 0 || calls_[kept - 1].index != call.index) {
      calls_[kept++] = call;
    } else if (call.slack_in(frame.mode) < calls_[kept - 1].slack_in(frame.mode)) {
      calls_[kept - 1] = call;
    }
  }
  calls_.erase(calls_.begin() + static_cast<std::ptrdiff_t>(kept), calls_.end());
}

unsigned LineTiming::count_lost_calls(const VideoFrame& frame) {
  unsigned stretch = 0;
  for (size_t i = 1; i < calls_.size(); ++i) {
    Call& previous = calls_[i - 1];
    const i64 index = calls_[i].index;
    previous.lost = std::max<i64>(index - previous.index - previous.lines, 0);
    // A handler that serves several lines at once does not count them out, so it cannot stretch the picture.
    const bool was_late = previous.lines == 1 && previous.slack_in(frame.mode) < 0;
    if (was_late && frame.is_picture_line(previous.index) && frame.is_picture_line(index))
      stretch += previous.lost;
  }
  return stretch;
}

void LineTiming::frame_ended(const VideoFrame& frame, bool complete) {
  const VideoMode& mode = frame.mode;
  last_misses_.clear();
  if (mode.height == 0) return;
  if (complete || mode_.lines == 0) path_ = sources_.video_path();
  // A handler that sleeps until its pixels are due does so in the sync timer's interrupt.
  if (!path_.work_ends_at_wfi) interrupt_.end_frame(frame);
  end_hung_call(frame);
  select_calls(frame);
  const bool counted = frame.number >= first_frame_;
  const unsigned stretch = count_lost_calls(frame);
  if (complete) follow_mode(mode, stretch);

  blamed_up_to_ = -1;
  unsigned next_lag = 0;
  for (const Call& call : calls_) {
    const i64 index = call.index;
    const unsigned lag = next_lag;
    if (index >= mode.top) next_lag += call.lost;
    const unsigned number = line_at(mode, index);
    const Cycle cycles = call.work();
    const Cycle budget = call.budget_in(mode);
    const auto work = [&] {
      return LineWork{frame.number, name_in(mode, number, lag, call.vga_line), cycles, budget, call.raised};
    };
    const i64 slack = static_cast<i64>(budget - cycles);
    bool missed = false;
    if (counted && slack < 0) missed = add_overrun(frame, call, work());
    if (missed) last_misses_.push_back(index >= 0 ? frame.line_starts[index] : call.raised);
    if (counted && number < mode.height && (!tightest_ || slack < tightest_->slack())) tightest_ = work();
    if (counted && is_observed_) observers_.notify(false, &LineObserver::line_timed, work());
    if (!complete) continue;

    Line& line = lines_[number];
    line.vga_line = call.vga_line;
    line.lag = lag;
    line.last_missed |= missed;
    if (cycles > line.last_work) {
      line.last_work = cycles;
      line.last_budget = budget;
    }
    if (counted) line.count(cycles, budget, missed, frame.number);
  }
  if (!complete) return;
  mode_ = mode;
  if (counted) damaged_lines_ += count_damage(frame);
}

void LineTiming::follow_mode(const VideoMode& mode, unsigned stretch) {
  stretch_ = stretch;
  const u32 height = mode.height - stretch;
  // Rows are named by the usual height of the picture. It takes several frames of another height to change
  // that, so that damaged frames do not rename the rows, while a new mode does.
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
    ++number;
    if (index >= lines) return {number};
  } else if (index < -1 && path_.timer_makes_vsync) {
    const auto frames_ago = static_cast<u64>((-index - 2) / lines + 1);
    if (frames_ago >= number) return {};
    number -= frames_ago;
  } else if (index < -1) {
    if (index < -lines && number > 1) return {number};  // Sync was lost.
    --number;
    if (number == 0) return {};
  }
  const unsigned line = line_at(mode, index);
  return {number, line < lines_.size() ? std::optional(name_of(line)) : std::nullopt};
}

LineName LineTiming::name_in(const VideoMode& mode, unsigned line, unsigned lag,
                             std::optional<u32> vga_line) const {
  LineName name{.line = line, .in_picture = line < mode.height, .vga_line = vga_line};

  const unsigned height = usual_height_ == 0 ? mode.height : usual_height_;
  const unsigned lines_a_row = mode.doubled() ? 2 : 1;
  const unsigned lead = path_.lines_drawn_ahead(mode, height);
  const unsigned drawn = (line - lag + lead) % mode.lines;
  // Kernels that send 479 or 478 lines still draw all of 480 or 240 rows.
  const unsigned rows_sent = (height + lines_a_row - 1) / lines_a_row;
  if (drawn / lines_a_row < rows_sent + rows_sent % 2) name.row = drawn / lines_a_row;
  if (mode.doubled() && (name.row || name.in_picture)) name.half = drawn % 2;
  return name;
}

Overrun LineTiming::effect_of(const VideoFrame& frame, const Call& call) {
  const i64 index = call.index;
  Overrun overrun{.returned = call.returned, .may_be_stale = call.origin != 0 || call.lines > 1};
  const i64 end_index = index_at(frame, call.ended);
  const i64 start_index = call.raised < last_overrun_end_ ? index_at(frame, last_overrun_end_) : index;
  // One of the interrupts that come while the handler runs is kept pending. A handler that sleeps may span
  // a line without harm, so there the lines without a call are counted.
  overrun.lost_interrupts =
      path_.work_ends_at_wfi ? call.lost : std::max<i64>((end_index - start_index) / call.lines - 1, 0);

  const i64 first_sent = index + path_.lines_until_sent();
  for (i64 i = std::max(first_sent, blamed_up_to_ + 1); i <= end_index + spill_lines; ++i) {
    const LineDamage damage = frame.damage(i);
    const bool is_damaged = damage.kind != LineDamage::Kind::none;
    if (!is_damaged && i > end_index) break;
    if (is_damaged && overrun.damaged_lines == 0) {
      overrun.first_damaged_line = line_at(frame.mode, i);
      overrun.first_damage = damage;
    }
    if (is_damaged) ++overrun.damaged_lines;
    blamed_up_to_ = i;
  }
  return overrun;
}

bool LineTiming::add_overrun(const VideoFrame& frame, const Call& call, const LineWork& work) {
  Overrun overrun = effect_of(frame, call);
  overrun.work = work;
  // Where the handler makes vertical sync, lost interrupts harm the signal only if they make this frame
  // longer than the last. If every frame loses as many, the monitor sees a steady signal.
  const bool stretched = overrun.lost_interrupts > 0 &&
                         (path_.timer_makes_vsync || (mode_.lines != 0 && frame.mode.lines > mode_.lines));
  const bool missed = work.name.in_picture || overrun.damaged_lines > 0 || stretched || !call.returned;

  Overruns& overruns = missed ? misses_ : blanking_overruns_;
  ++overruns.count;
  if (call.raised >= last_overrun_end_ || open_group_ != &overruns) {
    ++overruns.groups;
    if (overruns.groups <= Overruns::capacity) overruns.list.push_back(std::move(overrun));
  } else if (overruns.groups <= Overruns::capacity) {
    add_follower(overruns.list.back(), overrun);
  }
  open_group_ = &overruns;
  last_overrun_end_ = call.ended;
  return missed;
}

}  // namespace beamsim
