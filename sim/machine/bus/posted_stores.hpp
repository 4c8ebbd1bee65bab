#pragma once

#include <array>
#include <utility>

#include "peripherals/core/chip.hpp"
#include "sim/machine/bus/contention.hpp"

namespace beamsim {

/// Stores to the I/O port that host code has made and the chip has not yet seen. A console without DMA makes
/// one for each pixel, so they are only noted down. It is empty whenever host code is not running.
class PostedStores : NonCopyable {
 public:
  PostedStores() { cursor = stores_.data(); }

  /// Where the next one goes.
  PostedStore* cursor = nullptr;

  bool empty() const { return cursor == stores_.data(); }
  std::span<const PostedStore> take() { return {stores_.data(), std::exchange(cursor, stores_.data())}; }

 private:
  // Each takes a cycle, and the CPU never runs beyond the contention tables.
  std::array<PostedStore, Contention::span + Contention::margin> stores_;
};

}  // namespace beamsim
