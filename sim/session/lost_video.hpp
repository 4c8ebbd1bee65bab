#pragma once

#include "sim/session/session.hpp"

namespace beamsim {

/// Whether the firmware lost its picture, or crashed, because of the USB devices that it found at power-on.
/// Kernels that poll USB from the main loop stand still for 100 ms as a device attaches, and some games do
/// not survive that. To be sure, this runs the first seconds again, with the devices and without them.
bool dies_as_usb_attaches(Session& session);

/// Why there is no video, where the firmware is, and what may help: a few lines.
std::string explain_lost_video(Session& session);

constexpr std::string_view usb_attach_explanation =
    "The picture is lost as a USB device attaches, which the console would most probably do too.";
constexpr std::string_view empty_sockets_advice = "With --usb1 none --usb2 none the firmware keeps it.";

}  // namespace beamsim
