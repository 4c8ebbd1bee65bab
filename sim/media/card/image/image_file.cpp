#include "sim/media/card/image/image_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/user_error.hpp"
#include "sim/media/card/image/image_format.hpp"

namespace beamsim::card {
namespace {

/// An image with more data than this would take too long to copy or to hash at each save.
constexpr u64 max_small_bytes = 128 << 20;

Fingerprint fingerprint_of(const File& image) {
  Fingerprint fingerprint{.modified = image.stamp().modified};
  if (image.allocated_bytes() <= max_small_bytes) fingerprint.hash = image.hash();
  return fingerprint;
}

std::string to_text(const Fingerprint& fingerprint) {
  return fmt::format("{} {}\n", fingerprint.modified,
                     fingerprint.hash ? std::to_string(*fingerprint.hash) : "-");
}

/// The highest sector goes first, so that files' bytes are there before the tables that lead to them.
void write_sectors(File& image, const Sectors& sectors) {
  for (auto item = sectors.rbegin(); item != sectors.rend(); ++item) {
    if (sector_in(image, item->first) != item->second) image.write(offset_of(item->first), item->second);
  }
  image.flush();
}

}  // namespace

std::optional<Fingerprint> Fingerprint::read(const Path& path) {
  std::istringstream text(text_in(path));
  Fingerprint fingerprint;
  if (!(text >> fingerprint.modified)) return std::nullopt;
  if (u64 hash = 0; text >> hash) fingerprint.hash = hash;
  return fingerprint;
}

ImageFile::ImageFile(const Path& path)
    : path_(path), history_(path, path.string() + std::string(history_suffix)) {
  reopen();
}

void ImageFile::reopen() {
  file_ = std::make_unique<File>(path_, O_RDONLY);
  stamp_ = file_->stamp();
  if (stamp_.size == 0 || stamp_.size % sd::sector_size != 0) {
    const std::string odd_size =
        fmt::format("a card image is whole sectors of 512 bytes, and this has {} bytes", stamp_.size);
    throw UserError(path_.string() + ": " + objection_to_container(*file_).value_or(odd_size));
  }
  if (stamp_.size > offset_of(~0U)) throw UserError(path_.string() + ": a card image must be under 2 TiB");
}

bool ImageFile::is_small() const { return file_->allocated_bytes() <= max_small_bytes; }

Fingerprint ImageFile::fingerprint() const { return fingerprint_of(*file_); }

Sectors ImageFile::keep_differences(Sectors& wanted) const {
  Sectors old;
  for (const auto& [index, sector] : wanted) {
    if (const sd::Sector present = sector_in(*file_, index); present != sector) old.emplace(index, present);
  }
  std::erase_if(wanted, [&](const auto& item) { return !old.contains(item.first); });
  return old;
}

std::unique_ptr<DraftFile> ImageFile::draft_copy(const Sectors& changes) {
  return history_.draft([&](File& copy) {
    copy.copy_from(*file_);
    for (const auto& [index, sector] : changes) copy.write(offset_of(index), sector);
  });
}

std::optional<unsigned> ImageFile::write(const Sectors& wanted, const Sectors& old) {
  const unsigned step = history_.step();
  const Path folder = history_.folder_of(step);
  const std::unique_ptr<DraftFile> copy = is_small() ? draft_copy(wanted) : nullptr;
  history_.write_text(folder / "found", to_text(fingerprint()));
  draft_records(history_, wanted)->commit(folder / "journal");
  draft_records(history_, old)->commit(folder / "old");
  File(folder, O_RDONLY).flush();
  File(history_.root(), O_RDONLY).flush();

  // Other programs do not take our lock, and all the above took time.
  if (!is_current()) {
    history_.discard(step);
    return std::nullopt;
  }
  if (copy) {
    copy->commit(path_);
    reopen();
  } else {
    write_in_place(wanted, old);
  }
  end_step(step, *file_);
  return step;
}

void ImageFile::write_in_place(const Sectors& wanted, const Sectors& old) {
  File image(path_, O_RDWR);
  const fs::file_time_type date = fs::last_write_time(path_);
  try {
    write_sectors(image, wanted);
    stamp_ = image.stamp();
  } catch (const fs::filesystem_error&) {
    // Putting back what was written needs no room on the disk. The date is what earlier steps know it by.
    write_sectors(image, old);
    std::error_code not_the_owner;
    fs::last_write_time(path_, date, not_the_owner);
    stamp_ = image.stamp();
    history_.discard(history_.step());
    throw;
  }
}

void ImageFile::end_step(unsigned step, const File& image) {
  history_.write_text(history_.folder_of(step) / "left", to_text(fingerprint_of(image)));
  fs::remove(history_.folder_of(step) / "journal");
}

void ImageFile::recover(const Tell& tell) {
  const std::vector<unsigned> steps = history_.steps();
  if (steps.empty()) return;
  const unsigned step = steps.front();
  const Path journal = history_.folder_of(step) / "journal";
  if (!stamp_of(journal)) return;

  const File image(path_, O_RDONLY);
  const Sectors wanted = read_records(journal);
  const auto count_present = [&](const Sectors& sectors) -> size_t {
    return std::ranges::count_if(sectors, [&](const auto& item) {
      return offset_of(item.first) < image.stamp().size && sector_in(image, item.first) == item.second;
    });
  };
  const size_t written = count_present(wanted);
  const size_t unwritten = count_present(read_records(history_.folder_of(step) / "old"));
  if (unwritten == wanted.size()) return history_.discard(step);
  if (written + unwritten != wanted.size()) {
    const Path unsaved = history_.folder_of(step) / "unsaved";
    fs::rename(journal, unsaved);
    return tell(
        fmt::format("{}: a save to it was cut short, and something else has changed it since, so check "
                    "it with fsck.fat; the sectors meant for it are in {}",
                    path_.string(), unsaved.string()));
  }
  if (unwritten != 0) {
    File writable(path_, O_RDWR);
    write_sectors(writable, wanted);
  }
  end_step(step, image);
  tell(fmt::format("{}: finished a save that was cut short; to undo: {}", path_.string(),
                   history_.undo_command(step)));
}

}  // namespace beamsim::card
