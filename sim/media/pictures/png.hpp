#pragma once

#include <string>

#include "peripherals/devices/video_frame.hpp"

namespace beamsim {

std::string encode_png(const Picture& picture);

}  // namespace beamsim
