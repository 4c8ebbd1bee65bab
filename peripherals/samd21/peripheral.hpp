#pragma once

#include <utility>

#include "peripherals/core/device.hpp"

namespace beamsim::samd21 {

/// A device with the three interrupt registers that all of this chip's have. Writing 1 to a bit of one clears
/// or sets that bit.
class Peripheral : public Device {
 public:
  struct InterruptRegisters {
    Register clear;  ///< INTENCLR
    Register set;    ///< INTENSET
    Register flags;  ///< INTFLAG

    constexpr bool in(u32 offset) const {
      return offset == clear.word() || offset == set.word() || offset == flags.word();
    }
  };

  /// `interrupts` must outlive the device.
  Peripheral(Context& context, std::string name, std::span<const Register> registers,
             const InterruptRegisters& interrupts, Wire line)
      : Device(context, std::move(name), registers), interrupts_(interrupts), line_(std::move(line)) {}

  /// Handles those registers, and stores any other.
  void write(u32 offset, u32 data, u32 lanes) override {
    const auto& [clear, set_bits, flags] = interrupts_;
    const auto written = [&](const Register& reg) { return reg.word() == offset ? reg.of(data) : 0; };
    store(offset, data, lanes);
    if (!interrupts_.in(offset)) return;
    const u32 wanted = (enabled() & ~written(clear)) | (written(set_bits) & implemented_);
    set(clear, wanted);
    set(set_bits, wanted);
    lower(written(flags));
  }

  void reset() override {
    Device::reset();
    publish_interrupt();
  }

  void serialize(Archive& archive) override {
    Device::serialize(archive);
    level_ = interrupting();
  }

 protected:
  // These take and give INTFLAG's bits as the register alone has them, not its word.
  u32 enabled() const { return get(interrupts_.set); }
  u32 flags() const { return get(interrupts_.flags); }
  void raise(u32 more) { set_flags(flags() | more); }
  void lower(u32 fewer) { set_flags(flags() & ~fewer); }
  static constexpr u32 flag(const Field& field) { return field.mask() >> (field.offset % 4 * 8); }

 private:
  void set_flags(u32 to) {
    set(interrupts_.flags, to);
    publish_interrupt();
  }
  bool interrupting() const { return (flags() & enabled()) != 0; }
  void publish_interrupt() {
    if (level_ == interrupting()) return;
    level_ = !level_;
    line_(level_);
  }
  static u32 bits_of(const Register& reg) {
    u32 mask = 0;
    reg.for_each_field([&](const Field& field) { mask |= field.mask(); });
    return mask;
  }

  const InterruptRegisters& interrupts_;
  u32 implemented_ = bits_of(interrupts_.set);
  Wire line_;
  bool level_ = false;
};

/// `layout` has every field in parentheses.
constexpr Peripheral::InterruptRegisters interrupt_registers(u32 clear_offset, u32 stride, u32 size,
                                                             std::string_view layout) {
  const auto nth = [&](std::string_view name, u32 n) {
    return Register{name, clear_offset + n * stride, layout, 0, 1, size, size};
  };
  return {nth("INTENCLR", 0), nth("INTENSET", 1), nth("INTFLAG", 2)};
}

}  // namespace beamsim::samd21
