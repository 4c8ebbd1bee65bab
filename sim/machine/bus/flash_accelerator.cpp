#include "sim/machine/bus/flash_accelerator.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

using Times = std::array<u16, FlashAccelerator::instruction_lines>;

/// Each line's position in order of age, oldest first, by the low bits of stamps from `origin` on. No two
/// lines are the same age, so that is the number of older lines, which the compiler counts with vector
/// instructions and no branch.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
Times ranks_by(const Times& times, u16 origin) {
  // Not every host can compare vectors of unsigned numbers.
  std::array<std::int16_t, FlashAccelerator::instruction_lines> keys;
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<std::int16_t>(times[i] - origin + INT16_MIN);
  Times ranks{};
#pragma GCC unroll 4
  for (const std::int16_t other : keys) {
    for (size_t i = 0; i < keys.size(); ++i)
      ranks[i] = static_cast<u16>(ranks[i] + (other < keys[i] ? 1 : 0));
  }
  return ranks;
}

}  // namespace

void FlashAccelerator::configure(FlashSettings settings) {
  if (!settings.instruction_cache || !settings_.instruction_cache) clear_instruction_cache();
  settings_ = settings;
  last_miss_.plain_from = never;
}

void FlashAccelerator::clear_instruction_cache() {
  for (const u16 line : std::span(code_.lines).first(code_.filled)) code_.used_at[line] = 0;
  code_.filled = 0;
  code_.next_victim = instruction_lines;
  code_.newest_when_sorted = 0;
  last_miss_.plain_from = never;
  if (direct_mapped_) direct_mapped_->clear();
}

[[gnu::noinline]] Cycle FlashAccelerator::miss(LineFetch fetch, Cycle now) {
  if (fetches_are_free()) return wait_for_idle(now);
  if (direct_mapped_) {
    return settings_.instruction_cache ? read_direct_mapped(fetch.line, fetch.line, now)
                                       : wait_for_idle(now) + settings_.wait_states;
  }
  read_line(fetch, now);
  insert(fetch.line, fetch.stamp(last_miss_.ended));
  if (code_.filled == instruction_lines && !settings_.prefetch)
    last_miss_.plain_from = std::max(busy_until_, device_wait_end_ + fetch_latency);
  return last_miss_.ended - now;
}

inline void FlashAccelerator::read_line(LineFetch fetch, Cycle now) {
  // A wait for a device adds to the lead, if the request was made before the wait ended.
  const bool overlaps_device_wait = now < device_wait_end_ + fetch_latency + fetch.lead;
  const Cycle lead = std::min<Cycle>(now, Cycle{fetch.lead} + (overlaps_device_wait ? device_wait_ : 0));

  const Cycle previous = code_.used_at[static_cast<u16>(fetch.line - 1)] / 2;
  const bool after_miss = previous != 0 && previous == last_miss_.ended;
  const Cycle requested = fetch.is_sequential() && after_miss
                              ? std::clamp(last_miss_.line_taken_at, now - lead, now)
                              : now - lead;
  const bool prefetched = settings_.prefetch && (fetch.is_sequential() || after_miss);
  const Cycle started =
      prefetched ? std::min(requested, after_miss ? last_miss_.prefetch_from : previous) : requested;
  const Cycle read = started + settings_.wait_states;
  const Cycle delivered = std::max(read, requested) + wait_for_idle(requested);

  last_miss_.ended = std::max(now, delivered);
  last_miss_.prefetch_from = std::max(read + 1, requested);
  last_miss_.line_taken_at = fetch.is_sequential() ? delivered + words_in_line : 0;
}

inline void FlashAccelerator::insert(u16 line, Cycle stamp) {
  if (!settings_.instruction_cache) clear_instruction_cache();  // Only the current line is held.
  const u32 place = code_.filled < instruction_lines ? code_.filled++ : evict_oldest(stamp);
  code_.lines[place] = line;
  code_.used_at[line] = stamp;
}

