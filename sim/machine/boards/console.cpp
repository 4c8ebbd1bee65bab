#include "sim/machine/boards/console.hpp"

#include <fmt/core.h>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/machine/input/extension.hpp"

namespace beamsim {

Console::Console(const Board& board, Context& context, InterruptLines& interrupts, SystemMemory& memory,
                 std::function<void()> press_reset)
    : board_(board),
      context_(context),
      chip_(board.chip.make(context, interrupts, memory, board.oscillator_hz)),
      monitor_(context, {.hsync = {port_of(board.hsync), board.hsync.mask},
                         .vsync = {port_of(board.vsync), board.vsync.mask},
                         .colour = {colour_port(), board.colour.mask},
                         .colours = board.resistor_dac,
                         .width_step = board.width_step}),
      speaker_(context),
      controls_(context, {.usb = {socket(0), socket(1)},
                          .usb_style = board.usb_style,
                          .snes_pad = plug_snes_pad(),
                          .button = [this](bool held) { set_button(held); },
                          .reset = std::move(press_reset)}),
      input_(context, monitor_, controls_) {
  connect_sound();
  if (!board.card_slot) chip_->leave_out_card_slot();
  // The slot's switch grounds its pin until a card is pushed in.
  if (const auto pin = board.card_detect) port_of(*pin).drive(pin->first, false);
}

Console::~Console() = default;

Port& Console::colour_port() {
  const auto disable = board_.colour_disable;
  if (!disable) return port_of(board_.colour);
  return colour_buffer_.emplace(port_of(board_.colour), port_of(*disable), disable->first);
}

UsbSocket* Console::socket(unsigned player) {
  const std::optional<unsigned> controller = board_.usb.at(player);
  return controller ? chip_->usb_socket(*controller) : nullptr;
}

SnesPad* Console::plug_snes_pad() {
  const auto pins = board_.snes_pad;
  if (!pins) return nullptr;
  const SnesPad::Plug plug{.latch = pins->first, .data = pins->first + 1, .clock = pins->first + 2};
  return &snes_pad_.emplace(context_, port_of(*pins), plug);
}

void Console::connect_sound() {
  if (board_.sound == Board::Sound::stereo_dac) chip_->listen_to_dac(speaker_);
  if (board_.sound == Board::Sound::mono_dac) chip_->listen_to_dac(mono_jack_);
  if (const auto pin = board_.pwm_pin) mono_jack_.listen_to(port_of(*pin), pin->first);
}

void Console::insert_card(sd::Medium& medium) {
  if (!board_.card_slot) throw UserError(fmt::format("the {} has no SD slot: leave out --sd", board_.name));
  CardWiring wiring{.controller = *board_.card_slot};
  if (const auto pin = board_.card_select) {
    wiring.select_port = &port_of(*pin);
    wiring.select_pin = pin->first;
  }
  chip_->insert_card(card_.emplace(context_, medium), wiring);
  if (const auto pin = board_.card_detect) port_of(*pin).release(pin->first);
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

void Console::set_button(bool pressed) {
  const auto pin = board_.button;
  if (!pin)
    return context_.findings.note("input-lost", fmt::format("the {} has no user button", board_.name));
  // The firmware turns the pull-up on.
  if (pressed) {
    port_of(*pin).drive(pin->first, false);
  } else {
    port_of(*pin).release(pin->first);
  }
}

bool Console::is_loading_through(u32 address) const {
  for (unsigned socket = 0; socket < board_.usb.size(); ++socket) {
    const HidDevice* device = controls_.device(socket);
    const std::optional<unsigned> controller = board_.usb[socket];
    if (device != nullptr && controller && chip_->usb_registers(*controller).holds(address))
      return !device->configured();
  }
  return board_.card_slot && chip_->card_registers(*board_.card_slot).holds(address);
}

bool Console::led() { return bit(port_of(board_.led).levels(), board_.led.first); }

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
  if (snes_pad_) archive.section("controls", *snes_pad_);
  if (extension_) archive.section("extension", *extension_);
}

}  // namespace beamsim
