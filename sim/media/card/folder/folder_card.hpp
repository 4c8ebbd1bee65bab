#pragma once

#include "sim/media/card/host_card.hpp"
#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

/// A folder is served as a FAT volume, and saved to file by file.
std::unique_ptr<HostCard> open_folder(const Path& folder, const Tell& tell, const std::set<Path>& left_off);

}  // namespace beamsim::card
