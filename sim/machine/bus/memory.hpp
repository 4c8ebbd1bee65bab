#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "peripherals/core/chip.hpp"
#include "peripherals/core/chip_outline.hpp"
#include "peripherals/core/system_memory.hpp"
#include "sim/machine/relocation.hpp"

namespace beamsim {

class Archive;

/// What answers at an address. Each is a separate slave of the bus matrix, with its own timing.
enum class Region : u8 { flash, sram1, sram2, ccm, device, none, io_port };

constexpr bool is_sram(Region region) { return region == Region::sram1 || region == Region::sram2; }

/// Whether an access there goes to the chip's devices.
constexpr bool has_registers(Region region) { return region == Region::device || region == Region::io_port; }

/// A chip's memories and where they appear. The constant sizes are the largest that a chip may have.
class Memory : NonCopyable {
 public:
  static constexpr u32 flash_size = largest_memory_map.flash.size;
  static constexpr u32 ccm_size = largest_memory_map.ccm.size;
  static constexpr u32 sram1_size = largest_memory_map.sram1.size;
  static constexpr u32 sram_size = largest_memory_map.sram.size;

  /// A range of addresses that is plain memory.
  struct Window : AddressRange {
    Region region = Region::none;
    u8* bytes = nullptr;
    u32 memory_size = size;  ///< From `bytes` on. SRAM1 runs on into SRAM2.

    u8* at(u32 address) const { return bytes + (address - base); }
    std::span<u8> from(u32 address) const { return {at(address), memory_size - (address - base)}; }
    /// CCM is not on the instruction bus.
    bool executable() const { return region != Region::ccm; }
  };

  static constexpr AddressRange sram_bit_band{0x22000000, sram_size * 32};
  static constexpr AddressRange peripherals{0x40000000, 0x20000000};
  static constexpr AddressRange peripheral_bit_band{0x42000000, 0x02000000};  ///< Inside `peripherals`.
  static constexpr AddressRange private_bus{0xE0000000, 0x100000};
  static constexpr AddressRange io_port{PostedStore::port_base, 0x1000};

  explicit Memory(const ChipOutline& outline);

  const MemoryMap& map() const { return map_; }
  /// The addresses that reach registers, or that must be handled an access at a time.
  using DeviceRanges = std::array<AddressRange, 4>;
  const DeviceRanges& device_ranges() const { return device_ranges_; }

  std::span<const Window> windows() const { return windows_; }
  const Window& window_at_zero() const { return windows_.front(); }
  const Window* window(u32 address) const {
    const Window& likely = windows_[std::min(address / window_spacing, sram1_window)];
    if (likely.holds(address)) return &likely;
    return windows_[sram2_window].holds(address) ? &windows_[sram2_window] : nullptr;
  }
  /// Null unless it holds all of those bytes.
  const Window* window(u32 address, size_t length) const {
    const Window* found = window(address);
    return found != nullptr && found->from(address).size() >= length ? found : nullptr;
  }
  /// The region of the first byte, or `none` unless something answers for all of them.
  Region region(u32 address, u32 length) const {
    const Window* found = window(address);
    if (found == nullptr) return device_region(address, length);
    return found->from(address).size() >= length ? found->region : Region::none;
  }
  bool is_flash(u32 address) const {
    const Window* found = window(address);
    return found != nullptr && found->region == Region::flash;
  }
  /// The bytes from `address` to the end of its memory.
  std::span<u8> bytes_from(u32 address) const {
    const Window* found = window(address);
    return found != nullptr ? found->from(address) : std::span<u8>{};
  }

  /// They must not overlap, and each must lead from one memory into another. They are no part of the state.
  void relocate(std::vector<Relocation> relocations) { relocations_ = std::move(relocations); }
  bool has_relocations() const { return !relocations_.empty(); }
  /// The address whose timing an access to `address` has. Without a `Relocation`, that is the same one.
  u32 timed_address(u32 address) const {
    for (const auto& [range, timed_base] : relocations_) {
      if (range.holds(address)) return timed_base + (address - range.base);
    }
    return address;
  }
  Region timed_region(u32 address) const { return region(timed_address(address), 1); }
  /// Likewise, but quicker, for an address that is known to be in `window`.
  Region timed_region(const Window& window, u32 address) const {
    return relocations_.empty() ? window.region : timed_region(address);
  }
  /// The part of `range` around `address` that no edge of a `Relocation` cuts.
  AddressRange timed_alike(AddressRange range, u32 address) const;

  std::span<u8> flash() { return {flash_.data(), map_.flash.size}; }
  std::span<const u8> flash() const { return {flash_.data(), map_.flash.size}; }
  /// The position in its memory of a byte of flash, or of SRAM.
  u32 flash_offset(const u8* byte) const { return static_cast<u32>(byte - flash_.data()); }
  u32 sram_offset(const u8* byte) const { return static_cast<u32>(byte - sram_.data()); }
  /// For a byte of any of the memories.
  bool is_in_sram(const u8* byte) const { return sram_offset(byte) < sram_size; }

  /// RAM powers up with no particular contents. These are the same in every run.
  void fill_with_junk();
  void map_at_zero(SystemMemory::BootMemory memory);
  void serialize(Archive& archive);

 private:
  static constexpr size_t host_page = 4096;  // Unicorn maps these arrays as they are.
  // A window's index is its address divided by this. SRAM2 alone does not fit that, and fills a gap.
  static constexpr u32 window_spacing = 0x0800'0000;
  static constexpr u32 sram1_window = MemoryMap::sram_base / window_spacing;
  static constexpr u32 sram2_window = sram1_window - 1;

  Region device_region(u32 address, u32 length) const;

  alignas(host_page) std::array<u8, flash_size> flash_;
  alignas(host_page) std::array<u8, sram_size> sram_{};
  alignas(host_page) std::array<u8, ccm_size> ccm_{};
  MemoryMap map_;
  DeviceRanges device_ranges_;
  std::array<Window, 5> windows_;
  std::vector<Relocation> relocations_;
  SystemMemory::BootMemory at_zero_ = SystemMemory::BootMemory::flash;
};

}  // namespace beamsim
