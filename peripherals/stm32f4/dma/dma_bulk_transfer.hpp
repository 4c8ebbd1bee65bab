#pragma once

#include "peripherals/core/chip.hpp"
#include "peripherals/stm32f4/dma/dma_arbiter.hpp"
#include "peripherals/stm32f4/dma/dma_memory_port.hpp"

namespace beamsim::stm32f4 {

/// Items that the granted stream sends to a `BulkTarget` without an event for each: a line's pixels, or half
/// a buffer of sound. They are planned once, and delivered late and together, when something could tell the
/// difference. The hardware has no such thing: it changes the speed of the simulation and nothing else.
class DmaBulkTransfer : NonCopyable {
 public:
  DmaBulkTransfer(DmaArbiter& arbiter, DmaMemoryPort& memory_port, const DmaPorts& ports)
      : arbiter_(arbiter), memory_port_(memory_port), ports_(ports) {}

  /// How many items the granted stream can send before one that the CPU may notice.
  u32 unnoticed_items() const;
  /// Whether their requests come in a way that lets them be planned.
  bool has_pace() const;
  /// Takes on up to `limit` items that start before the `competing` request. `slots` becomes the
  /// memory's reservation for them. Returns when the item that follows them completes.
  Cycle plan(u32 limit, Cycle competing, Slots& slots);
  /// Tells the target whether it may be behind, and so must ask `writer`.
  void attach(BulkWriter& writer);

  /// How many bytes, from the memory port's place on, must not change unnoticed while there are items.
  u32 exposed_bytes() const;

  bool is_due(Cycle now) const { return items != 0 && arbiter_.grant.completion <= now; }
  /// Whether the items that are due may include the one that ends the first half of the buffer.
  bool may_pass_half(Cycle now) const;
  /// Moves the items that have completed by now, and advances the grant past them.
  void deliver(const Context& context);
  /// The last of those items, which are left undelivered. It needs a steady period.
  BulkWriter::Item latest_item(Cycle now) const;

  /// Whether `plan` can have given the granted stream its items. It checks a loaded state.
  bool is_possible() const;

  u32 items = 0;   ///< From the granted one on.
  u32 period = 0;  ///< The grant's steady period.
  BulkTarget* target = nullptr;

 private:
  /// Whether it sends a buffer that lies wholly in memory, in order and singly, to a target's register.
  bool is_simple(const DmaStream& stream) const;

  DmaArbiter& arbiter_;
  DmaMemoryPort& memory_port_;
  const DmaPorts& ports_;
  u32 offset_ = 0;  ///< Of the register in the target.
};

}  // namespace beamsim::stm32f4
