#include "sim/media/card/image/image_card.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <sstream>

#include "base/user_error.hpp"
#include "sim/media/card/image/image_file.hpp"
#include "sim/media/card/image/image_format.hpp"
#include "sim/media/card/messages.hpp"

namespace beamsim::card {
namespace {

u64 hash_of(const Sectors& sectors) {
  u64 hash = 0;
  for (const auto& [index, sector] : sectors)
    hash = XXH3_64bits_withSeed(sector.data(), sector.size(), hash + index);
  return hash;
}

class ImageCard : public HostCard {
 public:
  ImageCard(const Path& path, const Tell& tell) : image_(path), messages_(tell) {
    History& history = image_.history();
    if (history.exists()) {
      const History::Lock lock(history);
      image_.recover(tell);
      image_.reopen();
    }
    // 0.2.0 kept no journal to finish such a save from.
    if (unsigned step = 0; std::istringstream(text_in(history.root() / "unfinished")) >> step) {
      throw UserError(about("a save to it was cut short; put it back with: " + history.undo_command(step)));
    }
    if (const auto objection = objection_to_format(image_.file())) tell(about(*objection));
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
      messages_.tell(about("changed during the run, so reading it now fails; start again to use it"));
    } catch (const fs::filesystem_error& error) {
      messages_.tell(describe(error));
    }
    return false;
  }

  SaveResult save(const sd::Overlay& contents) override {
    const u64 hash = hash_of(contents.written());
    if (saved_hash_ == hash) return SaveResult::saved;
    saved_hash_.reset();
    try {
      const SaveResult result = write(contents.written());
      if (result == SaveResult::saved) saved_hash_ = hash;
      messages_.clear_failures();
      return result;
    } catch (const fs::filesystem_error& error) {
      messages_.tell_failure(about("not saved: " + error.code().message()));
      return SaveResult::failed;
    }
  }

 private:
  std::string about(const std::string& message) const { return image_.path().string() + ": " + message; }

  SaveResult write(const Sectors& written) {
    History& history = image_.history();
    const History::Lock lock(history);
    image_.recover([&](const std::string& message) { messages_.tell(message); });

    Sectors wanted = written;
    wanted.insert(originals_.begin(), originals_.end());  // A state may have taken saved writes back.
    const Sectors old = image_.is_intact() ? image_.keep_differences(wanted) : Sectors{};
    if (wanted.empty()) return SaveResult::saved;

    if (image_.is_current() && !is_write_protected(image_.path())) {
      originals_.insert(old.begin(), old.end());
      if (const auto step = image_.write(wanted, old)) {
        messages_.tell(
            about(fmt::format("saved {} sectors; to undo: {}", wanted.size(), history.undo_command(*step))));
        history.prune();
        return SaveResult::saved;
      }
    }
    const std::string reason = image_.is_current() ? "it is read-only" : "it was changed during the run";
    messages_.tell(about("left alone, since " + reason + "; " + set_aside(wanted, written)));
    return SaveResult::set_aside;
  }

  /// Keeps a whole image where one can be made, since other tools can read that. Says where it is.
  std::string set_aside(const Sectors& changes, const Sectors& written) {
    History& history = image_.history();
    if (image_.is_intact() && image_.is_small()) {
      const Path name = "new" / image_.path().filename();
      return "the firmware's version is " + history.set_aside(*image_.draft_copy(changes), name).string();
    }
    return "the sectors meant for it are in " +
           history.set_aside(*draft_records(history, written), "unsaved").string();
  }

  ImageFile image_;
  Messages messages_;
  Sectors originals_;                                   // What our saves have replaced.
  std::optional<u64> saved_hash_ = hash_of(Sectors{});  // Of the writes that the image got last.
};

}  // namespace

std::unique_ptr<HostCard> open_image(const Path& image, const Tell& tell) {
  return std::make_unique<ImageCard>(image, tell);
}

}  // namespace beamsim::card
