#pragma once

#include "sim/analysis/profile/game_frames.hpp"
#include "sim/debug/control/step_search.hpp"

namespace beamsim {

/// Finds where the main program next leaves its wait, or last did, and the game frame between.
class GameFrameSearch : public Search {
 public:
  /// `finder` is kept from one search to the next, since it takes some frames to learn the wait.
  GameFrameSearch(Timeline& timeline, std::unique_ptr<GameFrames>& finder, Direction direction);

  void read_on() override;
  const std::optional<GameFrame>& frame() const { return frame_; }

 private:
  void start_earlier();
  void run_scout(Moment target);
  void read_forwards();
  void read_backwards();

  Timeline& timeline_;
  std::unique_ptr<GameFrames>& finder_;
  Direction direction_;
  Moment origin_;
  double lead_seconds_ = 0;  // How long before the origin the scout set out.
  Playhead* scout_ = nullptr;
  Moment start_;
  Moment scout_at_;

  std::optional<Cycle> last_leave_;  // Before the origin.
  std::optional<Cycle> next_leave_;  // After it; or at it, going backwards.
  std::optional<GameFrame> frame_;   // That ends there.
};

}  // namespace beamsim
