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
  /// False only if `plan` would take on none.
  bool may_take_items() const;
  /// Whether memory will be in time for every item.
  bool is_supplied() const;
  /// Takes on up to `limit` items that start before the `competing` request. Returns when the item that
  /// follows them completes.
  Cycle plan(u32 limit, Cycle competing);
  /// The memory's reservation for the latest plan.
  std::span<const Slots> slots() const { return slots_; }
  /// Whether a later plan would be the same, if nothing else changed.
  bool is_firm() const { return !arbiter_.granted_stream().refill.tight(); }
  /// Whether the plan still holds if the granted item is that late: no request is lost, and the items catch
  /// up with their clock before the next one that reads memory.
  bool absorbs(Cycle delay) const;
  /// Withdraws the reservation. Items can go on passing, until `plan_undelivered` makes up for it.
  void withdraw();
  /// Plans again with no need to deliver first, and reserves the memory. Returns as `plan` does.
  Cycle plan_undelivered(Cycle now);
  /// Tells the target whether it may be behind, and so must ask `writer`.
  void attach(BulkWriter& writer);

  /// How many bytes, from the memory port's place on, must not change unnoticed while there are items.
  u32 exposed_bytes() const;

  bool has_completed(Cycle now) const { return items != 0 && arbiter_.grant.completion <= now; }
  /// Whether there are items to deliver.
  bool is_due(Cycle now) const { return has_passed() || has_completed(now); }
  /// Whether the grant may go on ahead of delivery. So it may for pixels that cannot be late from memory.
  bool can_pass() const {
    return items != 0 && arbiter_.granted_stream().block->is_port &&
           arbiter_.granted_stream().refill.exposed_until() == 0;
  }
  /// Advances the grant past the items that have completed by now, and notes their times for `deliver`.
  void pass(Cycle now);
  bool has_passed() const { return passed_items_ != 0; }
  /// Whether the items that are due may include the one that ends the first half of the buffer.
  bool may_pass_half(Cycle now) const;
  /// Moves the items that complete up to that cycle.
  void deliver(const Context& context, Cycle until);
  /// The last of those items, which are left undelivered. It needs a steady period, and none passed.
  BulkWriter::Item latest_item(Cycle until) const;

  /// Forgets the items that have passed, as they have been delivered or a state has been loaded.
  void drop_passed() {
    passed_.clear();
    passed_items_ = 0;
  }
  /// Whether `plan` can have given the granted stream its items. It checks a loaded state.
  bool is_possible() const;

  /// From the granted one on. The controller's event is for the item after them, or comes too early.
  u32 items = 0;
  u32 period = 0;  ///< The grant's steady period.
  BulkTarget* target = nullptr;

 private:
  /// Items that have completed evenly spaced. The times are those of the first.
  struct Run {
    Cycle start;
    Cycle completion;
    u32 spacing;
    u32 count;

    Cycle at(u32 item) const { return completion + Cycle{item} * spacing; }
  };

  /// Where the granted item is in the buffer.
  u32 position() const;
  /// How many items, from the granted one on, come before one that may raise an interrupt, or that takes the
  /// memory port into SRAM2. A plan reserves only one memory.
  u32 items_before_event() const;
  Cycle plan_items(u32 limit, Cycle competing);
  void list_unreserved_slots();
  void note_passed(const Run& run);
  void pass_run(Cycle now);
  void move_passed(const Context& context);
  /// Whether it sends a buffer that lies wholly in memory, in order and singly, to a target's register.
  bool is_simple(const DmaStream& stream) const;

  DmaArbiter& arbiter_;
  DmaMemoryPort& memory_port_;
  const DmaPorts& ports_;
  u32 offset_ = 0;  ///< Of the register in the target.
  std::vector<Run> passed_;
  u32 passed_items_ = 0;
  std::optional<u32> withdrawn_at_;  ///< How many had passed.
  std::vector<Slots> slots_;
};

}  // namespace beamsim::stm32f4
