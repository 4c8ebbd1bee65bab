#pragma once

#include "sim/media/card/history.hpp"

namespace beamsim::card {

constexpr u64 offset_of(u32 index) { return u64{index} * sd::sector_size; }
sd::Sector sector_in(const HostFile& image, u32 index);

/// If the usual FAT drivers will find no files on an image, returns why, and what to do about it.
std::optional<std::string> format_problem(const HostFile& image);
/// The same, but only for an image that is still packed in an archive.
std::optional<std::string> archive_problem(const HostFile& image);

/// Shows whether an image is as it was at another time.
struct Fingerprint {
  i64 modified = 0;
  std::optional<u64> hash;  ///< Only of an image that is small enough to read whole at each save.

  static Fingerprint of(const HostFile& image);
  /// Returns nothing if there is no such file.
  static std::optional<Fingerprint> read(const Path& path);
  bool matches(const Fingerprint& other) const {
    return hash && other.hash ? hash == other.hash : modified == other.modified;
  }
};

/// Changes an image in a way that can be undone. A small image is replaced with a changed copy, so it is
/// whole at every moment. A large one is written in place, after a journal. A step of the history holds:
///
///     old       the sectors that were replaced
///     before    the image's fingerprint before the step; 0.2.0 wrote neither this nor the next
///     after     its fingerprint after the step
///     journal   the new sectors, until all are in the image
class ImageFile {
 public:
  /// Throws `UserError` unless it has the size of a card.
  explicit ImageFile(const Path& path);

  const Path& path() const { return path_; }
  History& history() { return history_; }
  const HostFile& file() const { return *file_; }
  u32 sector_count() const { return stamp_.size / sd::sector_size; }
  bool is_small() const;
  /// Puts the name of the image before a message.
  std::string about(std::string_view message) const { return (path_.string() + ": ").append(message); }

  /// True while nobody else has written to the file that we have open.
  bool is_intact() const { return file_->stamp() == stamp_; }
  /// True while, besides, nobody has put another file in its place.
  bool is_current() const { return stamp_of(path_) == stamp_; }
  /// Accepts the image as it is now.
  void reopen();

  /// Removes from `wanted` the sectors that the image already has, and returns what the others would replace.
  Sectors keep_differences(Sectors& wanted) const;

  // These need the history's lock.
  /// Writes `wanted` over `old` as a step, and returns its number. Returns nothing if the image has changed
  /// meanwhile.
  std::optional<unsigned> write(const Sectors& wanted, const Sectors& old);
  /// Finishes a step that was cut short, or drops it if it had not touched the image.
  void recover(const Notify& notify);
  std::unique_ptr<AtomicFile> draft_copy(const Sectors& changes);

 private:
  void write_in_place(const Sectors& wanted, const Sectors& old);
  void end_step(unsigned step, const HostFile& image);

  Path path_;
  History history_;
  std::unique_ptr<HostFile> file_;
  FileStamp stamp_;
};

}  // namespace beamsim::card
