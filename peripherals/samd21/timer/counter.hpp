#pragma once

#include <array>

#include "base/types.hpp"

namespace beamsim::samd21 {

/// The counter of a TC or a TCC with its comparators, as a plain value that moves any number of ticks at
/// once.
///
/// A match, like an overflow, is reported by the tick that leaves the matching count.
struct Counter {
  static constexpr unsigned max_channels = 4;
  // What can occur on a tick, laid out as in a TCC's INTFLAG.
  static constexpr u32 overflow = 1;
  static constexpr unsigned first_match_bit = 16;
  static constexpr u32 match(unsigned channel) { return 1U << (first_match_bit + channel); }
  /// Not a flag: the waveform of that channel may change.
  static constexpr unsigned first_edge_bit = 24;
  static constexpr u32 edge(unsigned channel) { return 1U << (first_edge_bit + channel); }

  /// The period and the compare values, each of which a TCC can buffer.
  static constexpr unsigned period = max_channels;
  using Values = std::array<u32, max_channels + 1>;

  u32 count = 0;
  u32 max = 0xFFFF;
  Values values{};
  Values buffers{};
  u8 buffered = 0;  ///< A bit for each buffer that waits for the next update.
  u8 channels = 2;
  u8 toggled = 0;  ///< A bit for each channel, turned over by its matches.
  bool top_is_compare_0 = false;
  bool toggles = false;  ///< The frequency modes, as against PWM.
  bool down = false;
  bool dual_slope = false;
  bool overflows_at_top = false;  ///< These two are for dual slopes.
  bool overflows_at_zero = false;
  bool update_locked = false;
  bool one_shot = false;
  bool running = false;

  u32 top() const { return values[top_is_compare_0 ? 0 : period] & max; }
  /// A bit for each channel.
  u32 waveforms() const;

  /// Returns the flags of all that occurred in those ticks.
  u32 advance(u64 ticks);
  /// The ticks until the first of `wanted` occurs, or `never`.
  u64 ticks_until(u32 wanted) const;
  /// Takes the buffered values.
  void update();

  template <class A>
  void serialize(A& archive) {
    archive(count, max, values, buffers, buffered, channels, toggled, top_is_compare_0, toggles, down,
            dual_slope, overflows_at_top, overflows_at_zero, update_locked, one_shot, running);
  }

 private:
  /// A count above the top goes on to the largest.
  u32 ramp_end() const { return down ? 0 : count <= top() ? top() : max; }
  u64 ticks_to_leave(u32 value) const;
  u32 turn();
};

}  // namespace beamsim::samd21
