#pragma once

#include "sim/media/image/image.hpp"

namespace beamsim {

/// Adds the boot loader at `path` to the image's flash, and makes the chip start there.
/// Throws `UserError` unless it fits the board's place for one, and the image lies in flash beyond it.
void add_boot_loader(Image& image, const std::string& path);

/// The program lies beyond a boot loader, on a board whose programs call into theirs.
bool needs_library(const Image& image);
/// Puts our stand-in for that loader, from `folder`, beneath a program that needs it.
void add_library(Image& image, const std::string& folder);

}  // namespace beamsim
