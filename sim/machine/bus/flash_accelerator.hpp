#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "sim/machine/bus/data_cache.hpp"
#include "sim/machine/bus/direct_mapped_cache.hpp"
#include "sim/machine/bus/memory.hpp"

namespace beamsim {

/// The fetch unit moving on to a flash line.
struct LineFetch {
  /// A sequential line follows on from the one before, so prefetch may have started on it. An unused one is
  /// fetched because of a branch, and is never executed.
  enum class Kind : u8 { target, sequential, unused_target, unused_sequential };

  static constexpr int max_lead = 7;
  u16 line = 0;
  Kind kind = Kind::target;
  u8 lead = 0;  ///< Cycles between the request and the moment the line, or the bus, is needed.

  bool is_sequential() const { return kind == Kind::sequential || kind == Kind::unused_sequential; }
  /// The time of a use, in half cycles. An unused line may share a cycle with the line before it, and no two
  /// lines may be the same age.
  Cycle stamp(Cycle now) const { return 2 * now + (kind >= Kind::unused_target ? 1 : 0); }
};

/// The time that reading flash takes: wait states, and either two LRU caches and prefetch (ST's ART
/// accelerator) or one direct-mapped cache. It holds no data. Each function returns the cycles that the CPU
/// stalls.
class FlashAccelerator : NonCopyable {
 public:
  static constexpr u32 line_size = 16;
  static constexpr u32 words_in_line = line_size / 4;
  static constexpr unsigned instruction_lines = 64;

  /// A hit only stamps its line with the time. Eviction walks the lines as they stood when last sorted by
  /// age: the first that has not been used since then is the least recently used.
  struct InstructionCache {
    std::array<u16, instruction_lines> lines{};
    Cycle newest_when_sorted = 0;
    u32 filled = 0;
    u32 next_victim = instruction_lines;
    /// The `LineFetch::stamp` of each line's last use; 0 if it is not in the cache.
    std::array<Cycle, Memory::flash_size / line_size> used_at{};
  };

  /// The latest miss, which decides how early the line after it can be read.
  struct LastMiss {
    Cycle ended = 0;
    Cycle prefetch_from = 0;  ///< When that line had been requested and the flash was free again.
    Cycle line_taken_at = 0;  ///< The earliest that the CPU, taking a word a cycle, can request the next.
    /// A miss that is requested from this cycle on is plain: the cache is full, prefetch is off, and it
    /// overlaps no wait for a device or for programming. It may be too late, and is not state.
    Cycle plain_from = never;
  };

  static constexpr u16 line_of(u32 address) {
    return static_cast<u16>(address % Memory::flash_size / line_size);
  }

  explicit FlashAccelerator(FlashCache kind) {
    if (kind == FlashCache::direct_mapped) direct_mapped_.emplace();
  }

  const FlashSettings& settings() const { return settings_; }
  /// True with the settings after reset, when a fetch from idle flash costs nothing and changes no cache.
  bool fetches_are_free() const { return settings_.wait_states == 0 && !settings_.instruction_cache; }
  bool caches_data() const { return direct_mapped_ ? settings_.instruction_cache : settings_.data_cache; }
  void configure(FlashSettings settings);
  void clear_instruction_cache();
  void clear_data_cache() { data_.clear(); }
  void hold_until(Cycle time) {
    busy_until_ = time;
    last_miss_.plain_from = never;
  }
  bool has_been_held() const { return busy_until_ != 0; }
  /// Whether a request, even one made ahead of `now`, may have to wait for programming to end.
  bool is_busy(Cycle now) const { return busy_until_ != 0 && now < busy_until_ + LineFetch::max_lead; }

  Cycle fetch(LineFetch fetch, Cycle now) {
    Cycle& used_at = code_.used_at[fetch.line];
    if (used_at == 0) return miss(fetch, now);
    used_at = fetch.stamp(now);
    return 0;
  }
  /// The CPU waits for a device from `time`. A line that it has asked for is read meanwhile.
  void note_device_wait(Cycle time, u32 cycles) {
    if (cycles == 0) return;
    device_wait_end_ = time + cycles;
    device_wait_ = cycles;
    last_miss_.plain_from = std::max(last_miss_.plain_from, device_wait_end_ + fetch_latency);
  }
  /// A data read of `length` bytes, which take `beats` transfers.
  Cycle read(u32 offset, u32 length, unsigned beats, Cycle now);

  // Host code reads and writes these, to do the work of `read`, and of `fetch` for a hit or a plain miss.
  const InstructionCache& instruction_cache() const { return code_; }
  const LastMiss& last_miss() const { return last_miss_; }
  const DataCache& data_cache() const { return data_; }
  /// A chip that has this cache has neither of the two above.
  const std::optional<DirectMappedCache>& direct_mapped() const { return direct_mapped_; }

  void serialize(Archive& archive);

 private:
  struct Entry {
    Cycle used_at = 0;
    u16 line = 0;

    template <class A>
    void serialize(A& archive) {
      archive(used_at, line);
    }
  };

  static constexpr Cycle fetch_latency = 3;

  Cycle read_direct_mapped(u32 first_line, u32 last_line, Cycle now);
  Cycle miss(LineFetch fetch, Cycle now);
  /// Sets `last_miss_` by when the CPU has the line.
  void read_line(LineFetch fetch, Cycle now);
  void insert(u16 line, Cycle stamp);
  /// Returns its place in the cache.
  u32 evict_oldest(Cycle stamp);
  void sort_by_age(Cycle stamp);
  Cycle wait_for_idle(Cycle now) const { return busy_until_ > now ? busy_until_ - now : 0; }

  FlashSettings settings_;
  Cycle busy_until_ = 0;
  std::optional<DirectMappedCache> direct_mapped_;
  DataCache data_;
  Cycle device_wait_end_ = 0;
  u32 device_wait_ = 0;
  LastMiss last_miss_;
  InstructionCache code_;
};

}  // namespace beamsim
