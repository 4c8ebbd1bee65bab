#include "sim/media/card/image/image_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/user_error.hpp"

namespace beamsim::card {
namespace {

/// An image with more data than this would take too long to copy or to hash at each save.
constexpr u64 max_small_bytes = 128 << 20;

std::string to_text(const Fingerprint& fingerprint) {
  return fmt::format("{} {}\n", fingerprint.modified,
                     fingerprint.hash ? std::to_string(*fingerprint.hash) : "-");
}

/// The highest sector goes first, so that files' bytes are there before the tables that lead to them.
void write_sectors(HostFile& image, const Sectors& sectors) {
  for (auto item = sectors.rbegin(); item != sectors.rend(); ++item) {
    if (sector_in(image, item->first) != item->second) image.write(offset_of(item->first), item->second);
  }
  image.sync();
}

}  // namespace

sd::Sector sector_in(const HostFile& image, u32 index) {
  sd::Sector sector;
  image.read(offset_of(index), sector);
  return sector;
}

Fingerprint Fingerprint::of(const HostFile& image) {
  Fingerprint fingerprint{.modified = image.stamp().modified};
  if (image.allocated_bytes() <= max_small_bytes) fingerprint.hash = image.hash();
  return fingerprint;
}

std::optional<Fingerprint> Fingerprint::read(const Path& path) {
  std::istringstream text(contents_of(path));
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
  file_ = std::make_unique<HostFile>(path_);
  stamp_ = file_->stamp();
  if (stamp_.size == 0 || stamp_.size % sd::sector_size != 0) {
    const std::string odd_size =
        fmt::format("a card image is whole sectors of 512 bytes, and this has {} bytes", stamp_.size);
    throw UserError(about(archive_problem(*file_).value_or(odd_size)));
  }
  if (stamp_.size > offset_of(~0U)) throw UserError(about("a card image must be under 2 TiB"));
}

bool ImageFile::is_small() const { return file_->allocated_bytes() <= max_small_bytes; }

Sectors ImageFile::keep_differences(Sectors& wanted) const {
  Sectors old;
  for (const auto& [index, sector] : wanted) {
    if (const sd::Sector present = sector_in(*file_, index); present != sector) old.emplace(index, present);
  }
  std::erase_if(wanted, [&](const auto& item) { return !old.contains(item.first); });
  return old;
}

std::unique_ptr<AtomicFile> ImageFile::draft_copy(const Sectors& changes) {
  return history_.draft([&](HostFile& copy) {
    copy.copy_from(*file_);
    for (const auto& [index, sector] : changes) copy.write(offset_of(index), sector);
  });
}

std::optional<unsigned> ImageFile::write(const Sectors& wanted, const Sectors& old) {
  const unsigned step = history_.step();
  const Path folder = history_.folder_of(step);
  const std::unique_ptr<AtomicFile> copy = is_small() ? draft_copy(wanted) : nullptr;
  history_.draft_of(to_text(Fingerprint::of(*file_)))->commit(folder / "before");
  history_.draft_of(encode_sectors(wanted))->commit(folder / "journal");
  history_.draft_of(encode_sectors(old))->commit(folder / "old");
  HostFile(folder).sync();
  HostFile(history_.root()).sync();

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
  HostFile image(path_, HostFile::updating);
  const fs::file_time_type date = fs::last_write_time(path_);
  try {
    write_sectors(image, wanted);
    stamp_ = image.stamp();
  } catch (const fs::filesystem_error&) {
    // Putting back what was written needs no room on the disk. Earlier steps recognise it by its date.
    write_sectors(image, old);
    std::error_code not_the_owner;
    fs::last_write_time(path_, date, not_the_owner);
    stamp_ = image.stamp();
    history_.discard(history_.step());
    throw;
  }
}

void ImageFile::end_step(unsigned step, const HostFile& image) {
  history_.draft_of(to_text(Fingerprint::of(image)))->commit(history_.folder_of(step) / "after");
  fs::remove(history_.folder_of(step) / "journal");
}

void ImageFile::recover(const Notify& notify) {
  const std::vector<unsigned> steps = history_.steps();
  if (steps.empty()) return;
  const unsigned step = steps.front();
  const Path journal = history_.folder_of(step) / "journal";
  if (!stamp_of(journal)) return;

  const HostFile image(path_);
  const Sectors wanted = read_sectors(journal);
  const auto count_present = [&](const Sectors& sectors) -> size_t {
    return std::ranges::count_if(sectors, [&](const auto& item) {
      return offset_of(item.first) < image.stamp().size && sector_in(image, item.first) == item.second;
    });
  };
  const size_t written = count_present(wanted);
  const size_t unwritten = count_present(read_sectors(history_.folder_of(step) / "old"));
  if (unwritten == wanted.size()) {
    history_.discard(step);
  } else if (written + unwritten == wanted.size()) {
    if (unwritten != 0) {
      HostFile writable(path_, HostFile::updating);
      write_sectors(writable, wanted);
    }
    end_step(step, image);
    notify(about("finished a save that was cut short; to undo: " + history_.undo_command(step)));
  } else {
    const Path unsaved = history_.folder_of(step) / "unsaved";
    fs::rename(journal, unsaved);
    notify(
        about("a save to it was cut short, and something else has changed it since, so check it with "
              "fsck.fat; the sectors meant for it are in " +
              unsaved.string()));
  }
}

}  // namespace beamsim::card
