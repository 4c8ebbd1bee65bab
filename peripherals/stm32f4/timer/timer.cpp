// The timer's registers and triggers. timer_inputs.cpp takes in its pins, and timer_outputs.cpp passes the
// results on.
#include "peripherals/stm32f4/timer/timer.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using namespace tim;

namespace {

std::span<const Register> registers_of(Timer::Kind kind) {
  switch (kind) {
    case Timer::Kind::advanced: return advanced;
    case Timer::Kind::general: return general;
    case Timer::Kind::general_wide: return general_wide;
    case Timer::Kind::two_channels: return two_channels;
    case Timer::Kind::one_channel: return one_channel;
    default: return basic;
  }
}

}  // namespace

Timer::Timer(Context& context, std::string name, Kind kind, bool takes_shortcuts)
    : Device(context, std::move(name), registers_of(kind)), kind_(kind), takes_shortcuts_(takes_shortcuts) {
  ordinary_event_ = add_event("ordinary", [this] { wake(); });
  quiet_event_ = add_event("quiet", [this] { wake(); });
  input_event_ = add_event("input", [this] { take_inputs(); });
  std::ranges::find(registers(), EGR.offset, &Register::offset)->for_each_field([&](const Field& field) {
    generated_events_ |= field.mask();
  });
  context.findings.add_check([this] {
    const bool has_outputs = !pins_.empty() || value(DIER) != 0;
    if (has_outputs) check_pending_reload();
  });
}

void Timer::connect_trigger(unsigned input, Timer& master) {
  masters_.at(input) = master.add_trigger_slave([this](bool level) { on_trigger(level); });
}

void Timer::set_clock(unsigned cycles) {
  const bool powered = cycles != 0;
  const u8 shift = powered ? std::countr_zero(cycles) : 0;
  if (powered == powered_ && shift == shift_) return;
  catch_up();
  powered_ = powered;
  shift_ = shift;
  publish();
}

u32 Timer::peek(u32 offset) const {
  const u32 stored = Device::peek(offset);
  if (offset != CR1.offset && offset != SR.offset && offset != CNT.offset) return stored;
  const auto control = [&](const Counter& counter) {
    return merge_bits(stored,
                      (counter.enabled ? CR1["CEN"].mask() : 0) | (counter.down ? CR1["DIR"].mask() : 0),
                      CR1["CEN"].mask() | CR1["DIR"].mask());
  };
  if (offset == CR1.offset && !counter_.stops_or_reverses()) return control(counter_);
  Counter counter = counter_;
  const u64 clocks = clocks_since_sync();
  const u32 events = clocks != 0 ? counter.advance(clocks, offset == SR.offset ? stored : ~0U) : 0;
  if (offset == CNT.offset) return counter.count;
  return offset == SR.offset ? stored | events : control(counter);
}

void Timer::write(u32 offset, u32 data, u32 lanes) {
  if (slave_mode() == Slave::trigger) catch_up_with_master();
  catch_up();
  if (offset == SR.offset) {
    value(SR) &= data | ~lanes;
    return publish_interrupts();
  }
  drop_plan();
  // Firmware writes these three on every line.
  switch (offset) {
    case EGR.offset: generate(data & generated_events_); break;
    case DIER.offset: store(offset, data, lanes); break;
    case CR1.offset:
      store(offset, data, lanes);
      write_control();
      break;
    default: return write_setup(offset, data, lanes);
  }
  publish();
}

[[gnu::noinline]] void Timer::write_setup(u32 offset, u32 data, u32 lanes) {
  const bool may_choose_inputs =
      offset == SMCR.offset || offset == CCMR1.offset || offset == CCMR2.offset || offset == CR2.offset;
  const u8 inputs_before = may_choose_inputs ? used_inputs() : 0;
  // A captured value cannot be written.
  if (const u32 channel = (offset - CCR1.offset) / 4; channel < 4 && bit(input_channels_, channel)) return;
  store(offset, data, lanes);
  switch (offset) {
    case SMCR.offset: write_slave_mode(); break;
    case CNT.offset:
      counter_.count = value(CNT);
      counter_.apply_settings();
      break;
    case PSC.offset: counter_.preload.prescaler = value(PSC); break;
    case RCR.offset: counter_.repetitions = value(RCR); break;
    case ARR.offset:
      counter_.preload.reload = value(ARR);
      if (get(CR1["ARPE"]) == 0) counter_.active.reload = value(ARR);
      counter_.apply_settings();
      break;
    case CR2.offset:
      if (get(CR2["CCPC"]) != 0) note_unmodelled("preloading of the channels' control bits");
      break;
    case BDTR.offset:
      if (get(BDTR["DTG"]) != 0) note_unmodelled("dead time");
      if (get(BDTR["BKE"]) != 0 || get(BDTR["AOE"]) != 0) note_unmodelled("the break input");
      break;
    case DMAR.offset: note_unmodelled("a DMA burst through DMAR"); break;
    case OR.offset:
      if (value(OR) != 0) note_unmodelled("remapping an input");
      break;
    default: write_channels();
  }
  publish();
  if (may_choose_inputs && used_inputs() != inputs_before) on_inputs_chosen();
}

