#include "peripherals/stm32f4/dma/dma_transfer.hpp"

#include <cstring>

namespace beamsim::stm32f4 {

bool DmaTransfer::is_possible() const {
  constexpr u32 widest = 4;
  const auto fits = [&](const PortSetup& port, u32 position) {
    return std::has_single_bit(port.size) && port.size <= widest && port.step <= widest &&
           std::has_single_bit(port.beats) && port.beats <= fifo_size && port.address % port.size == 0 &&
           position % port.size == 0 && chunk % port.size == 0;
  };
  return fits(peripheral, done) && fits(memory, memory_done) && std::has_single_bit(capacity) &&
         chunk - 1 < capacity && capacity <= fifo_size && total <= widest * UINT16_MAX &&
         done < std::max(total, 1U) && memory_done - memory_position(done) < memory.size;
}

DmaTransfer::Error DmaTransfer::begin(DmaPorts& ports) {
  done = memory_done = 0;
  return move_memory(ports, memory_position(0));
}

DmaTransfer::Error DmaTransfer::move_item(DmaPorts& ports) {
  if (const Error error = move(ports, peripheral, done)) return error;
  done += peripheral.size;
  return move_memory(ports, memory_position(done));
}

void DmaTransfer::move_between(Cursor at_peripheral, Cursor at_memory, u32 bytes) {
  if (outbound && reads_in_order() && at_peripheral.step == peripheral.size) {
    const std::span<const u8> source(at_memory.at - memory_done, memory_position(done + bytes));
    const auto write = [&](std::span<const u8> items) {
      at_peripheral.at = std::ranges::copy(items, at_peripheral.at).out;
    };
    if (!overlap(source.subspan(done), {at_peripheral.at, bytes}))
      return move_items(items_in(bytes), source, write);
  }
  // A fill writes the same over and over, once the FIFO holds nothing older.
  constexpr u32 lead = 2 * fifo_size;
  if (outbound && at_memory.step == 0 && at_peripheral.step == peripheral.size && bytes > lead &&
      !overlap({at_memory.at, memory.size}, {at_peripheral.at, bytes})) {
    move_between(at_peripheral, at_memory, lead);
    for (u32 at = lead; at < bytes; at += at - fifo_size)
      std::memcpy(at_peripheral.at + at, at_peripheral.at + fifo_size, std::min(at - fifo_size, bytes - at));
    done += bytes - lead;
    memory_done = (memory_position(done) + memory.size - 1) & ~(memory.size - 1);
    return;
  }
  // The compiler need not fear that a store changes a copy.
  const DmaTransfer setup = *this;
  const auto move = [this](Cursor& cursor, u32& position, u32 size, bool reading) {
    u8* const slot = &fifo[position % fifo_size];
    copy_item(reading ? slot : cursor.at, reading ? cursor.at : slot, size);
    cursor.at += cursor.step;
    position += size;
  };
  u32 position = done;
  u32 memory_at = memory_done;
  while (position < setup.done + bytes) {
    move(at_peripheral, position, setup.peripheral.size, !setup.outbound);
    while (memory_at < setup.memory_position(position))
      move(at_memory, memory_at, setup.memory.size, setup.outbound);
  }
  done = position;
  memory_done = memory_at;
}

DmaTransfer::Error DmaTransfer::move_memory(DmaPorts& ports, u32 position) {
  if (memory_done >= position) return {};
  if (outbound && reads_in_order()) {
    const std::span<const u8> source = ports.memory.dma_view(memory.address);
    if (source.size() >= position) fill(source, position);
  }
  while (memory_done < position) {
    memory_done += memory.size;
    if (const Error error = move(ports, memory, memory_done - memory.size)) return error;
  }
  return {};
}

void DmaTransfer::fill(std::span<const u8> source, u32 position) {
  if (position >= memory_done + fifo_size) {
    // The latest bytes fill the whole ring, and twice over they hold it in order from some place on.
    std::array<u8, 2 * fifo_size> latest;
    std::memcpy(latest.data(), &source[position - fifo_size], fifo_size);
    std::memcpy(&latest[fifo_size], &source[position - fifo_size], fifo_size);
    std::memcpy(fifo.data(), &latest[-position % fifo_size], fifo_size);
  } else {
    u32 at = memory_done;
    for (; at + memory.size <= position && (at & (memory.size - 1)) == 0; at += memory.size)
      copy_item(&fifo[at % fifo_size], &source[at], memory.size);
    for (; at < position; ++at) fifo[at % fifo_size] = source[at];
  }
  memory_done = position;
}

u32 DmaTransfer::item_at(u32 position, std::span<const u8> source) const {
  return little_endian(
      {position < memory_done ? &fifo[position % fifo_size] : &source[position], peripheral.size});
}

/// One access, between the FIFO and whatever is at the port's address.
DmaTransfer::Error DmaTransfer::move(DmaPorts& ports, const PortSetup& port, u32 position) {
  const u32 address = port.address_at(position);
  const std::span<u8> slot = std::span(fifo).subspan(position % fifo_size, port.size);
  const bool reading = outbound == (&port == &memory);
  const std::optional<Bus> bus = PeripheralBus::bus_at(address);
  if (!ports.unrestricted && (&port == &memory ? bus.has_value() : bus != Bus::apb1)) return {1, address};

  if (bus && reading) {
    const u32 item = ports.bus.read(ports.bus.find(address), address, port.size);
    copy_item(slot.data(), &item, port.size);
  } else if (bus) {
    ports.bus.write(ports.bus.find(address), address, port.size, little_endian(slot));
  } else if (reading) {
    const std::span<const u8> bytes = ports.memory.dma_view(address);
    if (bytes.size() < slot.size()) return {1, address};
    copy_item(slot.data(), bytes.data(), port.size);
  } else if (!ports.memory.dma_write(address, slot)) {
    return {1, address};
  }
  return {};
}

}  // namespace beamsim::stm32f4
