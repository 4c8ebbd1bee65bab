#include "peripherals/stm32f4/serial/serial_pins.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using Signal = SerialPort::Signal;

/// Which serial ports have pins depends on the extension, and a state opens only with its own.
constexpr const char* event_name = "extension.serial_pins";

SerialPins::SerialPins(Context& context, Routes routes, std::function<void()> on_configured)
    : scheduler(context.scheduler),
      step_event(scheduler.add(event_name, [this] { next_step(); })),
      routes_(std::move(routes)),
      on_configured_(std::move(on_configured)) {}

void SerialPins::drive() const {
  for (const Signal signal : {Signal::data_out, Signal::clock, Signal::select}) drive(signal);
}

void SerialPins::drive(Signal signal) const {
  for (const PinFunction& pin : routes_[signal]) {
    if (pin.selected()) pin.port->drive_alternate(pin.pin, level(signal));
  }
}

const PinFunction* SerialPins::input() const {
  const auto& pins = routes_[Signal::data_in];
  const auto found = std::ranges::find_if(pins, &PinFunction::selected);
  return found != pins.end() ? &*found : nullptr;
}

void SerialPins::configured() {
  drive();
  on_configured_();
}

std::optional<bool> SpiPins::level(Signal signal) const {
  const Spi::Format format = spi_.format();
  if (!format.enabled) return {};
  if (signal == Signal::clock) return format.idles_high != (edges_left_ % 2 != 0);
  if (signal == Signal::select) return format.drives_select ? std::optional(false) : std::nullopt;
  return format.sends ? std::optional(mosi_) : std::nullopt;
}

unsigned SpiPins::place_of_bit() const {
  const Spi::Format format = spi_.format();
  const unsigned bits_after = (edges_left_ - 1U) / 2;
  return (format.lowest_bit_first ? format.bits - 1 - bits_after : bits_after) % 16;
}

void SpiPins::put_out_bit() {
  mosi_ = bit(sending_, place_of_bit());
  drive(Signal::data_out);
}

void SpiPins::frame_began(u16 frame, Cycle length) {
  const Spi::Format format = spi_.format();
  sending_ = frame;
  received_ = 0;
  edges_left_ = 2 * format.bits;
  half_period_ = length / edges_left_;
  if (!format.samples_late) put_out_bit();
  scheduler.schedule(step_event, scheduler.now() + half_period_);
}

/// MISO is taken before the edge and MOSI changes after it, so that both are steady across it.
void SpiPins::next_step() {
  if (edges_left_ == 0) return;
  const bool samples = (edges_left_ % 2 != 0) == spi_.format().samples_late;
  if (samples && spi_.miso()) received_ |= 1U << place_of_bit();
  --edges_left_;
  drive(Signal::clock);
  if (edges_left_ == 0) return;
  if (!samples) put_out_bit();
  scheduler.schedule(step_event, scheduler.now() + half_period_);
}

u16 SpiPins::frame_ends() {
  if (edges_left_ == 1) next_step();  // The last edge falls on this very cycle.
  edges_left_ = 0;
  scheduler.cancel(step_event);
  return received_;
}

void SpiPins::serialize(Archive& archive) { archive(sending_, received_, half_period_, edges_left_, mosi_); }

UsartPins::UsartPins(Context& context, Usart& usart, Routes routes, std::function<void()> on_configured)
    : SerialPins(context, std::move(routes), std::move(on_configured)),
      usart_(usart),
      sample_event_(scheduler.add(event_name, [this] { sample(); })) {}

std::optional<bool> UsartPins::level(Signal /*signal*/) const {
  return usart_.format().sends ? std::optional(bit(sending_, 0)) : std::nullopt;
}

void UsartPins::frame_began(u16 frame, Cycle /*length*/) {
  const Usart::Format format = usart_.format();
  const unsigned data_bits = format.bits - (format.has_parity ? 1 : 0);
  u32 word = frame & low_bits(data_bits);
  if (format.has_parity && (std::popcount(word) % 2 != 0) != format.odd_parity) word |= 1U << data_bits;
  sending_ = (word | idle << format.bits) << 1;
  drive(Signal::data_out);
  scheduler.schedule(step_event, scheduler.now() + format.bit_cycles);
}

void UsartPins::next_step() {
  sending_ = ~(static_cast<u16>(~sending_) >> 1);
  drive(Signal::data_out);
  if (sending_ != idle) scheduler.schedule(step_event, scheduler.now() + usart_.format().bit_cycles);
}

u16 UsartPins::frame_ends() {
  sending_ = idle;
  scheduler.cancel(step_event);
  drive(Signal::data_out);
  return 0;
}

bool UsartPins::rx() const {
  const PinFunction* pin = input();
  return pin == nullptr || bit(pin->port->levels(), pin->pin);
}

bool UsartPins::listens_to(const Gpio& port, unsigned pin) const {
  const PinFunction* chosen = usart_.format().receives ? input() : nullptr;
  return chosen != nullptr && chosen->port == &port && chosen->pin == pin;
}

void UsartPins::pins_changed() {
  const bool level = rx();
  const bool fell = last_rx_ && !level;
  last_rx_ = level;
  if (!fell || scheduler.due(sample_event_) != never || !usart_.format().receives) return;
  received_ = samples_ = 0;
  scheduler.schedule(sample_event_, scheduler.now() + usart_.format().bit_cycles / 2);
}

/// Each bit is taken once, in its middle.
void UsartPins::sample() {
  const Usart::Format format = usart_.format();
  const bool false_start = samples_ == 0 && rx();
  if (false_start || !format.receives) return;
  if (samples_ > format.bits) return usart_.receive(bits(received_, format.bits, 1), rx());
  if (rx()) received_ |= 1U << samples_;
  ++samples_;
  scheduler.schedule(sample_event_, scheduler.now() + format.bit_cycles);
}

void UsartPins::serialize(Archive& archive) { archive(sending_, received_, samples_, last_rx_); }

}  // namespace beamsim::stm32f4
