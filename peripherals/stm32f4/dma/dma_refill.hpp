#pragma once

#include <vector>

#include "peripherals/stm32f4/dma/dma_transfer.hpp"

namespace beamsim::stm32f4 {

/// When the bytes that a stream has asked of memory reach its FIFO. It is kept for streams that feed a GPIO
/// port, where a late item shows. For all others it stays empty, and memory is never late.
class DmaRefill {
 public:
  /// Arbitration, address and bus matrix, before the data cycles of either port (AN4031, tables 4 and 5).
  static constexpr u32 setup_cycles = 3;
  static constexpr u32 access_cycles = setup_cycles + 1;
  /// From an item's completion to its stream's next grant.
  static constexpr u32 handshake_cycles = 1;
  static constexpr u32 fastest_period = access_cycles + handshake_cycles;

  /// Whether the FIFO always has the next item, with items `period` apart and each read `delay` late.
  static bool keeps_up(const DmaTransfer& transfer, u32 period, u32 delay);

  /// Starts on a buffer. If it `prefetched`, its first bytes were read while the last buffer was ending.
  void begin(const DmaTransfer& transfer, Cycle now, bool prefetched);
  void end();
  /// At `time`, the stream asked for the bytes from position `from` up to `to`.
  void request(const DmaTransfer& transfer, u32 from, u32 to, Cycle time);
  /// The CPU keeps the memory for `cycles` from now. Reads that have not begun wait for it.
  void lock(Cycle now, u32 cycles);

  bool timed() const { return timed_; }
  /// The CPU could make this stream wait, so every read is timed. Otherwise only the first fill is.
  bool tight() const { return tight_; }
  bool is_reading() const { return !reads_.empty(); }
  /// When the next item is in the FIFO.
  Cycle arrival(const DmaTransfer& transfer) const;
  /// Whether nothing would delay a read asked for at `time`.
  bool idle_at(Cycle time) const {
    return last_beat() <= time && (!tight_ || unlocked_ <= time + access_cycles);
  }
  /// Whether single reads, each of an item or more, are in time for all items if those start `period` apart
  /// from `start` on. They may be so without ever being idle, as in a copy of bytes.
  bool single_reads_keep_up(const DmaTransfer& transfer, Cycle start, u32 period) const;
  /// A lock that begins at or after this cycle changes nothing.
  Cycle exposed_until() const { return tight_ ? never : last_beat(); }

  template <class A>
  void serialize(A& archive) {
    archive(timed_, tight_, unlocked_, reads_);
  }

 private:
  /// One burst, or one single access.
  struct Read {
    Cycle first_beat = 0;
    u32 beats = 0;
    u32 end = 0;  ///< The position that follows its last byte.

    Cycle last_beat() const { return first_beat + beats - 1; }
    template <class A>
    void serialize(A& archive) {
      archive(first_beat, beats, end);
    }
  };

  Cycle last_beat() const { return reads_.empty() ? 0 : reads_.back().last_beat(); }
  void queue(const DmaTransfer& transfer, u32 from, u32 to, Cycle time);

  bool timed_ = false;
  bool tight_ = false;
  Cycle unlocked_ = 0;
  std::vector<Read> reads_;  // Oldest first. They hold no more than the FIFO does.
};

}  // namespace beamsim::stm32f4
