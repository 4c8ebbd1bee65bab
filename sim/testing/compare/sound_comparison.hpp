#pragma once

#include <deque>
#include <optional>

#include "peripherals/devices/speaker.hpp"

namespace beamsim {

/// Compares the levels on the sound pins of two consoles. Buffers of sound are not in step with game frames,
/// so a build that is faster may start a sound one buffer sooner. A sound therefore counts as the same if the
/// other console makes it, level for level and at the same pace, within `max_shift_seconds`.
class SoundComparison : NonCopyable {
 public:
  static constexpr double max_shift_seconds = 0.4;

  struct Result {
    bool has_sound = false;
    double largest_shift = 0;
    /// When one build first makes a sound that the other lacks, and which.
    std::optional<double> differs_at;
    size_t side = 0;
    // These three are known only of builds that were played in step.
    std::optional<u64> game_frame;
    bool follows_long_logic = false;  ///< Some game frame before it outlasted a buffer of sound.
    bool mixers_drifted = false;
  };

  /// The speakers must not change their levels after this has gone.
  SoundComparison(Speaker& a, Speaker& b);

  /// Judges what lies far enough before `seconds`, which both consoles have reached.
  void advance(double seconds);
  const Result& result() const { return result_; }

 private:
  struct Change {
    double seconds;
    float level;
  };
  /// One channel of one console, and how far it has been found in the other's.
  struct Track {
    std::deque<Change> changes;
    size_t next = 0;
    double shift = 0;
  };

  /// Whether `other` has that change, `shift` later.
  static bool has(const Track& other, const Change& change, double shift);
  static std::optional<double> find_shift(const Track& track, const Track& other);
  void follow(size_t side, size_t channel, double until);

  std::array<std::array<Track, Speaker::channels>, 2> tracks_;
  Result result_;
};

}  // namespace beamsim
