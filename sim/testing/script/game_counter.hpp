#pragma once

#include "sim/analysis/profile/game_frames.hpp"

namespace beamsim {

/// Numbers the game frames from the very first, and calls back at the instruction that begins each. It has
/// the machine trace instructions, so that it misses no frame when the game moves on to another wait. Make
/// and destroy it between runs.
class GameCounter : CpuObserver {
 public:
  using Waits = std::vector<GameFrames::Wait>;
  struct Start {
    Cycle cycle = 0;
    u64 frame = 0;          ///< The video frame.
    u32 counter_value = 0;  ///< Of the wait that was left.
    Cycle waiting_since = never;
  };

  /// A wait takes some frames to find. So the first ones are found beforehand, by running `replay` ahead.
  static Waits find_first_waits(Machine& replay);

  GameCounter(Machine& machine, const Waits& known);
  ~GameCounter() override;

  /// The game frame in progress, or 0 before the first.
  u64 number() const { return starts_.size(); }
  /// The game frame that was in progress at that time.
  u64 number_at(Cycle time) const;
  /// That of game frame 1 comes first.
  const std::vector<Start>& starts() const { return starts_; }
  const Waits& waits() const { return waits_; }
  /// The word that counts frames, if the game waits for one.
  std::optional<u32> frame_count_address() const;
  /// The main program has begun to wait for the next game frame.
  bool is_waiting() const { return starts_.empty() ? has_waited_ : starts_.back().waiting_since != never; }
  /// The last cycle up to `time` at which the main program had not yet begun to wait.
  Cycle busy_until(Cycle time) const;

  /// Goes on from what `other` has counted in the same run, up to this machine's present.
  void continue_from(const GameCounter& other);
  /// The main program is parked as a game frame begins, and then put back at that place.
  void pause() { is_paused_ = true; }
  void resume();

  std::function<void()> on_start;

 private:
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void breakpoint_reached(u32 address) override;
  void time_jumped() override;

  void watch_closely(u64 instructions);
  void learn(const GameFrames::Wait& wait);
  void leave(const GameFrames::Wait& wait, Cycle time);

  Machine& machine_;
  GameFrames finder_;
  Waits waits_;
  PathFilter polling_paths_;
  std::vector<Start> starts_;
  bool has_waited_ = false;
  u64 instructions_at_start_ = 0;
  u32 frame_count_ = 0;      // As a handler last returned.
  u64 closely_watched_ = 0;  // The instructions of the main program that are still to be.
  bool is_paused_ = false;
  bool skips_next_exit_ = false;
};

}  // namespace beamsim
