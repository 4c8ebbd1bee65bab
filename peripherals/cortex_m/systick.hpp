#pragma once

#include "peripherals/core/chip_outline.hpp"
#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim::cortex_m {

/// The 24-bit system timer (ARM DDI 0403, B3.3, "The system timer, SysTick"). It counts down at the CPU
/// clock, or at the chip's reference clock. It does not stop for a debugger, since simulated time stops then
/// too.
class SysTick final : public Device {
 public:
  SysTick(Context& context, Nvic& nvic, const ChipOutline& outline);

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 value, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  Cycle divider() const;
  u32 count() const;
  /// When the counter next goes from 1 to 0, after `counted_at_`.
  Cycle next_zero() const;
  /// Brings the stored count and flag up to now.
  void catch_up();
  void plan_interrupt();

  Nvic& nvic_;
  Cycle reference_divider_;
  u32 calibration_;
  Scheduler::EventId reached_zero_;
  Cycle counted_at_ = 0;
};

}  // namespace beamsim::cortex_m
