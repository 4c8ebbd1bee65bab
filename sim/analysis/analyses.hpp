#pragma once

#include <memory>

#include "sim/analysis/faults/hazards.hpp"
#include "sim/analysis/profile/game_watch.hpp"
#include "sim/analysis/run_result.hpp"

namespace beamsim {

class FunctionFinder;
class Profiler;

LineTiming::Sources timing_sources(Machine& machine, const Image& image);

/// The observers that every run has, attached to a machine in the order that they depend on each other.
class Analyses : FrameObserver {
 public:
  /// Statistics and checks start with `first_frame`.
  Analyses(Machine& machine, const Image& image, u64 first_frame);
  ~Analyses() override;

  /// Call it before the run, once any state has been loaded. If `blamed_lines` is set it starts a profile,
  /// which explains those lines besides the worst.
  void begin(const std::optional<std::vector<LineAddress>>& blamed_lines);
  /// The machine is about to go on from another moment than the one it had reached.
  void resume_elsewhere();

  LineTiming& timing() { return timing_; }
  CrashWatch& watch() { return watch_; }
  /// Null in a run that is profiled, which follows the game frames by tracing.
  GameWatch* game_watch() { return game_watch_ ? &*game_watch_ : nullptr; }
  const Profile::Game& game() const;
  const std::vector<GameFrameSplitter::Wait>& game_waits() const;
  /// The hazards that occurred in or after the first frame that counts.
  size_t hazards() const { return machine_.context().findings.hazards_since(checks_start_); }

  /// What these observers have found. The session adds what only it knows.
  RunResult result(PictureKind picture) const;

 private:
  void frame_began() override;

  Machine& machine_;
  const Image& image_;
  u64 first_frame_;
  Cycle checks_start_;
  LineTiming timing_;
  CrashWatch watch_;
  Hazards hazards_;
  PixelStores pixel_stores_;
  std::unique_ptr<Profiler> profiler_;
  std::unique_ptr<FunctionFinder> functions_;  // For a profile without symbols.
  std::optional<GameWatch> game_watch_;
};

}  // namespace beamsim
