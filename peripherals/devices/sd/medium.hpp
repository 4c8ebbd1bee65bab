#pragma once

#include <array>

#include "base/types.hpp"

namespace beamsim::sd {

constexpr u32 sector_size = 512;
using Sector = std::array<u8, sector_size>;

/// What a card holds when it is inserted. It never changes: writes go to an `Overlay`.
class Medium : NonCopyable {
 public:
  virtual ~Medium() = default;

  virtual u32 sector_count() const = 0;
  /// `index` is below `sector_count()`. False if the sector can no longer be read as it was.
  virtual bool read(u32 index, Sector& sector) = 0;
};

}  // namespace beamsim::sd
