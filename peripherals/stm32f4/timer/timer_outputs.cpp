// What the rest of the chip sees of a timer: interrupts, pins, DMA requests and the trigger output.
#include <utility>

#include "base/set_bits.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"
#include "peripherals/stm32f4/timer/timer.hpp"

namespace beamsim::stm32f4 {

using namespace tim;

void Timer::connect_interrupt(u32 events, Wire line) { interrupts_.push_back({events, std::move(line)}); }

Timer::TriggerSlave Timer::add_trigger_slave(Wire wire, std::optional<unsigned> channel, Forecast forecast) {
  if (forecast) forecast_slaves_ |= 1U << slaves_.size();
  if (channel) reference_slaves_ |= 1U << slaves_.size();
  slaves_.push_back({std::move(wire), channel.value_or(0), std::move(forecast)});
  return {this, static_cast<unsigned>(slaves_.size() - 1)};
}

void Timer::TriggerSlave::subscribe(bool on) const {
  if (master == nullptr || bit(master->subscribed_, index) == on) return;
  // The master is brought up to date first, so that a new slave gets none of its earlier triggers.
  master->catch_up();
  if (on) {
    master->publish_trigger();
    master->publish_references();
  }
  master->subscribed_ = merge_bits(master->subscribed_, on ? ~0U : 0, 1U << index);
  master->publish();
}

void Timer::TriggerSlave::refresh() const {
  if (!is_subscribed()) return;
  master->catch_up();
  master->publish();
}

void Timer::route(std::vector<Pin> pins, bool restored) {
  if (pins == pins_) return;
  if (!restored) catch_up();
  drop_plan();
  pins_ = std::move(pins);
  pin_events_ = interrupting_pin_events_ = 0;
  for (const Pin& pin : pins_) {
    u32& events = pin.interrupts ? interrupting_pin_events_ : pin_events_;
    events |= Counter::match(pin.output % first_complement);
  }
  if (!restored) publish();
}

[[gnu::noinline]] void Timer::wake() {
  if (!follows_plan_) return begin_plan();
  record(plan_.advance(counter_, clocks_since_sync()));
  synced_ = now();
  publish_interrupts();
  const u32 switched = counter_.references ^ std::exchange(published_references_, counter_.references);
  if ((switched * Counter::match(0) & (pin_events_ | interrupting_pin_events_)) != 0) publish_pins();
  if (subscribed_ != 0) publish_trigger();
  if (!follows_plan_) return;  // A trigger has come back round a ring of timers, and has set the events.
  schedule(noticed_events_ != 0 ? plan_.present().noticed - counter_.count : 0,
           unnoticed_events_ != 0 ? plan_.present().unnoticed - counter_.count : 0);
}

[[gnu::noinline]] void Timer::begin_plan() {
  catch_up();
  // A plan is wasted on a timer that is changed between any two events.
  const bool has_repeated = repeats_;
  publish();
  const bool has_events = (noticed_events_ | unnoticed_events_) != 0;
  // Pulses that were promised need no new forecast.
  repeats_ = takes_shortcuts_ && clocked_ && has_events && counter_.is_steady() && enabled_requests_ == 0 &&
             (subscribed_ & reference_slaves_) == 0 &&
             ((subscribed_ & forecast_slaves_) == 0 || quiet_trigger_);
  follows_plan_ = repeats_ && has_repeated;
  if (!follows_plan_) return;
  plan_ = {counter_, noticed_events_, unnoticed_events_};
  published_references_ = counter_.references;
}

/// A pixel clock is at rest between lines: its gate stays shut, and only its update request may be wanted.
inline bool Timer::is_at_rest() const {
  const u32 requests = value(DIER) >> DIER["UDE"].low;
  return slave_mode() == Slave::gated && !trigger_input_ && !clocked_ && subscribed_ == 0 && pins_.empty() &&
         (requests | enabled_requests_) <= Counter::update && (requests & due_sources_) == 0 &&
         takes_shortcuts_;
}

void Timer::publish() {
  if (!is_at_rest()) return publish_everything();
  const u32 requests = value(DIER) >> DIER["UDE"].low;
  const bool withdraws = requests < enabled_requests_;
  irregular_sources_ = enabled_requests_ = requests;
  due_sources_ = trigger_sources_ = 0;
  trigger_pulse_due_ = false;
  publish_interrupts();
  if (withdraws) requests_[up].lower();
}

[[gnu::noinline]] void Timer::publish_everything() {
  drop_plan();
  clocked_ = powered_ && get(SMCR["ECE"]) == 0 &&
             (slave_mode() == Slave::off || slave_mode() == Slave::reset || slave_mode() == Slave::trigger ||
              (slave_mode() == Slave::gated && trigger_input_));
  publish_interrupts();
  if (!pins_.empty()) publish_pins();
  if (enabled_requests_ != 0 || value(DIER) >= DIER["UDE"].mask()) publish_requests();
  due_sources_ = 0;
  bool quiet_trigger = false;
  if (subscribed_ != 0) {
    publish_trigger();
    if ((subscribed_ & reference_slaves_) != 0) publish_references();
    if ((subscribed_ & forecast_slaves_) != 0) {
      const bool on_updates = clocked_ && trigger_sources_ == Counter::update;
      quiet_trigger =
          publish_forecast(on_updates ? counter_.recurrence(Counter::update) : Counter::Recurrence{});
    }
  } else {
    trigger_sources_ = 0;
    trigger_pulse_due_ = false;
  }
  quiet_trigger_ = quiet_trigger;
  if (!clocked_ || !counter_.counts()) return schedule(0, 0);
  sort_events();
  schedule(noticed_events_ != 0 ? counter_.clocks_to_next(noticed_events_) : 0,
           unnoticed_events_ != 0 ? counter_.clocks_to_next(unnoticed_events_) : 0);
}

[[gnu::noinline]] void Timer::drive_interrupts(u32 raised) {
  const u32 before = std::exchange(raised_, raised);
  for (const auto& [events, line] : interrupts_) {
    if (((raised & events) != 0) != ((before & events) != 0)) line((raised & events) != 0);
  }
}

[[gnu::noinline]] void Timer::publish_pins() {
  const bool main_output = kind_ != Kind::advanced || get(BDTR["MOE"]) != 0;
  for (const Pin& pin : pins_) {
    const unsigned channel = pin.output % first_complement;
    const bool complement = pin.output >= first_complement;
    const u32 setup = bit(input_channels_, channel) ? 0 : channel_enables(channel);
    const bool direct_enabled = CCER["CC1E"].of(setup) != 0;
    const bool complement_enabled = CCER["CC1NE"].of(setup) != 0;
    const bool inverted = (complement ? CCER["CC1NP"].of(setup) : CCER["CC1P"].of(setup)) != 0;

    std::optional<bool> level;
    if (!main_output) {
      if ((direct_enabled || complement_enabled) && get(BDTR["OSSI"]) != 0) {
        level = bit(value(CR2), CR2["OIS1"].low + 2 * channel + (complement ? 1 : 0));
      }
    } else if (complement ? complement_enabled : direct_enabled) {
      // The second output is the complement only while the first is on as well.
      level = (bit(counter_.references, channel) != (complement && direct_enabled)) != inverted;
    } else if (kind_ == Kind::advanced && (direct_enabled || complement_enabled) && get(BDTR["OSSR"]) != 0) {
      level = inverted;
    }
    pin.port->drive_alternate(pin.pin, level);
  }
}

u32 Timer::request_source(unsigned request) const {
  return request >= ch1 && request <= ch4 && get(CR2["CCDS"]) != 0 ? Counter::update : 1U << request;
}

[[gnu::noinline]] void Timer::publish_requests() {
  const u32 enabled = value(DIER) >> DIER["UDE"].low;
  const u32 due = due_sources_;
  irregular_sources_ = 0;
  const u32 affected = enabled_requests_ | enabled;
  enabled_requests_ = enabled;
  for (const unsigned index : SetBits{affected}) {
    DmaRequest& request = requests_[index];
    if (!bit(enabled, index)) {
      request.lower();
      continue;
    }
    const u32 source = request_source(index);
    if ((due & source) != 0) request.pulse(now());
    const Counter::Recurrence recurrence =
        clocked_ && index <= ch4 ? counter_.recurrence(source) : Counter::Recurrence{};
    if (recurrence.period == 0) irregular_sources_ |= source;
    request.pulse_regularly(now(), recurrence.period != 0 ? after_clocks(recurrence.delay) : never,
                            recurrence.period << shift_);
  }
}

void Timer::publish_trigger() {
  const Master mode = master_mode();
  bool level = false;
  trigger_sources_ = 0;
  if (mode >= Master::first_reference) {
    level = bit(counter_.references, reference_channel());
  } else if (mode == Master::enable) {
    level = counter_.enabled && (slave_mode() != Slave::gated || trigger_input_);
  } else if (mode != Master::reset) {
    trigger_sources_ = mode == Master::update ? Counter::update : Counter::match(0);
  }
  const bool pulse = std::exchange(trigger_pulse_due_, false);
  if (pulse || level != trigger_output_) send_trigger(pulse, level);
}

[[gnu::noinline]] void Timer::send_trigger(bool pulse, bool level) {
  // Triggers take no time, so one that comes back round a ring of timers goes no further.
  if (triggering_) return;
  triggering_ = true;
  const auto send = [&](bool high) {
    if (trigger_output_ == high) return;
    trigger_output_ = high;
    for (const unsigned index : SetBits{subscribed_ & ~reference_slaves_}) slaves_[index].wire(high);
  };
  pulsing_ = pulse;
  if (pulse) send(true);
  pulsing_ = false;
  send(level);
  triggering_ = false;
}

[[gnu::noinline]] void Timer::publish_references() {
  const u32 changed = counter_.references ^ std::exchange(sent_references_, counter_.references);
  for (const unsigned index : SetBits{subscribed_ & reference_slaves_}) {
    const SlaveWire& slave = slaves_[index];
    if (bit(changed, slave.channel)) slave.wire(bit(counter_.references, slave.channel));
  }
}

bool Timer::publish_forecast(Counter::Recurrence updates) {
  const Cycle first = updates.period != 0 ? after_clocks(updates.delay) : never;
  bool quiet = updates.period != 0 && (subscribed_ & ~forecast_slaves_) == 0;
  for (const unsigned index : SetBits{subscribed_ & forecast_slaves_})
    quiet &= slaves_[index].forecast(first, updates.period << shift_);
  return quiet;
}

inline void Timer::sort_events() {
  // A pin that cannot change needs no events. But in a ring of timers, any event may send a trigger on.
  const u32 switching =
      takes_shortcuts_ && subscribed_ == 0 ? counter_.switching_channels() * Counter::match(0) : ~0U;
  u32 noticed = value(DIER) | irregular_sources_ | (interrupting_pin_events_ & switching);
  unnoticed_events_ = pin_events_ & switching;
  (quiet_trigger_ ? unnoticed_events_ : noticed) |= trigger_sources_;
  if (subscribed_ != 0 && master_mode() >= Master::first_reference)
    noticed |= Counter::match(reference_channel());
  for (const unsigned index : SetBits{subscribed_ & reference_slaves_})
    noticed |= Counter::match(slaves_[index].channel);
  if (subscribed_ != 0 && counter_.one_pulse) noticed |= Counter::update;
  noticed_events_ = noticed & (Counter::update | Counter::any_match);
}

/// 0 clocks stand for no event.
inline void Timer::schedule(u64 clocks_to_noticed, u64 clocks_to_unnoticed) {
  const Cycle ordinary = clocks_to_noticed != 0 ? after_clocks(clocks_to_noticed) : never;
  Cycle quiet = clocks_to_unnoticed != 0 ? after_clocks(clocks_to_unnoticed) : never;
  if (scheduler().due(ordinary_event_) != ordinary) scheduler().schedule(ordinary_event_, ordinary);
  if (quiet >= ordinary) quiet = never;
  if (scheduler().due(quiet_event_) != quiet) scheduler().schedule(quiet_event_, quiet, true);
}

}  // namespace beamsim::stm32f4
