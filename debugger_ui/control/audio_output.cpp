#include "debugger_ui/control/audio_output.hpp"

#include <SDL.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "peripherals/devices/speaker.hpp"

namespace beamsim::ui {
namespace {

constexpr double reserve_step_seconds = 0.03;
constexpr double max_reserve_seconds = 0.2;
/// A device that leaves this much unplayed has stopped, and is not waited for.
constexpr double stalled_seconds = 0.6;
constexpr unsigned bytes_a_sample = Speaker::channels * sizeof(std::int16_t);
constexpr u16 buffer_samples = 1024;
static_assert(std::has_single_bit(buffer_samples),
              "with another size, some of SDL's drivers play too slowly");

}  // namespace

AudioOutput::AudioOutput() {
  const SDL_AudioSpec wanted{.freq = Speaker::sample_rate,
                             .format = AUDIO_S16SYS,
                             .channels = Speaker::channels,
                             .samples = buffer_samples};
  if (SDL_InitSubSystem(SDL_INIT_AUDIO) == 0) device_ = SDL_OpenAudioDevice(nullptr, 0, &wanted, nullptr, 0);
  if (available()) SDL_PauseAudioDevice(device_, 0);
}

AudioOutput::~AudioOutput() {
  if (available()) SDL_CloseAudioDevice(device_);
}

double AudioOutput::queued_seconds() const {
  return static_cast<double>(SDL_GetQueuedAudioSize(device_)) / bytes_a_sample / Speaker::sample_rate;
}

void AudioOutput::play(std::span<const std::int16_t> samples) {
  if (!available() || samples.empty()) return;
  const double queued = queued_seconds();
  if (queued > stalled_seconds) return;
  if (queued == 0) {
    // A host that has let the device run dry needs a larger reserve. One longer gap to build it now is
    // better than a crackle for as long as it would take to grow.
    if (playing_) reserve_seconds_ = std::min(reserve_seconds_ + reserve_step_seconds, max_reserve_seconds);
    const size_t reserve = static_cast<size_t>(reserve_seconds_ * Speaker::sample_rate) * bytes_a_sample;
    const std::vector<u8> silence(reserve - std::min(reserve, samples.size_bytes()));
    SDL_QueueAudio(device_, silence.data(), static_cast<u32>(silence.size()));
  }
  SDL_QueueAudio(device_, samples.data(), static_cast<u32>(samples.size_bytes()));
  playing_ = true;
}

double AudioOutput::speed_correction() const {
  constexpr double trim = 0.03;
  constexpr double slowest = 0.5;
  if (!available() || !playing_) return 1;
  const double queued = queued_seconds();
  if (queued > stalled_seconds) return 1;
  // The correction is small near the reserve, where only the clocks differ, and grows far above it.
  const double excess = queued / reserve_seconds_ - 1;
  return std::max(1 - trim * excess * std::max(excess, 1.0), slowest);
}

}  // namespace beamsim::ui
