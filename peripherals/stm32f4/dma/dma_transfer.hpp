#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "peripherals/core/system_memory.hpp"
#include "peripherals/stm32f4/system/peripheral_bus.hpp"

namespace beamsim::stm32f4 {

inline bool overlap(std::span<const u8> one, std::span<const u8> other) {
  return std::less{}(one.data(), other.data() + other.size()) &&
         std::less{}(other.data(), one.data() + one.size());
}

/// What a DMA controller's two ports can reach.
struct DmaPorts {
  SystemMemory& memory;
  PeripheralBus& bus;
  /// DMA2 reaches everything with both ports. DMA1 has only APB1 on one and only memory on the other.
  bool unrestricted;
  unsigned first_stream_id;

  /// The memories and observers number the streams through both controllers.
  unsigned stream_id(unsigned index) const { return first_stream_id + index; }
};

/// The data path of a stream through one buffer. The peripheral port moves an item at each request, and the
/// memory port keeps the FIFO filled or emptied, a chunk at a time. In a memory-to-memory transfer the
/// destination sets the pace, so here it takes the peripheral port's part, and the source the memory port's.
struct DmaTransfer {
  struct PortSetup {
    u32 address = 0;
    u32 size = 1;
    u32 step = 0;   ///< Added to the address after each item.
    u32 beats = 1;  ///< Items in a burst.

    u32 address_at(u32 position) const { return address + (position >> std::countr_zero(size)) * step; }
    template <class A>
    void serialize(A& archive) {
      archive(address, size, step, beats);
    }
  };
  /// A bus error, and where. It has no padding, so that it comes back in one register.
  struct Error {
    u32 happened = 0;
    u32 address = 0;

    explicit operator bool() const { return happened != 0; }
  };

  static constexpr u32 fifo_size = 16;

  PortSetup peripheral;
  PortSetup memory;
  bool outbound = false;  ///< From the memory port to the peripheral port.
  // All the rest is in bytes.
  u32 capacity = 1;
  u32 chunk = 1;
  u32 total = 0;
  u32 done = 0;  ///< On the peripheral port.
  u32 memory_done = 0;
  std::array<u8, fifo_size> fifo{};  ///< A ring, indexed by position in the transfer.

  // Dividing is slow. Every size is a power of two, and a chunk nearly always is.
  u32 items_in(u32 bytes) const { return bytes >> std::countr_zero(peripheral.size); }
  u32 beats_in(u32 bytes) const { return bytes >> std::countr_zero(memory.size); }
  u32 chunks_in(u32 bytes) const {
    return (chunk & (chunk - 1)) == 0 ? bytes >> std::countr_zero(chunk) : bytes / chunk;
  }
  u32 into_chunk(u32 position) const {
    return (chunk & (chunk - 1)) == 0 ? position & (chunk - 1) : position % chunk;
  }
  u32 items_left() const { return items_in(total - done + peripheral.size - 1); }
  /// How far the memory port is once the peripheral port has reached `position`.
  u32 memory_position(u32 position) const {
    const u32 whole_chunks = position - into_chunk(position);
    if (outbound) return std::min(total, capacity + whole_chunks);
    return position >= total ? total : whole_chunks;
  }

  /// Whether the memory port takes the bytes of its buffer in order, and no others.
  bool reads_in_order() const { return memory.step == memory.size && (total & (memory.size - 1)) == 0; }
  /// The outbound item at a position not yet reached. `source` is as for `move_items`.
  u32 item_at(u32 position, std::span<const u8> source) const;

  /// Whether a running stream can be in this state. It checks a loaded one.
  bool is_possible() const;

  Error begin(DmaPorts& ports);
  Error move_item(DmaPorts& ports);
  /// Writes what an inbound transfer still holds, when it ends early.
  Error flush(DmaPorts& ports) { return outbound ? Error{} : move_memory(ports, done); }

  /// Moves outbound items in bulk, handing them to `deliver` in one or two spans. `source` is the whole
  /// buffer, unchanged since the FIFO was last filled.
  template <class Deliver>
  void move_items(u32 count, std::span<const u8> source, Deliver deliver) {
    const u32 first = done;
    done += count * peripheral.size;
    const u32 held_to = std::min(memory_done, done);
    // What the FIFO holds was read earlier, and may have been overwritten since.
    std::array<u8, 2 * fifo_size> ring;
    std::memcpy(ring.data(), fifo.data(), fifo_size);
    std::memcpy(&ring[fifo_size], fifo.data(), fifo_size);
    const std::span<const u8> held(&ring[first % fifo_size], held_to - first);
    const bool from_fifo = held_to == done || !std::equal(held.begin(), held.end(), &source[first]);
    fill(source, memory_position(done));

    if (from_fifo) deliver(held);
    const u32 from = from_fifo ? held_to : first;
    if (from < done) deliver(source.subspan(from, done - from));
  }

  /// Where a port's next item is in the host's memory, and how far on the one after it is.
  struct Cursor {
    u8* at;
    u32 step;
  };
  /// Does what `move_item` does, for `bytes` that can meet no error and have no effect but to be copied.
  void move_between(Cursor at_peripheral, Cursor at_memory, u32 bytes);

  template <class A>
  void serialize(A& archive) {
    archive(peripheral, memory, outbound, capacity, chunk, total, done, memory_done, fifo);
  }

 private:
  void fill(std::span<const u8> source, u32 position);
  Error move_memory(DmaPorts& ports, u32 position);
  Error move(DmaPorts& ports, const PortSetup& port, u32 position);
};

}  // namespace beamsim::stm32f4
