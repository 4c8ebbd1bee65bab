#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/media/card/history.hpp"

namespace beamsim::card {

/// Changes a folder in a way that can be undone, and that leaves every file whole at every moment. It needs
/// the history's lock. Paths are relative to the folder, and one that passes through a link is refused. A
/// step of the history holds:
///
///     old/      what was replaced or deleted, under its own path
///     created   the paths that did not exist before, one a line
///     left      the hash and path of each file that was written, one a line; 0.2.0 did not write this
class FolderStep {
 public:
  FolderStep(Path folder, History& history) : folder_(std::move(folder)), history_(history) {}

  void install(const std::string& path, DraftFile& draft);
  /// Removes a file, or a folder if it is empty. False if it did not.
  bool remove(const std::string& path);
  void make_folder(const std::string& path);

  /// Ends the step. Returns what it did and how to undo it, or nothing if it changed nothing.
  std::optional<std::string> finish();

 private:
  Path host_path(const std::string& path) const;
  void remember(const std::string& path);
  void append(const char* record, const std::string& text);

  Path folder_;
  History& history_;
  bool begun_ = false;
  std::set<std::string> remembered_;
  std::vector<std::string> changes_;
};

/// What is or was at a path: a file whose contents are in `file`, a folder, or nothing.
struct Version {
  fs::file_type type = fs::file_type::not_found;
  Path file;
};

/// What a `FolderStep` has recorded.
class StepRecord {
 public:
  explicit StepRecord(Path step_folder);

  /// What each path that the step touched was before it.
  const std::map<std::string, Version>& before() const { return before_; }
  /// True if `file` is what the step wrote at `path`.
  bool left(const std::string& path, const Path& file) const;

 private:
  Path folder_;
  std::map<std::string, Version> before_;
  std::map<std::string, u64> hashes_;
};

}  // namespace beamsim::card
