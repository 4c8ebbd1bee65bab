#include "sim/card/image_card.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "peripherals/core/user_error.hpp"
#include "sim/card/fat.hpp"
#include "sim/card/history.hpp"

namespace beamsim::card {
namespace {

using sd::Sector;
using sd::sector_size;
using Sectors = std::map<u32, Sector>;

/// Up to this much data, a save replaces the image with a changed copy. Beyond it, that would take too long.
constexpr u64 copy_limit = 128 << 20;

constexpr u64 offset_of(u32 index) { return u64{index} * sector_size; }

/// The history keeps sectors as files of these.
struct Record {
  u32 index;
  Sector sector;
};

/// Adds those of the file's sectors that `sectors` lacks.
void read_records(const Path& path, Sectors& sectors) {
  if (!stamp_of(path)) return;
  const File file(path, O_RDONLY);
  Record record{};
  for (u64 at = 0, size = file.stamp().size; at + sizeof record <= size; at += sizeof record) {
    file.read(at, fat::bytes_of(record));
    sectors.emplace(record.index, record.sector);
  }
}

class ImageCard : public HostCard {
 public:
  ImageCard(const Path& path, Tell tell)
      : path_(path), history_(path, path.string() + std::string(history_suffix)), tell_(std::move(tell)) {
    reopen();
    if (stamp_.size == 0 || stamp_.size % sector_size != 0) {
      throw UserError(fmt::format("{}: a card image is whole sectors of 512 bytes, and this has {} bytes",
                                  path_.string(), stamp_.size));
    }
    if (stamp_.size > offset_of(~0U)) throw UserError(path_.string() + ": a card image must be under 2 TiB");
  }

  u32 sector_count() const override { return stamp_.size / sector_size; }

  bool read(u32 index, Sector& sector) override {
    if (const auto found = originals_.find(index); found != originals_.end()) {
      sector = found->second;
      return true;
    }
    try {
      file_->read(offset_of(index), sector);
      if (file_->stamp() == stamp_) return true;
      tell_(path_.string() + ": changed during the run, so reading it now fails; start again to use it");
    } catch (const fs::filesystem_error& error) {
      tell_(describe(error));
    }
    return false;
  }

  SaveResult save(const sd::Overlay& contents) override {
    Sectors wanted = contents.written();
    wanted.insert(originals_.begin(), originals_.end());  // A state may have taken saved writes back.
    try {
      return apply(std::move(wanted), "saved") ? SaveResult::saved : SaveResult::set_aside;
    } catch (const fs::filesystem_error& error) {
      tell_(fmt::format("{}: not saved: {}", path_.string(), describe(error)));
      return SaveResult::failed;
    }
  }

  void check() {
    if (unsigned step = 0; std::ifstream(unfinished_marker()) >> step) {
      throw UserError(fmt::format("{}: a save to it was cut short; put it back with: {}", path_.string(),
                                  history_.undo_command(step)));
    }
    if (Sector first; read(0, first) && fat::load<u16>(first, fat::signature_offset) != fat::signature) {
      tell_(path_.string() + ": starts with neither a partition table nor a FAT volume");
    }
  }

  void restore(std::optional<unsigned> first) {
    Sectors wanted;
    for (const unsigned step : history_.steps_from(first))
      read_records(history_.folder_of(step) / "old", wanted);
    if (!wanted.empty() && wanted.rbegin()->first >= sector_count()) {
      throw UserError(path_.string() + ": its history belongs to a larger image");
    }
    if (!apply(std::move(wanted), "restored")) throw UserError(path_.string() + ": not restored");
    fs::remove(unfinished_marker());
    if (originals_.empty()) tell_(path_.string() + ": already as it was");
  }

 private:
  Path unfinished_marker() const { return history_.root() / "unfinished"; }

  void reopen() {
    file_ = std::make_unique<File>(path_, O_RDONLY);
    flock(file_->descriptor(), LOCK_SH);  // Lets a save that has outlived its run finish.
    flock(file_->descriptor(), LOCK_UN);
    stamp_ = file_->stamp();
  }

