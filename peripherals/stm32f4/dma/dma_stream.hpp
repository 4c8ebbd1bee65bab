#pragma once

#include "peripherals/stm32f4/dma/dma_refill.hpp"
#include "peripherals/stm32f4/dma/dma_registers.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/dma/pixel_buffers.hpp"

namespace beamsim::stm32f4 {

/// What a stream's wait for memory does to the picture.
enum class UnderrunHarm : u8 {
  none,
  late_pixel,    ///< By half its width or more.
  lost_request,  ///< The rest of the line moves.
};

/// What decides how long a stream's grants take, apart from the clocks.
struct DmaPath {
  Bus bus = Bus::ahb2;  ///< Memory counts as AHB2, which has no bridge and no shared port.
  bool uses_ahb1 = false;
  u32 setup = 0;     ///< The cycles before those of the items.
  u32 recovery = 0;  ///< The cycles after them.
  u32 reading = 0;   ///< The cycles that a copy takes to read as much as one grant writes.
};

/// One of a DMA controller's eight streams, beyond its registers.
struct DmaStream {
  /// A field of the stream's SxCR.
  u32 setting(const Field& field) const { return field.of(*control); }
  bool copies() const { return setting(dma::SxCR["DIR"]) >= dma::memory_to_memory; }
  /// How far its transfer can go from `position` without an item that may raise an interrupt.
  u32 last_unnoticed(u32 position) const {
    const bool stops_half_way = setting(dma::SxCR["HTIE"]) != 0 && 2 * position < transfer.total;
    return stops_half_way ? (transfer.total - 1) / 2 : transfer.total - 1;
  }

  const u32* control = nullptr;
  Wire interrupt;
  std::array<std::vector<DmaRequest*>, 8> channels;

  // These follow from registers that are locked while it is enabled.
  std::span<DmaRequest* const> requests;
  const Block* block = nullptr;  ///< The device at the first address of the transfer's peripheral port.
  DmaPath path;

  DmaTransfer transfer;
  DmaRefill refill;
  PixelBuffers pixel_buffers;
  u32 programmed_count = 0;
  Cycle ready = 0;  ///< The earliest start of its next grant.
  bool interrupting = false;
  bool stopping = false;  ///< Software cleared EN while an item was on its way.

  // The rest serves only findings, and so is not state.
  FindingPlace origin{};           ///< The store that enabled the stream.
  std::optional<Finding> failure;  ///< The message and address of the error that has stopped it.
  UnderrunHarm reported_harm = UnderrunHarm::none;  ///< Each of these two is reported once for each buffer.
  bool reported_pace = false;
};

using DmaStreams = std::array<DmaStream, dma::stream_count>;

}  // namespace beamsim::stm32f4
