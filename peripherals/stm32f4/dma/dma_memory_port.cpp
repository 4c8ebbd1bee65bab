#include "peripherals/stm32f4/dma/dma_memory_port.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using dma::no_stream;

void DmaMemoryPort::reserve(unsigned index, std::span<const Slots> slots, Cycle now) {
  if (reserved_stream_ != index || slots.empty()) cancel(now);
  if (slots.empty()) return;
  reserved_stream_ = index;
  last_reserved_ = slots.back().first + Cycle{slots.back().count - 1} * slots.back().period;
  ports_.memory.reserve(ports_.stream_id(index), next_address(index), slots);
}

void DmaMemoryPort::cancel(Cycle now) {
  if (last_reserved_ <= now) return;
  ports_.memory.reserve(ports_.stream_id(reserved_stream_), 0, {});
  last_reserved_ = 0;
}

void DmaMemoryPort::withdraw(unsigned index) {
  ports_.memory.withdraw(ports_.stream_id(index), next_address(index));
  reserved_stream_ = index;
  last_reserved_ = never;  // So that even an empty list reaches the memory.
}

void DmaMemoryPort::reserve_first_fill(unsigned index, Cycle now) {
  const DmaTransfer& transfer = streams_[index].transfer;
  const Slots fill{.first = now, .length = transfer.beats_in(transfer.memory_done)};
  ports_.memory.reserve(ports_.stream_id(index), transfer.memory.address, {&fill, 1});
}

void DmaMemoryPort::watch(unsigned index, u32 bytes) {
  if (watched_stream_ != no_stream && (bytes == 0 || watched_stream_ != index)) {
    ports_.memory.watch(ports_.stream_id(watched_stream_), 0, 0);
  }
  watched_stream_ = bytes != 0 ? index : no_stream;
  if (bytes != 0) watch_unread(index, bytes);
}

void DmaMemoryPort::watch_pixels(unsigned index) {
  if (watched_stream_ == index) watched_stream_ = no_stream;
  pixel_streams_ |= 1U << index;
  watch_unread(index, streams_[index].transfer.total);
}

void DmaMemoryPort::unwatch_pixels(unsigned index) {
  if (!watches_pixels(index)) return;
  pixel_streams_ &= ~(1U << index);
  ports_.memory.watch(ports_.stream_id(index), 0, 0);
}

void DmaMemoryPort::watch_unread(unsigned index, u32 bytes) {
  const DmaTransfer& transfer = streams_[index].transfer;
  ports_.memory.watch(ports_.stream_id(index), transfer.memory.address + transfer.memory_done,
                      std::min(bytes, transfer.total - transfer.memory_done));
}

void DmaMemoryPort::watch_locks(unsigned index) {
  const DmaStream& stream = streams_[index];
  ports_.memory.watch_locks(ports_.stream_id(index), stream.transfer.memory.address,
                            stream.refill.exposed_until());
}

[[gnu::noinline]] void DmaMemoryPort::time_exposed_refill(unsigned index, u32 memory_before, Cycle completion,
                                                          u32 period) {
  DmaStream& stream = streams_[index];
  const DmaTransfer& transfer = stream.transfer;
  const u32 latest =
      memory_before + transfer.chunks_in(transfer.memory_done - memory_before - 1) * transfer.chunk;
  const auto asked_at = [&](u32 from) {
    const u32 items_since = transfer.items_in(transfer.done + transfer.capacity - transfer.chunk - from);
    return completion - Cycle{items_since} * period;
  };
  // Once the port has been idle, the refills before the latest have no effect on it.
  for (u32 from = memory_before; from < latest && !stream.refill.idle_at(asked_at(from));
       from += transfer.chunk)
    stream.refill.request(transfer, from, from + transfer.chunk, asked_at(from));
  stream.refill.request(transfer, latest, transfer.memory_done, asked_at(latest));
  // A watch that has expired is left alone, so that the memory's state does not depend on when a bulk
  // transfer was settled.
  if (stream.refill.exposed_until() != 0) watch_locks(index);
}

void DmaMemoryPort::serialize(Archive& archive, const std::string& name, Cycle now) {
  if (last_reserved_ <= now) last_reserved_ = 0;  // It depends on when the stream last planned.
  archive(reserved_stream_, last_reserved_, watched_stream_);
  archive.section(name + ".watched_pixels", pixel_streams_);
  archive.require(std::max(reserved_stream_, watched_stream_) <= no_stream &&
                      (last_reserved_ == 0 || reserved_stream_ != no_stream),
                  "a DMA stream");
}

}  // namespace beamsim::stm32f4
