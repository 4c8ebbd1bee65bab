#pragma once

#include <deque>
#include <optional>

#include "base/address_range.hpp"
#include "peripherals/core/access_watch.hpp"
#include "peripherals/core/register_routes.hpp"
#include "peripherals/stm32f4/dma/bulk_target.hpp"

namespace beamsim::stm32f4 {

/// An item of 1, 2 or 4 bytes.
inline u32 little_endian(std::span<const u8> item) {
  if (item.size() == 1) return item[0];
  const u32 low = item[0] | item[1] << 8;
  return item.size() == 2 ? low : low | item[2] << 16 | u32{item[3]} << 24;
}

/// In the order of RCC's reset and enable registers, which leave a gap before the APB ones.
enum class Bus : u8 { ahb1 = 0, ahb2 = 1, apb1 = 4, apb2 = 5 };

/// A device at an address.
struct Block : GatedDevice {
  Bus bus = Bus::ahb1;
  bool is_port = false;
  std::optional<u8> gate;  ///< Its bit in RCC's registers for the bus, unless it is always clocked.
  BulkTarget* bulk_target = nullptr;
};

/// The AHB and APB buses (RM0090, "Memory and bus architecture"). It finds the device behind an address, and
/// applies what all register accesses have in common.
class PeripheralBus : NonCopyable {
 public:
  explicit PeripheralBus(Context& context);

  static constexpr AddressRange apbs{0x40000000, 0x18000};  ///< With the gap between them.

  /// The bus that an address belongs to. Where there is none, an access faults.
  static constexpr std::optional<Bus> bus_at(u32 address) {
    if (address >= 0x40020000 && address < 0x40080000) return Bus::ahb1;
    if (address >= 0x40000000 && address < 0x40008000) return Bus::apb1;
    if (address >= 0x40010000 && address < 0x40018000) return Bus::apb2;
    if (address >= 0x50000000 && address < 0x50060C00) return Bus::ahb2;
    return {};
  }

  Block& add(Device& device, u32 base, std::optional<u8> gate, u32 size = block_size);
  /// Gives messages a name for a block of the chip that has no model.
  void add_unmodelled(std::string_view name, u32 base) { watch_.add_unmodelled(name, base); }
  std::deque<Block>& blocks() { return blocks_; }

  const Block* find(u32 address) const {
    return (address & ~(ahb2_bit | (window - 1))) == first_address ? slots_[slot(address)] : nullptr;
  }

  /// CPU cycles in one clock of a bus.
  unsigned divider(Bus bus) const { return dividers_[static_cast<u8>(bus)]; }
  void set_divider(Bus bus, unsigned divider) { dividers_[static_cast<u8>(bus)] = divider; }

  /// `block` is what `find` gave for the address. The address must be on a bus, and aligned.
  u32 read(const Block* block, u32 address, unsigned size) {
    if (!watch_.reaches_register(block, address)) return 0;
    return route_to(*block, address).read(size);
  }
  void write(const Block* block, u32 address, unsigned size, u32 value) {
    if (watch_.reaches_register(block, address)) route_to(*block, address).write(size, value);
  }
  /// Whether such an access does nothing but follow its route, until a clock changes.
  bool is_plain(const Block& block, u32 address) const { return watch_.is_plain(block, address); }
  /// `ahb1` is the port that the master shares, which the bridges are behind too.
  RegisterRoute route_to(const Block& block, u32 address, MatrixPort* ahb1 = nullptr) const {
    return {block.device, block.bus == Bus::ahb2 ? nullptr : ahb1, address - block.base,
            block.bus >= Bus::apb1 ? divider(block.bus) : 0};
  }
  std::optional<u32> peek(u32 address) const;
  void report_unmodelled(const Block* block, u32 address) { watch_.report_unmodelled(block, address); }
  void serialize(Archive& archive) { watch_.serialize(archive); }

 private:
  static constexpr u32 first_address = 0x40000000;
  static constexpr u32 ahb2_bit = 0x10000000;
  static constexpr u32 window = 0x80000;  ///< Decoded from each of the two first addresses.
  static constexpr u32 block_size = AccessWatch::block_size;
  static constexpr u32 slot_size = 0x100;  ///< The ADCs are this far apart.
  static constexpr size_t slot_count = 2 * window / slot_size;

  static size_t slot(u32 address) {
    return (address % window + ((address & ahb2_bit) != 0 ? window : 0)) / slot_size;
  }
  AccessWatch::Gate gate_at(u32 address) const;

  AccessWatch watch_;
  std::array<const Block*, slot_count> slots_{};
  std::array<u8, 6> dividers_{1, 1, 1, 1, 1, 1};
  std::deque<Block> blocks_;
};

}  // namespace beamsim::stm32f4
