#pragma once

#include "peripherals/samd21/system/evsys.hpp"
#include "peripherals/samd21/timer/counter.hpp"
#include "peripherals/samd21/timer/tick_clock.hpp"

namespace beamsim::samd21 {

/// What a TC and a TCC have in common: a counter that is brought up to date when it is needed, and events for
/// the ticks that reach an interrupt, the event system or a pin. Flags and event outputs are masks of
/// `Counter`'s kind.
class Timer : public Peripheral {
 public:
  static constexpr unsigned max_outputs = 8;

  /// Where one of the chip's timers is connected.
  struct Instance {
    std::string_view name;
    u32 base;
    u8 interrupt;
    GenericClock clock;
    u8 width;
    u8 channels;
    u8 first_generator;  ///< Its numbers in the event system.
    u8 first_user;
    /// The pins that each waveform output can have in columns E and F.
    std::array<u32, max_outputs> pins_e;
    std::array<u32, max_outputs> pins_f;
  };
  struct Connections {
    Context& context;
    const Gclk& gclk;
    Evsys& events;
    PortA& port;
    /// Has every timer `rewire`.
    std::function<void()> rewire_all;
  };

  const Instance& instance() const { return instance_; }
  /// The pins that its outputs have been given.
  u32 pins() const;
  /// Plans again, after a change of clocks, pins or event routes. After a load the events are already set, so
  /// `restored` leaves them.
  void rewire(bool restored = false);

  void reset() override;
  void serialize(Archive& archive) override;

 protected:
  enum class Action : u8 { none, retrigger, count, start, increment, decrement, stop };
  static constexpr u32 retriggered = 2;  ///< A flag, beside those of the counter.

  /// What the registers say, beyond the counter's part.
  struct Setup {
    bool enabled = false;
    u32 prescaler = 1;
    u32 interrupts = 0;
    u32 event_outputs = 0;
    u8 inverted = 0;  ///< A bit for each output.
    std::array<Action, 2> actions{};
  };

  Timer(const Instance& instance, const Connections& connections, std::span<const Register> registers,
        const InterruptRegisters& interrupts, Wire line);

  virtual Setup decode_setup() const = 0;
  /// From flags of the counter's kind to those of INTFLAG.
  virtual u32 to_intflag(u32 occurred) const = 0;
  virtual unsigned generator_of(unsigned flag_bit) const = 0;

  static u32 prescaler_of(u32 field);
  void connect_input(unsigned input);
  bool is_enabled() const { return setup_.enabled; }
  /// The counter as it stands now, and the flags that INTFLAG has yet to get.
  std::pair<Counter, u32> present() const;
  /// Brings `counter_` and INTFLAG up to now. Call it before any change.
  void catch_up();
  /// Call it after any change but the clearing of a flag.
  void apply_changes();
  void act(Action action);

  Counter counter_;

 private:
  void publish(u32 occurred);
  void drive_pins();
  void plan();
  bool counts_events() const;

  const Instance& instance_;
  Connections connections_;
  Scheduler::EventId ordinary_event_;
  Scheduler::EventId quiet_event_;
  TickClock clock_;

  // These follow from the registers, here and elsewhere.
  Setup setup_;
  bool clocked_ = false;
  u32 ordinary_ = 0;
  u32 quiet_ = 0;
  u32 routed_outputs_ = 0;
  std::array<u32, max_outputs> pins_{};
};

/// TCC0 to TCC2 (SAM D21 data sheet, "Timer/Counter for Control Applications"). Capture, faults, dithering,
/// ramps, dead time, patterns and the output matrix are left out.
class Tcc final : public Timer {
 public:
  Tcc(const Instance& instance, const Connections& connections, Wire line);

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;

 private:
  Setup decode_setup() const override;
  u32 to_intflag(u32 occurred) const override { return occurred; }
  unsigned generator_of(unsigned flag_bit) const override;
  void write_control(u32 data);
  void configure_counter();
};

/// TC3 to TC5 (SAM D21 data sheet, "Timer/Counter"). Capture is left out, and so is the pulse on WO0 in MPWM
/// mode.
class Tc final : public Timer {
 public:
  /// `master` is the TC that this one lends its counter to in 32-bit mode, if any.
  Tc(const Instance& instance, const Connections& connections, Wire line, const Tc* master);

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;

 private:
  Setup decode_setup() const override;
  u32 to_intflag(u32 occurred) const override;
  unsigned generator_of(unsigned flag_bit) const override;
  unsigned width() const;
  bool is_slave() const { return master_ != nullptr && master_->width() == 32; }
  void write_control(u32 data);
  void configure_counter();

  const Tc* master_;
};

}  // namespace beamsim::samd21
