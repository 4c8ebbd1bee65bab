#include "peripherals/stm32f4/dma/dma_transfer.hpp"

#include <cstring>

namespace beamsim::stm32f4 {

bool DmaTransfer::is_possible() const {
  constexpr u32 widest = 4;
  const auto fits = [&](const Side& side, u32 position) {
    return std::has_single_bit(side.size) && side.size <= widest && side.step <= widest &&
           std::has_single_bit(side.beats) && side.beats <= fifo_size && side.address % side.size == 0 &&
           position % side.size == 0 && chunk % side.size == 0;
  };
  return fits(paced, done) && fits(far, far_done) && std::has_single_bit(capacity) && chunk - 1 < capacity &&
         capacity <= fifo_size && total <= widest * UINT16_MAX && done < std::max(total, 1U) &&
         far_done - far_position(done) < far.size;
}

DmaTransfer::Error DmaTransfer::begin(DmaPorts& ports) {
  done = far_done = 0;
  return move_far(ports, far_position(0));
}

DmaTransfer::Error DmaTransfer::move_item(DmaPorts& ports) {
  if (const Error error = move(ports, paced, done)) return error;
  done += paced.size;
  return move_far(ports, far_position(done));
}

DmaTransfer::Error DmaTransfer::move_far(DmaPorts& ports, u32 position) {
  if (outbound && far_done < position && reads_plainly()) {
    const std::span<const u8> source = ports.memory.dma_view(far.address);
    if (source.size() >= position) fill(source, position);
  }
  while (far_done < position) {
    far_done += far.size;
    if (const Error error = move(ports, far, far_done - far.size)) return error;
  }
  return {};
}

void DmaTransfer::fill(std::span<const u8> source, u32 position) {
  const u32 first = std::max(far_done + fifo_size, position) - fifo_size;
  for (u32 at = first; at < position; ++at) fifo[at % fifo_size] = source[at];
  far_done = position;
}

u32 DmaTransfer::item_at(u32 position, std::span<const u8> source) const {
  return little_endian({position < far_done ? &fifo[position % fifo_size] : &source[position], paced.size});
}

/// One access, between the FIFO and whatever is at the side's address.
DmaTransfer::Error DmaTransfer::move(DmaPorts& ports, const Side& side, u32 position) {
  const u32 address = side.address_at(position);
  const std::span<u8> slot = std::span(fifo).subspan(position % fifo_size, side.size);
  const bool reading = outbound == (&side == &far);
  const Block* block = ports.bus.find(address);
  const std::optional<Bus> bus = PeripheralBus::bus_at(address);
  if (!ports.unrestricted && (&side == &far ? bus.has_value() : bus != Bus::apb1)) return {1, address};

  if (bus && reading) {
    const u32 item = ports.bus.read(block, address, side.size);
    for (unsigned i = 0; i < slot.size(); ++i) slot[i] = item >> (8 * i);
  } else if (bus) {
    ports.bus.write(block, address, side.size, little_endian(slot));
  } else if (reading) {
    const std::span<const u8> bytes = ports.memory.dma_view(address);
    if (bytes.size() < slot.size()) return {1, address};
    std::memcpy(slot.data(), bytes.data(), slot.size());
  } else if (!ports.memory.dma_write(address, slot)) {
    return {1, address};
  }
  return {};
}

}  // namespace beamsim::stm32f4
