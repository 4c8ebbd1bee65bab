#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <vector>

#include "peripherals/devices/monitor.hpp"
#include "sim/analysis/lines/line_interrupt.hpp"

namespace beamsim {

/// A line, in the terms that its author thinks in.
struct LineName {
  unsigned line = 0;
  bool in_picture = false;
  std::optional<unsigned> row;   ///< The row being drawn, one ahead of any that DMA is sending.
  std::optional<unsigned> half;  ///< 0 or 1, where lines are doubled.
  std::optional<u32> vga_line;   ///< That variable's value as the handler returned.
};

/// One line's work in one frame.
struct LineWork {
  u64 frame = 0;
  LineName name;
  Cycle cycles = 0;
  Cycle budget = 0;
  Cycle raised = 0;

  i64 slack() const { return static_cast<i64>(budget - cycles); }
};

/// When something happened.
struct FrameAndLine {
  u64 frame = 0;
  std::optional<LineName> line;  ///< Unknown without video.
};

/// A line whose work exceeded its budget, with those that were late because of it.
struct Overrun {
  static constexpr size_t max_followers = 16;

  LineWork work;
  bool returned = true;  ///< False if the handler was still running when its frame ended.
  /// The pixels go out on time without waiting for this work, so the signal does not show what it spoils.
  bool may_be_stale = false;
  u64 follower_count = 0;
  std::vector<LineWork> followers;

  // These cover the followers too.
  u64 lost_interrupts = 0;
  u64 damaged_lines = 0;
  unsigned first_damaged_line = 0;
  LineDamage first_damage;
};

struct Overruns {
  static constexpr size_t capacity = 1000;

  u64 count = 0;  ///< Of lines, followers included.
  u64 groups = 0;
  std::vector<Overrun> list;  ///< The first groups.
};

struct WorkStatistics {
  u64 count = 0;
  double total = 0;
  Cycle min = never;
  Cycle max = 0;

