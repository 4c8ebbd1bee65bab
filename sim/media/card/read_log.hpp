#pragma once

#include <map>

#include "peripherals/devices/sd/overlay.hpp"

namespace beamsim::card {

/// Passes reads on to a medium, and logs a hash of each sector. A run would have been the same on any card
/// that matches the log, so a state can recognise its card without reading all of it.
class ReadLog : public sd::Medium {
 public:
  /// Later sectors are not logged. The first to be read are the volume's tables, which identify it best.
  static constexpr size_t capacity = size_t{1} << 18;

  explicit ReadLog(sd::Medium& medium) : medium_(medium) {}

  u32 sector_count() const override { return medium_.sector_count(); }
  bool read(u32 index, sd::Sector& sector) override {
    if (!medium_.read(index, sector)) return false;
    if (hashes.size() < capacity) hashes.emplace(index, sd::hash_of(sector));
    return true;
  }
  /// Reads from this are not logged.
  sd::Medium& medium() { return medium_; }

  std::map<u32, u64> hashes;

 private:
  sd::Medium& medium_;
};

}  // namespace beamsim::card
