#pragma once

#include <optional>

#include "peripherals/core/device.hpp"

namespace beamsim::cortex_m {

/// The memory protection unit (ARM DDI 0403, B3.5, "Protected Memory System Architecture"): eight regions,
/// each with eight subregions. A region's memory type is stored and has no effect.
///
/// Offsets count from 0xE000ED90. The core asks before each access, and raises the faults itself.
class Mpu final : public Device {
 public:
  /// No region or subregion is smaller, so all the bytes of an aligned block have the same rights.
  static constexpr u32 block_size = 32;

  static constexpr Register CTRL{"CTRL", 0x04, "ENABLE HFNMIENA PRIVDEFENA"};

  enum class Use : u8 { read, write, execute };

  /// Who makes an access.
  struct Mode {
    bool privileged = true;
    bool negative_priority = false;  ///< In HardFault or NMI, or with FAULTMASK set.

    bool operator==(const Mode&) const = default;
  };

  explicit Mpu(Context& context);

  bool enabled() const { return get(CTRL["ENABLE"]) != 0; }
  /// The first of the `size` bytes at `address` that may not be used so.
  std::optional<u32> first_refused(Use use, u32 address, u32 size, Mode mode) const;
  /// The region that decides for an address, if any holds it.
  std::optional<unsigned> region_at(u32 address) const;
  /// Changes whenever an answer may have changed.
  u64 revision() const { return revision_; }

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 value, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr unsigned regions = 8;

  bool allows(Use use, u32 address, bool privileged) const;
  unsigned selected() const;

  std::array<u32, regions> bases_{};
  std::array<u32, regions> attributes_{};
  u64 revision_ = 0;
};

}  // namespace beamsim::cortex_m
