#include "sim/media/card/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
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
  if (!is_real_folder(path)) return sizes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (const auto stamp = stamp_of(entry)) sizes.push_back(stamp->size);
  }
  return sizes;
}

}  // namespace

std::string encode_sectors(const Sectors& sectors) {
  std::string records;
  for (const auto& [index, sector] : sectors) {
    records.append(reinterpret_cast<const char*>(&index), sizeof index);
    records.append(reinterpret_cast<const char*>(sector.data()), sector.size());
  }
  return records;
}

Sectors read_sectors(const Path& path) {
  constexpr size_t record_size = sizeof(u32) + sd::sector_size;
  const std::string records = contents_of(path);
  Sectors sectors;
  for (size_t at = 0; at + record_size <= records.size(); at += record_size) {
    u32 index = 0;
    std::memcpy(&index, &records[at], sizeof index);
    std::memcpy(sectors[index].data(), &records[at + sizeof index], sd::sector_size);
  }
  return sectors;
}

std::optional<unsigned> number_in(const Path& path) {
  unsigned number = 0;
  return std::istringstream(contents_of(path)) >> number ? std::optional(number) : std::nullopt;
}

// The folder around the history is what is locked: the history may not exist yet, and a save may replace an
// image with another file.
History::Lock::Lock(History& history) : history_(history), folder_(history.root_.parent_path()) {
  folder_.lock();
  history_.remove_leftovers();
}

History::Lock::~Lock() {
  history_.step_.reset();
  history_.remove_leftovers();
}

History::~History() {
  std::error_code ignored;
  if (run_folder_) fs::remove_all(run_folder_->path(), ignored);
}

void History::remove_leftovers() noexcept {
  try {
    if (!exists()) return;
    for (const Path& path : entries_of(root_)) {
      const bool is_of_ended_run = path.extension() == ".run" && HostFile(path).try_lock();
      if (is_of_ended_run || path.extension() == AtomicFile::draft_ending) fs::remove_all(path);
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
  const auto has = [&](const char* name) { return path_exists(folder_of(step) / name); };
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
    undone_from = number_in(folder_of(*step) / "undoes");
    if (!undone_from) return {all.begin(), step + 1};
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
  while (path_exists(folder_of(next))) ++next;
  fs::create_directory(folder_of(next));
  return step_.emplace(next);
}

void History::mark_as_restore(unsigned first) {
  draft_of(std::to_string(first) + '\n')->commit(step_folder() / "undoes");
}

void History::discard(unsigned step) {
  const auto is_set_aside = [](const Path& part) {
    return (part.filename() == "new" || part.filename() == "unsaved") && !file_sizes(part).empty();
  };
  std::vector<Path> parts = entries_of(folder_of(step));
  if (std::ranges::none_of(parts, is_set_aside)) parts = {folder_of(step)};
  for (const Path& part : parts) {
    if (is_set_aside(part)) continue;
    // It is renamed first, so that a kill does not leave half of it in use.
    const Path discarded = AtomicFile::draft_path(root_);
    fs::rename(part, discarded);
    fs::remove_all(discarded);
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

std::unique_ptr<AtomicFile> History::draft(const std::function<void(HostFile&)>& fill) const {
  make_root();
  auto draft = std::make_unique<AtomicFile>(root_);
  fill(draft->file());
  draft->file().sync();
  draft->close();
  return draft;
}

std::unique_ptr<AtomicFile> History::draft_of(std::string_view bytes) const {
  return draft([&](HostFile& file) { file.append(bytes); });
}

std::unique_ptr<AtomicFile> History::draft_copy(const Path& file) const {
  return draft([&](HostFile& copy) { copy.copy_from(HostFile(file)); });
}

void History::back_up(const Path& file, const Path& target) const {
  fs::create_directories(target.parent_path());
  std::error_code link_error;
  fs::create_hard_link(file, target, link_error);
  if (!link_error) return;
  draft_copy(file)->commit(target);
  fs::last_write_time(target, fs::last_write_time(file));
}

Path History::retain(const Path& file) {
  make_root();
  while (!run_folder_ || !fs::exists(run_folder_->path())) {
    const Path folder = AtomicFile::draft_path(root_).replace_extension(".run");
    if (fs::create_directory(folder)) run_folder_.emplace(folder).lock();
  }
  Path place = AtomicFile::draft_path(run_folder_->path()).replace_extension();
  back_up(file, place);
  return place;
}

std::string History::set_aside(const Sectors& sectors) {
  return "the sectors meant for it are in " +
         set_aside(*draft_of(encode_sectors(sectors)), "unsaved").string();
}

Path History::set_aside(AtomicFile& draft, const Path& name) {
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
