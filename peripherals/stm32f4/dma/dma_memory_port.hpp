#pragma once

#include "peripherals/stm32f4/dma/dma_stream.hpp"

namespace beamsim::stm32f4 {

/// Announces to the memories what a DMA controller's memory port will do: the cycles that it reserves, which
/// the CPU must wait for, and the bytes that it will read late, which a store must not change unnoticed.
class DmaMemoryPort : NonCopyable {
 public:
  DmaMemoryPort(DmaStreams& streams, const DmaPorts& ports) : streams_(streams), ports_(ports) {}

  /// Replaces the reservation that has not yet begun, with slots for what the stream has yet to read.
  /// They are in the order of time.
  void reserve(unsigned index, std::span<const Slots> slots, Cycle now);
  void cancel(Cycle now);
  /// Cancels it too, but `reserve` must follow before the CPU uses the memory.
  void withdraw(unsigned index);
  /// Reserves the reads that fill the FIFO as a buffer begins.
  void reserve_first_fill(unsigned index, Cycle now);

  /// Watches at most `bytes` of what the stream has yet to read, in place of any other stream's bytes.
  void watch(unsigned index, u32 bytes);
  unsigned watched_stream() const { return watched_stream_; }
  /// A store to pixels that have yet to be read is a hazard, however they move. So a stream of them is
  /// watched apart from the others, until its buffer ends.
  void watch_pixels(unsigned index);
  bool watches_pixels(unsigned index) const { return bit(pixel_streams_, index); }
  void unwatch_pixels(unsigned index);

  /// Asks to hear of the CPU's locks on the stream's memory, for as long as one could delay a refill.
  void watch_locks(unsigned index);
  /// Times the latest refill that items have caused. They came `period` apart, the last at `completion`, and
  /// the memory port stood at `memory_before` before them.
  void time_refill(unsigned index, u32 memory_before, Cycle completion, u32 period) {
    const DmaStream& stream = streams_[index];
    if (stream.transfer.memory_done != memory_before && stream.refill.exposed_until() != 0)
      time_exposed_refill(index, memory_before, completion, period);
  }

  /// `name` is the controller's.
  void serialize(Archive& archive, const std::string& name, Cycle now);

 private:
  u32 next_address(unsigned index) const {
    const DmaTransfer& transfer = streams_[index].transfer;
    return transfer.memory.address_at(transfer.memory_done);
  }
  void watch_unread(unsigned index, u32 bytes);
  void time_exposed_refill(unsigned index, u32 memory_before, Cycle completion, u32 period);

  DmaStreams& streams_;
  const DmaPorts& ports_;
  u8 reserved_stream_ = dma::no_stream;
  Cycle last_reserved_ = 0;
  u8 watched_stream_ = dma::no_stream;
  u8 pixel_streams_ = 0;  ///< A bit for each.
};

}  // namespace beamsim::stm32f4
