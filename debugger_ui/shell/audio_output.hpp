#pragma once

#include <span>

#include "base/types.hpp"

namespace beamsim::ui {

/// The host's sound device. Without one, it swallows the sound.
class AudioOutput : NonCopyable {
 public:
  AudioOutput();
  ~AudioOutput();

  bool available() const { return device_ != 0; }
  /// Takes the speaker's samples.
  void play(std::span<const std::int16_t> samples);
  /// The sound stops on purpose.
  void rest() { playing_ = false; }
  /// The speed, close to 1, that keeps the device from running dry or falling behind. Its clock is not
  /// quite the host's.
  double pace() const;

 private:
  double queued_seconds() const;

  u32 device_ = 0;
  bool playing_ = false;
  double reserve_seconds_ = 0.06;
};

}  // namespace beamsim::ui
