#include <fmt/core.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "sim/media/card/card_kinds.hpp"
#include "sim/media/card/image/image_file.hpp"

namespace beamsim::card {
namespace {

/// One step's sectors, as it found them and as they were when the next step began.
struct Change {
  Sectors before;
  Sectors after;
};

i64 date_of(const Path& path) { return HostFile(path).stamp().modified; }

/// 0.2.0 kept no fingerprints, but its files' dates enclose the moment of its last write to the image.
bool dates_agree(ImageFile& image, const Path& step_folder, i64 modified) {
  constexpr i64 longest_write = 60'000'000'000;
  const Path& root = image.history().root();
  i64 ended = date_of(step_folder);  // A small image's copy was moved out of here.
  if (stamp_of(root / "unfinished")) {
    ended += longest_write;
  } else if (!image.is_small() && date_of(root) <= ended + longest_write) {
    ended = date_of(root);  // A large image's marker was deleted from here.
  }
  return modified >= date_of(step_folder / "old") && modified <= ended;
}

/// Nothing records what happened between two saves of 0.2.0. Undoing the earlier one harms nothing else if it
/// changes only bytes that the later one overwrote.
bool is_overwritten_by(const Change& earlier, const Change& later) {
  return std::ranges::all_of(earlier.before, [&](const auto& item) {
    const auto& [index, before] = item;
    const sd::Sector& between = earlier.after.at(index);
    const sd::Sector& after = later.after.contains(index) ? later.after.at(index) : between;
    for (size_t at = 0; at < sd::sector_size; ++at) {
      if (before[at] != between[at] && between[at] == after[at]) return false;
    }
    return true;
  });
}

/// Throws unless the image was as `step` left it when the `later` step began, or now if there is none.
/// `actual` is its fingerprint at that moment.
void check_unchanged(ImageFile& image, unsigned step, const std::optional<Fingerprint>& actual,
                     const Change& change, const Change& later) {
  const Path folder = image.history().folder_of(step);
  const std::optional<Fingerprint> expected = Fingerprint::read(folder / "after");
  const bool has_fingerprints = stamp_of(folder / "before").has_value();
  if (expected && actual && expected->matches(*actual)) return;
  if (!has_fingerprints && actual && dates_agree(image, folder, actual->modified)) return;
  if (!actual && is_overwritten_by(change, later)) return;

  const auto refusal = [&](std::string_view verb) {
    return image.about(
        fmt::format("not restored, since something else {} it after save {}, and undoing that save could "
                    "damage other files",
                    verb, step));
  };
  if (expected && actual && expected->hash && actual->hash) throw UserError(refusal("changed"));
  // A date also changes when a file is copied, so only the user can know.
  const Path confirmation = folder / "unchanged";
  if (stamp_of(confirmation)) return;
  throw UserError(refusal("may have changed") + ". If you are sure that nothing did, say so with: touch " +
                  shell_word(confirmation));
}

/// Returns the sectors that the steps touched, as they were before all of them.
Sectors plan(ImageFile& image, const std::vector<unsigned>& steps) {
  Sectors wanted;
  std::optional<Fingerprint> actual = Fingerprint::of(image.file());
  Change later;
  for (const unsigned step : steps) {
    const Path folder = image.history().folder_of(step);
    Change change{.before = read_sectors(folder / "old")};
    for (const auto& [index, sector] : change.before) {
      if (index >= image.sector_count()) {
        throw UserError(image.about("its history belongs to a larger image"));
      }
      change.after[index] = wanted.contains(index) ? wanted.at(index) : sector_in(image.file(), index);
    }
    if (change.before == change.after) continue;

    check_unchanged(image, step, actual, change, later);
    for (const auto& [index, sector] : change.before) wanted[index] = sector;
    actual = Fingerprint::read(folder / "before");
    later = std::move(change);
  }
  return wanted;
}

}  // namespace

void restore_image(const Path& path, std::optional<unsigned> first, const Notify& notify) {
  ImageFile image(path);
  History& history = image.history();
  const History::Lock lock(history);
  image.recover(notify);
  image.reopen();
  const std::vector<unsigned> steps = history.steps_back_to(first);
  Sectors wanted = plan(image, steps);
  const Sectors old = image.keep_differences(wanted);

  if (wanted.empty()) {
    notify(image.about("already as it was"));
  } else if (is_write_protected(path)) {
    throw UserError(image.about("not restored, since it is read-only"));
  } else if (const auto step = image.write(wanted, old)) {
    notify(image.about(
        fmt::format("restored {} sectors; to undo: {}", wanted.size(), history.undo_command(*step))));
  } else {
    throw UserError(image.about("not restored, since something else is changing it"));
  }
  history.mark_as_restore(steps.back());
  fs::remove(history.root() / "unfinished");
}

}  // namespace beamsim::card
