#pragma once

#include "sim/media/card/host_card.hpp"
#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

/// Undoes saves only if nothing else has changed the image since the first of them. A look at their own
/// sectors would not do: a table can stay the same while its clusters go to another file, and the reverse.
void restore_image(const Path& path, std::optional<unsigned> first, const Tell& tell);

}  // namespace beamsim::card
