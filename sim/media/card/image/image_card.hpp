#pragma once

#include "sim/media/card/host_card.hpp"
#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

/// An image is served sector for sector, so it can hold any partitions and file systems, or none.
std::unique_ptr<HostCard> open_image(const Path& image, const Tell& tell);

}  // namespace beamsim::card
