#include "peripherals/samd21/timer/timer.hpp"

#include <fmt/core.h>

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {

Timer::Timer(const Site& site, const Surroundings& around, std::span<const Register> registers,
             const InterruptRegisters& interrupts, Wire line)
    : Peripheral(around.context, std::string(site.name), registers, interrupts, std::move(line)),
      site_(site),
      around_(around),
      loud_event_(scheduler().add([this] {
        catch_up();
        scheduler().schedule(loud_event_, clock_.time_of(counter_.ticks_until(loud_)));
      })),
      quiet_event_(scheduler().add([this] {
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
  const auto is_loud = [this] { return (setup_.interrupts | setup_.event_outputs) != 0; };
  around_.events.connect(site_.first_user + input, {take, is_loud});
}

u32 Timer::pins() const { return std::reduce(pins_.begin(), pins_.end(), 0U, std::bit_or()); }

bool Timer::counts_events() const {
  return std::ranges::any_of(setup_.actions, [](Action action) {
    return action == Action::count || action == Action::increment || action == Action::decrement;
  });
}

std::pair<Counter, u32> Timer::present() const {
  Counter counter = counter_;
  const u32 brought = counter.advance(TickClock(clock_).take(now()));
  return {counter, to_intflag(brought)};
}

void Timer::catch_up() {
  if (const u64 ticks = clock_.take(now()); ticks != 0) announce(counter_.advance(ticks));
}

/// Whatever has a listener is planned for, so it has happened on this very cycle.
void Timer::announce(u32 brought) {
  if (routed_outputs_ != 0) drive_pins();
  if (brought == 0) return;
  raise(to_intflag(brought));
  for (const unsigned flag_bit : SetBits{brought & setup_.event_outputs}) {
    around_.events.fire(site_.first_generator + generator_of(flag_bit));
  }
}

void Timer::drive_pins() {
  const u32 waveforms = counter_.waveforms();
  for (const unsigned output : SetBits{routed_outputs_}) {
    const bool level = bit(waveforms, output % site_.channels) != bit(setup_.inverted, output);
    around_.port.drive_function(pins_[output], level);
  }
}

void Timer::act(Action action) {
  if (!setup_.enabled) return;
  u32 brought = 0;
  switch (action) {
    case Action::none: break;
    case Action::retrigger:
      if (counter_.running) {
        if (!counter_.update_locked) counter_.update();
        counter_.count = counter_.down ? counter_.top() : 0;
        clock_.restart(now());
      }
      brought = retriggered;
      [[fallthrough]];
    case Action::start: counter_.running = true; break;
    case Action::stop: counter_.running = false; break;
    case Action::increment:
    case Action::decrement: counter_.down = action == Action::decrement; [[fallthrough]];
    case Action::count: brought = counter_.advance(1); break;
  }
  announce(brought);
}

void Timer::apply_changes() {
  const bool was_enabled = std::exchange(setup_, decode_setup()).enabled;
  if (setup_.enabled != was_enabled) {
    const bool waits = std::ranges::any_of(
        setup_.actions, [](Action action) { return action == Action::retrigger || action == Action::start; });
    counter_.running = setup_.enabled && !waits;
    counter_.toggled = 0;
    clock_.restart(now());
  }
  around_.rewire_all();
}

void Timer::rewire(bool restored) {
  if (!restored) catch_up();
  setup_ = decode_setup();
  loud_ = setup_.interrupts;
  quiet_ = routed_outputs_ = 0;
  for (const unsigned flag_bit : SetBits{setup_.event_outputs}) {
    const Evsys::Audience audience = around_.events.audience(site_.first_generator + generator_of(flag_bit));
    if (audience != Evsys::Audience::nobody)
      (audience == Evsys::Audience::loud ? loud_ : quiet_) |= 1U << flag_bit;
  }
  for (unsigned output = 0; output < max_outputs; ++output) {
    pins_[output] = (site_.pins_e[output] & around_.port.pins_with(PinFunction::e)) |
                    (site_.pins_f[output] & around_.port.pins_with(PinFunction::f));
    if (pins_[output] == 0) continue;
    routed_outputs_ |= 1U << output;
    quiet_ |= Counter::edge(output % site_.channels);
  }
  const double hz = around_.gclk.hz(site_.clock);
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
  scheduler().schedule(loud_event_, next(loud_));
  scheduler().schedule(quiet_event_, next(quiet_), true);
}

void Timer::report_unmodelled(std::string_view what) const {
  context().findings.note("unmodelled", fmt::format("{}: {} is not modelled", name(), what));
}

void Timer::reset() {
  Peripheral::reset();
  counter_ = {};
  counter_.channels = site_.channels;
  setup_ = {};
}

void Timer::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(counter_, clock_);
  archive.require(counter_.channels == site_.channels && counter_.count <= counter_.max, "a timer's count");
  if (archive.loading()) setup_ = decode_setup();
}

}  // namespace beamsim::samd21
