#include "sim/media/card/folder/folder_step.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace beamsim::card {

Path FolderStep::host_path(const std::string& path) const {
  if (!stays_inside(folder_, path) || fs::is_symlink(folder_ / path)) {
    throw fs::filesystem_error("", folder_ / path, make_error_code(std::errc::operation_not_permitted));
  }
  return folder_ / path;
}

void FolderStep::append(const char* record, const std::string& text) {
  HostFile(history_.step_folder() / record, HostFile::creating).append(text);
}

/// Records what is at `path`, before it is changed.
void FolderStep::record_original(const std::string& path) {
  if (recorded_.contains(path)) return;
  const Path present = host_path(path);
  const Path kept = history_.step_folder() / "old" / path;
  begun_ = true;
  append("hashes", "");  // Even a step that writes no file has this record.
  if (fs::is_regular_file(present)) {
    history_.back_up(present, kept);
  } else if (fs::is_directory(present)) {
    fs::create_directories(kept);
  } else {
    append("created", path + '\n');
  }
  recorded_.insert(path);
}

void FolderStep::install(const std::string& path, AtomicFile& draft) {
  const Path target = host_path(path);
  make_folder(Path(path).parent_path());
  record_original(path);
  const Path& draft_path = draft.close();
  append("hashes", fmt::format("{} {}\n", HostFile(draft_path).hash(), path));
  std::error_code ignored;  // Some file systems have no permissions to set.
  if (fs::is_regular_file(target)) fs::permissions(draft_path, fs::status(target).permissions(), ignored);
  draft.commit(target);
  changes_.push_back("wrote " + path);
}

void FolderStep::remove(const std::string& path) {
  const Path target = host_path(path);
  if (!fs::is_regular_file(target) && !(fs::is_directory(target) && fs::is_empty(target))) return;
  record_original(path);
  fs::remove(target);
  changes_.push_back("deleted " + path);
}

void FolderStep::make_folder(const std::string& path) {
  Path reached;
  for (const Path& part : Path(path)) {
    reached /= part;
    const Path target = host_path(reached);
    if (fs::is_directory(target)) continue;
    if (!fs::exists(target)) record_original(reached);
    fs::create_directory(target);
    changes_.push_back("made " + reached.string() + "/");
  }
}

std::optional<std::string> FolderStep::finish() {
  constexpr size_t max_listed = 8;
  if (changes_.empty()) {
    if (begun_) history_.discard(history_.step());
    return std::nullopt;
  }
  std::string text = folder_.string() + ": ";
  for (size_t i = 0; i < std::min(changes_.size(), max_listed); ++i) {
    text += (i == 0 ? "" : ", ") + changes_[i];
  }
  if (changes_.size() > max_listed) text += fmt::format(" and {} more", changes_.size() - max_listed);
  return text + "; to undo: " + history_.undo_command(history_.step());
}

}  // namespace beamsim::card
