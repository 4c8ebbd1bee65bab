#pragma once

#include "sim/debug/history/snapshots.hpp"

namespace beamsim {

enum class StepMode { run, step };

/// Moves a machine forwards and backwards in a run of which there are snapshots. The machine must have the
/// run's input.
class Playhead : NonCopyable {
 public:
  Playhead(Machine& machine, Snapshots& snapshots) : machine_(machine), snapshots_(snapshots) {}
  virtual ~Playhead() = default;

  Machine& machine() { return machine_; }
  Moment now() const { return Moment::of(machine_); }

  /// Runs or steps, as the machine does, and repeats the edits that lie on the way. It may return early.
  virtual void move(StepMode mode, Cycle limit);
  /// Makes one move, of a simulated millisecond at most. It stops short of `target`, or where `seek` would.
  /// Rarely it overshoots, and the caller must then seek back.
  void move_towards(Moment target);
  /// Runs to the first boundary at or after `cycle`, even if an observer asks to stop.
  void run_to(Cycle cycle);

  /// Makes a return to this moment quick, until the next bookmark.
  void bookmark() { snapshots_.bookmark(machine_); }
  /// Goes to the last snapshot at or before `moment`.
  virtual void restore(Moment moment);
  /// Goes to the first moment at or after `target`, or to the oldest.
  void seek(Moment target);
  /// Goes to the last moment before `target` from which a step would be taken.
  void seek_before(Moment target);

 protected:
  void invalidate_last_step() { stepped_from_.reset(); }

 private:
  Machine& machine_;
  Snapshots& snapshots_;
  std::optional<Moment> stepped_from_;  // Set only if the last move was a step.
};

/// The core executes nothing until something wakes it, if anything can.
inline bool is_idle(const Machine& machine) { return machine.sleeping() || machine.locked_up(); }

}  // namespace beamsim
