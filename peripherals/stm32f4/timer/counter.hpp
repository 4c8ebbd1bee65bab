#pragma once

#include <array>

#include "base/types.hpp"

namespace beamsim::stm32f4 {

/// A timer's time base and compare channels, as a plain value that jumps any number of clocks at once.
/// What happens on the way comes back as a mask laid out like the status register.
struct Counter {
  static constexpr u32 update = 1;
  static constexpr u32 match(unsigned channel) { return 2U << channel; }
  static constexpr u32 any_match = 0b11110;

  /// In the order of OCxM.
  enum class Mode : u8 { frozen, set, clear, toggle, force_low, force_high, pwm1, pwm2 };
  /// In the order of CMS. The centred ones name the direction in which a match is flagged.
  enum class Alignment : u8 { edge, centre_down, centre_up, centre_both };

  /// The values that an update copies from the registers to their shadows.
  struct Loaded {
    u32 reload = 0;
    u32 prescaler = 0;
    std::array<u32, 4> compare{};

    bool operator==(const Loaded&) const = default;
    template <class A>
    void serialize(A& archive) {
      archive(reload, prescaler, compare);
    }
  };

  /// Something that happens every `period` clocks, first after `delay`. A period of 0 means that it does not.
  struct Recurrence {
    u64 delay = 0;
    u64 period = 0;
  };

  u32 top = 0xFFFF;
  u8 channels = 0;  ///< Those that compare. A mask, like all sets of channels here.
  Alignment alignment = Alignment::edge;
  std::array<Mode, 4> modes{};  ///< Changed by `set_mode`, which sorts the channels into the next four.
  u8 switched_by_match = 0;
  u8 set_by_count = 0;
  u8 high_before_match = 0;
  u8 high_from_match = 0;
  bool one_pulse = false;
  bool updates_disabled = false;
  u32 repetitions = 0;
  Loaded preload;

  Loaded active;
  bool enabled = false;
  bool down = false;
  u32 count = 0;
  u32 prescaled = 0;
  u32 repetitions_left = 0;
  u8 references = 0;  ///< OCxREF, one bit a channel.

  /// A reload value of 0 blocks the counter.
  bool counts() const { return enabled && active.reload != 0; }
  /// Whether it counts every clock upwards, round and round, and a match only sets a flag. Most counters do.
  bool is_steady() const;
  bool stops_or_reverses() const { return one_pulse || centred(); }
  /// The channels whose reference can change as it counts.
  u32 switching_channels() const { return switched_by_match | (high_before_match ^ high_from_match); }
  /// Matches among the `known` events may be left out of the result, which saves time.
  u32 advance(u64 clocks, u32 known = 0);
  void set_mode(unsigned channel, Mode mode);
  /// What UG does.
  u32 restart();
  /// Call after changing a member.
  void apply_settings();

  /// Whether register writes can have led to this state. It checks a loaded one.
  bool is_possible() const;

  /// Clocks until the counter turns over or one of the matches in `events` happens. It must be counting.
  u64 clocks_to_next(u32 events) const;
  /// How one event recurs. It has no period while a preloaded value is waiting.
  Recurrence recurrence(u32 event) const;

  template <class A>
  void serialize(A& archive) {
    archive(alignment, modes, switched_by_match, set_by_count, one_pulse, updates_disabled, repetitions,
            preload, active, enabled, down, count, prescaled, repetitions_left, references);
    for (unsigned channel = 0; archive.loading() && channel < modes.size(); ++channel)
      set_mode(channel, modes[channel]);
  }

 private:
  bool centred() const { return alignment != Alignment::edge; }
  u64 clocks_in(u64 ticks) const { return ticks * (active.prescaler + 1); }
  u64 ticks_to_turn() const;
  /// Wraps round to a huge number for a value that the counter is at, or has passed.
  u64 ticks_before(u32 value) const { return (down ? u64{count} - value : u64{value} - count) - 1; }
  u32 advance_steadily(u64 clocks);
  u32 advance_by_turns(u64 clocks, u32 known);
  u32 move(u64 ticks, u32 compared);
  u32 turn(u32 compared);
  u32 load();
  u32 hit(unsigned channel);
  u32 skip_periods(u64& clocks, u32 compared);
  /// The channels whose compare value is above `value`.
  u32 channels_above(u32 value) const;
  void update_references();
  void set_references(u32 before_match);
};

}  // namespace beamsim::stm32f4
