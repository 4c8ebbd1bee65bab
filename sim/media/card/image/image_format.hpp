#pragma once

#include <optional>
#include <string>

#include "sim/media/card/host_file.hpp"

/// Why firmware will find no files on an image, and what to do about it.
namespace beamsim::card {

/// If the file is an archive or a virtual machine's disk, rather than a card's sectors.
std::optional<std::string> objection_to_container(const File& image);
/// If it is that, or anything else that the usual FAT drivers cannot mount.
std::optional<std::string> objection_to_format(const File& image);

}  // namespace beamsim::card
