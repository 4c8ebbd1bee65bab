#include "peripherals/samd21/timer/counter.hpp"

#include <algorithm>

#include "base/set_bits.hpp"

namespace beamsim::samd21 {

u32 Counter::waveforms() const {
  if (!running) return 0;
  if (toggles) return toggled;
  u32 high = 0;
  for (unsigned channel = 0; channel < channels; ++channel) {
    // Down a dual slope the match sets the output, so that the pulse is symmetrical.
    const bool on =
        dual_slope && down ? count <= values[channel] && values[channel] != 0 : count < values[channel];
    high |= on ? 1U << channel : 0;
  }
  return high;
}

/// `never` unless the present ramp passes that value.
u64 Counter::ticks_to_leave(u32 value) const {
  if (down) return value <= count ? u64{count} - value + 1 : never;
  return value >= count && value <= ramp_end() ? u64{value} - count + 1 : never;
}

void Counter::update() {
  for (const unsigned index : SetBits{buffered & low_bits(max_channels + 1)}) values[index] = buffers[index];
  buffered = 0;
}

/// The tick that leaves the end of the ramp, less its matches.
u32 Counter::turn() {
  const bool past_top = !down && count > top();
  if (past_top) {
    count = 0;
    return 0;
  }
  const bool at_zero = down;
  const bool ends_period = !dual_slope || at_zero;
  if (ends_period && !update_locked) update();
  if (ends_period && one_shot) running = false;
  if (!dual_slope) {
    count = down ? top() : 0;
    return overflow;
  }
  down = !down;
  count = at_zero ? std::min(running ? 1U : 0U, top()) : std::max(top(), 1U) - 1;
  return (at_zero ? overflows_at_zero : overflows_at_top) ? overflow : 0;
}

u32 Counter::advance(u64 ticks) {
  // After this many ramps the buffers have been taken, the count is in range, and every flag of a period has
  // occurred. Whole periods can then be skipped.
  constexpr unsigned settled_ramps = 8;
  u32 occurred = 0;
  for (unsigned ramp = 0; ticks != 0 && running; ++ramp) {
    if (ramp == settled_ramps) ticks %= 2 * (dual_slope ? 2 * std::max<u64>(top(), 1) : u64{top()} + 1);
    const u64 to_end = ticks_to_leave(ramp_end());
    for (unsigned channel = 0; channel < channels; ++channel) {
      if (ticks_to_leave(values[channel]) > ticks) continue;
      occurred |= match(channel);
      toggled ^= 1U << channel;
    }
    if (ticks < to_end) {
      count = down ? count - ticks : count + ticks;
      break;
    }
    ticks -= to_end;
    occurred |= turn();
  }
  return occurred;
}

u64 Counter::ticks_until(u32 wanted) const {
  constexpr unsigned max_ramps = 6;
  const u32 matches = wanted >> first_match_bit & low_bits(channels);
  const u32 edges = wanted >> first_edge_bit & low_bits(channels);
  Counter ahead = *this;
  u64 passed = 0;
  for (unsigned ramp = 0; ramp < max_ramps && ahead.running && wanted != 0; ++ramp) {
    const u64 to_end = ahead.ticks_to_leave(ahead.ramp_end());
    u64 soonest = edges != 0 ? to_end : never;
    for (const unsigned channel : SetBits{matches}) {
      soonest = std::min(soonest, ahead.ticks_to_leave(ahead.values[channel]));
    }
    for (const unsigned channel : SetBits{edges}) {
      // A PWM output changes on arriving at its compare value, except down a single slope.
      const u32 early = toggles ? 0 : !ahead.down ? -1 : dual_slope ? 1 : 0;
      soonest = std::min(soonest, ahead.ticks_to_leave(ahead.values[channel] + early));
    }
    if (soonest != never) return passed + soonest;
    passed += to_end;
    if ((ahead.turn() & wanted) != 0) return passed;
  }
  return never;
}

}  // namespace beamsim::samd21
