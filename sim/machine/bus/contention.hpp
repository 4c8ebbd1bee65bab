#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "sim/machine/bus/memory.hpp"

namespace beamsim {

/// How long the CPU must wait for one SRAM block, for each cycle of the near future.
///
/// DMA reserves its bursts ahead, and they are drawn into a table, so that an access costs one look-up. The
/// table is only a cache of the reservations, so the window of time that it covers never changes an answer.
///
/// Every video line reserves the same bursts, and a line that is disturbed reserves the rest of them again.
/// So they stay in the table as its background, and the window is moved to where they fit.
class Contention : NonCopyable {
 public:
  static constexpr Cycle span = 16384;
  static constexpr Cycle margin = 2048;

  Contention() { slide_to(0); }

  /// From DMA's request to the first cycle in which it has the memory (AN4031, table 5).
  static constexpr Cycle request_cycles = 4;

  /// The slots are timed by their requests. They replace those that the stream asks for after `now`.
  void reserve(unsigned stream, std::span<const Slots> slots, Cycle now) {
    if (!slots.empty() || !reservations_.empty() || withdrawn_ == stream) replace(stream, slots, now);
  }
  /// Cancels those too. Until the stream reserves again, host code finds `unknown_wait` at every cycle, and
  /// nothing else may ask for a wait.
  void withdraw(unsigned stream, Cycle now);
  static constexpr u8 unknown_wait = 0xFF;
  /// While DMA lags, `late` stands in for what the stream asks for after `now`. Nothing else is reserved
  /// until the lag ends, which puts the reservations back as they were.
  void begin_lag(unsigned stream, std::span<const Slots> late, Cycle now);
  void end_lag(Cycle now);
  /// The CPU keeps the memory for `beats` cycles from `time`. A slot that would begin meanwhile follows them.
  void lock(Cycle time, unsigned beats);
  /// Reserves the cycles in which the CPU's one buffered write occupies the system bus.
  void reserve_write(Cycle first, u32 length) {
    write_.first = first;
    write_.length = std::min(length, max_wait);
    write_.count = 1;
    if (!active_) return;
    cover(first);
    draw_slot(static_cast<i64>(first - start_), write_.length);
  }

  /// Must be called before asking for waits. Until then buffered writes are not drawn, which saves time
  /// because most programs never touch one of the two SRAMs.
  void activate() {
    if (active_) return;
    active_ = true;
    slide_to(valid_from_);
  }
  unsigned wait(Cycle time) {
    cover(time);
    return covered_wait(time);
  }
  unsigned covered_wait(Cycle time) const { return table_[time - start_]; }

  /// Makes the table valid from `time` to `covered_until()`, and for one more instruction or IT block.
  void cover(Cycle time) {
    if (time < valid_from_ || time - start_ >= span / 2) slide_to(time);
  }
  Cycle covered_until() const { return start_ + span; }
  /// For host code: the wait at cycle t is the byte at address `origin() + t`.
  const uintptr_t& origin() const { return origin_; }
  static constexpr unsigned max_wait = 20;

  unsigned max_reserved_length() const;

  /// From the cycle that is asked about until `end`, the waits repeat every `period` cycles. If that
  /// is 1, there are none.
  struct Pattern {
    u32 period;
    Cycle end;
  };
  Pattern pattern_at(Cycle time) const;

  /// Gives the reservations a form that does not depend on when they were made, so that states compare equal.
  void put_in_order(Cycle now);
  void serialize(Archive& archive);

 private:
  static constexpr unsigned chunk_size = 32;  // Entries that are drawn at once; at least `max_wait`.

  static constexpr Cycle max_background = span / 2 - margin / 2;  // It must leave the window room to run.

  struct Reservation {
    unsigned stream = 0;
    Slots slots;

    template <class A>
    void serialize(A& archive) {
      archive(stream, slots);
    }
  };

  using Table = std::array<u8, span + margin + chunk_size>;
  using Chunk = std::array<u8, chunk_size>;
  /// What the table held where a slot has been drawn.
  struct Overdrawn {
    size_t at;
    Chunk waits;
  };

  /// Drops what has passed, and what the stream asks for after `now`. Returns whether it had asked for any.
  bool cancel(unsigned stream, Cycle now);
  void add(unsigned stream, const Slots& slots);
  void replace(unsigned stream, std::span<const Slots> slots, Cycle now);
  void place_origin();
  void slide_to(Cycle time);
  /// These two place the window, and leave nothing in it but those slots.
  bool reuse_background(const Slots& slots);
  void draw_background(const Slots& slots);
  /// The indexes at which the first and the last of the slots in the window begin.
  std::pair<i64, i64> part_in_window(const Slots& slots) const;
  /// Returns the table's entries from `at` on, having saved a chunk of them to be put back.
  u8* overdraw(size_t at);
  void draw(const Slots& slots);
  void draw_present(const Slots& slots);
  void draw_slot(i64 at, i64 length);

  std::vector<Reservation> reservations_;
  std::vector<Reservation> before_lag_;
  Slots write_{.count = 0};
  Slots put_off_{.count = 0};  // By the latest lock.

  std::optional<unsigned> withdrawn_;  // The stream.

  bool active_ = false;
  Cycle start_ = 0;  // The cycle of the table's first entry.
  Cycle valid_from_ = 0;
  uintptr_t origin_ = 0;
  size_t drawn_ = 0;              // The table is zero from this index on.
  Slots background_{.count = 0};  // Timed by its indexes.
  size_t overdrawn_count_ = 0;    // It goes on counting when the list is full.
  std::array<Overdrawn, 64> overdrawn_;
  Table table_{};
};

}  // namespace beamsim
