#include "sim/media/card/history.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/text.hpp"
#include "base/user_error.hpp"

namespace beamsim::card {
namespace {

std::vector<Path> entries_of(const Path& folder) { return {fs::directory_iterator(folder), {}}; }

/// The sizes of the file at `path`, or of all the files under it.
std::vector<u64> file_sizes(const Path& path) {
  if (const auto stamp = stamp_of(path)) return {stamp->size};
  std::vector<u64> sizes;
  if (!fs::is_directory(fs::symlink_status(path))) return sizes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (const auto stamp = stamp_of(entry)) sizes.push_back(stamp->size);
  }
  return sizes;
}

}  // namespace

// The folder around the history is what is locked: the history may not exist yet, and a save may replace an
// image with another file.
History::Lock::Lock(History& history) : history_(history), folder_(history.root_.parent_path(), O_RDONLY) {
  folder_.lock();
  history_.tidy();
}

History::Lock::~Lock() {
  history_.step_.reset();
  history_.tidy();
}

History::~History() {
  std::error_code ignored;
  if (run_folder_) fs::remove_all(run_folder_->path(), ignored);
}

void History::tidy() noexcept {
  try {
    if (!exists()) return;
    for (const Path& path : entries_of(root_)) {
      const std::string name = path.filename();
      if (name.starts_with("draft-") || (name.starts_with("run-") && File(path, O_RDONLY).try_lock())) {
        fs::remove_all(path);
      }
    }
    const std::vector<unsigned> numbers = numbered_folders();
    if (!numbers.empty() && !can_undo(numbers.front())) discard(numbers.front());
  } catch (const std::exception&) {
    return;  // A history that cannot be changed does not stop the card from being read.
  }
}

std::vector<unsigned> History::numbered_folders() const {
  std::vector<unsigned> found;
  if (!exists()) return found;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    const std::string name = entry.path().filename();
    unsigned step = 0;
    std::from_chars(name.data(), name.data() + name.size(), step);
    if (name == std::to_string(step) && fs::is_directory(entry.symlink_status())) found.push_back(step);
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

bool History::can_undo(unsigned step) const {
  const auto has = [&](const char* name) { return fs::exists(fs::symlink_status(folder_of(step) / name)); };
  // These are the drafts of 0.2.0, left by a save that was killed before it touched the image.
  if (has("image") || has("marker")) return false;
  return has("old") || has("created") || has("undoes");
}

std::vector<unsigned> History::steps() const {
  std::vector<unsigned> found = numbered_folders();
  std::erase_if(found, [&](unsigned step) { return !can_undo(step); });
  return found;
}

std::vector<unsigned> History::steps_back_to(std::optional<unsigned> first) const {
  const std::vector<unsigned> all = steps();
  if (all.empty()) throw UserError(card_.string() + ": nothing to restore, since nothing was saved to it");
  if (first && (*first < all.back() || *first > all.front())) {
    throw UserError(fmt::format("{}: no step {}; they run from {} to {}", card_.string(), *first, all.back(),
                                all.front()));
  }
  if (first) return {all.begin(), std::ranges::upper_bound(all, *first, std::greater{})};

  std::optional<unsigned> undone_from;
  for (auto step = all.begin(); step != all.end(); ++step) {
    if (undone_from && *step >= *undone_from) continue;
    unsigned undone = 0;
    if (!(std::istringstream(text_in(folder_of(*step) / "undoes")) >> undone)) return {all.begin(), step + 1};
    undone_from = undone;
  }
  throw UserError(card_.string() + ": nothing more to restore, since every save in its history is undone");
}

std::string History::undo_command(unsigned step) const {
  return fmt::format("beamsim restore {} {}", shell_word(card_), step);
}

void History::make_root() const {
  fs::create_directory(root_);
  if (!exists()) throw fs::filesystem_error("", root_, make_error_code(std::errc::not_a_directory));
}

unsigned History::step() {
  if (step_) return *step_;
  make_root();
  const std::vector<unsigned> taken = numbered_folders();
  unsigned next = taken.empty() ? 1 : taken.front() + 1;
  while (fs::exists(fs::symlink_status(folder_of(next)))) ++next;
  fs::create_directory(folder_of(next));
  return step_.emplace(next);
}

void History::mark_as_restore(unsigned first) {
  write_text(folder_of(step()) / "undoes", std::to_string(first) + '\n');
}

void History::discard(unsigned step) {
  std::vector<Path> parts = entries_of(folder_of(step));
  const bool has_set_aside =
      0 != std::erase_if(parts, [](const Path& part) {
        return (part.filename() == "new" || part.filename() == "unsaved") && !file_sizes(part).empty();
      });
  if (!has_set_aside) parts = {folder_of(step)};
  for (const Path& part : parts) {
    const Path doomed = draft_path();  // Renamed first, so that a kill does not leave half of it in use.
    fs::rename(part, doomed);
    fs::remove_all(doomed);
  }
  if (step_ == step) step_.reset();
}

void History::prune() {
  try {
    const std::vector<unsigned> all = steps();
    size_t kept = 0;
    for (u64 bytes = 0; kept < std::min(all.size(), max_steps); ++kept) {
      for (const u64 size : file_sizes(folder_of(all[kept]) / "old")) bytes += size;
      if (bytes > max_bytes && kept > 0) break;
    }
    for (size_t index = all.size(); index > kept; --index) discard(all[index - 1]);
  } catch (const fs::filesystem_error&) {
    return;  // The save has succeeded all the same, and the next one prunes again.
  }
}

Path History::draft_path() { return root_ / fmt::format("draft-{}", ++names_used_); }

std::unique_ptr<DraftFile> History::draft(const DraftFile::Fill& fill) {
  make_root();
  return std::make_unique<DraftFile>(draft_path(), fill);
}

void History::write_text(const Path& path, std::string_view text) {
  draft([&](File& file) { file.append(text); })->commit(path);
}

void History::keep(const Path& file, const Path& target) {
  fs::create_directories(target.parent_path());
  std::error_code no_links;
  fs::create_hard_link(file, target, no_links);
  if (!no_links) return;
  draft([&](File& copy) { copy.copy_from(File(file, O_RDONLY)); })->commit(target);
  fs::last_write_time(target, fs::last_write_time(file));
}

Path History::hold(const Path& file) {
  if (!run_folder_ || !fs::exists(run_folder_->path())) {
    make_root();
    std::string pattern = root_ / "run-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw_errno(root_);
    run_folder_.emplace(pattern, O_RDONLY).lock();
  }
  Path place = run_folder_->path() / std::to_string(++names_used_);
  keep(file, place);
  return place;
}

Path History::set_aside(DraftFile& draft, const Path& name) {
  // Firmware may have made a folder of what was a file, or the reverse.
  const auto has_room = [&](const Path& folder) {
    return fs::exists(folder) && stays_inside(folder, name) && !fs::is_directory(folder / name);
  };
  const unsigned number = aside_step_ && has_room(folder_of(*aside_step_)) ? *aside_step_ : step();
  Path place = folder_of(number) / name;
  fs::create_directories(place.parent_path());
  draft.commit(place);
  aside_step_ = number;
  return place;
}

}  // namespace beamsim::card
