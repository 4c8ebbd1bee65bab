#include "sim/machine/bus/contention.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

/// A reservation with this for its stream is a slot that a lock has put off, and that was still to come at
/// the next lock. That happens after an exception's frame is popped, as the CPU goes on meanwhile.
constexpr unsigned earlier_lock = SystemMemory::max_streams;
constexpr auto is_from_earlier_lock = [](const auto& reservation) {
  return reservation.stream == earlier_lock;
};

Cycle end_of(const Slots& slots) {
  return slots.count == 0 ? 0 : slots.first + Cycle{slots.count - 1} * slots.period + slots.length;
}

constexpr u32 max_dense_period = 256;

/// Pixels are, and samples of sound are not.
bool are_dense(const Slots& slots) { return slots.count > 1 && slots.period <= max_dense_period; }

/// How many of the slots begin at or before `time`.
u32 begun_by(const Slots& slots, Cycle time) {
  if (time < slots.first) return 0;
  return static_cast<u32>(std::min<Cycle>(slots.count, (time - slots.first) / slots.period + 1));
}

/// Keeps the longer of each of the table's waits and those of a slot, which count down to its end. A fixed
/// number of them compiles to vector instructions.
template <size_t count>
void merge_slot(u8* table, i64 length) {
  static constexpr auto countdown = [] {
    std::array<u8, Contention::max_wait + count> waits{};
    for (unsigned i = 0; i < Contention::max_wait; ++i) waits[i] = Contention::max_wait - i;
    return waits;
  }();
  std::array<u8, count> waits;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled at once
  std::memcpy(waits.data(), &countdown[Contention::max_wait - length], count);
  for (unsigned i = 0; i < count; ++i) {
    const u8 before = table[i];
    const u8 wait = waits[i];
    table[i] = before > wait ? before : wait;
  }
}

}  // namespace

inline bool Contention::cancel(unsigned stream, Cycle now) {
  bool cancelled = false;
  auto kept = reservations_.begin();
  for (Reservation& reservation : reservations_) {
    const Cycle end = end_of(reservation.slots);
    if (end <= now) continue;
    if (reservation.stream == stream && end - reservation.slots.length > now + request_cycles) {
      reservation.slots.count = begun_by(reservation.slots, now + request_cycles);
      cancelled = true;
    }
    if (&*kept != &reservation) *kept = reservation;
    ++kept;
  }
  reservations_.erase(kept, reservations_.end());
  return cancelled;
}

inline void Contention::add(unsigned stream, const Slots& slots) {
  Reservation& reservation = reservations_.emplace_back();
  reservation.stream = stream;
  reservation.slots = {slots.first + request_cycles, std::min(slots.length, max_wait),
                       std::max(slots.period, 1U), slots.count};
}

[[gnu::noinline]] void Contention::replace(unsigned stream, std::span<const Slots> slots, Cycle now) {
  const bool was_withdrawn = withdrawn_ == stream;
  bool draws_again = was_withdrawn || cancel(stream, now);
  if (was_withdrawn) withdrawn_.reset();
  const size_t kept = reservations_.size();
  for (const Slots& some : slots) {
    if (some.length == 0 || end_of(some) + request_cycles <= now) continue;
    add(stream, some);
    draws_again |= are_dense(some);
  }
  if (draws_again) {
    std::erase_if(reservations_, is_from_earlier_lock);
    return slide_to(now);
  }
  for (const Reservation& added : std::span(reservations_).subspan(kept)) draw(added.slots);
}

void Contention::withdraw(unsigned stream, Cycle now) {
  cancel(stream, now);
  withdrawn_ = stream;
  place_origin();
}

inline void Contention::place_origin() {
  static constexpr Table unknown = [] {
    Table waits;
    waits.fill(unknown_wait);
    return waits;
  }();
  origin_ = reinterpret_cast<uintptr_t>((withdrawn_ ? unknown : table_).data()) - start_;
}

void Contention::begin_lag(unsigned stream, std::span<const Slots> late, Cycle now) {
  before_lag_ = reservations_;
  cancel(stream, now);
  for (const Slots& slots : late) add(stream, slots);
  // The last becomes the background, which is the quickest to draw.
  std::ranges::sort(reservations_, {},
                    [](const Reservation& reservation) { return reservation.slots.count; });
  slide_to(now);
}

