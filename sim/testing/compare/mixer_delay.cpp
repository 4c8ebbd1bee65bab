#include "sim/testing/compare/mixer_delay.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "peripherals/core/context.hpp"
#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim {
namespace {

constexpr u32 nvic_iser = 0xE000'E100;
constexpr u32 nvic_icer = 0xE000'E180;

bool is_enabled(const Machine& machine, unsigned line) {
  return bit(machine.peek(nvic_iser + line / 32 * 4).value_or(0), line % 32);
}

void set_enabled(Machine& machine, unsigned line, bool enabled) {
  machine.poke((enabled ? nvic_iser : nvic_icer) + line / 32 * 4,
               std::bit_cast<std::array<u8, sizeof(u32)>>(1U << line % 32));
}

}  // namespace

void MixerDelay::exception_entered(unsigned number, Cycle raised, Cycle started) {
  if (number < cortex_m::exception::first_interrupt) return;
  Handler& handler = handlers_[number - cortex_m::exception::first_interrupt];
  handler = {raised, started, raised - handler.raised, handler.duration, handler.calls + 1};
}

void MixerDelay::exception_returned(unsigned number, Cycle time) {
  const auto found = handlers_.find(number - cortex_m::exception::first_interrupt);
  if (found != handlers_.end()) found->second.duration = time - found->second.started;
}

void MixerDelay::system_reset() {
  handlers_.clear();
  delayed_.reset();
}

std::optional<unsigned> MixerDelay::find_mixer() const {
  std::optional<unsigned> mixer;
  Cycle longest = 0;
  for (const auto& [line, handler] : handlers_) {
    const bool still_runs =
        machine_.now() < handler.raised + 2 * handler.period && is_enabled(machine_, line);
    if (handler.period < 2 * millisecond() || handler.duration <= longest || !still_runs) continue;
    longest = handler.duration;
    mixer = line;
  }
  return mixer;
}

void MixerDelay::delay(unsigned line, Cycle limit) {
  delayed_ = line;
  limit_ = limit;
  set_enabled(machine_, line, false);
}

void MixerDelay::begin() {
  const std::optional<unsigned> line = find_mixer();
  if (delayed_ || !line) return;
  const Handler& mixer = handlers_.at(*line);
  // The next call must have ended before the one after it is due.
  const Cycle limit =
      mixer.raised + 2 * (mixer.period - std::min(mixer.period, mixer.duration + millisecond()));
  if (limit > machine_.now()) delay(*line, limit);
}

void MixerDelay::update(bool has_logic_ended) {
  if (!delayed_ || machine_.now() < (has_logic_ended ? held_until_ : limit_)) return;
  if (!has_logic_ended && !first_outlasted_) first_outlasted_ = machine_.context().seconds();
  set_enabled(machine_, *delayed_, true);
  delayed_.reset();
}

bool MixerDelay::has_settled() const {
  constexpr Cycle settling_milliseconds = 100;
  return held_until_ == 0 || machine_.now() > held_until_ + settling_milliseconds * millisecond();
}

i64 MixerDelay::lead_over(const MixerDelay& other) const {
  const std::optional<unsigned> line = find_mixer();
  if (!line || line != other.find_mixer()) return 0;
  const Handler& ours = handlers_.at(*line);
  const Handler& theirs = other.handlers_.at(*line);
  const auto later = static_cast<double>(static_cast<i64>(ours.raised - theirs.raised));
  return static_cast<i64>(ours.calls - theirs.calls) - std::llround(later / static_cast<double>(ours.period));
}

void MixerDelay::hold_for(u64 buffers) {
  const std::optional<unsigned> line = find_mixer();
  if (!line) return;
  const Handler& mixer = handlers_.at(*line);
  const u64 played = (machine_.now() - mixer.raised) / mixer.period;
  delay(*line, mixer.raised + (played + buffers) * mixer.period);
  held_until_ = limit_;
}

}  // namespace beamsim
