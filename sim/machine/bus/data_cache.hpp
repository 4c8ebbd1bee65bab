#pragma once

#include <algorithm>
#include <array>

#include "base/types.hpp"

namespace beamsim {

/// Which flash lines are in the ART accelerator's data cache. It evicts the least recently used.
///
/// Host code works on `lines` as one vector, and every 16-bit number is a line. So an unused entry repeats an
/// earlier one, and only `latest` shows that there is none at all.
struct DataCache {
  static constexpr unsigned size = 8;
  static constexpr u32 no_line = ~0U;

  alignas(16) std::array<u16, size> lines{};  ///< The most recently used comes first.
  u32 latest = no_line;

  void clear() { latest = no_line; }

  /// Returns whether it was a miss.
  bool touch(u16 line) {
    auto* found = std::ranges::find(lines, line);
    const bool misses = latest == no_line || found == lines.end();
    if (latest == no_line) lines.fill(line);
    if (misses) found = &lines.back();
    *found = line;
    std::rotate(lines.begin(), found, found + 1);
    latest = line;
    return misses;
  }

  template <class A>
  void serialize(A& archive) {
    std::array<u32, size> held;
    held.fill(no_line);
    for (size_t i = 0, count = 0; latest != no_line && i < size; ++i) {
      if (std::ranges::count(held, lines[i]) == 0) held[count++] = lines[i];
    }
    archive(held);
    if (!archive.loading()) return;
    clear();
    for (size_t i = size; i-- > 0;) {
      if (held[i] != no_line) touch(static_cast<u16>(held[i]));
    }
  }
};

}  // namespace beamsim
