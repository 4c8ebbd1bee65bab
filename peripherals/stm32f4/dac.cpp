#include "peripherals/stm32f4/dac.hpp"

#include <bit>

#include "peripherals/core/archive.hpp"
#include "peripherals/stm32f4/system/peripheral_bus.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Register CR{"CR", 0x00,
                      "EN1 BOFF1 TEN1 TSEL1:3 WAVE1:2 MAMP1:4 DMAEN1 DMAUDRIE1 -:2 "
                      "EN2 BOFF2 TEN2 TSEL2:3 WAVE2:2 MAMP2:4 DMAEN2 DMAUDRIE2"};
constexpr Register SWTRIGR{"SWTRIGR", 0x04, "(SWTRIG:2)"};
constexpr Register DHR12R1{"DHR12R1", 0x08, "(DHR1:12)"};
constexpr Register DOR1{"DOR1", 0x2C, "(DOR:12)"};
constexpr Register SR{"SR", 0x34, "-:13 (DMAUDR1) -:15 (DMAUDR2)"};
constexpr auto register_list = std::to_array<Register>({
    CR,
    SWTRIGR,
    DHR12R1,
    {"DHR12L1", 0x0C, "-:4 (DHR1:12)"},
    {"DHR8R1", 0x10, "(DHR1:8)"},
    {"DHR12R2", 0x14, "(DHR2:12)"},
    {"DHR12L2", 0x18, "-:4 (DHR2:12)"},
    {"DHR8R2", 0x1C, "(DHR2:8)"},
    {"DHR12RD", 0x20, "(DHR1:12) -:4 (DHR2:12)"},
    {"DHR12LD", 0x24, "-:4 (DHR1:12) -:4 (DHR2:12)"},
    {"DHR8RD", 0x28, "(DHR1:8) (DHR2:8)"},
    DOR1,
    {"DOR2", 0x30, "(DOR:12)"},
    SR,
});

constexpr unsigned resolution = 12;
constexpr u32 full_scale = low_bits(resolution);
constexpr unsigned second_half = CR["EN2"].low;

/// The holding registers are nine views of two values. For each register, where each channel lies in it.
constexpr auto views = [] {
  std::array<std::array<Field, 2>, register_list.size()> all{};
  for (const Register& reg : register_list) {
    all[reg.offset / 4].fill({.width = 0});
    reg.for_each_field([&](const Field& field) {
      if (field.name.starts_with("DHR")) all[reg.offset / 4][field.name.back() - '1'] = field;
    });
  }
  return all;
}();

}  // namespace

Dac::Dac(Context& context, Wire interrupt, bool in_bulk)
    : Device(context, "DAC", register_list), interrupt_(std::move(interrupt)), in_bulk_(in_bulk) {}

void Dac::connect_trigger(unsigned input, Timer& master) {
  const auto wire = [this, input](bool level) {
    if (level) trigger(input);
  };
  timers_.at(input) = master.add_trigger_slave(
      wire, {}, [this, input](Cycle first, Cycle period) { return take_forecast(input, first, period); });
}

/// A write to a data holding register has no effect beyond the outputs.
bool Dac::has_bulk_register(u32 offset) const { return offset >= DHR12R1.offset && offset < DOR1.offset; }

/// The triggers between the items have taken them already.
void Dac::write_run(u32 offset, unsigned size, Cycle /*first*/, u32 /*period*/, std::span<const u8> items) {
  hold(offset, bridged_word(size, little_endian(items.last(size))));
}

u32 Dac::setup(unsigned channel) const { return value(CR) >> (channel * second_half); }

std::optional<u32> Dac::output(unsigned channel) const {
  if (channel >= channels_.size() || CR["EN1"].of(setup(channel)) == 0) return {};
  return channels_[channel].output;
}

bool Dac::listens_to(unsigned channel, unsigned input) const {
  const u32 control = setup(channel);
  return CR["EN1"].of(control) != 0 && CR["TEN1"].of(control) != 0 && CR["TSEL1"].of(control) == input;
}

bool Dac::makes_requests(unsigned channel) const {
  return CR["DMAEN1"].of(setup(channel)) != 0 && !bit(value(SR), SR["DMAUDR1"].low + channel * second_half);
}

bool Dac::may_request_ahead(unsigned channel) const {
  // A channel without a trigger would show each item as it is written.
  const u32 other = setup(channel ^ 1);
  return makes_requests(channel) && CR["DMAUDRIE1"].of(setup(channel)) == 0 &&
         (CR["EN1"].of(other) == 0 || CR["TEN1"].of(other) != 0);
}

bool Dac::take_forecast(unsigned input, Cycle first, Cycle period) {
  constexpr Cycle shortest_period = 64;  // DMA then has time to spare for each item.
  bool quiet = in_bulk_;
  for (unsigned index = 0; index < channels_.size(); ++index) {
    if (!listens_to(index, input) || !makes_requests(index)) continue;
    const bool ahead = in_bulk_ && period >= shortest_period && may_request_ahead(index);
    channels_[index].request.pulse_regularly(now(), ahead ? first : never, ahead ? period : 0);
    quiet &= ahead;
  }
  return quiet;
}

