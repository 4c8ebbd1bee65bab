#pragma once

#include <memory>
#include <optional>

#include "sim/media/card/host_card.hpp"
#include "sim/media/card/sectors.hpp"

namespace beamsim::card {

/// Tells whether an image is as it was at another time.
struct Fingerprint {
  i64 modified = 0;
  std::optional<u64> hash;  ///< Only of an image that is small enough to read whole at each save.

  /// Nothing if there is no such file.
  static std::optional<Fingerprint> read(const Path& path);
  bool matches(const Fingerprint& other) const {
    return hash && other.hash ? hash == other.hash : modified == other.modified;
  }
};

/// Changes an image in a way that can be undone. A small image is replaced with a changed copy, so it is
/// whole at every moment. A large one is written in place, after a journal. A step of the history holds:
///
///     old       the sectors that were replaced
///     found     the image's fingerprint before the step; 0.2.0 wrote neither this nor the next
///     left      its fingerprint after the step
///     journal   the new sectors, until all are in the image
class ImageFile {
 public:
  /// Throws `UserError` unless it has the size of a card.
  explicit ImageFile(const Path& path);

  const Path& path() const { return path_; }
  History& history() { return history_; }
  const File& file() const { return *file_; }
  u32 sector_count() const { return stamp_.size / sd::sector_size; }
  bool is_small() const;
  Fingerprint fingerprint() const;

  /// True while nobody else has written to the file that we have open.
  bool is_intact() const { return file_->stamp() == stamp_; }
  /// True while, besides, nobody has put another file in its place.
  bool is_current() const { return stamp_of(path_) == stamp_; }
  /// Accepts the image as it is now.
  void reopen();

  /// Removes from `wanted` the sectors that the image already has, and returns what the others would replace.
  Sectors keep_differences(Sectors& wanted) const;

  // These need the history's lock.
  /// Writes `wanted` over `old` as a step, and returns its number. Nothing if the image has changed
  /// meanwhile.
  std::optional<unsigned> write(const Sectors& wanted, const Sectors& old);
  /// Finishes a step that was cut short, or drops it if it had not touched the image.
  void recover(const Tell& tell);
  std::unique_ptr<DraftFile> draft_copy(const Sectors& changes);

 private:
  void write_in_place(const Sectors& wanted, const Sectors& old);
  void end_step(unsigned step, const File& image);

  Path path_;
  History history_;
  std::unique_ptr<File> file_;
  Stamp stamp_;
};

}  // namespace beamsim::card
