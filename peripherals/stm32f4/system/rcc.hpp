#pragma once

#include "peripherals/stm32f4/system/peripheral_bus.hpp"

namespace beamsim::stm32f4 {

/// Lets a part change something that DMA transfers and timers depend on: the chip brings them up to date,
/// makes the change, and has them plan again.
using Reconfigure = std::function<void(const std::function<void()>& change)>;

/// The oscillators, the PLL, the prescalers, and each block's clock gate and reset (RM0090, "Reset and clock
/// control"). LSE, the clock outputs, the clock security system, spread spectrum and clock gating in sleep
/// are left out.
class Rcc final : public Device {
 public:
  Rcc(Context& context, PeripheralBus& bus, double crystal_hz, Wire interrupt, Reconfigure reconfigure);

  /// CPU cycles in one clock of the timers on a bus.
  unsigned timer_divider(Bus bus) const { return std::max(bus_.divider(bus) / 2, 1U); }
  /// The PLL's Q output, nominally 48 MHz. 0 while it is off.
  double pll48_hz() const;

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  /// The first three are in the order of CFGR's SW.
  enum Source : u8 { hsi, hse, pll, pll_i2s, lsi, source_count };

  bool on(Source source) const;
  bool ready(Source source) const;
  bool in_use(Source source) const;
  bool can_start(Source source);
  Source pll_input() const;
  double vco_hz() const;
  bool pll_can_lock() const;
  void become_ready(Source source);
  void update();
  void check_bus_speeds() const;
  void distribute_clocks();
  bool held_in_reset(const Block& block) const;

  PeripheralBus& bus_;
  double crystal_hz_;
  Wire interrupt_;
  Reconfigure reconfigure_;
  std::array<Scheduler::EventId, source_count> started_{};
};

}  // namespace beamsim::stm32f4
