#pragma once

#include <map>

#include "peripherals/devices/sd/medium.hpp"
#include "sim/media/card/history.hpp"

namespace beamsim::card {

using Sectors = std::map<u32, sd::Sector>;

constexpr u64 offset_of(u32 index) { return u64{index} * sd::sector_size; }
sd::Sector sector_in(const File& image, u32 index);

/// The history keeps sectors as files of records: a little-endian 32-bit sector number, then its bytes.
std::unique_ptr<DraftFile> draft_records(History& history, const Sectors& sectors);
/// None if there is no such file.
Sectors read_records(const Path& path);

}  // namespace beamsim::card