/// Clearing flags only lowers lines. The rest is how firmware prepares a pixel clock, while nothing listens.
bool Timer::is_quiet_write(u32 offset, u32 data) const {
  if (has_left_master()) return false;
  if (offset == SR.offset) return true;
  if (offset != CR1.offset && offset != DIER.offset && offset != EGR.offset) return false;
  const u32 enables = value(DIER) | (offset == DIER.offset ? data : 0);
  return (enables & ~DIER["UDE"].mask()) == 0 && !requests_[up].is_heard() && subscribed_ == 0 &&
         pins_.empty();
}

void Timer::reset() {
  Device::reset();
  drop_plan();
  counter_ = {.top = value(ARR)};
  sort_channels();
  inputs_ = {};
  schedule_inputs();
  counter_.active.reload = counter_.preload.reload = value(ARR);
  synced_ = now();
  write_slave_mode();
  publish();
}

void Timer::serialize(Archive& archive) {
  Device::serialize(archive);
  for (DmaRequest& request : requests_) archive(request);
  archive(counter_, synced_, powered_, clocked_, shift_, subscribed_, trigger_input_, trigger_output_,
          raised_, enabled_requests_, irregular_sources_, trigger_sources_, due_sources_, trigger_pulse_due_);
  archive.section(name() + ".inputs", inputs_, sent_references_);
  if (archive.loading()) drop_plan();
  sort_channels();
  require_no_reserved_bits(archive);
  constexpr u8 slowest_shift = 4;
  archive.require(counter_.is_possible() && synced_ <= now() && shift_ <= slowest_shift &&
                      subscribed_ >> slaves_.size() == 0 && enabled_requests_ >> requests_.size() == 0,
                  "a timer");
}

[[gnu::noinline]] void Timer::advance_counter() {
  const u64 clocks = clocks_since_sync();
  if (follows_plan_) return record(plan_.advance(counter_, clocks));
  if (clocks != 0) record(counter_.advance(clocks, value(SR) & ~(irregular_sources_ | trigger_sources_)));
}

/// Whatever has an effect beyond its flag has an event of its own, so it can only have happened just now.
void Timer::record(u32 events) {
  value(SR) |= events;
  due_sources_ |= events & irregular_sources_;
  if ((events & trigger_sources_) != 0) trigger_pulse_due_ = true;
}

void Timer::restart() {
  if (!trigger_pulse_due_ && (subscribed_ & forecast_slaves_) != 0)
    publish_forecast({});  // It had no such pulse.
  const u32 events = counter_.restart();
  if (get(CR1["URS"]) == 0) {
    value(SR) |= events;
    due_sources_ |= events;
  }
  if (master_mode() == Master::reset || (events & trigger_sources_) != 0) trigger_pulse_due_ = true;
}

void Timer::generate(u32 events) {
  if (EGR["UG"].of(events) != 0) restart();
  if (EGR["BG"].of(events) != 0) set(BDTR["MOE"], 0);
  const u32 captured = events / Counter::match(0) & input_channels_;
  for (const unsigned channel : SetBits{captured}) capture(channel);
  events &= ~EGR["UG"].mask();
  record(events);
  due_sources_ |= events;
}

void Timer::on_trigger(bool level) {
  catch_up();
  drop_plan();
  const bool rose = level && !trigger_input_;
  const bool changed = level != trigger_input_;
  trigger_input_ = level;
  if (powered_ && rose && input_channels_ != 0) capture_trigger();
  // A pixel clock may be the master, which would otherwise stop the CPU at each pixel.
  if (!level && ignores_triggers()) masters_[get(SMCR["TS"])].subscribe(false);
  if (!powered_ || slave_mode() < Slave::reset || !(slave_mode() == Slave::gated ? changed : rose))
    return publish();
  value(SR) |= SR["TIF"].mask();
  due_sources_ |= SR["TIF"].mask();
  switch (slave_mode()) {
    case Slave::reset: restart(); break;
    case Slave::gated:
      // A master's pulse takes no time here. On the chip it holds the gate open for one count.
      if (rose && get(SMCR["TS"]) < masters_.size() && masters_[get(SMCR["TS"])].is_pulsing())
        record(counter_.advance(1));
      break;
    case Slave::trigger: counter_.enabled = true; break;
    case Slave::external_clock: record(counter_.advance(1)); break;
    default: break;
  }
  publish();
}

