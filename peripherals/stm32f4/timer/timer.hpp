#pragma once

#include <optional>

#include "peripherals/core/device.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/timer/period_plan.hpp"
#include "peripherals/stm32f4/timer/timer_registers.hpp"

namespace beamsim::stm32f4 {

class Gpio;

/// Any of TIM1 to TIM14 (RM0090, "Advanced-control timers", "General-purpose timers" and "Basic timers"). The
/// break input, dead time, commutation, DMA bursts and the remapping of inputs are left out.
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
  /// Inputs 0 to 3 are the channels' pins, and the external trigger follows.
  static constexpr unsigned etr = 4;
  static constexpr unsigned input_count = 5;

  /// A device's connection to a timer's trigger output. The timer sets events for it only while it is
  /// subscribed.
  struct TriggerSlave {
    Timer* master = nullptr;
    unsigned index = 0;

    void subscribe(bool on) const;
    bool is_subscribed() const { return master != nullptr && bit(master->subscribed_, index); }
    /// Asks for the forecast again, if subscribed.
    void refresh() const;
    /// The trigger output's level, which is valid only while subscribed.
    bool level() const { return master != nullptr && master->trigger_output_; }
    /// Whether the edge that is being sent is one that time alone has brought, with no change of set-up.
    bool is_repeating() const { return master != nullptr && master->follows_plan_; }
    /// Whether the edge that is being sent begins a pulse, and not a level.
    bool is_pulsing() const { return master != nullptr && master->pulsing_; }
  };

  /// Without `takes_shortcuts` each event works out every output afresh: the same result, but slower.
  Timer(Context& context, std::string name, Kind kind, bool takes_shortcuts);

  /// `events` is a mask of the status flags that raise this line.
  void connect_interrupt(u32 events, Wire line);
  /// Tells a slave that the trigger output will pulse at `first` and every `period` after, until it is told
  /// otherwise. A period of 0 promises nothing. The slave returns whether a quiet event may send the pulses.
  using Forecast = std::function<bool(Cycle first, Cycle period)>;
  /// The wire carries the trigger output, or else that channel's reference.
  TriggerSlave add_trigger_slave(Wire wire, std::optional<unsigned> channel = {}, Forecast forecast = {});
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

  // Each of these masks has a bit for each input.
  /// The inputs that the present set-up needs. `on_inputs_chosen` is called when they have changed.
  u8 used_inputs() const;
  std::function<void()> on_inputs_chosen = [] {};
  /// The inputs have been given to pins with those levels. That makes no edges.
  void connect_inputs(u8 levels);
  void set_inputs(u8 levels);

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  bool is_quiet_write(u32 offset, u32 data) const override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  enum class Master : u8 { reset, enable, update, compare_pulse, first_reference };
  enum class Slave : u8 { off, reset = 4, gated, trigger, external_clock };
  struct Interrupt {
    u32 events;
    Wire line;
  };
  struct SlaveWire {
    Wire wire;
    unsigned channel;  ///< For one of `reference_slaves_`.
    Forecast forecast;
  };
  struct Inputs {
    u8 raw = 0;
    u8 filtered = 0;
    std::array<Cycle, input_count> steady_at{};  ///< When a filter passes the raw level on.
    std::array<u8, 4> capture_edges{};           ///< Since each channel's last capture.
    u8 etr_edges = 0;

    u32 unsettled() const { return (raw ^ filtered) & low_bits(input_count); }
    template <class A>
    void serialize(A& archive) {
      archive(raw, filtered, steady_at, capture_edges, etr_edges);
    }
  };

  /// A timer with one channel has no CR2, and its reference is the trigger output.
  Master master_mode() const {
    return kind_ == Kind::one_channel ? Master::first_reference : static_cast<Master>(get(tim::CR2["MMS"]));
  }
  Slave slave_mode() const { return static_cast<Slave>(get(tim::SMCR["SMS"])); }
  bool is_encoder() const { return slave_mode() != Slave::off && slave_mode() < Slave::reset; }
  /// A channel's part of CCMR1 or CCMR2, and of CCER, where the first channel's fields apply.
  u32 channel_setup(unsigned channel) const {
    return value(tim::CCMR1, channel / 2) >> (channel % 2 * tim::CCMR1["CC2S"].low);
  }
  u32 channel_enables(unsigned channel) const {
    return value(tim::CCER) >> (channel * tim::CCER["CC2E"].low);
  }
  unsigned reference_channel() const {
    return static_cast<unsigned>(master_mode()) - static_cast<unsigned>(Master::first_reference);
  }
  u64 clocks_since_sync() const { return clocked_ ? (now() >> shift_) - (synced_ >> shift_) : 0; }
  Cycle after_clocks(u64 clocks) const { return ((now() >> shift_) + clocks) << shift_; }

