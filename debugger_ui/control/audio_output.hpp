#pragma once

#include <span>

#include "base/types.hpp"

namespace beamsim::ui {

/// The host's sound device. Without one, the sound is discarded.
class AudioOutput : NonCopyable {
 public:
  AudioOutput();
  ~AudioOutput();

  bool available() const { return device_ != 0; }
  /// Takes the speaker's samples.
  void play(std::span<const std::int16_t> samples);
  /// Call it when there is nothing to play, so that the silence does not count as an underrun.
  void pause() { playing_ = false; }
  /// The speed, close to 1, that keeps the device from running dry or falling behind. The device's clock
  /// differs a little from the host's.
  double speed_correction() const;

 private:
  double queued_seconds() const;

  u32 device_ = 0;
  bool playing_ = false;
  double reserve_seconds_ = 0.06;
};

}  // namespace beamsim::ui
