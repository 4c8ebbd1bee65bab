#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/machine/input/input_event.hpp"

namespace beamsim {

/// docs/input.md describes the text. Throws a `UserError` that names `file`, the line and the cause.
InputScript parse_input_script(std::string_view text, std::string_view file);
/// Text that parses to the same events.
std::string format_input_script(std::span<const TimedInput> script);

/// A script, and how far its run went.
struct Recording {
  InputScript events;
  u64 frames = 0;
};

/// A script that is no recording lasts a second beyond its last event, so that the game can answer it.
Recording read_recording(const std::string& path);
/// A script whose first line gives the frames.
std::string format_recording(const Recording& recording);

}  // namespace beamsim
