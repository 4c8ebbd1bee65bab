#include "sim/debug/control/held_buttons.hpp"

#include <algorithm>

#include "peripherals/devices/usb/input_devices.hpp"
#include "sim/session/session.hpp"

namespace beamsim {

std::vector<InputEvent> HeldButtons::take_changes(unsigned pad) {
  const InputEvent::Target target = pad == 0 ? InputEvent::Target::pad1 : InputEvent::Target::pad2;
  InputTimeline& input = session_.input();
  std::vector<InputEvent> changes;
  for (u8 code = 0; code < UsbGamepad::button_count; ++code) {
    const bool down = bit(wanted[pad], code);
    if (!down && !bit(pressed_[pad], code)) continue;
    const InputEvent press = InputEvent::button(target, code, true);
    if (std::ranges::count(input.waiting(), press) != 0) continue;
    const bool held = input.is_held(target, code);
    if (held && !down && !session_.controls().polled(target)) continue;
    if (held != down) changes.push_back(InputEvent::button(target, code, down));
    pressed_[pad] = static_cast<u16>(merge_bits(pressed_[pad], wanted[pad], 1U << code));
  }
  return changes;
}

void HeldButtons::update(bool at_sync_edge) {
  for (unsigned pad = 0; pad < wanted.size(); ++pad) {
    const std::vector<InputEvent> changes = take_changes(pad);
    if (changes.empty()) continue;
    timeline_.take_over();
    if (at_sync_edge) {
      // The frame's input was applied a few cycles ago, so adding to it is an edit of the history.
      timeline_.edit([&] {
        for (const InputEvent& event : changes) session_.input().send_late(event);
      });
    } else {
      for (const InputEvent& event : changes) session_.input().send(event);
    }
  }
}

}  // namespace beamsim
