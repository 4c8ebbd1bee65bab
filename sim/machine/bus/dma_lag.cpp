#include "sim/machine/bus/dma_lag.hpp"

#include <algorithm>

#include "sim/machine/bus/bus.hpp"

namespace beamsim {

std::span<u8> DmaLag::block_from(u32 address, bool writes) const {
  const Memory::Window* window = bus_.memory().window(address);
  if (window == nullptr || bus_.memory().has_relocations()) return {};
  if (!is_sram(window->region) && (writes || window->region != Region::flash)) return {};
  return {window->at(address), window->end() - address};
}

bool DmaLag::claim(std::span<const Use> uses, std::span<const Reservation> reservations, unsigned stream) {
  const Memory& memory = bus_.memory();
  // Code, and what another controller has yet to read, must change on time.
  const auto is_urgent = [&](const Use& use) {
    return use.writes && bus_.is_marked(use.bytes.data(), use.bytes.size());
  };
  if (std::ranges::any_of(uses, is_urgent)) return false;
  // Translations learn of a longer slot from the first that is reserved on time.
  const auto is_new = [&](const Reservation& one) { return one.slots.length > bus_.max_sram_wait(); };
  if (std::ranges::any_of(reservations, is_new)) return false;

  for (const Use& use : uses) {
    if (!memory.is_in_sram(use.bytes.data())) continue;
    marked_.emplace_back(&marks_[memory.sram_offset(use.bytes.data())], use.bytes.size());
    std::ranges::fill(marked_.back(), u8{1});
  }
  std::vector<Slots> here;
  here.reserve(reservations.size());
  for (size_t index = 0; index < contention_.size(); ++index) {
    here.clear();
    for (const auto& [address, slots] : reservations) {
      if (memory.region(address, 1) != (index == 0 ? Region::sram1 : Region::sram2)) continue;
      if (slots.count != 0) here.push_back(slots);
      longest_slots_[index] = std::max<u8>(longest_slots_[index], slots.length);
    }
    contention_[index].begin_lag(stream, here, scheduler_.now());
  }
  has_happened_ = is_active_ = true;
  return true;
}

bool DmaLag::uses_word(const u8* bytes) const {
  const Memory& memory = bus_.memory();
  return memory.is_in_sram(bytes) &&
         std::ranges::any_of(std::span(&marks_[memory.sram_offset(bytes)], 4), std::identity{});
}

void DmaLag::before_wait(Region sram, Cycle time, Cycle began) {
  if (longest_slot(sram) != 0 && time > began + max_reach) catch_up(began);
}

/// A lock puts off the longest slot that it meets. One within reach may be as long as any.
void DmaLag::before_lock(Region sram, unsigned beats, Cycle time, Cycle began) {
  if (longest_slot(sram) == 0 || time + beats - 1 <= began + max_reach) return;
  Contention& table = bus_.contention(sram);
  for (Cycle beat = time + 1; beat <= began + max_reach; ++beat) {
    if (table.wait(beat) >= longest_slot(sram)) return;
  }
  catch_up(began);
}

void DmaLag::catch_up(Cycle time) {
  scheduler_.advance_to(time);
  bus_.catch_up_dma();
}

void DmaLag::release() {
  for (const std::span<u8> marks : marked_) std::ranges::fill(marks, u8{0});
  marked_.clear();
  for (Contention& table : contention_) table.end_lag(scheduler_.now());
  longest_slots_ = {};
  is_active_ = false;
}

}  // namespace beamsim
