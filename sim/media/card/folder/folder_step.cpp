#include "sim/media/card/folder/folder_step.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <utility>

namespace beamsim::card {

Path FolderStep::host_path(const std::string& path) const {
  if (!stays_inside(folder_, path) || fs::is_symlink(folder_ / path)) {
    throw fs::filesystem_error("", folder_ / path, make_error_code(std::errc::operation_not_permitted));
  }
  return folder_ / path;
}

void FolderStep::append(const char* record, const std::string& text) {
  File(history_.folder_of(history_.step()) / record, O_WRONLY | O_CREAT).append(text);
}

/// Records what is at `path`, before it is changed.
void FolderStep::remember(const std::string& path) {
  if (remembered_.contains(path)) return;
  const Path present = host_path(path);
  const Path kept = history_.folder_of(history_.step()) / "old" / path;
  begun_ = true;
  append("left", "");  // Even a step that writes no file has this record.
  if (fs::is_regular_file(present)) {
    history_.keep(present, kept);
  } else if (fs::is_directory(present)) {
    fs::create_directories(kept);
  } else {
    append("created", path + '\n');
  }
  remembered_.insert(path);
}

void FolderStep::install(const std::string& path, DraftFile& draft) {
  const Path target = host_path(path);
  make_folder(Path(path).parent_path());
  remember(path);
  append("left", fmt::format("{} {}\n", File(draft.path(), O_RDONLY).hash(), path));
  std::error_code ignored;  // Some file systems have no permissions to set.
  if (fs::is_regular_file(target)) fs::permissions(draft.path(), fs::status(target).permissions(), ignored);
  draft.commit(target);
  changes_.push_back("wrote " + path);
}

bool FolderStep::remove(const std::string& path) {
  const Path target = host_path(path);
  if (!fs::is_regular_file(target) && !(fs::is_directory(target) && fs::is_empty(target))) return false;
  remember(path);
  fs::remove(target);
  changes_.push_back("deleted " + path);
  return true;
}

void FolderStep::make_folder(const std::string& path) {
  Path reached;
  for (const Path& part : Path(path)) {
    reached /= part;
    const Path target = host_path(reached);
    if (fs::is_directory(target)) continue;
    if (!fs::exists(target)) remember(reached);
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

StepRecord::StepRecord(Path step_folder) : folder_(std::move(step_folder)) {
  std::string path;
  std::istringstream created(text_in(folder_ / "created"));
  while (std::getline(created, path)) before_.emplace(path, Version{});

  std::istringstream left(text_in(folder_ / "left"));
  for (u64 hash = 0; left >> hash && std::getline(left.ignore(), path);) hashes_[path] = hash;

  const Path old = folder_ / "old";
  if (!fs::is_directory(fs::symlink_status(old))) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(old)) {
    before_.emplace(entry.path().lexically_relative(old),
                    Version{entry.symlink_status().type(), entry.path()});
  }
}

bool StepRecord::left(const std::string& path, const Path& file) const {
  if (stamp_of(folder_ / "left")) {
    const auto found = hashes_.find(path);
    return found != hashes_.end() && found->second == File(file, O_RDONLY).hash();
  }
  // 0.2.0 wrote the file under `new` and then moved it out, which dated that folder just after the file.
  constexpr std::chrono::minutes longest_save{10};
  const Path staging = (folder_ / "new" / path).parent_path();
  if (!fs::is_directory(staging)) return false;
  const fs::file_time_type written = fs::last_write_time(file);
  const fs::file_time_type moved = fs::last_write_time(staging);
  return written <= moved && written >= moved - longest_save;
}

}  // namespace beamsim::card
