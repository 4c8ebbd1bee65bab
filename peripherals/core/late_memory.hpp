#pragma once

#include <span>

#include "peripherals/core/system_memory.hpp"

namespace beamsim {

/// The memories, as a DMA controller sees them while it lags behind the CPU.
class LateMemory {
 public:
  struct Use {
    std::span<u8> bytes;
    bool writes = false;
  };
  /// Slots in the memory at an address.
  struct Reservation {
    u32 address = 0;
    Slots slots;
  };

  /// The bytes from `address` to the end of its block of memory. Empty if DMA cannot use them late.
  virtual std::span<u8> block_from(u32 address, bool writes) const = 0;
  /// Begins a lag, in which the reservations stand in for those of `stream`. False if it must not begin.
  virtual bool claim(std::span<const Use> uses, std::span<const Reservation> reservations,
                     unsigned stream) = 0;
  /// Leaves the memories' reservations as they were before the claim.
  virtual void release() = 0;

 protected:
  ~LateMemory() = default;
};

}  // namespace beamsim