void Contention::end_lag(Cycle now) {
  reservations_.swap(before_lag_);
  std::erase_if(reservations_, is_from_earlier_lock);
  std::ranges::copy_if(before_lag_, std::inserter(reservations_, reservations_.begin()),
                       is_from_earlier_lock);
  slide_to(now);
}

void Contention::lock(Cycle time, unsigned beats) {
  cover(time);
  const u8* const waits = &table_[time - start_];
  const u8 length = *std::max_element(waits + 1, waits + std::max(beats, 2U));
  if (length == 0) return;
  if (end_of(put_off_) > time) reservations_.insert(reservations_.begin(), {earlier_lock, put_off_});
  put_off_ = {time + beats, length};
  draw_slot(static_cast<i64>(put_off_.first - start_), length);
}

inline u8* Contention::overdraw(size_t at) {
  Overdrawn& saved = overdrawn_[overdrawn_count_++ % overdrawn_.size()];
  saved.at = at;
  std::memcpy(saved.waits.data(), &table_[at], chunk_size);
  return &table_[at];
}

/// `at` is negative if the slot began before the table does.
void Contention::draw_slot(i64 at, i64 length) {
  const i64 end = at + length;
  at = std::max<i64>(at, 0);
  merge_slot<chunk_size>(overdraw(at), end - at);
  drawn_ = std::max<size_t>(drawn_, end);
}

unsigned Contention::max_reserved_length() const {
  unsigned longest = std::max(write_.length, put_off_.length);
  for (const Reservation& reservation : reservations_) longest = std::max(longest, reservation.slots.length);
  return longest;
}

Contention::Pattern Contention::pattern_at(Cycle time) const {
  if (std::max(end_of(write_), end_of(put_off_)) > time) return {1, time};
  Pattern pattern{1, never};
  for (const auto& [stream, slots] : reservations_) {
    if (end_of(slots) <= time) continue;
    if (slots.first > time) {
      pattern.end = std::min(pattern.end, slots.first);
      continue;
    }
    if (!are_dense(slots)) {
      const Cycle latest = slots.first + Cycle{begun_by(slots, time) - 1} * slots.period;
      if (time < latest + slots.length) return {1, time};
      pattern.end = std::min(pattern.end, latest + slots.period);
      continue;
    }
    // Several streams repeat together at the least common multiple of their periods.
    const u32 period = pattern.period == 1 ? slots.period : std::lcm(pattern.period, slots.period);
    if (period > max_dense_period || slots.length >= slots.period) return {1, time};
    pattern = {period, std::min(pattern.end, end_of(slots))};
  }
  return pattern;
}

void Contention::slide_to(Cycle time) {
  static constexpr Slots none{.count = 0};
  constexpr u32 few_slots = 16;
  valid_from_ = time;
  const Slots* dense = &none;
  for (const auto& [stream, slots] : reservations_) {
    // A few slots are not worth the loss of the background.
    const bool is_few = slots.count <= few_slots && slots.period != background_.period;
    if (are_dense(slots) && !is_few && end_of(slots) > time) dense = &slots;
  }
  if (!reuse_background(*dense)) draw_background(*dense);
  place_origin();
  for (const auto& [stream, slots] : reservations_) {
    if (&slots != dense) draw(slots);
  }
  draw(write_);
  draw(put_off_);
}

/// Makes the two end together. With no slots to show, that puts the background in the past.
bool Contention::reuse_background(const Slots& slots) {
  const Cycle length = end_of(background_);
  const Cycle end = std::max(end_of(slots), valid_from_);
  const bool is_tail =
      slots.count == 0 || (slots.length == background_.length && slots.period == background_.period &&
                           slots.count <= background_.count && slots.length <= slots.period);
  if (!is_tail || length > max_background || end < length || end - length > valid_from_ ||
      overdrawn_count_ > overdrawn_.size())
    return false;
  while (overdrawn_count_ != 0) {
    const Overdrawn& undone = overdrawn_[--overdrawn_count_];
    std::memcpy(&table_[undone.at], undone.waits.data(), chunk_size);
  }
  start_ = end - length;
  if (slots.count == background_.count) return true;
  // Masking a fixed number of waits compiles to vector instructions.
  static constexpr auto masks = [] {
    std::array<u8, 2 * chunk_size> bytes{};
    std::fill(bytes.begin() + chunk_size, bytes.end(), 0xFF);
    return bytes;
  }();
  for (Cycle time = valid_from_; time < slots.first; time += chunk_size) {
    Chunk mask;
    std::memcpy(mask.data(), &masks[chunk_size - std::min<Cycle>(chunk_size, slots.first - time)],
                chunk_size);
    u8* const table = overdraw(time - start_);
    for (unsigned i = 0; i < chunk_size; ++i) table[i] &= mask[i];
  }
  return true;
}

