#pragma once

#include <vector>

#include "peripherals/core/late_memory.hpp"
#include "sim/machine/bus/contention.hpp"

namespace beamsim {

class Bus;

/// What the CPU must keep away from while DMA lags behind it.
///
/// Only host code runs meanwhile. DMA catches up before any instruction that could tell the difference,
/// before an exception uses SRAM, and at the end of a run. So a lag is never part of a state.
class DmaLag final : public LateMemory, NonCopyable {
 public:
  /// Item by item, a slot is reserved only when the item before it completes. An instruction sees the same
  /// waits with or without a lag, if it looks no more than this many cycles beyond its start.
  static constexpr unsigned max_reach = 7;

  DmaLag(Bus& bus, Scheduler& scheduler, std::array<Contention, 2>& contention)
      : bus_(bus), scheduler_(scheduler), contention_(contention) {}

  std::span<u8> block_from(u32 address, bool writes) const override;
  bool claim(std::span<const Use> uses, std::span<const Reservation> reservations, unsigned stream) override;
  void release() override;

  /// Whether DMA will read or write any of the four bytes late. They may be in any memory.
  bool uses_word(const u8* bytes) const;
  /// These two have DMA catch up with `began`, unless the answer is certain to be the same. An instruction
  /// that began then is about to ask for its wait at `time`, or to lock an SRAM.
  void before_wait(Region sram, Cycle time, Cycle began);
  void before_lock(Region sram, unsigned beats, Cycle time, Cycle began);
  /// Until then, translations need no guards for it.
  bool has_happened() const { return has_happened_; }
  // For host code.
  const bool& is_active() const { return is_active_; }
  /// 0 if the lag has no slots there.
  const u8& longest_slot(Region sram) const { return longest_slots_[sram == Region::sram1 ? 0 : 1]; }
  /// Nonzero for each byte that DMA will read or write late, by its offset in SRAM.
  const u8* marks() const { return marks_.data(); }

 private:
  void catch_up(Cycle time);

  Bus& bus_;
  Scheduler& scheduler_;
  std::array<Contention, 2>& contention_;
  bool has_happened_ = false;
  bool is_active_ = false;
  std::array<u8, 2> longest_slots_{};
  std::vector<std::span<u8>> marked_;
  std::array<u8, Memory::sram_size> marks_{};
};

}  // namespace beamsim
