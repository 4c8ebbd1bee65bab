#pragma once

#include <algorithm>
#include <array>

#include "base/address_range.hpp"

namespace beamsim::stm32f4 {

/// Tells line buffers from a frame buffer, by how soon a stream comes back to the same memory. A store into a
/// line buffer that is being sent puts another row's pixels on the screen. One into a frame buffer only shows
/// early. It is state, so that a run finds the same races wherever it is cut.
class PixelBuffers {
 public:
  /// The stream begins to send that buffer to the pins.
  void begin(AddressRange buffer) {
    // A line may scroll within its buffer.
    const auto is_same = [&](AddressRange other) { return other.holds(buffer.base + buffer.size / 2); };
    auto* found = std::ranges::find_if(recent_, is_same);
    if (found == recent_.begin()) {
      is_reused_ |= ++repeats_ >= max_repeats_of_a_row;
    } else {
      repeats_ = 0;
      is_reused_ = found != recent_.end();
      if (!is_reused_) --found;
      std::rotate(recent_.begin(), found, found + 1);
    }
    recent_.front() = buffer;
  }

  /// Whether a store to `address` is a fault, once `read` bytes have been read. A circular buffer is a ring,
  /// and its other half is there to be drawn into.
  bool is_race(u32 address, u32 read, bool circular) const {
    const auto [base, size] = recent_.front();
    const u32 offset = address - base;
    const bool in_other_half = circular && offset >= size / 2 && read < size / 2;
    return is_reused_ && size <= max_line_buffer && offset >= read && !in_other_half;
  }

  template <class A>
  void serialize(A& archive) {
    for (AddressRange& buffer : recent_) archive(buffer.base, buffer.size);
    archive(repeats_, is_reused_);
  }

 private:
  static constexpr unsigned max_repeats_of_a_row = 16;
  static constexpr u32 max_line_buffer = 8 * kib;

  std::array<AddressRange, 4> recent_{};  // The latest first, and no two the same.
  unsigned repeats_ = 0;
  bool is_reused_ = false;
};

}  // namespace beamsim::stm32f4
