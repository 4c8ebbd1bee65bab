#pragma once

#include <array>
#include <utility>
#include <vector>

#include "sim/machine/bus/memory.hpp"

namespace beamsim {

/// How long the CPU must wait for one SRAM block, for each cycle of the near future.
///
/// DMA books its bursts ahead, and they are painted into a table, so that an access costs one look-up. The
/// table is only a cache of the bookings: where its window lies never changes an answer.
class Contention : NonCopyable {
 public:
  static constexpr Cycle span = 16384;
  static constexpr Cycle margin = 2048;

  Contention() { slide_to(0); }

  /// Replaces those of the stream's slots that begin after `now`.
  void reserve(unsigned stream, const Slots& slots, Cycle now);
  /// The CPU's own buffered write occupies the system bus. The one before it has finished.
  void hold(Cycle first, u32 length);

  /// To be called before asking for waits. Most programs never touch one of the memories.
  void consult() {
    if (!std::exchange(consulted_, true)) slide_to(start_);
  }
  unsigned wait(Cycle time) {
    cover(time);
    return covered_wait(time);
  }
  unsigned covered_wait(Cycle time) const { return table_[time - start_]; }

  /// Makes the table valid from `time` to `covered_until()`, and for one more instruction or IT block.
  void cover(Cycle time) {
    if (time - start_ >= span / 2) slide_to(time);
  }
  Cycle covered_until() const { return start_ + span; }
  /// For host code: the wait at cycle t is the byte at address `origin() + t`.
  const uintptr_t& origin() const { return origin_; }
  /// No wait is longer.
  static constexpr unsigned longest_wait = 20;

  unsigned longest_booked() const;

  /// From some cycle until `end`, the waits repeat every `period` cycles.
  struct Pattern {
    u32 period;
    Cycle end;
  };
  Pattern pattern_at(Cycle time) const;

  void serialize(Archive& archive);

 private:
  static constexpr unsigned brush = 32;  // At least the longest wait.

  struct Booking {
    unsigned stream = 0;
    Slots slots;

    template <class A>
    void serialize(A& archive) {
      archive(stream, slots);
    }
  };

  void slide_to(Cycle time);
  void paint(const Slots& slots);
  void paint_one(i64 at, i64 length);

  std::vector<Booking> bookings_;
  Slots hold_{.count = 0};

  bool consulted_ = false;
  Cycle start_ = 0;
  uintptr_t origin_ = 0;
  size_t painted_ = 0;  // The table is zero from here on.
  std::array<u8, span + margin + brush> table_{};
};

}  // namespace beamsim
