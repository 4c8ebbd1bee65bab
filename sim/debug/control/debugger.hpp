#pragma once

#include "sim/analysis/lines/line_address.hpp"
#include "sim/analysis/profile/game_frames.hpp"
#include "sim/debug/control/breakpoint_set.hpp"
#include "sim/debug/control/held_buttons.hpp"
#include "sim/debug/control/step.hpp"

namespace beamsim {

class HistoryScanner;
class Search;

/// Why the machine has halted.
struct Stop {
  enum class Reason {
    paused,
    arrived,  ///< The command has reached its goal.
    breakpoint,
    gave_up,           ///< What was asked for did not come in time.
    start_of_history,  ///< Going back has reached the oldest moment that is kept.
    crashed,           ///< The machine has gone back to the instruction that caused it.
    exited,
  };

  Reason reason = Reason::paused;
  std::string message;                  ///< For the user. Empty if there is nothing to say.
  unsigned breakpoint = 0;              ///< The id of the breakpoint that was hit.
  u32 data_address = 0;                 ///< The address that hit a breakpoint on memory.
  std::optional<GameFrame> game_frame;  ///< The game frame that a step has crossed.
};

/// Run control for the panels, GDB and the tests. A command only sets a goal, replacing the last; `advance`
/// works towards it, so that the caller stays responsive.
///
/// Going back puts the session's own machine into the past. Until it is at the present again it replays: the
/// recorded input is applied, the session's observers are not notified, and nothing is printed or saved to
/// the card. Pressing a button or editing the machine there makes that moment the present, and drops what
/// followed.
class Debugger : CpuObserver {
 public:
  static constexpr double max_step_seconds = 2;
  static constexpr double max_run_to_seconds = 10;

  /// Starts paused. From now on the session must be run through the debugger only, and must outlive it.
  /// Destroying the debugger returns the session to the present.
  explicit Debugger(Session& session, size_t max_snapshot_bytes = size_t{160} << 20);
  ~Debugger() override;

  Session& session() { return session_; }

  /// Runs until a breakpoint, a crash or an exit. Backwards, it runs to a breakpoint or the start of the
  /// history.
  void run(Direction direction = Direction::forwards);
  void pause();
  /// A step forwards ends early at a breakpoint. It gives up after `max_step_seconds`.
  void step(Step step, Direction direction = Direction::forwards);
  /// Ends where steps of `own_instruction` would leave `code`, but is quicker in a loop. It never gives up.
  void step_out_of(AddressRange code);
  /// Ends where that many steps of a video frame would, but is quicker, since stopping at a frame's edge
  /// takes a replay. Backwards, it must start where such a step has ended.
  void step_video_frames(unsigned count, Direction direction);
  /// Runs to a source line, or to whatever else could be a breakpoint, for at most `max_run_to_seconds`.
  /// Throws `UserError` if the image has no such place.
  void run_to(const Breakpoint& place);
  /// Goes to the first instruction that starts at or after `cycle`, passing all breakpoints. In the future it
  /// gives up after `max_run_to_seconds`.
  void go_to(Cycle cycle) { go_to(Moment{cycle}); }
  void go_to(Moment target);
  /// This is complete when it returns, and needs no `advance`.
  void go_to_present();

  /// Does a few milliseconds of work at most, and about a simulated millisecond while `playing`.
  void advance();
  /// Advances until it stops. After `run` that may be never.
  const Stop& finish();
  /// A command is under way.
  bool moving() const { return work_ != nullptr; }
  /// The command is `run` forwards, the only one that a window paces by the clock and plays with sound.
  bool playing() const { return playing_; }
  const Stop& last_stop() const { return stop_; }
  /// Counts from where the latest command started, and is negative after going back.
  i64 cycles_since_stop() const { return static_cast<i64>(now().cycle - origin_.cycle); }
  /// Changes whenever the machine or the history may have changed, so that callers can cache what they show.
  u64 revision() const { return revision_; }

  /// Returns an id, which is never 0. Throws `UserError` if the image has no such place, or the condition or
  /// the message is bad.
  unsigned add_breakpoint(const Breakpoint& breakpoint);
  /// Its passes are counted afresh. If it throws, nothing has changed.
  void change_breakpoint(unsigned id, const Breakpoint& breakpoint) { breakpoints_.replace(id, breakpoint); }
  void remove_breakpoint(unsigned id) { breakpoints_.remove(id); }
  void enable_breakpoint(unsigned id, bool enabled);
  const std::map<unsigned, Breakpoint>& breakpoints() const { return breakpoints_.all(); }
  u64 passes_of(unsigned id) const { return breakpoints_.passes_of(id); }
  /// What the log points have said lately, in order of time.
  const std::deque<LoggedMessage>& log() const { return breakpoints_.log(); }
  void clear_log() { breakpoints_.clear_log(); }

  /// The buttons of pad 0 or 1 to hold from the next step on, a bit for each `UsbGamepad::Button`. At the
  /// edge of vertical sync they count for the frame that is beginning. None is let go before the firmware has
  /// polled it.
  void hold_buttons(unsigned pad, u16 buttons) { buttons_.wanted.at(pad) = buttons; }
  u16 held_buttons(unsigned pad) const { return buttons_.wanted.at(pad); }

