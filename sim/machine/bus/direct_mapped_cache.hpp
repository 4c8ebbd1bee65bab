#pragma once

#include <array>

#include "base/types.hpp"

namespace beamsim {

/// Which lines of flash the SAM D21's NVM controller holds. Code and data share them.
struct DirectMappedCache {
  static constexpr u32 line_size = 8;
  static constexpr u32 lines = 8;

  std::array<u32, lines> tags;

  DirectMappedCache() { clear(); }
  void clear() { tags.fill(~0U); }
  /// Brings a line in. Returns whether that was a miss.
  bool fill(u32 line) {
    const bool missed = tags[line % lines] != line;
    tags[line % lines] = line;
    return missed;
  }

  template <class A>
  void serialize(A& archive) {
    archive(tags);
  }
};

}  // namespace beamsim
