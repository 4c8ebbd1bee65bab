// What comes into a timer from pins: filters, captures, the external trigger and the encoder interface.
#include <utility>

#include "base/set_bits.hpp"
#include "peripherals/stm32f4/timer/timer.hpp"

namespace beamsim::stm32f4 {

using namespace tim;

namespace {

/// In the order of CCxS.
enum Source : u8 { none, own_input, paired_input, trigger_input };
/// The values of TS after those of the internal triggers.
enum PinTrigger : u8 { ti1_edges = 4, ti1_filtered, ti2_filtered, etr_filtered };

// An input channel's half of CCMR has these in place of the output's fields.
constexpr Register input_setup{"", 0, "CCS:2 ICPSC:2 ICF:4"};

}  // namespace

bool Timer::captures(unsigned channel) const { return input_setup["CCS"].of(channel_setup(channel)) != none; }

/// The input that a channel captures, or `input_count` if that is the trigger.
unsigned Timer::captured_input(unsigned channel) const {
  const u32 source = input_setup["CCS"].of(channel_setup(channel));
  return source == own_input ? channel : source == paired_input ? channel ^ 1 : input_count;
}

u8 Timer::used_inputs() const {
  u32 used = 0;
  for (const unsigned channel : SetBits{input_channels_}) used |= 1U << captured_input(channel);
  const u32 trigger = get(SMCR["TS"]);
  if (is_encoder()) used |= 0b11;
  if (trigger >= ti1_edges) used |= 1U << (trigger == etr_filtered ? etr : trigger == ti2_filtered ? 1 : 0);
  if (get(SMCR["ECE"]) != 0) used |= 1U << etr;
  if (bit(used, 0) && get(CR2["TI1S"]) != 0) used |= 0b111;
  return used & low_bits(input_count);
}

u8 Timer::with_xor(u8 levels) const {
  if (get(CR2["TI1S"]) == 0) return levels;
  return merge_bits(levels, levels ^ levels >> 1 ^ levels >> 2, 1);
}

void Timer::connect_inputs(u8 levels) {
  levels = with_xor(levels);
  const u8 jumped = levels ^ inputs_.raw;
  inputs_.raw = levels;
  inputs_.filtered = merge_bits(inputs_.filtered, levels, jumped);
  if (jumped == 0 || get(SMCR["TS"]) < ti1_edges) return;
  catch_up();
  trigger_input_ = pin_trigger_level();
  publish();
}

void Timer::set_inputs(u8 levels) {
  levels = with_xor(levels);
  for (const unsigned input : SetBits{u32{levels} ^ std::exchange(inputs_.raw, levels)}) {
    inputs_.steady_at[input] = now() + (Cycle{filter_clocks(input)} << shift_);
  }
  schedule_inputs();
}

/// How long a new level must last. It takes a clock even without a filter, as the input is synchronised.
u32 Timer::filter_clocks(unsigned input) const {
  constexpr std::array<u16, 16> clocks{1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 80, 96, 128, 160, 192, 256};
  constexpr unsigned first_divided = 4;
  const u32 filter = input == etr ? get(SMCR["ETF"]) : input_setup["ICF"].of(channel_setup(input));
  return clocks[filter] << (filter >= first_divided ? get(CR1["CKD"]) : 0);
}

void Timer::schedule_inputs() {
  Cycle next = never;
  for (const unsigned input : SetBits{inputs_.unsettled()}) next = std::min(next, inputs_.steady_at[input]);
  scheduler().schedule(input_event_, next);
}

void Timer::take_inputs() {
  catch_up();
  drop_plan();
  for (const unsigned input : SetBits{inputs_.unsettled()}) {
    if (inputs_.steady_at[input] > now()) continue;
    inputs_.filtered ^= 1U << input;
    if (powered_ && input == etr) on_etr_edge();
    if (powered_ && input != etr) on_input_edge(input);
  }
  schedule_inputs();
  publish();
}

/// A channel's polarity also applies to its input as the slave controller sees that.
bool Timer::polarised(unsigned input, unsigned channel) const {
  return bit(inputs_.filtered, input) != (CCER["CC1P"].of(channel_enables(channel)) != 0);
}

bool Timer::takes_both_edges(unsigned channel) const {
  const u32 enables = channel_enables(channel);
  return CCER["CC1P"].of(enables) != 0 && CCER["CC1NP"].of(enables) != 0;
}

bool Timer::pin_trigger_level() const {
  switch (get(SMCR["TS"])) {
    case ti1_filtered: return polarised(0, 0) && !takes_both_edges(0);
    case ti2_filtered: return polarised(1, 1) && !takes_both_edges(1);
    case etr_filtered: return etr_level();
    default: return false;
  }
}

/// The prescaler is a counter of the pin's active edges, and one of its bits is the result.
bool Timer::etr_level() const {
  const u32 prescaler = get(SMCR["ETPS"]);
  if (prescaler != 0) return bit(inputs_.etr_edges, prescaler - 1);
  return bit(inputs_.filtered, etr) != (get(SMCR["ETP"]) != 0);
}

void Timer::on_etr_edge() {
  const bool active = bit(inputs_.filtered, etr) != (get(SMCR["ETP"]) != 0);
  const bool before = get(SMCR["ETPS"]) != 0 ? etr_level() : !active;
  if (active) ++inputs_.etr_edges;
  const bool level = etr_level();
  if (level == before) return;
  const bool gate_is_open = slave_mode() != Slave::gated || trigger_input_;
  if (level && get(SMCR["ECE"]) != 0 && gate_is_open) record(counter_.advance(1));
  if (get(SMCR["TS"]) == etr_filtered) on_trigger(level);
}

/// A capture comes first, so that it gets the count that a reset by the same edge then clears.
void Timer::on_input_edge(unsigned input) {
  for (const unsigned channel : SetBits{input_channels_}) {
    if (captured_input(channel) == input && (polarised(input, channel) || takes_both_edges(channel)))
      on_capture_edge(channel);
  }
  if (input > 1) return;
  if (is_encoder()) return count_encoder(input);
  const u32 trigger = get(SMCR["TS"]);
  const bool selected = trigger == ti1_filtered + input;
  if ((trigger == ti1_edges && input == 0) || (selected && takes_both_edges(input))) {
    on_trigger(true);
    on_trigger(false);
  } else if (selected) {
    on_trigger(polarised(input, input));
  }
}

/// SMS has a bit for each input whose edges count.
void Timer::count_encoder(unsigned input) {
  if (!bit(get(SMCR["SMS"]), input)) return;
  const bool alike = polarised(0, 0) == polarised(1, 1);
  counter_.down = input == 0 ? alike : !alike;
  record(counter_.advance(1));
}

bool Timer::captures_trigger() const {
  for (const unsigned channel : SetBits{input_channels_}) {
    if (captured_input(channel) == input_count) return true;
  }
  return false;
}

void Timer::capture_trigger() {
  for (const unsigned channel : SetBits{input_channels_}) {
    if (captured_input(channel) == input_count) on_capture_edge(channel);
  }
}

void Timer::on_capture_edge(unsigned channel) {
  if (CCER["CC1E"].of(channel_enables(channel)) == 0) return;
  u8& edges = inputs_.capture_edges[channel];
  if (++edges >> input_setup["ICPSC"].of(channel_setup(channel)) == 0) return;
  edges = 0;
  capture(channel);
}

void Timer::capture(unsigned channel) {
  value(CCR1, channel) = counter_.count;
  if ((value(SR) & Counter::match(channel)) != 0) value(SR) |= SR["CC1OF"].mask() << channel;
  record(Counter::match(channel));
}

/// Reading a captured value clears its flag.
u32 Timer::read(u32 offset) {
  if (const u32 channel = (offset - CCR1.offset) / 4; channel < 4 && bit(input_channels_, channel)) {
    value(SR) &= ~Counter::match(channel);
    publish_interrupts();
  }
  return peek(offset);
}

}  // namespace beamsim::stm32f4
