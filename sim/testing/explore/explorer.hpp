#pragma once

#include "sim/session/session.hpp"
#include "sim/testing/explore/trial.hpp"

/// `beamsim explore`: plays a game by itself, to find its worst cases. See docs/reference/explore.md.
namespace beamsim::explore {

struct Options {
  double budget = 300;  ///< In simulated seconds.
  u64 seed = 1;
  unsigned jobs = 0;  ///< 0 is one for each core.
  size_t max_snapshot_bytes = 256 * mib;
};

struct Progress {
  bool is_shortening = false;
  double seconds = 0;
  size_t instructions = 0;
  std::optional<i64> least_slack;
  size_t failures = 0;
};

/// One of the worst cases.
struct WorstCase {
  Sighting sighting;
  Recording script;
  RunResult result;  ///< Of its last few frames.
  /// Where the window shows it.
  FrameAndLine when;
  bool is_fully_shortened = true;
};

struct Exploration {
  double seconds = 0;  ///< Simulated by the search.
  double shortening_seconds = 0;
  size_t instructions = 0;  ///< The different ones that were run.
  unsigned jobs = 0;
  u64 first_frame = 0;           ///< The count of frames as the run began: 0, unless it began with a state.
  bool has_played = false;       ///< False if the firmware stopped before it could be given any input.
  std::vector<WorstCase> cases;  ///< The worst first.
  /// The least that the search has met, if any line was timed. A shortened case may have a little more.
  std::optional<i64> least_slack;
};

/// Starts as a session with those options does, and plays its script first. It never saves to the card. If
/// the user interrupts it, it gives what it has found so far. `show` is called on this thread, and often.
Exploration explore(SessionOptions session, const Options& options,
                    const std::function<void(const Progress&)>& show);

}  // namespace beamsim::explore
