#pragma once

#include <optional>

#include "base/types.hpp"

namespace beamsim {

/// A source of levels on a port: which pins it drives, and which of those high.
template <class Pins>
struct PinDriver {
  Pins driven = 0;
  Pins high = 0;

  bool operator==(const PinDriver&) const = default;
  Pins over(Pins weaker) const { return merge_bits(weaker, high, driven); }
  /// Drives `pins` to `level`, or releases them if there is none.
  PinDriver with(u32 pins, std::optional<bool> level) const {
    return {static_cast<Pins>(merge_bits(driven, level ? pins : 0, pins)),
            static_cast<Pins>(merge_bits(high, level.value_or(false) ? pins : 0, pins))};
  }

  template <class A>
  void serialize(A& archive) {
    archive(driven, high);
  }
};

}  // namespace beamsim
