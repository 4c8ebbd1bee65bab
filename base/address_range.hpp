#pragma once

#include "base/types.hpp"

namespace beamsim {

struct AddressRange {
  u32 base = 0;
  u32 size = 0;

  constexpr u32 end() const { return base + size; }
  constexpr bool holds(u32 address) const { return address - base < size; }
  /// Whether it holds all of `length` bytes from `address` on.
  constexpr bool holds(u64 address, u64 length) const {
    return address >= base && address + length <= u64{base} + size;
  }
  constexpr bool overlaps(AddressRange other) const { return holds(other.base) || other.holds(base); }
  bool operator==(const AddressRange&) const = default;
};

}  // namespace beamsim
