#pragma once

#include <span>

#include "base/types.hpp"

namespace beamsim::stm32f4 {

class DmaRequest;

/// A DMA controller whose writes reach a device late.
class BulkWriter {
 public:
  struct Item {
    u16 offset = 0;
    u16 size = 0;  ///< 0 where there is no item.
    u32 data = 0;
  };

  /// Makes the writes that are due by now.
  virtual void settle() = 0;
  /// The last of those writes, leaving them for later.
  virtual Item latest_item() = 0;

 protected:
  ~BulkWriter() = default;
};

/// A device that DMA can feed without stopping the CPU: a port, the DAC, an SPI or the CRC unit. While it has
/// a `bulk_writer` it may be behind, and must ask that before it does anything that could tell.
class BulkTarget {
 public:
  virtual bool has_bulk_register(u32 offset) const = 0;
  /// Whether the writes that this request asks for may come late, as things stand.
  virtual bool accepts_bulk_writes(const DmaRequest& request) const = 0;
  /// Writes of `size` bytes each, `period` cycles apart.
  virtual void write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) = 0;

  BulkWriter* bulk_writer = nullptr;
  const DmaRequest* bulk_request = nullptr;  ///< The one that the writer is serving.

 protected:
  ~BulkTarget() = default;

  void settle_writer() const {
    if (bulk_writer != nullptr) bulk_writer->settle();
  }
  BulkWriter::Item latest_item() const {
    return bulk_writer != nullptr ? bulk_writer->latest_item() : BulkWriter::Item{};
  }
};

}  // namespace beamsim::stm32f4
