#pragma once

#include <array>

#include "peripherals/core/device.hpp"
#include "peripherals/core/matrix_port.hpp"

namespace beamsim {

/// A bridge makes every write a word, repeating narrower data across it.
constexpr u32 bridged_word(unsigned size, u32 value) {
  return value * (size == 1 ? 0x01010101 : size == 2 ? 0x00010001 : 1);
}

/// The way from an address to its register.
struct RegisterRoute {
  u32 read(unsigned size) const {
    if (size == 4) return device->read(offset);
    return (device->read(offset & ~3U) >> (offset % 4 * 8)) & low_bits(8 * size);
  }
  void write(unsigned size, u32 value) const {
    if (size == 4) return device->write(offset, value, ~0U);
    value &= low_bits(8 * size);
    if (divider != 0) return device->write(offset & ~3U, bridged_word(size, value), ~0U);
    device->write(offset & ~3U, value << (offset % 4 * 8), low_bits(8 * size) << (offset % 4 * 8));
  }
  /// How long the CPU waits for DMA. An access over a bridge has had its wait by then.
  u16 wait(Cycle now) const { return divider == 0 && port != nullptr ? port->share(now) : 0; }

  Device* device = nullptr;
  MatrixPort* port = nullptr;  ///< Null if the CPU has the bus to itself.
  u32 offset = 0;              ///< Of the first byte, in the device.
  u32 divider = 0;             ///< CPU cycles in one clock of the bus, if that is behind a bridge.
};

/// Remembers where the CPU's recent accesses went, as a video kernel makes the same two dozen on every line.
/// It holds only accesses that go straight to a register, and must be cleared whenever a clock changes.
class RegisterRoutes : NonCopyable {
 public:
  const RegisterRoute* find(u32 address) const {
    const Entry& entry = entries_[index(address)];
    return entry.address == address ? &entry.route : nullptr;
  }
  void add(u32 address, const RegisterRoute& route) { entries_[index(address)] = {address, route}; }
  void clear() { entries_ = {}; }

 private:
  struct Entry {
    u64 address = never;  // No address is that, even in a damaged state.
    RegisterRoute route;
  };

  static constexpr unsigned index_bits = 8;
  static size_t index(u32 address) { return address * 0x9E3779B1U >> (32 - index_bits); }

  std::array<Entry, 1U << index_bits> entries_{};
};

}  // namespace beamsim