void Contention::draw_background(const Slots& slots) {
  std::memset(table_.data(), 0, drawn_);
  drawn_ = 0;
  start_ = valid_from_;
  auto [at, last] = part_in_window(slots);
  const auto count = static_cast<u32>(at <= last ? (last - at) / slots.period + 1 : 0);
  background_ = {static_cast<Cycle>(at), slots.length, slots.period, count};

  // Slots that do not overlap are copies of the first whole one.
  const bool are_apart = slots.length <= slots.period;
  for (; at <= last && (at < 0 || !are_apart); at += slots.period) draw_slot(at, slots.length);
  if (at <= last) {
    draw_slot(at, slots.length);
    drawn_ = end_of(background_);
    const size_t size = drawn_ - at;
    for (size_t done = slots.period; done < size; done *= 2)
      std::memcpy(&table_[at + done], &table_[at], std::min(done, size - done));
  }
  overdrawn_count_ = 0;
}

std::pair<i64, i64> Contention::part_in_window(const Slots& slots) const {
  const auto period = static_cast<i64>(slots.period);
  const auto first = static_cast<i64>(slots.first - start_);
  const i64 past = static_cast<i64>(valid_from_ - slots.first) - slots.length;
  return {past < 0 ? first : first + (past / period + 1) * period,
          std::min<i64>(first + (i64{slots.count} - 1) * period, span + margin - 1)};
}

inline void Contention::draw(const Slots& slots) {
  if (end_of(slots) > valid_from_) draw_present(slots);
}

[[gnu::noinline]] void Contention::draw_present(const Slots& slots) {
  auto [at, last] = part_in_window(slots);
  // Once the list of what is overdrawn is full, only the last slot needs any record.
  for (; at <= last && (overdrawn_count_ <= overdrawn_.size() || at < 0); at += slots.period)
    draw_slot(at, slots.length);
  if (at > last) return;
  const auto [first, length, period, count] = slots;
  for (; at + period <= last; at += period) merge_slot<chunk_size>(&table_[at], length);
  draw_slot(at, length);
}

/// Each slot that has been asked for stands alone, and those that have ended go.
void Contention::put_in_order(Cycle now) {
  for (auto [stream, slots] : std::exchange(reservations_, {})) {
    const u32 asked = begun_by(slots, now + request_cycles);
    const auto from = [&](u32 index) { return slots.first + Cycle{index} * slots.period; };
    for (u32 index = asked; index != 0 && from(index - 1) + slots.length > now; --index)
      reservations_.push_back({stream, {from(index - 1), slots.length}});
    const u32 left = slots.count - asked;
    if (left != 0)
      reservations_.push_back({stream, {from(asked), slots.length, left == 1 ? 1 : slots.period, left}});
  }
  std::ranges::sort(reservations_, {},
                    [](const Reservation& one) { return std::pair(one.stream, one.slots.first); });
}

void Contention::serialize(Archive& archive) {
  archive(reservations_, write_);
  archive.section("memory.put_off", put_off_);
  const auto fits = [](const Slots& slots) {
    constexpr Cycle longest = Cycle{1} << 60;
    return slots.length <= max_wait && slots.period > 0 &&
           (slots.count == 0 || (slots.first < longest && Cycle{slots.count} * slots.period < longest));
  };
  archive.require(
      fits(write_) && fits(put_off_) && std::ranges::all_of(reservations_, fits, &Reservation::slots),
      "a reservation of SRAM");
  if (archive.loading()) slide_to(valid_from_);
}

}  // namespace beamsim
