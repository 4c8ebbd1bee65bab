#pragma once

#include "peripherals/core/device.hpp"

namespace beamsim::cortex_m {

/// The cycle counter of the data watchpoint and trace unit (ARM DDI 0403, "The Data Watchpoint and Trace
/// unit"). The comparators and the profiling counters are left out.
class Dwt final : public Device {
 public:
  explicit Dwt(Context& context);

  /// DEMCR.TRCENA, without which the counter stands still.
  void set_trace_enabled(bool enabled);

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override { return peek(offset); }
  void write(u32 offset, u32 value, u32 lanes) override;
  void serialize(Archive& archive) override;

 private:
  void catch_up();

  bool trace_enabled_ = false;
  Cycle counted_at_ = 0;
};

}  // namespace beamsim::cortex_m
