#include "peripherals/devices/sd/overlay.hpp"

#include <xxhash.h>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::sd {

namespace {

u64 share_of_digest(u32 index, const Sector& sector) {
  return XXH3_64bits_withSeed(sector.data(), sector.size(), index);
}

}  // namespace

u64 hash_of(const Sector& sector) { return XXH3_64bits(sector.data(), sector.size()); }

bool Overlay::read(u32 index, Sector& sector) const {
  if (index >= sector_count()) return false;
  const auto found = written_.find(index);
  if (found == written_.end()) return medium_.read(index, sector);
  sector = found->second;
  return true;
}

bool Overlay::write(u32 index, const Sector& sector) {
  if (const auto old = written_.find(index); old != written_.end()) {
    digest_ -= share_of_digest(index, old->second);
  } else {
    if (written_.size() >= max_sectors) return false;
    beneath_[index] = hash_beneath(index);
  }
  written_[index] = sector;
  digest_ += share_of_digest(index, sector);
  return true;
}

u64 Overlay::hash_beneath(u32 index) const {
  Sector sector;
  return index < sector_count() && medium_.read(index, sector) ? hash_of(sector) : 0;
}

void Overlay::serialize(Archive& archive) {
  if (!archive.loading()) return archive(written_, beneath_);

  std::map<u32, Sector> written;
  std::map<u32, u64> beneath;
  archive(written, beneath);
  for (const auto& [index, sector] : written) {
    // The medium may also hold the write itself by now, if the run that saved the state kept its writes.
    const u64 present = beneath_.contains(index) ? beneath_[index] : hash_beneath(index);
    if (index >= sector_count() || (present != beneath[index] && present != hash_of(sector))) {
      throw UserError(
          "the state holds writes to an SD card that has changed since, and they would corrupt it: give --sd "
          "the card as it was when that run began (see `beamsim restore`)");
    }
  }
  written_ = std::move(written);
  beneath_ = std::move(beneath);
  digest_ = 0;
  for (const auto& [index, sector] : written_) digest_ += share_of_digest(index, sector);
}

}  // namespace beamsim::sd
