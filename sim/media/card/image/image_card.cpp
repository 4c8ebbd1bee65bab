#include <fmt/core.h>

#include "base/user_error.hpp"
#include "sim/media/card/card_kinds.hpp"
#include "sim/media/card/image/image_file.hpp"

namespace beamsim::card {
namespace {

/// A sector that takes no room if it is blank, as most are that firmware fills for the first time.
class SparseSector {
 public:
  explicit SparseSector(const sd::Sector& sector)
      : bytes_(sector != sd::Sector{} ? std::make_unique<sd::Sector>(sector) : nullptr) {}

  sd::Sector bytes() const { return bytes_ ? *bytes_ : sd::Sector{}; }

 private:
  std::unique_ptr<sd::Sector> bytes_;
};

class ImageCard : public HostCard {
 public:
  ImageCard(const Path& path, const Notify& notify) : image_(path), notify_(notify), notify_failure_(notify) {
    History& history = image_.history();
    if (history.exists()) {
      const History::Lock lock(history);
      image_.recover(std::ref(notify_));
      image_.reopen();
    }
    // 0.2.0 kept no journal to finish such a save from.
    if (const auto step = number_in(history.root() / "unfinished")) {
      throw UserError(
          image_.about("a save to it was cut short; put it back with: " + history.undo_command(*step)));
    }
    if (const auto problem = format_problem(image_.file())) notify_(image_.about(*problem));
  }

  u32 sector_count() const override { return image_.sector_count(); }

  bool read(u32 index, sd::Sector& sector) override {
    if (const auto found = originals_.find(index); found != originals_.end()) {
      sector = found->second.bytes();
      return true;
    }
    try {
      sector = sector_in(image_.file(), index);
      if (image_.is_intact()) return true;
      notify_(image_.about("changed during the run, so reading it now fails; start again to use it"));
    } catch (const fs::filesystem_error& error) {
      notify_(image_.about(error.code().message()));
    }
    return false;
  }

  bool is_as_saved(const Path& file) const override { return file == image_.path() && image_.is_current(); }

  SaveResult save(const sd::Overlay& contents) override {
    if (saved_digest_ == contents.digest()) return SaveResult::saved;
    saved_digest_.reset();
    try {
      const SaveResult result = write(contents);
      if (result == SaveResult::saved) saved_digest_ = contents.digest();
      notify_failure_.reset();  // The same failure would be news again.
      return result;
    } catch (const fs::filesystem_error& error) {
      notify_failure_(image_.about("not saved: " + error.code().message()));
      return SaveResult::failed;
    }
  }

 private:
  /// What the image lacks of `contents`. They may be hundreds of megabytes, so they are not copied whole.
  Sectors changes_for(const sd::Overlay& contents) const {
    constexpr u32 part = 1024;
    Sectors changes;
    const auto compare = [&](u32 index, const sd::Sector& sector) {
      if (sector_in(image_.file(), index) != sector) changes.emplace(index, sector);
    };
    for (u64 first = 0; first < sector_count(); first += part) {
      for (const auto& [index, sector] : contents.written(first, first + part - 1)) compare(index, sector);
    }
    for (const auto& [index, original] : originals_) {
      if (!contents.has_written(index)) compare(index, original.bytes());  // A state took the write back.
    }
    return changes;
  }

  SaveResult write(const sd::Overlay& contents) {
    History& history = image_.history();
    const History::Lock lock(history);
    image_.recover(std::ref(notify_));

    const bool is_intact = image_.is_intact();
    Sectors wanted = is_intact ? changes_for(contents) : Sectors{};
    if (is_intact ? wanted.empty() : contents.is_untouched() && originals_.empty()) return SaveResult::saved;

    if (is_intact && image_.is_current() && !is_write_protected(image_.path())) {
      const Sectors old = image_.keep_differences(wanted);
      for (const auto& [index, sector] : old) originals_.try_emplace(index, sector);
      if (const auto step = image_.write(wanted, old)) {
        notify_(image_.about(
            fmt::format("saved {} sectors; to undo: {}", wanted.size(), history.undo_command(*step))));
        history.prune();
        return SaveResult::saved;
      }
    }
    const std::string reason = image_.is_current() ? "it is read-only" : "it was changed during the run";
    notify_(image_.about("left alone, since " + reason + "; " + set_aside(wanted, contents)));
    return SaveResult::set_aside;
  }

  /// Sets a whole image aside where one can be made, since other tools can read that. Says where it is.
  std::string set_aside(const Sectors& changes, const sd::Overlay& contents) {
    if (!image_.is_intact() || !image_.is_small()) return image_.history().set_aside(contents.written());
    const Path name = "new" / image_.path().filename();
    return "the firmware's version is " +
           image_.history().set_aside(*image_.draft_copy(changes), name).string();
  }

  ImageFile image_;
  OnceOnly notify_;
  OnceOnly notify_failure_;
  std::map<u32, SparseSector> originals_;  // What our saves have replaced.
  std::optional<u64> saved_digest_ = 0;    // Of the writes that the image got last.
};

}  // namespace

std::unique_ptr<HostCard> open_image(const Path& image, const Notify& notify) {
  return std::make_unique<ImageCard>(image, notify);
}

}  // namespace beamsim::card
