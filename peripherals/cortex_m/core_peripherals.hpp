#pragma once

#include "peripherals/core/chip.hpp"
#include "peripherals/core/chip_outline.hpp"
#include "peripherals/cortex_m/dwt.hpp"
#include "peripherals/cortex_m/mpu.hpp"
#include "peripherals/cortex_m/nvic.hpp"
#include "peripherals/cortex_m/scb.hpp"
#include "peripherals/cortex_m/systick.hpp"
#include "peripherals/cortex_m/trace_units.hpp"

namespace beamsim::cortex_m {

/// The devices on the core's private peripheral bus, at 0xE0000000 (ARM DDI 0403, B3.1, "The system address
/// map"). The FPB is left out: it reads 0 and ignores writes.
class CorePeripherals : NonCopyable {
 public:
  CorePeripherals(Context& context, const ChipOutline& outline);

  Nvic& nvic() { return nvic_; }
  const Mpu& mpu() const { return mpu_; }
  /// The interrupt line that the FPU's exception flags drive, if the chip has one.
  std::optional<unsigned> fpu_interrupt() const { return fpu_interrupt_; }
  Scb& scb() { return scb_; }
  Itm& itm() { return trace_.itm; }

  BusReply read(u32 address, unsigned size, bool privileged);
  BusReply write(u32 address, unsigned size, u32 value, bool privileged);
  std::optional<u32> peek(u32 address) const;
  std::span<const std::pair<u32, Device*>> map() const { return map_; }

  /// Is called after a write to the SCB or the MPU, which hold the core's controls.
  std::function<void()> on_control_written = [] {};

  void reset();
  void serialize(Archive& archive);

 private:
  struct Target {
    Device* device = nullptr;
    u32 offset = 0;
  };

  Target find(u32 address) const;
  [[gnu::cold]] void report_unmodelled(u32 address);

  Context& context_;
  Nvic nvic_;
  Scb scb_;
  Mpu mpu_;
  SysTick systick_;
  Dwt dwt_;
  TraceUnits trace_;
  std::array<Register, 1> type_register_;
  Device type_;
  std::vector<std::pair<u32, Device*>> map_;
  std::optional<unsigned> fpu_interrupt_;
};

}  // namespace beamsim::cortex_m
