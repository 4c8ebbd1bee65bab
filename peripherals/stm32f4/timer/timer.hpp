#pragma once

#include "peripherals/core/device.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/timer/counter.hpp"
#include "peripherals/stm32f4/timer/timer_registers.hpp"

namespace beamsim::stm32f4 {

class Gpio;

/// Any of TIM1 to TIM14 (RM0090, "Advanced-control timers", "General-purpose timers" and "Basic timers"). All
/// input from pins (capture, encoder, ETR, break), dead time, commutation and DMA bursts are left out.
///
/// The count is worked out when it is read. Events are set only for what an interrupt, a pin, a slave of the
/// trigger output or an irregular DMA request will notice.
class Timer final : public Device {
 public:
  enum class Kind : u8 { advanced, general, general_wide, two_channels, one_channel, basic };
  /// In the order of the status flags.
  enum Event : u8 { up, ch1, ch2, ch3, ch4, com, trig, brk };
  /// Outputs 0 to 3 are the channels, and these follow for their complements.
  static constexpr unsigned first_complement = 4;

  /// A device's connection to a timer's trigger output. The timer sets events for it only while it is
  /// subscribed.
  struct TriggerSlave {
    Timer* master = nullptr;
    unsigned index = 0;

    void subscribe(bool on) const;
    /// The trigger output's level, which is valid only while subscribed.
    bool level() const { return master != nullptr && master->trigger_output_; }
  };

  Timer(Context& context, std::string name, Kind kind);

  /// `events` is a mask of the status flags that raise this line.
  void connect_interrupt(u32 events, Wire line);
  TriggerSlave add_trigger_slave(Wire wire);
  /// Makes `master` this timer's internal trigger number `input`.
  void connect_trigger(unsigned input, Timer& master);
  DmaRequest& request(Event event) { return requests_[event]; }

  struct Pin {
    Gpio* port;
    u8 pin;
    u8 output;
    bool interrupts;  ///< An edge can raise an interrupt, so the CPU must stop for it.
    bool operator==(const Pin&) const = default;
  };
  /// The pins whose alternate function is one of this timer's outputs. They follow from the ports' registers,
  /// so after a load they are `restored`, without effect.
  void route(std::vector<Pin> pins, bool restored);
  /// The timer's clock has an edge every `cycles`, a power of two. 0 stops it.
  void set_clock(unsigned cycles);

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  enum class Master : u8 { reset, enable, update, compare_pulse, first_reference };
  enum class Slave : u8 { off, reset = 4, gated, trigger, external_clock };
  struct Interrupt {
    u32 events;
    Wire line;
  };

  /// A timer with one channel has no CR2, and its reference is the trigger output.
  Master master_mode() const {
    return kind_ == Kind::one_channel ? Master::first_reference : static_cast<Master>(get(tim::CR2["MMS"]));
  }
  Slave slave_mode() const { return static_cast<Slave>(get(tim::SMCR["SMS"])); }
  unsigned reference_channel() const {
    return static_cast<unsigned>(master_mode()) - static_cast<unsigned>(Master::first_reference);
  }
  u64 clocks_since_sync() const { return clocked_ ? (now() >> shift_) - (synced_ >> shift_) : 0; }
  Cycle after_clocks(u64 clocks) const { return ((now() >> shift_) + clocks) << shift_; }

  void catch_up();
  void record(u32 events);
  void restart();
  void generate(u32 events);
  void on_trigger(bool level);

  void write_control();
  void write_slave_mode();
  void write_channels();
  void check_pending_reload();

  void publish();
  void publish_interrupts();
  void publish_pins();
  void publish_requests();
  void publish_trigger();
  void schedule();
  u32 request_source(unsigned request) const;

  Kind kind_;
  u32 generated_events_ = 0;
  Scheduler::EventId ordinary_event_;
  Scheduler::EventId quiet_event_;
  std::vector<Interrupt> interrupts_;
  std::vector<Wire> slaves_;
  std::array<TriggerSlave, 4> masters_{};
  std::vector<Pin> pins_;
  u32 pin_events_ = 0;
  u32 interrupting_pin_events_ = 0;
  bool triggering_ = false;

  std::array<DmaRequest, brk> requests_;
  Counter counter_;
  Cycle synced_ = 0;
  bool powered_ = false;
  bool clocked_ = false;  ///< Powered, and counting the internal clock through an open gate.
  u8 shift_ = 0;
  u32 subscribed_ = 0;
  bool trigger_input_ = false;
  bool trigger_output_ = false;
  u32 raised_ = 0;             ///< The enabled flags, as last passed to the interrupt lines.
  u32 enabled_requests_ = 0;   ///< Likewise for DMA.
  u32 irregular_sources_ = 0;  ///< The events that make DMA requests one at a time.
  u32 trigger_sources_ = 0;    ///< The events that pulse the trigger output.
  u32 due_sources_ = 0;        ///< Of the first, those that have just happened.
  bool trigger_pulse_due_ = false;
};

}  // namespace beamsim::stm32f4
