#pragma once

#include <map>

#include "peripherals/devices/sd/medium.hpp"

namespace beamsim {
class Archive;
}

namespace beamsim::sd {

u64 hash_of(const Sector& sector);

/// A medium with the sectors that firmware has written laid over it. Those sectors are machine state, so
/// going back to a saved state takes later writes back too.
class Overlay {
 public:
  static constexpr u32 max_sectors = (256 << 20) / sector_size;

  explicit Overlay(Medium& medium) : medium_(medium) {}

  u32 sector_count() const { return medium_.sector_count(); }
  bool read(u32 index, Sector& sector) const;
  /// False, with nothing written, if it would be one sector more than `max_sectors`.
  bool write(u32 index, const Sector& sector);

  const std::map<u32, Sector>& written() const { return written_; }
  /// A hash of all the written sectors, which is 0 while there is none.
  u64 digest() const { return digest_; }

  /// Loading throws `UserError` if the state's writes were made over other contents, which they would
  /// corrupt.
  void serialize(Archive& archive);

 private:
  u64 hash_beneath(u32 index) const;

  Medium& medium_;
  std::map<u32, Sector> written_;
  std::map<u32, u64> beneath_;  // A hash of what each written sector covers.
  u64 digest_ = 0;
};

}  // namespace beamsim::sd