/// One with slaves of its own might be part of a ring, in which any event may send a trigger on.
bool Timer::ignores_triggers() const {
  return slave_mode() == Slave::trigger && takes_shortcuts_ && subscribed_ == 0 &&
         get(SMCR["TS"]) < masters_.size() && counter_.enabled && !counter_.one_pulse &&
         get(SR["TIF"]) != 0 && get(DIER["TDE"]) == 0 && !captures_trigger();
}

/// A trigger in the very cycle of a write comes first, whether or not the timer has left its master.
[[gnu::noinline]] void Timer::catch_up_with_master() {
  if (has_left_master()) return write_slave_mode();
  if (get(SMCR["TS"]) < masters_.size() && scheduler().next_due() == now())
    masters_[get(SMCR["TS"])].refresh();
}

void Timer::write_control() {
  counter_.enabled = get(CR1["CEN"]) != 0;
  counter_.updates_disabled = get(CR1["UDIS"]) != 0;
  counter_.one_pulse = get(CR1["OPM"]) != 0;
  counter_.alignment = static_cast<Counter::Alignment>(get(CR1["CMS"]));
  if (counter_.alignment == Counter::Alignment::edge && !is_encoder()) counter_.down = get(CR1["DIR"]) != 0;
  if (get(CR1["ARPE"]) == 0) counter_.active.reload = counter_.preload.reload;
  counter_.apply_settings();
}

void Timer::write_slave_mode() {
  const u32 input = get(SMCR["TS"]);
  const bool listens = slave_mode() >= Slave::reset || captures_trigger();
  for (unsigned i = 0; i < masters_.size(); ++i) masters_[i].subscribe(listens && i == input);
  trigger_input_ = input < masters_.size() ? listens && masters_[input].level() : pin_trigger_level();
}

void Timer::sort_channels() {
  counter_.channels = input_channels_ = 0;
  for (unsigned channel = 0; channel < counter_.modes.size() && has_register(CCR1.at(channel)); ++channel) {
    (captures(channel) ? input_channels_ : counter_.channels) |= 1U << channel;
  }
}

void Timer::write_channels() {
  for (const unsigned channel : SetBits{u32{counter_.channels} | input_channels_}) {
    const u32 setup = channel_setup(channel);
    const bool input = CCMR1["CC1S"].of(setup) != 0;
    if (input != bit(input_channels_, channel)) sort_channels();
    if (input && CCER["CC1E"].of(channel_enables(channel)) == 0) inputs_.capture_edges[channel] = 0;
    counter_.set_mode(channel, static_cast<Counter::Mode>(input ? 0 : CCMR1["OC1M"].of(setup)));
    counter_.preload.compare[channel] = value(CCR1, channel);
    if (CCMR1["OC1PE"].of(setup) == 0) counter_.active.compare[channel] = value(CCR1, channel);
  }
  // The polarity of a trigger from a pin may have changed, or a channel may now capture the trigger.
  if (input_channels_ != 0 || get(SMCR["TS"]) >= masters_.size()) write_slave_mode();
  counter_.apply_settings();
  check_pending_reload();
}

/// A preloaded ARR waits for the counter to reach the one before, and that out of reset is the counter's top.
void Timer::check_pending_reload() {
  if (!clocked_ || !counter_.enabled || counter_.active.reload != counter_.top ||
      counter_.active.reload == counter_.preload.reload)
    return;
  const u32 present_count = peek(CNT.offset);
  if (present_count <= counter_.preload.reload) return;
  const auto seconds_to_top = [&](u32 count) {
    return static_cast<double>(u64{counter_.top - count} << shift_) / context().clock.hz();
  };
  if (seconds_to_top(present_count) < 1) return;
  context().findings.hazard(
      "timer-preload",
      fmt::format("{} takes its preloaded ARR only when its counter wraps, which from 0 takes {:.0f} s, and "
                  "its outputs stand still until then: set UG in EGR after writing ARR",
                  name(), seconds_to_top(0)));
}

}  // namespace beamsim::stm32f4