  void write_records(const Path& path, const Sectors& sectors) {
    std::vector<Record> records;
    records.reserve(sectors.size());
    for (const auto& [index, sector] : sectors) records.push_back({index, sector});
    history_.write(path, [&](File& file) {
      file.write(0, {reinterpret_cast<const u8*>(records.data()), records.size() * sizeof(Record)});
    });
  }

  bool apply(Sectors wanted, std::string_view verb) {
    Sectors old;
    std::erase_if(wanted, [&](const auto& item) {
      Sector present;
      file_->read(offset_of(item.first), present);
      if (present != item.second) old[item.first] = present;
      return present == item.second;
    });
    if (wanted.empty()) return true;

    const unsigned step = history_.begin_step();
    const Path folder = history_.folder_of(step);
    if (stamp_of(path_) == stamp_ && !is_write_protected(path_)) {
      Sectors kept;
      read_records(folder / "old", kept);
      kept.insert(old.begin(), old.end());
      write_records(folder / "old", kept);
      originals_.merge(old);
      if (file_->allocated_bytes() <= copy_limit ? replace(wanted, folder) : write_in_place(wanted, step)) {
        tell_(fmt::format("{}: {} {} sectors; to undo: {}", path_.string(), verb, wanted.size(),
                          history_.undo_command(step)));
        return true;
      }
    }
    write_records(folder / "unsaved", wanted);
    tell_(fmt::format("{}: left alone, since it {}; the sectors meant for it are in {}", path_.string(),
                      stamp_of(path_) == stamp_ ? "is read-only" : "was changed during the run",
                      (folder / "unsaved").string()));
    return false;
  }

  bool replace(const Sectors& sectors, const Path& folder) {
    const Path copy = folder / "image";
    history_.write(copy, [&](File& file) {
      file.copy_from(*file_);
      for (const auto& [index, sector] : sectors) file.write(offset_of(index), sector);
    });
    if (stamp_of(path_) != stamp_) {
      fs::remove(copy);
      return false;
    }
    fs::rename(copy, path_);
    reopen();
    return true;
  }

  /// The writing is left to a short-lived process, which finishes even if we are killed. Should it die too,
  /// as in a power cut, the marker stops the image from being used until it has been restored.
  bool write_in_place(const Sectors& sectors, unsigned step) {
    const File image(path_, O_WRONLY);
    flock(image.descriptor(), LOCK_EX);
    if (image.stamp() != stamp_) return false;
    const Path marker = unfinished_marker();
    const Path prepared = history_.folder_of(step) / "marker";
    std::string number = std::to_string(step);
    history_.write(prepared,
                   [&](File& file) { file.write(0, std::vector<u8>(number.begin(), number.end())); });

    const pid_t writer = fork();
    if (writer < 0) throw_errno(path_);
    if (writer == 0) {  // Only system calls from here on: other threads may have held locks.
      setsid();
      sigset_t all;
      sigfillset(&all);
      sigprocmask(SIG_BLOCK, &all, nullptr);
      bool good = rename(prepared.c_str(), marker.c_str()) == 0;
      for (const auto& [index, sector] : sectors) {
        const auto offset = static_cast<off_t>(offset_of(index));
        good = good && pwrite(image.descriptor(), sector.data(), sector_size, offset) == sector_size;
      }
      _exit(good && fsync(image.descriptor()) == 0 && unlink(marker.c_str()) == 0 ? 0 : errno);
    }
    int status = 0;
    while (waitpid(writer, &status, 0) < 0 && errno == EINTR) continue;
    stamp_ = image.stamp();
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    if (errno != 0) throw_errno(path_);
    return true;
  }

  Path path_;
  History history_;
  Tell tell_;
  std::unique_ptr<File> file_;
  Stamp stamp_;
  Sectors originals_;  // What our saves have replaced.
};

}  // namespace

std::unique_ptr<HostCard> open_image(const Path& image, const Tell& tell) {
  auto card = std::make_unique<ImageCard>(image, tell);
  card->check();
  return card;
}

void restore_image(const Path& image, std::optional<unsigned> step, const Tell& tell) {
  ImageCard(image, tell).restore(step);
}

}  // namespace beamsim::card