  void catch_up() {
    if (clocked_ && counter_.counts()) advance_counter();
    synced_ = now();
  }
  void advance_counter();
  void drop_plan() { repeats_ = follows_plan_ = false; }
  void record(u32 events);
  void restart();
  void generate(u32 events);
  void on_trigger(bool level);
  /// Whether a trigger would change nothing: it starts the counter, which runs already.
  bool ignores_triggers() const;
  /// Whether it has left its master for that reason. It must return before any write.
  bool has_left_master() const {
    return slave_mode() == Slave::trigger && get(tim::SMCR["TS"]) < masters_.size() &&
           !masters_[get(tim::SMCR["TS"])].is_subscribed();
  }
  void catch_up_with_master();

  void write_setup(u32 offset, u32 data, u32 lanes);
  void write_control();
  void write_slave_mode();
  void sort_channels();
  void write_channels();
  void check_pending_reload();

  // In timer_inputs.cpp.
  bool captures(unsigned channel) const;
  unsigned captured_input(unsigned channel) const;
  u8 with_xor(u8 levels) const;
  u32 filter_clocks(unsigned input) const;
  bool polarised(unsigned input, unsigned channel) const;
  bool takes_both_edges(unsigned channel) const;
  bool pin_trigger_level() const;
  bool etr_level() const;
  void schedule_inputs();
  void take_inputs();
  void on_etr_edge();
  void on_input_edge(unsigned input);
  void count_encoder(unsigned input);
  bool captures_trigger() const;
  void capture_trigger();
  void on_capture_edge(unsigned channel);
  void capture(unsigned channel);

  // In timer_outputs.cpp.
  void wake();
  void begin_plan();
  void publish();
  bool is_at_rest() const;
  void publish_everything();
  void publish_interrupts() {
    const u32 raised = value(tim::SR) & value(tim::DIER) & low_bits(brk + 1);
    if (raised != raised_) drive_interrupts(raised);
  }
  void drive_interrupts(u32 raised);
  void publish_pins();
  void publish_requests();
  void publish_trigger();
  void send_trigger(bool pulse, bool level);
  void publish_references();
  /// Returns whether every slave lets the trigger output pulse quietly.
  bool publish_forecast(Counter::Recurrence updates);
  void sort_events();
  void schedule(u64 clocks_to_noticed, u64 clocks_to_unnoticed);
  u32 request_source(unsigned request) const;

  Kind kind_;
  bool takes_shortcuts_;
  u32 generated_events_ = 0;
  Scheduler::EventId ordinary_event_;
  Scheduler::EventId quiet_event_;
  Scheduler::EventId input_event_;
  std::vector<Interrupt> interrupts_;
  std::vector<SlaveWire> slaves_;
  u32 reference_slaves_ = 0;
  u32 forecast_slaves_ = 0;
  u8 input_channels_ = 0;  ///< The others are the counter's.
  std::array<TriggerSlave, 4> masters_{};
  std::vector<Pin> pins_;
  u32 pin_events_ = 0;
  u32 interrupting_pin_events_ = 0;
  bool triggering_ = false;
  bool pulsing_ = false;

  // What `publish` has made of the set-up, for the events that follow.
  u32 noticed_events_ = 0;
  u32 unnoticed_events_ = 0;
  bool quiet_trigger_ = false;
  /// Its events change only flags, pins and the trigger output, alike in each period.
  bool repeats_ = false;
  bool follows_plan_ = false;
  PeriodPlan plan_;
  u8 published_references_ = 0;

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
  Inputs inputs_;
  u8 sent_references_ = 0;  ///< As last passed to the slaves.
};

}  // namespace beamsim::stm32f4
