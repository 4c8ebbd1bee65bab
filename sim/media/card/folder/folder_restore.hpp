#pragma once

#include "sim/media/card/host_card.hpp"
#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

/// Undoes saves file by file. A file that something else has written since is kept.
void restore_folder(const Path& folder, std::optional<unsigned> first, const Tell& tell);

}  // namespace beamsim::card
