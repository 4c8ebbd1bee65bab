#include "sim/machine/boards/console.hpp"

#include <fmt/core.h>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "peripherals/devices/ps2_keyboard.hpp"
#include "peripherals/devices/snes_pad.hpp"
#include "peripherals/devices/switches.hpp"
#include "sim/machine/boards/board_title.hpp"
#include "sim/machine/input/analog_input.hpp"
#include "sim/machine/input/extension.hpp"

namespace beamsim {

/// Feeds one side of the speaker from a pin. The speaker passes only what can be heard, so it is also the
/// filter that turns PWM into sound.
class PwmSide final : PortListener {
 public:
  PwmSide(Speaker& speaker, unsigned side, Port& port, unsigned pin)
      : speaker_(speaker), side_(side), pin_(pin) {
    port.listen(1U << pin, *this);
  }

 private:
  void port_written(Cycle first, u32 period, std::span<const u16> levels) override {
    for (size_t i = 0; i < levels.size(); ++i)
      speaker_.level_changed(side_, first + i * period, bit(levels[i], pin_) ? 1 : 0);
  }

  Speaker& speaker_;
  unsigned side_;
  unsigned pin_;
};

Console::Console(const Board& board, Context& context, InterruptLines& interrupts, SystemMemory& memory,
                 std::function<void()> press_reset)
    : board_(board),
      context_(context),
      chip_(board.chip->make(context, interrupts, memory, board.oscillator_hz)),
      monitor_(context, {.hsync = {port_of(board.hsync), board.hsync.mask},
                         .vsync = {port_of(board.vsync.value_or(board.hsync)),
                                   board.vsync.value_or(Board::Pins()).mask},
                         .colour = {colour_port(), board.colour.mask},
                         .colours = board.resistor_dac,
                         .width_step = board.width_step}),
      speaker_(context),
      controls_(context, wire_controls(std::move(press_reset))),
      input_(context, monitor_, controls_) {
  connect_sound();
  if (board.has_32khz_crystal) chip_->connect_32khz_crystal();
  if (!board.card_slot) chip_->leave_out_card_slot();
  if (board.card_detect) switch_on(*board.card_detect).set(false);
  if (board.button) set_button(false);
}

Console::~Console() = default;

Port& Console::colour_port() {
  const auto disable = board_.colour_disable;
  if (!disable) return port_of(board_.colour);
  return colour_buffer_.emplace(port_of(board_.colour), port_of(*disable), disable->first);
}

Switch Console::switch_on(const Board::ActivePin& pin) {
  return {port_of(pin.pin), pin.pin.first, pin.active_high, pin.internal_pull_up};
}

WiredPad* Console::plug_pad(unsigned player) {
  const Board::Pad& pad = board_.pads[player];
  if (pad.snes) {
    const auto [latch, data, clock] = *pad.snes;
    pads_[player] = std::make_unique<SnesPad>(context_, port_of(data),
                                              SnesPad::Plug{latch.first, data.first, clock.first});
  } else if (!pad.switches.empty()) {
    std::map<u8, Switch> switches;
    for (const auto& [code, pin] : pad.switches) switches.emplace(code, switch_on(pin));
    pads_[player] = std::make_unique<SwitchPad>(std::move(switches));
  }
  return pads_[player].get();
}

Ps2Keyboard* Console::plug_keyboard() {
  if (!board_.ps2_keyboard) return nullptr;
  const auto [clock, data] = *board_.ps2_keyboard;
  keyboard_ = std::make_unique<Ps2Keyboard>(context_, Ps2Keyboard::Line{port_of(clock), clock.first},
                                            Ps2Keyboard::Line{port_of(data), data.first});
  return keyboard_.get();
}

Controls::Wiring Console::wire_controls(std::function<void()> press_reset) {
  Controls::Wiring wiring{.pads = {plug_pad(0), plug_pad(1)},
                          .keyboard = plug_keyboard(),
                          .button = [this](bool held) { set_button(held); },
                          .reset = std::move(press_reset),
                          .analog = [this](const InputEvent& event) { set_voltage(event); }};
  for (unsigned player = 0; player < board_.usb.size(); ++player) {
    const std::optional<Board::Socket> socket = board_.usb[player];
    if (!socket) continue;
    wiring.usb[player] = chip_->usb_socket(socket->controller);
    wiring.usb_devices[player] = socket->device;
    wiring.usb_styles[player] = socket->style;
  }
  return wiring;
}

void Console::connect_sound() {
  if (board_.dac == Board::Dac::stereo) chip_->listen_to_dac(speaker_);
  if (board_.dac == Board::Dac::mono) chip_->listen_to_dac(mono_jack_);
  if (board_.pwm.empty()) return;
  for (unsigned side = 0; side < Speaker::channels; ++side) {
    const Board::Pins pin = board_.pwm[side % board_.pwm.size()];
    pwm_sides_.push_back(std::make_unique<PwmSide>(speaker_, side, port_of(pin), pin.first));
  }
}

void Console::insert_card(sd::Medium& medium) {
  if (!board_.card_slot) throw UserError(fmt::format("{} has no SD slot: leave out --sd", title_of(board_)));
  CardWiring wiring{.controller = *board_.card_slot};
  if (const auto pin = board_.card_select) {
    wiring.select_port = &port_of(*pin);
    wiring.select_pin = pin->first;
  }
  chip_->insert_card(card_.emplace(context_, medium), wiring);
  if (board_.card_detect) switch_on(*board_.card_detect).set(true);
}

void Console::plug_in(std::unique_ptr<Extension> extension) {
  extension_ = std::move(extension);
  controls_.connect(*extension_);
}

void Console::listen_to_serial(std::function<void(u8)> listener) {
  if (!board_.usart) return;
  chip_->listen_to_serial(*board_.usart, [this, listener = std::move(listener)](u8 byte) {
    if (!context_.replaying) listener(byte);
  });
}

std::optional<unsigned> Console::line_interrupt() const {
  return chip_->timer_interrupt_behind(board_.hsync.port, board_.hsync.first);
}

VideoPath Console::video_path() const {
  VideoPath path = board_.video_path;
  path.pixel_registers = chip_->pixel_registers(board_.colour.port, board_.colour.mask);
  path.has_pixel_dma = path.pixel_registers.size == 0;
  path.timer_makes_vsync =
      board_.vsync && chip_->timer_interrupt_behind(board_.vsync->port, board_.vsync->first);
  return path;
}

void Console::set_button(bool pressed) {
  if (!board_.button)
    return context_.findings.note("input-lost", fmt::format("{} has no user button", title_of(board_)));
  switch_on(*board_.button).set(pressed);
}

void Console::set_voltage(const InputEvent& event) {
  using namespace analog_input;
  if (chip_->set_voltage(port_of_code(event.code), pin_of_code(event.code), event.x)) return;
  context_.findings.note("input-lost", fmt::format("{} has no modelled ADC input on {}", title_of(board_),
                                                   pin_name(event.code)));
}

bool Console::is_loading_through(u32 address) const {
  for (unsigned socket = 0; socket < board_.usb.size(); ++socket) {
    const HidDevice* device = controls_.device(socket);
    const std::optional<Board::Socket>& wired = board_.usb[socket];
    if (device != nullptr && wired && chip_->usb_registers(wired->controller).holds(address))
      return !device->configured();
  }
  return board_.card_slot && chip_->card_registers(*board_.card_slot).holds(address);
}

bool Console::is_lit(const Board::Led& led) {
  const Board::Pins pin = led.pin.pin;
  // A floating pin reads low, but lights nothing.
  const bool is_driven =
      bit(chip_->output_pins(pin.port), pin.first) || chip_->timer_interrupt_behind(pin.port, pin.first);
  return is_driven && bit(port_of(pin).levels(), pin.first) == led.pin.active_high;
}

bool Console::has_set_up_video_of(const Board& board) const {
  // Pins of another family of chips mean nothing on this one.
  if (board.outline().processor != board_.outline().processor) return false;
  const auto are_outputs = [&](Board::Pins pins) {
    return (pins.mask & ~chip_->output_pins(pins.port)) == 0;
  };
  return are_outputs(board.colour) && chip_->timer_interrupt_behind(board.hsync.port, board.hsync.first);
}

void Console::serialize(Archive& archive) {
  bool has_card = card_.has_value();
  archive.section("card", has_card);
  if (has_card != card_.has_value()) {
    throw UserError(has_card ? "the state was saved with an SD card: give it with --sd"
                             : "the state was saved without an SD card: leave out --sd");
  }
  if (card_) archive.section("card", *card_);
  archive(*chip_);
  if (colour_buffer_) archive.section("colour_buffer", *colour_buffer_);
  archive.section("monitor", monitor_);
  archive.section("speaker", speaker_);
  archive.section("controls", controls_, input_);
  for (const auto& pad : pads_) {
    if (pad) archive.section("controls", *pad);
  }
  if (keyboard_) archive.section("ps2_keyboard", *keyboard_);
  if (extension_) archive.section("extension", *extension_);
}

}  // namespace beamsim
