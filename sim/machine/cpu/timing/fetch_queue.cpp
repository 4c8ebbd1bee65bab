#include "sim/machine/cpu/timing/fetch_queue.hpp"

#include "sim/machine/bus/flash_accelerator.hpp"

namespace beamsim {

FetchQueue FetchQueue::after_branch(u32 target, u8 waits) {
  FetchQueue queue;
  queue.halfwords = target % 4 == 0 ? word_halfwords : 1;
  queue.start(Word::sequential, target, waits);
  return queue;
}

bool FetchQueue::has_room(int leaving) const {
  // The decoder's register counts as a whole word even when it is half full.
  const int staying = halfwords == 1 && leaving == 0 ? word_halfwords : halfwords - leaving;
  return staying + (arriving == Word::sequential ? word_halfwords : 0) + word_halfwords <= capacity;
}

void FetchQueue::start(Word word, u32 head, u8 waits) {
  arriving = word;
  waits_left = waits;
  if (word == Word::sequential && (head + 2 * halfwords) % FlashAccelerator::line_size == 0) line_age = 1;
}

bool FetchQueue::tick(Demand demand) {
  const bool has_waited = requested != Word::none;
  if (requested == Word::none && demand.wants_target) requested = Word::branch_target;
  if (requested == Word::none && has_room(demand.leaving)) requested = Word::sequential;
  if (line_age != 0 && line_age < latency + LineFetch::max_lead) ++line_age;

  if (waits_left != 0) {
    --waits_left;
    return false;
  }
  if (arriving == Word::sequential) halfwords += word_halfwords;
  arriving = Word::none;
  // Data goes first. On the system bus a fetch only enters its register now, and takes the bus a cycle later.
  if (requested == Word::none || (demand.data && !on_system_bus(demand.head))) return false;
  // Only the first word of a line has to come from the flash itself, and it gives way to data once.
  const bool opens_line = (demand.head + 2 * halfwords) % FlashAccelerator::line_size == 0;
  if (demand.flash_data && requested == Word::sequential && opens_line && !has_waited) return false;
  start(requested, demand.head, demand.waits);
  requested = Word::none;
  return arriving == Word::branch_target;
}

}  // namespace beamsim
