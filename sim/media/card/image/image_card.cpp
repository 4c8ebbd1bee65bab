#include <fmt/core.h>

#include "base/user_error.hpp"
#include "sim/media/card/card_kinds.hpp"
#include "sim/media/card/image/image_file.hpp"

namespace beamsim::card {
namespace {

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
      sector = found->second;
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
      const SaveResult result = write(contents.written());
      if (result == SaveResult::saved) saved_digest_ = contents.digest();
      notify_failure_.reset();  // The same failure would be news again.
      return result;
    } catch (const fs::filesystem_error& error) {
      notify_failure_(image_.about("not saved: " + error.code().message()));
      return SaveResult::failed;
    }
  }

 private:
  SaveResult write(const Sectors& written) {
    History& history = image_.history();
    const History::Lock lock(history);
    image_.recover(std::ref(notify_));

    Sectors wanted = written;
    wanted.insert(originals_.begin(), originals_.end());  // A state may have taken saved writes back.
    const Sectors old = image_.is_intact() ? image_.keep_differences(wanted) : Sectors{};
    if (wanted.empty()) return SaveResult::saved;

    if (image_.is_current() && !is_write_protected(image_.path())) {
      originals_.insert(old.begin(), old.end());
      if (const auto step = image_.write(wanted, old)) {
        notify_(image_.about(
            fmt::format("saved {} sectors; to undo: {}", wanted.size(), history.undo_command(*step))));
        history.prune();
        return SaveResult::saved;
      }
    }
    const std::string reason = image_.is_current() ? "it is read-only" : "it was changed during the run";
    notify_(image_.about("left alone, since " + reason + "; " + set_aside(wanted, written)));
    return SaveResult::set_aside;
  }

  /// Sets a whole image aside where one can be made, since other tools can read that. Says where it is.
  std::string set_aside(const Sectors& changes, const Sectors& written) {
    if (!image_.is_intact() || !image_.is_small()) return image_.history().set_aside(written);
    const Path name = "new" / image_.path().filename();
    return "the firmware's version is " +
           image_.history().set_aside(*image_.draft_copy(changes), name).string();
  }

  ImageFile image_;
  OnceOnly notify_;
  OnceOnly notify_failure_;
  Sectors originals_;                    // What our saves have replaced.
  std::optional<u64> saved_digest_ = 0;  // Of the writes that the image got last.
};

}  // namespace

std::unique_ptr<HostCard> open_image(const Path& image, const Notify& notify) {
  return std::make_unique<ImageCard>(image, notify);
}

}  // namespace beamsim::card
