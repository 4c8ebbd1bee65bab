#pragma once

#include <array>
#include <utility>

#include "peripherals/core/chip.hpp"
#include "sim/machine/bus/contention.hpp"

namespace beamsim {

/// Stores to the I/O port that host code has made and the chip has not yet seen. A console without DMA makes
/// one for each pixel, so they are queued and delivered in bulk. The queue is empty outside host code.
class PostedStores : NonCopyable {
 public:
  PostedStores() { cursor = stores_.data(); }

  /// Where the next one goes.
  PostedStore* cursor = nullptr;

  bool empty() const { return cursor == stores_.data(); }
  std::span<const PostedStore> take() { return {stores_.data(), std::exchange(cursor, stores_.data())}; }

 private:
  // Each store takes a cycle, and host code never runs for longer than the contention tables cover.
  std::array<PostedStore, Contention::span + Contention::margin> stores_;
};

}  // namespace beamsim
