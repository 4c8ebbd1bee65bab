#include "peripherals/cortex_m/mpu.hpp"

#include "base/address_range.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::cortex_m {
namespace {

constexpr Register TYPE{"TYPE", 0x00, "(SEPARATE) -:7 (DREGION:8) (IREGION:8)", 0x800};
constexpr Register RNR{"RNR", 0x08, "REGION:3"};
constexpr Register RBAR{"RBAR", 0x0C, "(REGION:4) (VALID) ADDR:27"};
constexpr Register RASR{"RASR", 0x10, "ENABLE SIZE:5 -:2 SRD:8 B C S TEX:3 -:2 AP:3 - XN"};
// The aliases let one STM set up four regions.
constexpr u32 alias_stride = 8;
constexpr std::array mpu_registers{TYPE,
                                   Mpu::CTRL,
                                   RNR,
                                   RBAR,
                                   RASR,
                                   Register{"RBAR_A1", 0x14, RBAR.layout},
                                   Register{"RASR_A1", 0x18, RASR.layout},
                                   Register{"RBAR_A2", 0x1C, RBAR.layout},
                                   Register{"RASR_A2", 0x20, RASR.layout},
                                   Register{"RBAR_A3", 0x24, RBAR.layout},
                                   Register{"RASR_A3", 0x28, RASR.layout}};

constexpr u32 base_bits = RBAR.writable();
constexpr u32 attribute_bits = RASR.writable();
/// The core's own registers, which the MPU does not govern.
constexpr AddressRange private_bus{0xE0000000, 0x100000};

bool is_base_register(u32 offset) { return (offset - RBAR.offset) % alias_stride == 0; }

/// Table B3-15: what each value of AP grants.
enum class Grant : u8 { nothing, read, write };
struct Permission {
  Grant privileged;
  Grant unprivileged;
};
constexpr std::array<Permission, 8> permissions{{{Grant::nothing, Grant::nothing},
                                                 {Grant::write, Grant::nothing},
                                                 {Grant::write, Grant::read},
                                                 {Grant::write, Grant::write},
                                                 {Grant::nothing, Grant::nothing},  // Reserved.
                                                 {Grant::read, Grant::nothing},
                                                 {Grant::read, Grant::read},
                                                 {Grant::read, Grant::read}}};

}  // namespace

Mpu::Mpu(Context& context) : Device(context, "MPU", mpu_registers) {}

unsigned Mpu::selected() const { return get(RNR["REGION"]); }

std::optional<unsigned> Mpu::region_at(u32 address) const {
  constexpr unsigned smallest = 5;  // As powers of two.
  constexpr unsigned smallest_with_subregions = 8;
  for (unsigned region = regions; region-- > 0;) {
    const u32 attributes = attributes_[region];
    const unsigned size = std::max(RASR["SIZE"].of(attributes) + 1, smallest);
    if (RASR["ENABLE"].of(attributes) == 0 || u64{address ^ bases_[region]} >> size != 0) continue;
    const unsigned subregion = bits(address, size - 1, size - 3);
    if (size < smallest_with_subregions || !bit(RASR["SRD"].of(attributes), subregion)) return region;
  }
  return std::nullopt;
}

bool Mpu::allows(Use use, u32 address, bool privileged) const {
  if (private_bus.holds(address)) return true;
  const std::optional<unsigned> region = region_at(address);
  if (!region) return privileged && get(CTRL["PRIVDEFENA"]) != 0;
  const u32 attributes = attributes_[*region];
  if (use == Use::execute && RASR["XN"].of(attributes) != 0) return false;
  const Permission permission = permissions[RASR["AP"].of(attributes)];
  return (privileged ? permission.privileged : permission.unprivileged) >=
         (use == Use::write ? Grant::write : Grant::read);
}

std::optional<u32> Mpu::first_refused(Use use, u32 address, u32 size, Mode mode) const {
  if (!enabled() || (mode.negative_priority && get(CTRL["HFNMIENA"]) == 0)) return std::nullopt;
  for (u32 at = address; at - address < size; at += block_size - at % block_size) {
    if (!allows(use, at, mode.privileged)) return at;
  }
  return std::nullopt;
}

u32 Mpu::peek(u32 offset) const {
  if (offset < RBAR.offset) return Device::peek(offset);
  return is_base_register(offset) ? bases_[selected()] | selected() : attributes_[selected()];
}

void Mpu::write(u32 offset, u32 value, u32 lanes) {
  ++revision_;
  scheduler().alert_cpu();
  if (offset < RBAR.offset) return store(offset, value, lanes);
  if (!is_base_register(offset)) {
    attributes_[selected()] = merge_bits(attributes_[selected()], value, lanes & attribute_bits);
    return;
  }
  if (RBAR["VALID"].of(value) != 0) set(RNR["REGION"], RBAR["REGION"].of(value));
  bases_[selected()] = merge_bits(bases_[selected()], value, lanes & base_bits);
}

void Mpu::reset() {
  Device::reset();
  bases_ = attributes_ = {};
  ++revision_;
}

void Mpu::serialize(Archive& archive) {
  Device::serialize(archive);
  archive.section("MPU.regions", bases_, attributes_);
  if (archive.loading()) ++revision_;
}

}  // namespace beamsim::cortex_m
