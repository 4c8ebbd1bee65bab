#include "peripherals/devices/ps2_keyboard.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/usb/input_devices.hpp"

namespace beamsim {
namespace {

/// The clock is at 12.5 kHz. Data changes in the middle of its high half.
constexpr double quarter_bit_seconds = 20e-6;
constexpr double byte_gap_seconds = 1e-3;
constexpr double self_test_seconds = 0.3;
constexpr unsigned frame_bits = 11;
/// A real keyboard holds 16 bytes. A script may press many keys in the same instant.
constexpr size_t buffer_bytes = 256;

namespace code {
constexpr u8 self_test_passed = 0xAA;
constexpr u8 extended = 0xE0;
constexpr u8 set_leds = 0xED;
constexpr u8 echo = 0xEE;
constexpr u8 released = 0xF0;
constexpr u8 select_set = 0xF0;
constexpr u8 identify = 0xF2;
constexpr u8 set_typematic = 0xF3;
constexpr u8 enable = 0xF4;
constexpr u8 disable = 0xF5;
constexpr u8 set_defaults = 0xF6;
constexpr u8 acknowledge = 0xFA;
constexpr u8 resend = 0xFE;
constexpr u8 reset = 0xFF;
}  // namespace code

// The make codes for the usages from `UsbKeyboard::first_key` on (Microsoft, "USB HID to PS/2 Scan Code
// Translation Table"). A high byte is a prefix.
// clang-format off
constexpr auto key_codes = std::to_array<u16>({
    0x1C, 0x32, 0x21, 0x23, 0x24, 0x2B, 0x34, 0x33, 0x43, 0x3B, 0x42, 0x4B, 0x3A,  // A to M
    0x31, 0x44, 0x4D, 0x15, 0x2D, 0x1B, 0x2C, 0x3C, 0x2A, 0x1D, 0x22, 0x35, 0x1A,  // N to Z
    0x16, 0x1E, 0x26, 0x25, 0x2E, 0x36, 0x3D, 0x3E, 0x46, 0x45,                    // 1 to 9, 0
    0x5A, 0x76, 0x66, 0x0D, 0x29,                                                  // Enter, Esc, Backspace, Tab, Space
    0x4E, 0x55, 0x54, 0x5B, 0x5D, 0x5D, 0x4C, 0x52, 0x0E, 0x41, 0x49, 0x4A, 0x58,  // - = [ ] \ # ; ' ` , . / Caps Lock
    0x05, 0x06, 0x04, 0x0C, 0x03, 0x0B, 0x83, 0x0A, 0x01, 0x09, 0x78, 0x07,        // F1 to F12
    0xE07C, 0x7E, 0,                                                               // Print Screen, Scroll Lock, Pause
    0xE070, 0xE06C, 0xE07D, 0xE071, 0xE069, 0xE07A,                                // Insert to Page Down
    0xE074, 0xE06B, 0xE072, 0xE075,                                                // Right, left, down, up
    0x77, 0xE04A, 0x7C, 0x7B, 0x79, 0xE05A,                                        // Num Lock, and the keypad's / * - + Enter
    0x69, 0x72, 0x7A, 0x6B, 0x73, 0x74, 0x6C, 0x75, 0x7D, 0x70, 0x71,              // Its 1 to 9, 0 and point
    0x61, 0xE02F});                                                                // The 102nd key, Menu
/// Left Ctrl, Shift, Alt and GUI, and then the right ones.
constexpr auto modifier_codes = std::to_array<u16>({0x14, 0x12, 0x11, 0xE01F, 0xE014, 0x59, 0xE011, 0xE027});
// clang-format on
constexpr u8 print_screen = 0x46;
constexpr u8 pause_key = 0x48;

std::vector<u8> scan_codes(u8 usage, bool held) {
  using Bytes = std::vector<u8>;
  if (usage == pause_key) return held ? Bytes{0xE1, 0x14, 0x77, 0xE1, 0xF0, 0x14, 0xF0, 0x77} : Bytes{};
  if (usage == print_screen)
    return held ? Bytes{0xE0, 0x12, 0xE0, 0x7C} : Bytes{0xE0, 0xF0, 0x7C, 0xE0, 0xF0, 0x12};
  const bool is_modifier = usage >= UsbKeyboard::first_modifier;
  const std::span<const u16> table = is_modifier ? std::span<const u16>(modifier_codes) : key_codes;
  const size_t index = usage - (is_modifier ? UsbKeyboard::first_modifier : UsbKeyboard::first_key);
  if (index >= table.size()) return {};
  Bytes bytes;
  if (table[index] > UINT8_MAX) bytes.push_back(code::extended);
  if (!held) bytes.push_back(code::released);
  bytes.push_back(static_cast<u8>(table[index]));
  return bytes;
}

u16 frame_of(u8 byte) {
  const unsigned parity = std::popcount(byte) % 2 == 0 ? 1 : 0;
  return static_cast<u16>(byte << 1 | parity << 9 | 1U << 10);
}

}  // namespace

Ps2Keyboard::Ps2Keyboard(Context& context, Line clock, Line data)
    : context_(context),
      clock_(clock),
      data_(data),
      step_event_(context.scheduler.add("ps2_keyboard.step", [this] { wake(); })),
      repeat_event_(context.scheduler.add("ps2_keyboard.repeat", [this] { repeat(); })),
      quiet_until_(self_test_seconds),
      codes_{code::self_test_passed} {
  clock.set(true);
  data.set(true);
  clock.port.listen(1U << clock.pin, *this);
  wake_in(0);
}

void Ps2Keyboard::set_key(u8 usage, bool held) {
  if (!scanning_) return;
  queue(scan_codes(usage, held));
  if (held && usage != pause_key) {
    repeating_ = usage;
    const double delay = 0.25 * (1 + bits(typematic_, 6, 5));
    context_.scheduler.schedule(repeat_event_, context_.now() + context_.clock.cycles_in(delay));
  } else if (held || usage == repeating_) {
    context_.scheduler.cancel(repeat_event_);
  }
}

/// Repeats are not buffered while the host holds the keyboard back.
void Ps2Keyboard::repeat() {
  if (codes_.empty()) queue(scan_codes(repeating_, true));
  const double period = ((8 + bits(typematic_, 2, 0)) << bits(typematic_, 4, 3)) / 240.0;
  context_.scheduler.schedule(repeat_event_, context_.now() + context_.clock.cycles_in(period));
}

void Ps2Keyboard::queue(const std::vector<u8>& bytes) {
  if (codes_.size() + bytes.size() <= buffer_bytes) codes_.insert(codes_.end(), bytes.begin(), bytes.end());
  if (phase_ == Phase::idle) wake_in(quarter_bit_seconds);
}

// This may run inside a write to the port, when its pins must not be driven. So an event does the work.
void Ps2Keyboard::port_written(Cycle /*first*/, u32 /*period*/, std::span<const u16> /*levels*/) {
  if (phase_ == Phase::idle) wake_in(2 * quarter_bit_seconds);
}

void Ps2Keyboard::wake_in(double seconds) {
  const Cycle time = context_.now() + std::max<Cycle>(context_.clock.cycles_in(seconds), 1);
  context_.scheduler.schedule(step_event_, std::min(time, context_.scheduler.due(step_event_)));
}

void Ps2Keyboard::wake() {
  if (phase_ == Phase::idle) start_frame();
  if (phase_ == Phase::idle) return;
  wake_in(quarter_bit_seconds);
  if (phase_ == Phase::sending) {
    send_step();
  } else {
    receive_step();
  }
  ++step_;
}

void Ps2Keyboard::start_frame() {
  if (!clock_.is_high()) return;
  step_ = 0;
  if (!data_.is_high()) {
    phase_ = Phase::receiving;
    frame_ = 0;
  } else if (!replies_.empty() || !codes_.empty()) {
    if (context_.seconds() < quiet_until_) return wake_in(quiet_until_ - context_.seconds());
    phase_ = Phase::sending;
    frame_ = frame_of((replies_.empty() ? codes_ : replies_).front());
  }
}

void Ps2Keyboard::send_step() {
  const unsigned index = step_ / 4;
  const unsigned quarter = step_ % 4;
  // If the host takes the clock before the last bit, the byte is sent again later.
  if (quarter < 2 && !clock_.is_high()) return end_frame();
  if (quarter == 0) data_.set(bit(frame_, index));
  if (quarter == 1) clock_.set(false);
  if (quarter < 3) return;
  clock_.set(true);
  if (index + 1 < frame_bits) return;

  std::vector<u8>& source = replies_.empty() ? codes_ : replies_;
  last_sent_ = source.front();
  source.erase(source.begin());
  end_frame();
  if (source.empty() && command_ == code::reset) {
    command_ = 0;
    quiet_until_ += self_test_seconds;
  }
}

/// The host changes data while the clock is low. In the last of the eleven pulses the keyboard answers by
/// pulling data low.
void Ps2Keyboard::receive_step() {
  const unsigned pulse = 1 + step_ / 4;
  const unsigned quarter = step_ % 4;
  if (quarter == 0 && !clock_.is_high()) return end_frame();
  if (quarter == 0 && pulse == frame_bits) data_.set(false);
  if (quarter == 1) clock_.set(false);
  if (quarter < 3) return;
  clock_.set(true);
  if (pulse < frame_bits) {
    frame_ |= (data_.is_high() ? 1U : 0U) << pulse;
    return;
  }
  end_frame();
  const auto byte = static_cast<u8>(frame_ >> 1);
  if (frame_ == frame_of(byte)) {
    obey(byte);
  } else {
    replies_ = {code::resend};
  }
}

void Ps2Keyboard::end_frame() {
  data_.set(true);
  phase_ = Phase::idle;
  quiet_until_ = context_.seconds() + byte_gap_seconds;
}

void Ps2Keyboard::obey(u8 byte) {
  const u8 waiting = std::exchange(command_, 0);
  replies_ = {code::acknowledge};
  if (byte < code::set_leds) {
    if (waiting == code::set_typematic) typematic_ = byte;
    if (waiting == code::select_set && byte == 0) replies_.push_back(2);
    if (waiting == code::select_set && byte != 0 && byte != 2)
      context_.findings.note("unmodelled", "the PS/2 keyboard has only scan code set 2");
    if (waiting == 0) replies_ = {code::resend};
    return;
  }
  switch (byte) {
    case code::set_leds:
    case code::select_set:
    case code::set_typematic: command_ = byte; break;
    case code::echo: replies_ = {code::echo}; break;
    case code::resend: replies_ = {last_sent_}; break;
    case code::identify: replies_ = {code::acknowledge, 0xAB, 0x83}; break;
    case code::enable:
    case code::disable:
    case code::set_defaults:
    case code::reset:
      scanning_ = byte != code::disable;
      if (byte != code::enable) typematic_ = default_typematic;
      codes_.clear();
      context_.scheduler.cancel(repeat_event_);
      break;
    default: break;
  }
  if (byte == code::reset) {
    command_ = byte;
    codes_ = {code::self_test_passed};
  }
}

void Ps2Keyboard::serialize(Archive& archive) {
  archive(phase_, step_, frame_, quiet_until_, replies_, codes_, last_sent_, command_, scanning_, typematic_,
          repeating_);
  const bool has_byte = !replies_.empty() || !codes_.empty();
  archive.require(phase_ <= Phase::receiving && (phase_ != Phase::sending || has_byte) &&
                      step_ <= 4 * frame_bits && quiet_until_ >= 0 && quiet_until_ < Clock::max_seconds,
                  "the PS/2 keyboard's frame");
}

}  // namespace beamsim