void Dac::refresh_forecasts() {
  for (const Timer::TriggerSlave& timer : timers_) timer.refresh();
}

u32 Dac::peek(u32 offset) const {
  settle();
  u32 word = Device::peek(offset);
  for (unsigned channel = 0; channel < channels_.size(); ++channel) {
    const Field& view = views[offset / 4][channel];
    word |= u32{channels_[channel].held} >> (resolution - view.width) << view.low;
  }
  return word;
}

void Dac::write(u32 offset, u32 data, u32 lanes) {
  // This sends a trigger of the same cycle first, since its request may have been promised.
  if (offset == CR.offset) refresh_forecasts();
  settle();
  store(offset, data, lanes);
  switch (offset) {
    case CR.offset: return apply_control();
    case SWTRIGR.offset: return trigger(software, data);
    case SR.offset:
      value(SR) &= ~data;
      refresh_forecasts();
      return publish_interrupt();
    default: hold(offset, data);
  }
}

void Dac::hold(u32 offset, u32 data) {
  for (unsigned channel = 0; channel < channels_.size(); ++channel) {
    const Field& view = views[offset / 4][channel];
    if (view.width == 0) continue;
    channels_[channel].held = view.of(data) << (resolution - view.width);
    if (CR["TEN1"].of(setup(channel)) == 0) update_output(channel);
  }
}

void Dac::apply_control() {
  for (unsigned index = 0; index < channels_.size(); ++index) {
    Channel& channel = channels_[index];
    if (CR["DMAEN1"].of(setup(index)) == 0) channel.request.lower();
    const u32 input = CR["TSEL1"].of(setup(index));
    if (input >= timers_.size() || !listens_to(index, input))
      channel.request.pulse_regularly(now(), never, 0);
    if (CR["WAVE1"].of(setup(index)) == 0) {
      channel.noise = noise_seed;
      channel.triangle_phase = 0;
    }
    update_output(index);
  }
  for (unsigned input = 0; input < timers_.size(); ++input) {
    timers_[input].subscribe(listens_to(0, input) || listens_to(1, input));
  }
  refresh_forecasts();
  publish_interrupt();
}

void Dac::trigger(unsigned input, u32 channels) {
  // A trigger that comes as forecast needs only the latest item, and its request is served as planned.
  const bool is_planned = bulk_writer != nullptr && input < timers_.size() && timers_[input].is_repeating();
  if (!is_planned) {
    settle();
  } else if (const BulkWriter::Item item = latest_item(); item.size != 0) {
    hold(item.offset, bridged_word(item.size, item.data));
  }
  for (unsigned index = 0; index < channels_.size(); ++index) {
    if (!bit(channels, index) || !listens_to(index, input)) continue;
    Channel& channel = channels_[index];
    value(DOR1, index) = (channel.held + next_wave(index)) & full_scale;
    update_output(index);

    if ((is_planned && bulk_request == &channel.request) || input == software || !makes_requests(index))
      continue;
    const Demand& demand = channel.request.demand();
    if (demand.latched || demand.next < now()) {
      value(SR) |= SR["DMAUDR1"].mask() << (index * second_half);
      channel.request.drop_pulses();
      publish_interrupt();
    } else if (demand.period == 0) {
      channel.request.raise();
    }
  }
}

u32 Dac::next_wave(unsigned index) {
  const u32 wave = CR["WAVE1"].of(setup(index));
  if (wave == 0) return 0;
  Channel& channel = channels_[index];
  const u32 amplitude = low_bits(std::min(CR["MAMP1"].of(setup(index)) + 1, resolution));
  if (wave == 1) {
    constexpr u32 taps = 0b1010011;
    const u32 noise = channel.noise;
    channel.noise = noise >> 1 | (std::popcount(noise & taps) % 2) << (resolution - 1);
    return noise & amplitude;
  }
  const u32 phase = channel.triangle_phase % (2 * amplitude);
  channel.triangle_phase = phase + 1;
  return std::min(phase, 2 * amplitude - phase);
}

void Dac::update_output(unsigned index) {
  Channel& channel = channels_[index];
  if (CR["TEN1"].of(setup(index)) == 0) value(DOR1, index) = channel.held;
  const u16 level = CR["EN1"].of(setup(index)) != 0 ? value(DOR1, index) : 0;
  if (level == channel.output) return;
  channel.output = level;
  for (AnalogListener* listener : listeners_) {
    listener->level_changed(index, now(), static_cast<float>(level) / full_scale);
  }
}

void Dac::publish_interrupt() { interrupt_((value(SR) & value(CR)) != 0); }

void Dac::reset() {
  settle();
  Device::reset();
  for (Channel& channel : channels_) channel.held = 0;
  apply_control();
}

void Dac::serialize(Archive& archive) {
  Device::serialize(archive);
  for (Channel& channel : channels_) {
    archive(channel.request, channel.held, channel.output, channel.noise, channel.triangle_phase);
  }
}

}  // namespace beamsim::stm32f4
