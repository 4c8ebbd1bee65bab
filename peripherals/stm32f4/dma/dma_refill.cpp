#include "peripherals/stm32f4/dma/dma_refill.hpp"

#include <algorithm>

namespace beamsim::stm32f4 {

bool DmaRefill::keeps_up(const DmaTransfer& transfer, u32 period, u32 delay) {
  // Every size is a power of two, though a chunk may not be.
  const int beat_shift = std::countr_zero(transfer.memory.size);
  const auto cycles_for = [&](u32 bytes) {
    const u32 beats = bytes >> beat_shift;
    const u32 reads =
        (beats >> std::countr_zero(transfer.memory.beats)) + (beats & (transfer.memory.beats - 1));
    return reads * (setup_cycles + delay) + beats;
  };
  const u32 last_chunk = transfer.into_chunk(transfer.total - std::min(transfer.total, transfer.capacity));
  const u32 cycles = std::max(cycles_for(transfer.chunk), cycles_for(last_chunk));
  const u32 held_items = transfer.items_in(transfer.capacity - transfer.chunk);
  return cycles <= transfer.items_in(transfer.chunk) * period &&
         cycles + access_cycles <= (held_items + 1) * period;
}

bool DmaRefill::single_reads_keep_up(const DmaTransfer& transfer, Cycle start, u32 period) const {
  const u32 held_items = transfer.items_in(transfer.capacity - transfer.chunk);
  if (transfer.memory.beats != 1 || transfer.memory.size < transfer.peripheral.size ||
      (held_items + 1) * period < 2 * access_cycles) {
    return false;
  }
  const auto needed_at = [&](u32 position) {
    return start + Cycle{transfer.items_in(position - std::min(position, transfer.done))} * period;
  };
  const auto is_in_time = [&](const Read& read) {
    return read.first_beat <= needed_at(read.end - transfer.memory.size);
  };
  // Later reads follow at least as quickly as their items do.
  return std::ranges::all_of(reads_, is_in_time) &&
         std::max(last_beat() + access_cycles, unlocked_) <= needed_at(transfer.memory_done);
}

void DmaRefill::begin(const DmaTransfer& transfer, Cycle now, bool prefetched) {
  reads_.clear();
  timed_ = true;
  tight_ = !keeps_up(transfer, fastest_period, SystemMemory::longest_lock - 1);
  if (!prefetched) queue(transfer, 0, transfer.memory_done, now);
}

void DmaRefill::end() {
  reads_.clear();
  timed_ = tight_ = false;
  unlocked_ = 0;
}

void DmaRefill::request(const DmaTransfer& transfer, u32 from, u32 to, Cycle time) {
  std::erase_if(reads_, [&](const Read& read) { return read.last_beat() <= time; });
  if (tight_ || !reads_.empty()) queue(transfer, from, to, time);
}

void DmaRefill::queue(const DmaTransfer& transfer, u32 from, u32 to, Cycle time) {
  while (from < to) {
    // What does not make a whole burst at the end of the buffer is read singly.
    const u32 beats =
        transfer.total - from >= transfer.memory.beats * transfer.memory.size ? transfer.memory.beats : 1;
    from += beats * transfer.memory.size;
    reads_.push_back({std::max(std::max(time, last_beat()) + access_cycles, unlocked_), beats, from});
  }
}

void DmaRefill::lock(Cycle now, u32 cycles) {
  unlocked_ = now + cycles;
  Cycle free = unlocked_;
  for (Read& read : reads_) {
    if (read.first_beat <= now) continue;
    read.first_beat = std::max(read.first_beat, free);
    free = read.last_beat() + access_cycles;
  }
}

Cycle DmaRefill::arrival(const DmaTransfer& transfer) const {
  const u32 needed = transfer.done + transfer.peripheral.size;
  for (const Read& read : reads_) {
    if (read.end < needed) continue;
    const u32 later_beats = (read.end - needed) >> std::countr_zero(transfer.memory.size);
    return later_beats < read.beats ? read.last_beat() - later_beats : 0;
  }
  return 0;
}

}  // namespace beamsim::stm32f4
