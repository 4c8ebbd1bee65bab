#include "peripherals/devices/usb/input_devices.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

// The prefixes of report descriptor items with one byte of data (HID 1.11 section 6.2.2).
constexpr u8 page = 0x05, usage = 0x09, usage_min = 0x19, usage_max = 0x29;
constexpr u8 minimum = 0x15, maximum = 0x25, size = 0x75, count = 0x95;
constexpr u8 input = 0x81, output = 0x91, collection = 0xa1;
constexpr u8 wide_maximum = 0x26, end_collection = 0xc0;  // With two bytes, and with none.
// Their data.
constexpr u8 desktop_page = 1, key_page = 7, lamp_page = 8, button_page = 9;
constexpr u8 pointer = 1, mouse = 2, gamepad = 5, keyboard = 6, axis_x = 0x30, axis_y = 0x31, hat = 0x39;
constexpr u8 physical = 0, application = 1;
constexpr u8 array = 0, padding = 1, variable = 2, relative = 6, variable_or_null = 0x42;
constexpr u8 minus_127 = 0x81;

// clang-format off
constexpr auto gamepad_reports = std::to_array<u8>({
    page, desktop_page, usage, gamepad, collection, application,
    page, button_page, usage_min, 1, usage_max, 8, minimum, 0, maximum, 1, size, 1, count, 8, input, variable,
    size, 12, count, 1, input, padding,
    page, desktop_page, usage, hat, maximum, 7, size, 4, input, variable_or_null,
    usage, axis_x, usage, axis_y, minimum, minus_127, maximum, 127, size, 8, count, 2, input, variable,
    end_collection});

constexpr auto generic_pad_reports = std::to_array<u8>({
    page, desktop_page, usage, gamepad, collection, application,
    usage, axis_x, usage, axis_y, minimum, 0, wide_maximum, 255, 0, size, 8, count, 2, input, variable,
    page, button_page, usage_min, 1, usage_max, 10, maximum, 1, size, 1, count, 10, input, variable,
    size, 6, count, 1, input, padding,
    end_collection});

constexpr auto keyboard_reports = std::to_array<u8>({
    page, desktop_page, usage, keyboard, collection, application,
    page, key_page, usage_min, UsbKeyboard::first_modifier, usage_max, UsbKeyboard::last_key,
    minimum, 0, maximum, 1, size, 1, count, 8, input, variable,
    size, 8, count, 1, input, padding,
    page, lamp_page, usage_min, 1, usage_max, 5, size, 1, count, 5, output, variable,
    size, 3, count, 1, output, padding,
    page, key_page, usage_min, 0, usage_max, 255, wide_maximum, 255, 0, size, 8, count, 6, input, array,
    end_collection});

constexpr auto mouse_reports = std::to_array<u8>({
    page, desktop_page, usage, mouse, collection, application, usage, pointer, collection, physical,
    page, button_page, usage_min, 1, usage_max, 3, minimum, 0, maximum, 1, size, 1, count, 3, input, variable,
    size, 5, count, 1, input, padding,
    page, desktop_page, usage, axis_x, usage, axis_y, minimum, minus_127, maximum, 127, size, 8, count, 2,
    input, relative,
    end_collection, end_collection});
// clang-format on

constexpr u16 thrustmaster = 0x044f, firestorm = 0xb315;
constexpr u16 test_vendor = 0x1209;  // pid.codes, whose products 1 to 16 are free for testing.
constexpr u8 keyboard_report_size = 8;

}  // namespace

UsbGamepad::UsbGamepad(HidStyle style)
    : HidDevice(
          style == HidStyle::generic
              ? Model{UsbSpeed::low, test_vendor, 3, BootProtocol::none, generic_pad_reports, 4, "Gamepad"}
              : Model{UsbSpeed::full, thrustmaster, firestorm, BootProtocol::none, gamepad_reports, 5, {}},
          style) {}

