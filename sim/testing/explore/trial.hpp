#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/machine/input/input_event.hpp"

/// What the search gives to its threads, and what it gets back. All of it is plain data.
namespace beamsim::explore {

/// A snapshot from a `StatePacker`. A `frame` that goes with one is the count of complete frames.
using PackedState = std::shared_ptr<const std::string>;

/// Something that a user would want to see repeated.
struct Sighting {
  /// From the worst to the least bad. `tightest` is a miss too if its slack is negative.
  enum class Kind : u8 { crash, no_video, blanking_miss, hazard, tightest, overrun };

  Kind kind = Kind::tightest;
  std::string identity;  ///< Tells it from others of its kind.
  u64 frame = 0;
  unsigned line = 0;
  i64 severity = 0;  ///< The cycles by which a line is late, or the lines that the main program is busy for.
  u64 frames_before = 0;  ///< How long before `frame` an overrun may have begun.

  bool is_like(const Sighting& other) const { return kind == other.kind && identity == other.identity; }
  bool repeats(const Sighting& other) const { return is_like(other) && severity >= other.severity; }
  bool is_miss() const { return kind == Kind::blanking_miss || (kind == Kind::tightest && severity > 0); }
  /// Whether it fails `--check`.
  bool is_failure() const { return kind < Kind::tightest || is_miss(); }
};

/// A short run from a snapshot.
struct Trial {
  PackedState state;
  u64 start = 0;  ///< If the state is of an earlier frame, it is played up to this one unobserved.
  InputScript script;
  std::vector<u64> stops;  ///< The frames with which its segments end.
  u64 end = 0;
  double timeout = 10;  ///< Simulated seconds without a frame.
  bool watches_picture = false;
  std::optional<Sighting> goal;  ///< It ends early with a sighting that repeats this one.
};

/// A byte of RAM, or of the main program's registers, that differs at the two ends of a segment.
struct ByteChange {
  u32 index;
  u8 before;
  u8 after;
};

/// What happened between two stops.
struct Segment {
  /// Eight parts of the picture, each split into its even and odd lines.
  static constexpr unsigned bands = 16;

  u64 frame = 0;
  PackedState state;
  /// The instructions that its machine had never run. That depends on what else the machine was given, but it
  /// includes all that no earlier trial has run.
  std::vector<u32> fresh_code;
  std::vector<ByteChange> changes;
  std::array<i64, bands> slack;  ///< The least in each.
  Cycle line_work = 0;           ///< The most that one frame's lines took together.
  unsigned busy_lines = 0;       ///< See `MainProgram`.

  Segment() { slack.fill(INT64_MAX); }
};

struct TrialResult {
  PackedState start_state;        ///< Only if the trial had to play up to its start.
  std::vector<Segment> segments;  ///< They stop short if the firmware does.
  std::vector<u32> other_code;    ///< Fresh code that is in none of them.
  std::vector<Sighting> sightings;
  double seconds = 0;
  bool is_still = false;  ///< The picture was watched, and was the same at the last two stops.

  /// The sighting that repeats `wanted`, or null.
  const Sighting* find(const Sighting& wanted) const {
    const auto found =
        std::ranges::find_if(sightings, [&](const Sighting& one) { return one.repeats(wanted); });
    return found != sightings.end() ? &*found : nullptr;
  }
};

}  // namespace beamsim::explore
