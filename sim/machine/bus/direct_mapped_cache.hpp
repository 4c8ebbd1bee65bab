#pragma once

#include <array>
#include <utility>

#include "base/types.hpp"

namespace beamsim {

/// Which lines of flash the SAM D21's NVM controller holds. Code and data share them.
struct DirectMappedCache {
  static constexpr u32 line_size = 8;
  static constexpr u32 lines = 8;

  std::array<u32, lines> held;

  DirectMappedCache() { clear(); }
  void clear() { held.fill(~0U); }
  /// Brings a line in, and says whether it had to be read.
  bool misses(u32 line) { return std::exchange(held[line % lines], line) != line; }

  template <class A>
  void serialize(A& archive) {
    archive(held);
  }
};

}  // namespace beamsim
