#pragma once

#include <array>
#include <optional>

#include "sim/machine/bus/direct_mapped_cache.hpp"
#include "sim/machine/bus/memory.hpp"

namespace beamsim {

/// The fetch unit moving on to a flash line.
struct LineFetch {
  static constexpr int max_lead = 7;
  u16 line = 0;
  bool sequential = false;  ///< It follows on from the line before, so prefetch may have started on it.
  u8 lead = 0;              ///< Cycles between the request and the moment the line is needed.
};

/// The time that reading flash takes: wait states, and either two LRU caches and prefetch (ST's ART
/// accelerator) or one direct-mapped cache. It holds no data. Each function returns the cycles that the CPU
/// stalls.
class FlashAccelerator : NonCopyable {
 public:
  static constexpr u32 line_size = 16;
  static constexpr unsigned instruction_lines = 64;
  static constexpr unsigned data_lines = 8;

  explicit FlashAccelerator(FlashCache kind) {
    if (kind == FlashCache::direct_mapped) direct_mapped_.emplace();
    clear_data_cache();
  }

  const FlashSettings& settings() const { return settings_; }
  /// True with the settings after reset, when a fetch from idle flash costs nothing and changes no cache.
  bool fetches_are_free() const { return settings_.wait_states == 0 && !settings_.instruction_cache; }
  bool caches_data() const { return direct_mapped_ ? settings_.instruction_cache : settings_.data_cache; }
  void configure(FlashSettings settings);
  void clear_instruction_cache();
  void clear_data_cache() { data_.fill(~0U); }
  void hold_until(Cycle time) { busy_until_ = time; }
  bool has_been_held() const { return busy_until_ != 0; }
  /// Whether a request, even one made ahead of `now`, may have to wait for programming to end.
  bool is_busy(Cycle now) const { return busy_until_ != 0 && now < busy_until_ + LineFetch::max_lead; }

  Cycle fetch(LineFetch fetch, Cycle now) {
    if (used_at_[fetch.line] == 0) return miss(fetch, now);
    used_at_[fetch.line] = now;
    return 0;
  }
  Cycle miss(LineFetch fetch, Cycle now);
  /// A data read of `length` bytes, which take `beats` transfers.
  Cycle read(u32 offset, u32 length, unsigned beats, Cycle now);

  // Host code reads and writes these, to do the work of `read`, and of `fetch` on a hit, inline.
  /// When a line was last fetched from; 0 if it is not in the instruction cache.
  const Cycle& used_at(u16 line) const { return used_at_[line]; }
  /// The lines in the data cache, most recently used first.
  const std::array<u32, data_lines>& data_cache() const { return data_; }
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

  Cycle read_direct_mapped(u32 first_line, u32 last_line, Cycle now);
  void insert(u16 line, Cycle now);
  void sort_by_age(Cycle now);
  Cycle wait_for_idle(Cycle now) const { return busy_until_ > now ? busy_until_ - now : 0; }

  FlashSettings settings_;
  Cycle busy_until_ = 0;
  std::optional<DirectMappedCache> direct_mapped_;
  alignas(32) std::array<u32, data_lines> data_;

  // A hit only stamps its line with the time. Eviction walks the entries as they stood when last sorted by
  // age: the first that has not been used since then is the least recently used.
  std::array<Entry, instruction_lines> entries_{};
  unsigned filled_ = 0;
  unsigned next_victim_ = instruction_lines;
  std::array<Cycle, Memory::flash_size / line_size> used_at_{};

  // The latest miss, which decides how early the line after it can be read.
  Cycle missed_at_ = 0;
  Cycle prefetch_from_ = 0;  // When that line had been requested and the flash was free again.
  Cycle line_taken_at_ = 0;  // The earliest that the CPU, taking a word a cycle, can request the next.
};

}  // namespace beamsim
