#pragma once

#include "peripherals/samd21/system/evsys.hpp"
#include "peripherals/samd21/timer/tick_clock.hpp"

namespace beamsim::samd21 {

/// The 10-bit DAC on PA02. Full scale is its reference, whichever that is.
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

class Wdt final : public Peripheral {
 public:
  Wdt(Context& context, const Gclk& gclk, Wire interrupt, std::function<void()> reset_system);

  /// The clock may have changed.
  void plan();

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  bool running() const;
  u64 closed_ticks() const;
  u64 warning_ticks() const;
  u64 timeout_ticks() const;
  void bite(std::string_view why);

  const Gclk& gclk_;
  std::function<void()> reset_system_;
  Scheduler::EventId next_;
  TickClock clock_;
  u64 ticks_ = 0;  ///< Since it was cleared.
};

/// Start-up code sets priorities in these two. They hold them, and the CPU is the only master that waits.
std::span<const Register> bus_matrix_registers();
std::span<const Register> dmac_registers();

}  // namespace beamsim::samd21