inline u32 FlashAccelerator::evict_oldest(Cycle stamp) {
  u32 place = code_.next_victim;
  while (place < instruction_lines && code_.used_at[code_.lines[place]] > code_.newest_when_sorted) ++place;
  if (place == instruction_lines) {
    sort_by_age(stamp);
    place = 0;
  }
  code_.used_at[code_.lines[place]] = 0;
  code_.next_victim = place + 1;
  return place;
}

[[gnu::noinline]] void FlashAccelerator::sort_by_age(Cycle stamp) {
  auto& lines = code_.lines;
  const auto& used_at = code_.used_at;
  Cycle& newest_when_sorted = code_.newest_when_sorted;
  // Every line has been used since the last sort. Speed matters when that was recent, and then the ages fit
  // in 16 bits.
  if (std::in_range<u16>(stamp - newest_when_sorted)) {
    Times times;
#pragma GCC unroll 8
    for (unsigned i = 0; i < instruction_lines; ++i) times[i] = static_cast<u16>(used_at[lines[i]]);
    const Times ranks = ranks_by(times, static_cast<u16>(newest_when_sorted));
    const std::array unsorted = lines;
#pragma GCC unroll 8
    for (unsigned i = 0; i < instruction_lines; ++i) lines[ranks[i]] = unsorted[i];
  } else {
    std::ranges::sort(lines, {}, [&](u16 line) { return used_at[line]; });
  }
  newest_when_sorted = used_at[lines.back()];
}

Cycle FlashAccelerator::read_direct_mapped(u32 first_line, u32 last_line, Cycle now) {
  Cycle misses = 0;
  for (u32 line = first_line; line <= last_line; ++line) misses += direct_mapped_->fill(line) ? 1 : 0;
  return misses == 0 ? 0 : wait_for_idle(now) + misses * settings_.wait_states;
}

Cycle FlashAccelerator::read(u32 offset, u32 length, unsigned beats, Cycle now) {
  if (direct_mapped_ && caches_data()) {
    constexpr u32 size = DirectMappedCache::line_size;
    return read_direct_mapped(offset / size, (offset + length - 1) / size, now);
  }
  if (!caches_data()) return wait_for_idle(now) + Cycle{beats} * settings_.wait_states;
  Cycle misses = 0;
  for (u32 line = offset / line_size; line <= (offset + length - 1) / line_size; ++line)
    misses += data_.touch(static_cast<u16>(line)) ? 1 : 0;
  return misses == 0 ? 0 : wait_for_idle(now) + misses * settings_.wait_states;
}

void FlashAccelerator::serialize(Archive& archive) {
  std::vector<Entry> cached;
  for (const u16 line : std::span(code_.lines).first(code_.filled))
    cached.push_back({code_.used_at[line], line});
  std::ranges::sort(cached, {}, &Entry::used_at);
  for (Entry& entry : cached) entry.used_at /= 2;  // A state has whole cycles, and the order.
  auto& [missed_at, prefetch_from, line_taken_at, plain_from] = last_miss_;
  archive(settings_.wait_states, settings_.prefetch, settings_.instruction_cache, settings_.data_cache,
          busy_until_, data_, cached, missed_at, prefetch_from, line_taken_at);
  constexpr Cycle max_programming_time = Cycle{1} << 37;
  archive.require(busy_until_ < archive.present + max_programming_time, "the end of flash programming");
  archive.present = std::max(archive.present, busy_until_);
  archive.require(archive.is_near(std::max({missed_at, prefetch_from, line_taken_at})), "a flash read");
  if (direct_mapped_) return archive(*direct_mapped_);
  archive.section("flash.device_wait", device_wait_end_, device_wait_);
  if (!archive.loading()) return;
  archive.require(cached.size() <= instruction_lines, "the instruction cache");
  clear_instruction_cache();
  Cycle stamp = 0;
  for (const Entry& entry : cached) {
    archive.require(archive.is_near(entry.used_at), "a cached line");
    stamp = std::max(stamp + 1, 2 * entry.used_at);
    insert(entry.line, stamp);
  }
}

}  // namespace beamsim
