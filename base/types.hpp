#pragma once

#include <cstdint>
#include <limits>

namespace beamsim {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// A moment or a span, in CPU clock (HCLK) cycles. Power-on is 0, and a reset does not turn it back.
using Cycle = u64;
constexpr Cycle never = std::numeric_limits<Cycle>::max();

constexpr u32 kib = 1024;
constexpr u32 mib = 1024 * kib;

constexpr u32 low_bits(unsigned width) { return static_cast<u32>((u64{1} << width) - 1); }
constexpr bool bit(u32 value, unsigned index) { return ((value >> index) & 1) != 0; }
/// `value[high:low]`, as the manuals write it.
constexpr u32 bits(u32 value, unsigned high, unsigned low) {
  return (value >> low) & low_bits(high - low + 1);
}
constexpr u32 merge_bits(u32 old, u32 value, u32 mask) { return (old & ~mask) | (value & mask); }
constexpr u32 sign_extend(u32 value, unsigned width) {
  return static_cast<u32>(static_cast<i32>(value << (32 - width)) >> (32 - width));
}

/// Base of the parts that others hold by reference, which must never be copied or moved.
class NonCopyable {
 public:
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;

 protected:
  ~NonCopyable() = default;
};

}  // namespace beamsim
