#pragma once

#include "sim/debug/history/snapshots.hpp"

namespace beamsim {

/// Moves a machine to and fro in a run of which there are snapshots. The machine must have the run's input.
class Playhead : NonCopyable {
 public:
  Playhead(Machine& machine, Snapshots& snapshots) : machine_(machine), snapshots_(snapshots) {}
  virtual ~Playhead() = default;

  Machine& machine() { return machine_; }
  Moment now() const { return Moment::of(machine_); }

  /// Runs or steps, as the machine does, but makes the edits on the way again. It may return early.
  enum class Gait { run, step };
  virtual void move(Gait gait, Cycle limit);
  /// One move, of a simulated millisecond at most, that stops short of `target` or lands on it as `seek`
  /// would. Rarely it runs past, and then `seek` has work to do.
  void move_towards(Moment target);
  /// Runs to the first boundary at or after `cycle`, whoever asks to stop.
  void run_to(Cycle cycle);

  /// Makes a return to this moment quick, until the next bookmark.
  void bookmark() { snapshots_.bookmark(machine_); }
  /// To the snapshot nearest to `moment`.
  virtual void restore(Moment moment);
  /// To the first moment at or after `target`, or to the oldest.
  void seek(Moment target);
  /// To the last moment before `target` from which a step would be taken.
  void seek_before(Moment target);

 protected:
  void forget_last_step() { stepped_from_.reset(); }

 private:
  Machine& machine_;
  Snapshots& snapshots_;
  std::optional<Moment> stepped_from_;  // If the last move was a step.
};

/// The core executes nothing until something wakes it, if anything can.
inline bool is_idle(const Machine& machine) { return machine.sleeping() || machine.locked_up(); }

}  // namespace beamsim
