#include "sim/machine/input/controls.hpp"

#include <fmt/core.h>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/snes_pad.hpp"
#include "peripherals/devices/usb/input_devices.hpp"
#include "sim/machine/input/extension.hpp"

namespace beamsim {

using Action = InputEvent::Action;
using Target = InputEvent::Target;

namespace {

UsbKind kind_of(Target target) {
  switch (target) {
    case Target::pad1:
    case Target::pad2: return UsbKind::gamepad;
    case Target::keyboard: return UsbKind::keyboard;
    case Target::mouse: return UsbKind::mouse;
    default: return UsbKind::none;
  }
}

}  // namespace

Controls::Controls(Context& context, Wiring wiring)
    : context_(context),
      slots_{Slot{wiring.usb[0], wiring.usb_style}, Slot{wiring.usb[1], wiring.usb_style}},
      snes_pad_(wiring.snes_pad),
      button_(std::move(wiring.button)),
      reset_(std::move(wiring.reset)) {
  for (Slot& slot : slots_) {
    if (slot.socket != nullptr) plug(slot, UsbKind::gamepad);
  }
}

void Controls::Slot::replace_device(UsbKind new_kind) {
  kind = new_kind;
  switch (kind) {
    case UsbKind::gamepad: device = std::make_unique<UsbGamepad>(style); break;
    case UsbKind::keyboard: device = std::make_unique<UsbKeyboard>(style); break;
    case UsbKind::mouse: device = std::make_unique<UsbMouse>(style); break;
    default: device.reset(); break;
  }
}

void Controls::plug(Slot& slot, UsbKind kind) {
  if (kind == slot.kind) return;
  if (slot.socket == nullptr) {
    return context_.findings.note("input-lost",
                                  fmt::format("this console has no socket usb{}, so nothing was plugged in",
                                              &slot - slots_.data() + 1));
  }
  slot.replace_device(kind);
  slot.socket->plug(slot.device.get());
}

// A pad belongs to its socket. A keyboard or mouse may be in either, and the first one is meant.
HidDevice* Controls::device_for(Target target) const {
  if (target != Target::pad2 && slots_[0].kind == kind_of(target)) return slots_[0].device.get();
  if (target != Target::pad1 && slots_[1].kind == kind_of(target)) return slots_[1].device.get();
  return nullptr;
}

std::span<const NameTable::Entry> Controls::pad_buttons() const {
  const bool generic = slots_[0].style == HidStyle::generic;
  return pad_button_names.entries().first(generic ? UsbGamepad::button_count : UsbGamepad::l2);
}

bool Controls::extension_takes(Target target) const {
  return extension_ != nullptr && extension_->takes(target);
}

bool Controls::has(Target target) const {
  return kind_of(target) == UsbKind::none || extension_takes(target) || device_for(target) != nullptr ||
         (target == Target::pad1 && snes_pad_ != nullptr);
}

bool Controls::polled(Target target) const {
  const HidDevice* device = device_for(target);
  return device == nullptr || device->polled();
}

void Controls::apply(const InputEvent& event) {
  switch (event.target) {
    case Target::usb1: return plug(slots_[0], UsbKind{event.code});
    case Target::usb2: return plug(slots_[1], UsbKind{event.code});
    case Target::reset: return reset_();
    case Target::button: return button_(event.action == Action::press);
    default: break;
  }
  const bool taken = extension_takes(event.target);
  if (!taken && kind_of(event.target) == UsbKind::gamepad && event.code >= pad_buttons().size()) {
    return context_.findings.note("input-lost", fmt::format("this console's pads have no button {}",
                                                            pad_button_names.name(event.code)));
  }
  if (event.target == Target::pad1 && snes_pad_ != nullptr) return apply_to_snes_pad(event);
  HidDevice* device = device_for(event.target);
  if (taken) extension_->apply(event);
  if (device == nullptr) {
    if (!taken) note_missing(event.target);
    return;
  }
  if (event.action == Action::press || event.action == Action::release) {
    device->set_button(event.code, event.action == Action::press);
  } else if (auto* pad = dynamic_cast<UsbGamepad*>(device)) {
    pad->set_stick(event.x, event.y);
  } else if (auto* mouse = dynamic_cast<UsbMouse*>(device)) {
    mouse->move(event.x, event.y);
  }
  if (!taken && !device->configured() && (event.action == Action::release || event.action == Action::move)) {
    context_.findings.note("input-lost",
                           fmt::format("input for {} came before the firmware had set that device up, "
                                       "and was lost: USB drivers need a second or two",
                                       target_names.name(event.target)));
  }
}

void Controls::apply_to_snes_pad(const InputEvent& event) {
  if (event.action == Action::stick) return snes_pad_->set_stick(event.x, event.y);
  snes_pad_->set_button(event.code, event.action == Action::press);
}

void Controls::note_missing(Target target) {
  const unsigned socket = target == Target::pad2 ? 1 : 0;
  const std::string cause = has_socket(socket) ? fmt::format("it is not plugged in: use --usb{} {}",
                                                             socket + 1, usb_kind_names.name(kind_of(target)))
                                               : "this console has no socket for it";
  context_.findings.note("input-lost",
                         fmt::format("input for {} was dropped, as {}", target_names.name(target), cause));
}

void Controls::serialize(Archive& archive) {
  for (Slot& slot : slots_) {
    if (slot.socket == nullptr) continue;
    UsbKind kind = slot.kind;
    archive(kind);
    archive.require(kind <= UsbKind::mouse, "the kind of a USB device");
    if (kind != slot.kind) {
      slot.replace_device(kind);
      slot.socket->restore(slot.device.get());
    }
    if (slot.device) archive(*slot.device);
  }
}

}  // namespace beamsim
