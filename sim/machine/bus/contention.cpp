#include "sim/machine/bus/contention.hpp"

#include <algorithm>
#include <cstring>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

Cycle end_of(const Slots& slots) {
  return slots.count == 0 ? 0 : slots.first + Cycle{slots.count - 1} * slots.period + slots.length;
}

/// How many of the slots begin at or before `time`.
u32 begun_by(const Slots& slots, Cycle time) {
  if (time < slots.first) return 0;
  return static_cast<u32>(std::min<Cycle>(slots.count, (time - slots.first) / slots.period + 1));
}

}  // namespace

void Contention::reserve(unsigned stream, const Slots& slots, Cycle now) {
  std::erase_if(bookings_, [&](const Booking& booking) { return end_of(booking.slots) <= now; });
  bool cancelled = false;
  for (Booking& booking : bookings_) {
    if (booking.stream != stream) continue;
    const u32 begun = begun_by(booking.slots, now);
    cancelled |= begun < booking.slots.count;
    booking.slots.count = begun;
  }
  // Starting afresh while there is nothing to paint again keeps the table short, and in the host's cache.
  if (cancelled || (bookings_.empty() && slots.count > 1)) slide_to(now);
  if (slots.count == 0 || slots.length == 0) return;
  Booking& booking = bookings_.emplace_back();
  booking.stream = stream;
  booking.slots = {slots.first, std::min(slots.length, longest_wait), std::max(slots.period, 1U),
                   slots.count};
  paint(booking.slots);
}

void Contention::hold(Cycle first, u32 length) {
  length = std::min(length, longest_wait);
  hold_ = {first, length};
  if (!consulted_) return;
  cover(first);
  paint_one(static_cast<i64>(first - start_), length);
}

/// The slot may have begun before the table does.
void Contention::paint_one(i64 at, i64 length) {
  // The waits count down to the end of the slot. Painting a fixed length of them takes no loop or branch.
  static constexpr auto countdown = [] {
    std::array<u8, longest_wait + brush> waits{};
    for (unsigned i = 0; i < longest_wait; ++i) waits[i] = longest_wait - i;
    return waits;
  }();
  const i64 end = at + length;
  at = std::max<i64>(at, 0);
  std::array<u8, brush> waits;
  std::memcpy(waits.data(), &countdown[longest_wait - (end - at)], brush);
  u8* table = &table_[at];
  for (unsigned i = 0; i < brush; ++i) table[i] = std::max(table[i], waits[i]);
  painted_ = std::max<size_t>(painted_, end);
}

unsigned Contention::longest_booked() const {
  unsigned longest = hold_.length;
  for (const Booking& booking : bookings_) longest = std::max(longest, booking.slots.length);
  return longest;
}

Contention::Pattern Contention::pattern_at(Cycle time) const {
  if (end_of(hold_) > time) return {1, time};
  Pattern pattern{1, never};
  bool repeating = false;
  for (const auto& [stream, slots] : bookings_) {
    if (end_of(slots) <= time) continue;
    if (slots.first > time) {
      pattern.end = std::min(pattern.end, slots.first);
      continue;
    }
    if (repeating || slots.length > slots.period) return {1, time};
    repeating = true;
    pattern = {slots.period, std::min(pattern.end, end_of(slots))};
  }
  return pattern;
}

void Contention::slide_to(Cycle time) {
  std::memset(table_.data(), 0, painted_);
  painted_ = 0;
  start_ = time;
  origin_ = reinterpret_cast<uintptr_t>(table_.data()) - start_;
  for (const Booking& booking : bookings_) paint(booking.slots);
  paint(hold_);
}

void Contention::paint(const Slots& slots) {
  if (end_of(slots) <= start_) return;
  const auto period = static_cast<i64>(slots.period);
  const auto length = static_cast<i64>(slots.length);
  const auto first = static_cast<i64>(slots.first - start_);
  const i64 last = std::min<i64>(first + (slots.count - 1) * period, span + margin - 1);
  i64 at = first + length > 0 ? first : first + ((-first - length) / period + 1) * period;
  if (at > last) return;

  // The usual case, a line's bursts on a clean stretch, takes one store each.
  constexpr i64 stamp_size = 8;
  const bool stampable = length <= stamp_size && period >= stamp_size;
  const auto clean_from = static_cast<i64>(painted_);
  for (; at <= last && !(stampable && at >= clean_from); at += period) paint_one(at, length);
  if (at > last) return;
  u64 stamp = 0;
  for (i64 wait = 1; wait <= length; ++wait) stamp = stamp << 8 | wait;
  for (u8* table = table_.data(); at <= last; at += period) std::memcpy(table + at, &stamp, stamp_size);
  painted_ = std::max<size_t>(painted_, at - period + length);
}

void Contention::serialize(Archive& archive) {
  archive(bookings_, hold_);
  const auto fits = [](const Slots& slots) {
    constexpr Cycle longest = Cycle{1} << 60;
    return slots.length <= longest_wait && slots.period > 0 &&
           (slots.count == 0 || (slots.first < longest && Cycle{slots.count} * slots.period < longest));
  };
  archive.require(fits(hold_) && std::ranges::all_of(bookings_, fits, &Booking::slots), "a booking of SRAM");
  if (archive.loading()) slide_to(start_);
}

}  // namespace beamsim
