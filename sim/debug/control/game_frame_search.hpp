#pragma once

#include "sim/analysis/profile/game_frames.hpp"
#include "sim/debug/control/step_search.hpp"

namespace beamsim {

/// Finds where the main program next leaves its wait, or last did, and the game frame between.
class GameFrameSearch : public Search {
 public:
  /// `finder` is kept from one search to the next, since it takes some frames to learn the wait.
  GameFrameSearch(Timeline& timeline, std::unique_ptr<GameFrames>& finder, Direction direction);

  void advance() override;
  const std::optional<GameFrame>& frame() const { return frame_; }

 private:
  void start_earlier();
  void replay_towards(Moment target);
  void read_forwards();
  void read_backwards();

  Timeline& timeline_;
  std::unique_ptr<GameFrames>& finder_;
  Direction direction_;
  Moment origin_;
  double lead_seconds_ = 0;  // How long before the origin the replay began.
  Playhead* replay_ = nullptr;
  Moment start_;
  Moment replay_at_;

  std::optional<Cycle> last_leave_;  // The last exit from the wait before the origin.
  std::optional<Cycle> next_leave_;  // The first after the origin. Going backwards, it may be at the origin.
  std::optional<GameFrame> frame_;   // The game frame that ends at `next_leave_`.
};

}  // namespace beamsim
