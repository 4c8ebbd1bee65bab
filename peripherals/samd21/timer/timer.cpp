#include "peripherals/samd21/timer/timer.hpp"

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {

Timer::Timer(const Instance& instance, const Connections& connections, std::span<const Register> registers,
             const InterruptRegisters& interrupts, Wire line)
    : Peripheral(connections.context, std::string(instance.name), registers, interrupts, std::move(line)),
      instance_(instance),
      connections_(connections),
      ordinary_event_(add_event("ordinary",
                                [this] {
                                  catch_up();
                                  scheduler().schedule(ordinary_event_,
                                                       clock_.time_of(counter_.ticks_until(ordinary_)));
                                })),
      quiet_event_(add_event("quiet", [this] {
        catch_up();
        scheduler().schedule(quiet_event_, clock_.time_of(counter_.ticks_until(quiet_)), true);
      })) {}

u32 Timer::prescaler_of(u32 field) {
  constexpr std::array<u32, 8> prescalers{1, 2, 4, 8, 16, 64, 256, 1024};
  return prescalers[field];
}

void Timer::connect_input(unsigned input) {
  const auto take = [this, input] {
    if (setup_.actions[input] == Action::none || !clocked_) return;
    catch_up();
    act(setup_.actions[input]);
    plan();
  };
  const auto stops_cpu = [this] { return (setup_.interrupts | setup_.event_outputs) != 0; };
  connections_.events.connect(instance_.first_user + input, {take, stops_cpu});
}

u32 Timer::pins() const { return std::reduce(pins_.begin(), pins_.end(), 0U, std::bit_or()); }

bool Timer::counts_events() const {
  return std::ranges::any_of(setup_.actions, [](Action action) {
    return action == Action::count || action == Action::increment || action == Action::decrement;
  });
}

std::pair<Counter, u32> Timer::present() const {
  Counter counter = counter_;
  const u32 occurred = counter.advance(TickClock(clock_).take(now()));
  return {counter, to_intflag(occurred)};
}

void Timer::catch_up() {
  if (const u64 ticks = clock_.take(now()); ticks != 0) publish(counter_.advance(ticks));
}

/// A flag that leads anywhere has an event set for it, so it can only have occurred in this very cycle.
void Timer::publish(u32 occurred) {
  if (routed_outputs_ != 0) drive_pins();
  if (occurred == 0) return;
  raise(to_intflag(occurred));
  for (const unsigned flag_bit : SetBits{occurred & setup_.event_outputs}) {
    connections_.events.fire(instance_.first_generator + generator_of(flag_bit));
  }
}

void Timer::drive_pins() {
  const u32 waveforms = counter_.waveforms();
  for (const unsigned output : SetBits{routed_outputs_}) {
    const bool level = bit(waveforms, output % instance_.channels) != bit(setup_.inverted, output);
    connections_.port.drive_function(pins_[output], level);
  }
}

void Timer::act(Action action) {
  if (!setup_.enabled) return;
  u32 occurred = 0;
  switch (action) {
    case Action::none: break;
    case Action::retrigger:
      if (counter_.running) {
        if (!counter_.update_locked) counter_.update();
        counter_.count = counter_.down ? counter_.top() : 0;
        clock_.restart(now());
      }
      occurred = retriggered;
      [[fallthrough]];
    case Action::start: counter_.running = true; break;
    case Action::stop: counter_.running = false; break;
    case Action::increment:
    case Action::decrement: counter_.down = action == Action::decrement; [[fallthrough]];
    case Action::count: occurred = counter_.advance(1); break;
  }
  publish(occurred);
}

void Timer::apply_changes() {
  const bool was_enabled = setup_.enabled;
  setup_ = decode_setup();
  if (setup_.enabled != was_enabled) {
    const bool waits = std::ranges::any_of(
        setup_.actions, [](Action action) { return action == Action::retrigger || action == Action::start; });
    counter_.running = setup_.enabled && !waits;
    counter_.toggled = 0;
    clock_.restart(now());
  }
  connections_.rewire_all();
}

void Timer::rewire(bool restored) {
  if (!restored) catch_up();
  setup_ = decode_setup();
  ordinary_ = setup_.interrupts;
  quiet_ = routed_outputs_ = 0;
  for (const unsigned flag_bit : SetBits{setup_.event_outputs}) {
    const Evsys::Urgency urgency =
        connections_.events.urgency(instance_.first_generator + generator_of(flag_bit));
    if (urgency == Evsys::Urgency::ordinary) ordinary_ |= 1U << flag_bit;
    if (urgency == Evsys::Urgency::quiet) quiet_ |= 1U << flag_bit;
  }
  for (unsigned output = 0; output < max_outputs; ++output) {
    pins_[output] = (instance_.pins_e[output] & connections_.port.pins_with(PinFunction::e)) |
                    (instance_.pins_f[output] & connections_.port.pins_with(PinFunction::f));
    if (pins_[output] == 0) continue;
    routed_outputs_ |= 1U << output;
    quiet_ |= Counter::edge(output % instance_.channels);
  }
  const double hz = connections_.gclk.hz(instance_.clock);
  clocked_ = hz != 0;
  if (restored) return;
  clock_.set_rate(now(), context().clock.hz(), setup_.enabled && !counts_events() ? hz : 0, setup_.prescaler);
  drive_pins();
  plan();
}

void Timer::plan() {
  const auto next = [this](u32 wanted) {
    return clock_.running() ? clock_.time_of(counter_.ticks_until(wanted)) : never;
  };
  scheduler().schedule(ordinary_event_, next(ordinary_));
  scheduler().schedule(quiet_event_, next(quiet_), true);
}

void Timer::reset() {
  Peripheral::reset();
  counter_ = {};
  counter_.channels = instance_.channels;
  setup_ = {};
}

void Timer::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(counter_, clock_);
  archive.require(counter_.channels == instance_.channels && counter_.count <= counter_.max,
                  "a timer's count");
  if (archive.loading()) setup_ = decode_setup();
}

}  // namespace beamsim::samd21
