#pragma once

#include "peripherals/devices/usb/hid_device.hpp"

namespace beamsim {

/// A pad. Like most, it answers every poll, whatever the idle rate.
///
/// The minimal one is full-speed, with eight buttons, a hat and a stick. It has the ids and the report layout
/// of the Thrustmaster Firestorm, because early Bitbox kernels take only pads from their own table. Some
/// kernels read its directions from the hat and some from the stick, so each of the two follows the other.
///
/// The generic one is low-speed, with ten buttons. Its two axes are at their ends or in the middle.
class UsbGamepad : public HidDevice {
 public:
  /// The codes for `set_button`.
  enum Button : u8 { a, b, x, y, l, r, select, start, up, down, left, right, l2, r2, button_count };
  static constexpr int stick_range = 127;

  /// For a pad without a stick, on which one pushed more than half way holds a direction: a bit for each
  /// code.
  static u32 directions_of(int stick_x, int stick_y);

  explicit UsbGamepad(HidStyle style = HidStyle::minimal);

  /// Right and down are positive. A direction that is held overrides its axis.
  void set_stick(int stick_x, int stick_y);
  void serialize(Archive& archive) override;

 private:
  bool has_new_report() const override { return true; }
  std::vector<u8> take_report() override;
  std::vector<u8> generic_report(int across, int along) const;

  int stick_x_ = 0;
  int stick_y_ = 0;
};

/// A low-speed boot keyboard. The codes for `set_button` are HID usages, which SDL's scancodes equal.
class UsbKeyboard : public HidDevice {
 public:
  static constexpr u8 first_key = 0x04;
  static constexpr u8 first_modifier = 0xe0;
  static constexpr u8 last_key = 0xe7;

  explicit UsbKeyboard(HidStyle style = HidStyle::minimal);

 private:
  std::vector<u8> take_report() override;
};

/// A low-speed boot mouse.
class UsbMouse : public HidDevice {
 public:
  /// The codes for `set_button`.
  enum Button : u8 { left, right, middle };
  /// Motion beyond this that the host has not yet fetched is lost.
  static constexpr int max_motion = 32767;

  explicit UsbMouse(HidStyle style = HidStyle::minimal);

  /// Right and down are positive. A long move takes several reports.
  void move(int dx, int dy);
  void bus_reset() override;
  void serialize(Archive& archive) override;

 private:
  bool has_new_report() const override { return dx_ != 0 || dy_ != 0; }
  std::vector<u8> take_report() override;

  int dx_ = 0;
  int dy_ = 0;
};

}  // namespace beamsim