  double mean() const { return total / static_cast<double>(count); }
  void add_sample(Cycle cycles) { add({1, static_cast<double>(cycles), cycles, cycles}); }
  void add(const WorkStatistics& other) {
    count += other.count;
    total += other.total;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

/// Watches the work of each line that counts. It is notified as the line's frame ends.
class LineObserver : public Observer<LineObserver> {
 public:
  static bool hears_replays() { return false; }
  virtual void line_timed(const LineWork& work) = 0;
};

/// Measures the line interrupt's work against its budget. It needs no symbols, and its memory does not
/// grow with the run. A frame is evaluated when it ends, since only then is it known where line 0 was.
class LineTiming : public CallFollower, public FrameObserver {
 public:
  struct Sources {
    std::function<std::optional<unsigned>()> line_interrupt;  ///< `Console::line_interrupt`.
    std::function<std::optional<u32>()> vga_line;             ///< Empty without symbols.
    std::function<Cycle()> waking_since;                      ///< `Machine::waking_since`.
    std::function<VideoPath()> video_path = [] { return dma_video_path; };
    std::function<bool(unsigned)> is_software_interrupt;
  };

  struct Line {
    WorkStatistics work;
    u64 worst_frame = 0;
    Cycle budget = 0;  ///< In that frame.
    u64 misses = 0;
    // In the last frame:
    std::optional<u32> vga_line;
    unsigned lag = 0;     ///< Interrupts lost since line 0, by which the drawing is behind.
    Cycle last_work = 0;  ///< 0 if the line had no interrupt of its own.
    Cycle last_budget = 0;
    bool last_missed = false;

    /// Adds one frame's work to the statistics.
    void count(Cycle cycles, Cycle its_budget, bool missed, u64 frame);
    bool was_on_time() const { return last_work != 0 && last_work <= last_budget; }
  };

  /// The statistics that are not of one line.
  struct Totals {
    std::array<u64, 2> overruns{};  ///< Each pair is for misses, then for overruns in blanking.
    std::array<u64, 2> groups{};
    u64 damaged_lines = 0;
    std::optional<LineWork> tightest;
  };

  /// Statistics and overruns leave out the frames before `first_frame`.
  explicit LineTiming(Sources sources, u64 first_frame = 0);

  void observe(LineObserver& observer);
  /// The line interrupt's exception number; 0 before the first frame, or if there is none.
  unsigned interrupt() const { return interrupt_.own().exception; }
  /// The exception that does a line's work: the one that the line interrupt hands it on to, or else that one.
  unsigned exception() const { return interrupt_.last().exception; }
  /// As it was in the last complete frame.
  const VideoPath& video_path() const { return path_; }
  bool has_timed_a_line() const;
  /// `frame` is the last complete one. Just before or after it, lines are reckoned from its timing.
  FrameAndLine frame_and_line_at(Cycle time, const VideoFrame& frame) const;

  /// The mode of the last complete frame.
  const VideoMode& mode() const { return mode_; }
  /// The picture lines by which lost interrupts stretched that frame.
  unsigned stretch() const { return stretch_; }
  /// The budget of a picture line: the line period, or the time until the pixels are due.
  Cycle picture_budget() const { return tightest_ ? tightest_->budget : mode_.line_cycles; }
  /// Indexed by line.
  const std::vector<Line>& lines() const { return lines_; }
  LineName name_of(unsigned line) const;
  /// The picture line that had the least slack.
  const std::optional<LineWork>& tightest() const { return tightest_; }

  const Overruns& misses() const { return misses_; }
  /// The start of each line that missed its deadline in the latest frame, even an incomplete one.
  const std::vector<Cycle>& last_misses() const { return last_misses_; }
  /// The overruns that damaged neither pixels nor sync.
  const Overruns& blanking_overruns() const { return blanking_overruns_; }
  /// Picture lines that came out shifted, cut, torn or black, for whatever reason.
  u64 damaged_lines() const { return damaged_lines_; }

  Totals totals() const;
  /// Goes back to earlier statistics, when a debugger has dropped what followed them.
  void rewind_to(const Totals& totals, std::vector<Line> lines);

  void time_jumped() override;
  void frame_began() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;

 private:
  struct Call : HandlerCall {
    Call(const HandlerCall& call, bool has_returned) : HandlerCall(call), returned(has_returned) {}

    std::optional<u32> vga_line;
    bool returned;
    unsigned lines = 1;  ///< From one call to the next.
    i64 index = 0;       ///< Of its line, counted from vertical sync.
    unsigned lost = 0;   ///< Lines from there to the next call's that have none.

    Cycle budget_in(const VideoMode& mode) const { return budget(Cycle{lines} * mode.line_cycles); }
    i64 slack_in(const VideoMode& mode) const { return static_cast<i64>(budget_in(mode) - work()); }
  };

  void call_started(const HandlerCall& call) override;
  void call_ended(const HandlerCall& call) override;
  void add_call(const HandlerCall& call, bool returned);
  void end_hung_call(const VideoFrame& frame);
  /// Leaves in `calls_` those that are a line's work, and finds their lines.
  void select_calls(const VideoFrame& frame);
  /// Returns the picture lines that lost interrupts have added to the frame.
  unsigned count_lost_calls(const VideoFrame& frame);
  void follow_mode(const VideoMode& mode, unsigned stretch);
  LineName name_in(const VideoMode& mode, unsigned line, unsigned lag, std::optional<u32> vga_line) const;
  /// Returns whether it is a miss.
  bool add_overrun(const VideoFrame& frame, const Call& call, const LineWork& work);
  Overrun effect_of(const VideoFrame& frame, const Call& call);

  Sources sources_;
  u64 first_frame_;
  ObserverList<LineObserver> observers_;
  bool is_observed_ = false;  // Naming every line takes time, so it is done only for an observer.

  VideoPath path_;
  LineInterrupt interrupt_;
  std::bitset<LineInterrupt::exceptions> timing_open_call_;
  std::vector<Call> calls_;

  VideoMode mode_;
  unsigned stretch_ = 0;
  u32 usual_height_ = 0;
  unsigned height_votes_ = 0;
  std::vector<Line> lines_;
  std::optional<LineWork> tightest_;
  Overruns misses_;
  std::vector<Cycle> last_misses_;
  Overruns blanking_overruns_;
  u64 damaged_lines_ = 0;

  Cycle last_overrun_end_ = 0;
  const Overruns* open_group_ = nullptr;  // Where the last overrun went.
  i64 blamed_up_to_ = -1;  // Damage up to this index of the frame has been put down to an overrun.
};

}  // namespace beamsim
