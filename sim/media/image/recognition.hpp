#pragma once

#include "sim/media/image/image.hpp"

namespace beamsim {

/// Loads an image and settles `Image::board`: the one in `options`, or else the one that the firmware sets
/// up video for. Throws `UserError` if the image does not fit that board's memories.
Image load_for_board(const std::string& path, const LoadOptions& options);

}  // namespace beamsim
