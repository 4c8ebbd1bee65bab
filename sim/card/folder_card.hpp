#pragma once

#include "sim/card/host_card.hpp"
#include "sim/card/host_file.hpp"

namespace beamsim::card {

/// A folder is served as a FAT volume, and saved to file by file.
std::unique_ptr<HostCard> open_folder(const Path& folder, const Tell& tell, const std::set<Path>& left_off);
void restore_folder(const Path& folder, std::optional<unsigned> step, const Tell& tell);

}  // namespace beamsim::card
