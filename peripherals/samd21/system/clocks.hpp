#pragma once

#include <array>

#include "peripherals/samd21/peripheral.hpp"
#include "peripherals/samd21/port.hpp"

namespace beamsim::samd21 {

/// The generic clocks, by their ID in GCLK.CLKCTRL.
enum class GenericClock : u8 {
  dfll_reference = 0x00,
  dpll_reference = 0x01,
  wdt = 0x03,
  usb = 0x06,
  evsys_0 = 0x07,
  sercom0 = 0x14,
  tcc0_tcc1 = 0x1A,
  tcc2_tc3 = 0x1B,
  tc4_tc5 = 0x1C,
  dac = 0x21,
};
/// For SERCOMs and event channels, whose clocks follow one another.
constexpr GenericClock operator+(GenericClock first, unsigned n) {
  return static_cast<GenericClock>(static_cast<u8>(first) + n);
}

/// Notifies the chip that a frequency or a gate may have changed.
using ClocksChanged = std::function<void()>;

/// The oscillators, the DFLL and the PLL (SAM D21 data sheet, "System Controller"). Crystals, calibration,
/// brown-out detection and write locks are left out. All but the PLL are ready as soon as they are on.
class Sysctrl final : public Peripheral {
 public:
  /// By GCLK.GENCTRL's SRC.
  enum class Source : u8 { xosc, pin, generator_1, osculp32k, osc32k, xosc32k, osc8m, dfll, dpll };

  Sysctrl(Context& context, Wire interrupt, ClocksChanged changed);

  /// 0 if it is not running.
  double hz(Source source) const;
  /// Gives the loops their references. True if that changed their frequency.
  bool set_references(double dfll_hz, double dpll_hz);

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  double dpll_target_hz() const;
  void update_status();

  ClocksChanged changed_;
  Scheduler::EventId locked_;
  double dfll_reference_ = 0;
  double dpll_reference_ = 0;
};

/// The clock generators, and the switch from them to the peripherals (SAM D21 data sheet, "Generic Clock
/// Controller"). A running clock on an output pin is left out.
class Gclk final : public Device {
 public:
  /// A clock that the board puts on a pin.
  struct Input {
    unsigned pin = 0;
    double hz = 0;
  };

  Gclk(Context& context, const Sysctrl& sources, PortA& port, Input input, ClocksChanged changed);

  /// 0 for a clock that is off or has no source.
  double hz(GenericClock clock) const;
  double generator_hz(unsigned generator) const;
  /// Drives the GCLK_IO pins.
  void drive_pins();

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr unsigned generator_count = 9;
  static constexpr unsigned clock_count = 0x25;

  bool locked(unsigned generator) const;
  void restore_defaults(bool keep_locked);

  const Sysctrl& sources_;
  PortA& port_;
  Input input_;
  ClocksChanged changed_;
  // One address stands for many registers. These hold them as their words have them.
  std::array<u32, generator_count> controls_{};
  std::array<u32, generator_count> dividers_{};
  std::array<u32, clock_count> clocks_{};
};

/// The dividers and gates of the CPU's and the buses' clocks, and the cause of the last reset (SAM D21 data
/// sheet, "Power Manager"). Sleep modes and clock failure detection are left out.
class Pm final : public Peripheral {
 public:
  Pm(Context& context, Wire interrupt, ClocksChanged changed);

  unsigned cpu_divider() const;
  /// CPU cycles in a clock of APBA (0), APBB or APBC.
  unsigned bridge_divider(unsigned bridge) const;
  bool clocked(unsigned bridge, unsigned gate) const;
  /// Makes RCAUSE name the watchdog after the next reset.
  void note_watchdog_reset();

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  ClocksChanged changed_;
  u8 next_cause_;
};

}  // namespace beamsim::samd21