u32 UsbGamepad::directions_of(int stick_x, int stick_y) {
  const auto along = [](int position, Button negative, Button positive) {
    return std::abs(position) > stick_range / 2 ? 1U << (position < 0 ? negative : positive) : 0;
  };
  return along(stick_x, left, right) | along(stick_y, up, down);
}

void UsbGamepad::set_stick(int stick_x, int stick_y) {
  stick_x_ = std::clamp(stick_x, -stick_range, stick_range);
  stick_y_ = std::clamp(stick_y, -stick_range, stick_range);
}

std::vector<u8> UsbGamepad::take_report() {
  const u32 buttons = held_bits();
  const auto axis = [&](Button less, Button more, int stick) {
    if (!bit(buttons, less) && !bit(buttons, more)) return stick;
    return (bit(buttons, more) ? stick_range : 0) - (bit(buttons, less) ? stick_range : 0);
  };
  const int across = axis(left, right, stick_x_);
  const int along = axis(up, down, stick_y_);
  if (style() == HidStyle::generic) return generic_report(across, along);

  constexpr int hat_threshold = 30;  // The same as in the kernels that make directions from the stick.
  const auto side = [](int position) {
    return position < -hat_threshold ? 0 : (position > hat_threshold ? 2 : 1);
  };
  constexpr std::array<std::array<u8, 3>, 3> hat_at{
      {{7, 0, 1}, {6, 15, 2}, {5, 4, 3}}};  // Clockwise from up.
  return {static_cast<u8>(buttons), 0, static_cast<u8>(hat_at[side(along)][side(across)] << 4),
          static_cast<u8>(across), static_cast<u8>(along)};
}

std::vector<u8> UsbGamepad::generic_report(int across, int along) const {
  const auto axis = [](int position) -> u8 {
    return position < -stick_range / 2 ? 0 : (position > stick_range / 2 ? 255 : 128);
  };
  u32 buttons = 0;
  for (unsigned place = 0; const Button button : {a, b, x, y, l, r, l2, r2, select, start}) {
    buttons |= bits(held_bits(), button, button) << place++;
  }
  return {axis(across), axis(along), static_cast<u8>(buttons), static_cast<u8>(buttons >> 8)};
}

void UsbGamepad::serialize(Archive& archive) {
  HidDevice::serialize(archive);
  archive(stick_x_, stick_y_);
}

UsbKeyboard::UsbKeyboard(HidStyle style)
    : HidDevice({UsbSpeed::low, test_vendor, 1, BootProtocol::keyboard, keyboard_reports,
                 keyboard_report_size, "Keyboard"},
                style) {}

std::vector<u8> UsbKeyboard::take_report() {
  std::vector<u8> report{0, 0};
  for (const u8 key : held()) {
    if (key < first_modifier) {
      report.push_back(key);
    } else if (key <= last_key) {
      report[0] |= 1U << (key - first_modifier);
    }
  }
  constexpr u8 too_many_keys = 1;
  if (report.size() > keyboard_report_size) std::fill(report.begin() + 2, report.end(), too_many_keys);
  report.resize(keyboard_report_size);
  return report;
}

UsbMouse::UsbMouse(HidStyle style)
    : HidDevice({UsbSpeed::low, test_vendor, 2, BootProtocol::mouse, mouse_reports, 3, "Mouse"}, style) {}

void UsbMouse::move(int dx, int dy) {
  if (!configured()) return;
  const auto add = [](int& sum, i64 more) {
    sum = static_cast<int>(std::clamp<i64>(sum + more, -max_motion, max_motion));
  };
  add(dx_, dx);
  add(dy_, dy);
}

void UsbMouse::bus_reset() {
  HidDevice::bus_reset();
  dx_ = dy_ = 0;
}

std::vector<u8> UsbMouse::take_report() {
  const auto take = [](int& motion) {
    const int step = std::clamp(motion, -127, 127);
    motion -= step;
    return static_cast<u8>(step);
  };
  return {static_cast<u8>(held_bits()), take(dx_), take(dy_)};
}

void UsbMouse::serialize(Archive& archive) {
  HidDevice::serialize(archive);
  archive(dx_, dy_);
}

}  // namespace beamsim
