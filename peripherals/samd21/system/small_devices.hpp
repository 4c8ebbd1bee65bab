#pragma once

#include "peripherals/samd21/system/evsys.hpp"
#include "peripherals/samd21/timer/tick_clock.hpp"

namespace beamsim::samd21 {

/// The 10-bit DAC on PA02 (SAM D21 data sheet, "Digital-to-Analog Converter"). The choice of reference is
/// left out: the highest code always gives full scale.
class Dac final : public Peripheral {
 public:
  Dac(Context& context, const Gclk& gclk, Evsys& events, Wire interrupt, std::function<void()> rewire_timers);

  void listen(AnalogListener& listener) { listener_ = &listener; }
  void clocks_changed() { clocked_ = gclk_.hz(GenericClock::dac) != 0; }

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  void start_conversion();
  void publish();

  const Gclk& gclk_;
  Evsys& events_;
  std::function<void()> rewire_timers_;
  AnalogListener* listener_ = nullptr;
  bool clocked_ = false;
  bool buffer_full_ = false;
  u16 level_ = 0;
};

/// The watchdog, in its normal, window and always-on modes (SAM D21 data sheet, "Watchdog Timer"). The
/// synchronisation of its registers is left out.
class Wdt final : public Peripheral {
 public:
  Wdt(Context& context, const Gclk& gclk, Wire interrupt, std::function<void()> reset_system);

  /// Sets the event again. Call it when the watchdog's clock may have changed.
  void plan();

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  bool running() const;
  u64 closed_ticks() const;
  u64 warning_ticks() const;
  u64 timeout_ticks() const;
  void reset_chip(std::string_view why);

  const Gclk& gclk_;
  std::function<void()> reset_system_;
  Scheduler::EventId next_;
  TickClock clock_;
  u64 ticks_ = 0;  ///< Since it was cleared.
};

/// Start-up code sets priorities in the bus matrix and in DMAC. These registers hold them, but they have no
/// effect.
std::span<const Register> bus_matrix_registers();
std::span<const Register> dmac_registers();

}  // namespace beamsim::samd21