  /// Changes registers or memory, resets, or the like. The history keeps the change.
  void edit(const std::function<void(Machine&)>& change);
  /// Lets the firmware see from the present on that a debugger is attached, as GDB is. A BKPT instruction is
  /// then a breakpoint, and no fault.
  void set_attached(bool attached);
  /// Resumes from a file that `save_state_file` wrote, and starts a new history. Throws `UserError`, and then
  /// changes nothing.
  void load_state(const std::string& path);

  Moment now() const { return timeline_.now(); }
  /// The ends of the history. It covers a minute or more.
  Moment oldest() const { return timeline_.oldest(); }
  Moment present() const { return timeline_.present(); }
  bool in_past() const { return timeline_.in_past(); }
  /// Changes whenever a part of the history is dropped for another, or a new history begins.
  u64 branches() const { return timeline_.branches(); }
  size_t history_bytes() const { return timeline_.bytes(); }
  /// The complete frames of the history, oldest first.
  const std::deque<FrameRecord>& frames() const { return timeline_.journal().frames(); }
  /// The last frame of the history with that number, or null.
  const FrameRecord* frame(u64 number) const;
  /// The complete game frames of the history, oldest first.
  const std::deque<GameFrame>& game_frames() const { return timeline_.journal().game_frames(); }
  std::optional<BeamPosition> beam() const;
  /// The last command has aimed at the edge of vertical sync, and not at any code.
  bool is_at_frame_edge() const;
  /// For a frame that the history lacks, these two go by the latest.
  LineName name_of(u64 frame, unsigned line) const;
  /// The first line of that frame that matches. Throws `UserError` if none does.
  unsigned find_line(u64 frame, LineNumber wanted) const;
  /// "frame 17, row 201 (line 200), cycle 12", or only the frame if there is no beam.
  std::string describe_beam() const;

  /// Runs a segment of the history again on the replay machine, which traces instructions. Nothing else is
  /// disturbed. `to` may be in the future.
  ///
  /// `watch` is called with that machine at the first instruction at or after `from`. It attaches its
  /// observers and watchpoints, calls `run` to play the segment, and takes them off again. Returns false,
  /// without a call, if `from` is not in the history.
  using Watch = std::function<void(Machine& machine, const std::function<void()>& run)>;
  bool replay(Cycle from, Cycle to, const Watch& watch);
  /// The same for one observer.
  bool replay(Cycle from, Cycle to, CpuObserver& observer);
  /// For a replay in slices, this gives the replay machine at the snapshot before `cycle`, or null if the
  /// history has none. Any other replay or step may move it.
  Playhead* replay_machine_before(Cycle cycle);
  /// For questions about the whole history.
  HistoryScanner& scanner() { return *scanner_; }

 private:
  using Reason = Stop::Reason;
  using Hit = BreakpointSet::Hit;
  /// One slice of a command. It returns why the command has ended, if it has.
  using Work = std::function<std::optional<Stop>()>;
  /// The first time after a cycle, and the last before one, at which something happens.
  using NextTime = std::function<Cycle(Cycle)>;
  using PreviousTime = std::function<std::optional<Cycle>(Cycle)>;

  void begin(Work work, double max_seconds, bool stops_at_breakpoints = true);
  void end(Stop stop);

  // Each of these makes the work of one command.
  Work step_instruction();
  Work step_back_instruction();
  Work step_own_instruction();
  Work step_to_next(NextTime next);
  Work step_to_previous(PreviousTime previous);
  Work follow(std::shared_ptr<Search> search);
  Work follow_back(std::shared_ptr<Search> search);
  Work run_backwards();
  /// A slice of the search for the last hit from `first` to `last`, on all cores. At its end it gives
  /// `HitSearch::latest`.
  std::optional<Snapshots::Segment> search_for_hit(Moment first, Moment last);
  void cancel_search();
  std::optional<Stop> advance_to(Moment target);
  /// Without a target, it goes to the start of the history.
  Stop seek_back(std::optional<Moment> target);

  /// Makes one move forwards, and checks for anything that should end the command.
  std::optional<Stop> move_towards(Moment target, bool by_one_step = false);
  std::optional<Stop> check_for_end(bool was_crashed);
  /// Goes to the hit. Returns nothing if it is of a timed breakpoint that turns out not to stop there.
  std::optional<Stop> stop_at(Hit hit, Direction direction);
  /// Returns the stop once the command has used up its simulated time.
  std::optional<Stop> check_timeout() const;
  Stop timeout() const;

  bool hears_replays() const override { return true; }
  void exception_returned(unsigned number, Cycle time) override;
  void slept(Cycle /*from*/, Cycle /*to*/) override { slept_ = true; }

  Session& session_;
  Timeline timeline_;
  BreakpointSet breakpoints_;
  HeldButtons buttons_;
  std::unique_ptr<HistoryScanner> scanner_;
  std::shared_ptr<HitSearch> hit_search_;
  std::unique_ptr<GameFrames> game_frames_;  // It observes the replay machine.

  Work work_;
  Moment origin_;
  double origin_seconds_ = 0;
  double max_seconds_ = 0;
  bool stops_at_breakpoints_ = true;
  bool playing_ = false;
  bool steps_one_instruction_ = false;
  bool updates_buttons_ = false;
  bool stops_at_returns_ = false;
  bool slept_ = false;
  // Set while the machine is at the first instruction at or after this time, which the last command aimed at.
  std::optional<Cycle> arrived_at_;
  Cycle reported_until_ = 0;  // Misses and hazards up to this time stop no command.
  Stop stop_;
  u64 revision_ = 0;
};

}  // namespace beamsim
