#pragma once

#include "sim/session/session.hpp"
#include "sim/testing/compare/sound_comparison.hpp"

namespace beamsim {

/// The first pictures of two builds that are not the same.
struct PictureDifference {
  u64 game_frame = 0;  ///< That made them. 0 if there had been none.
  u64 frame = 0;
  std::array<Picture, 2> pictures;
  bool is_frame_exact = true;  ///< Play in step can only estimate the frame of A's own run.
};

/// What playing two builds, A and B, has shown. Each pair has A's first.
struct BuildComparison {
  std::array<RunResult, 2> results;                    ///< Of playing each as `run` does.
  std::array<std::optional<std::string>, 2> unplayed;  ///< Where each fell short of the script.
  u64 frames = 0;
  u64 game_frames = 0;
  std::optional<PictureDifference> difference;
  /// Why the pictures could not be compared to the end. There is then no `difference`.
  std::string obstacle;
  /// Why the builds were played again in step. Empty if that was not needed.
  std::string why_in_step;
  /// The same, if that was tried and could not be done.
  std::string why_not_in_step;
  /// Input that reached the builds differently, though too long before the difference to be its likely cause.
  std::string uneven_input;
  /// How many game frames in step do not look as they did in A's free run, and the first of them.
  u64 departures = 0;
  u64 departs_in = 0;
  SoundComparison::Result sound;
};

/// Plays both images with the same `options`, and again in step if that is needed to compare them. `output`
/// is a file that the caller will write. Throws `UserError`. It returns early if the user interrupts it.
BuildComparison compare_builds(const std::array<std::string, 2>& paths, const SessionOptions& options,
                               std::optional<u64> frames, const FileUse& output);

/// The verdict on picture and sound.
std::string to_text(const BuildComparison& comparison);
/// What makes B worse than A, or leaves that open.
std::vector<std::string> failed_checks(const BuildComparison& comparison);

}  // namespace beamsim
