#pragma once

#include "sim/media/card/history.hpp"

namespace beamsim::card {

/// Changes a folder in a way that can be undone, and that leaves every file whole at every moment. It needs
/// the history's lock. Paths are relative to the folder, and one that passes through a link is refused. A
/// step of the history holds:
///
///     old/      what was replaced or deleted, under its own path
///     created   the paths that did not exist before, one a line
///     hashes    the hash and path of each file that was written, one a line; 0.2.0 did not write this
class FolderStep {
 public:
  FolderStep(Path folder, History& history) : folder_(std::move(folder)), history_(history) {}

  void install(const std::string& path, AtomicFile& draft);
  /// Removes a file, or a folder if it is empty.
  void remove(const std::string& path);
  void make_folder(const std::string& path);

  /// Ends the step. Returns what it did and how to undo it, or nothing if it changed nothing.
  std::optional<std::string> finish();

 private:
  Path host_path(const std::string& path) const;
  void record_original(const std::string& path);
  void append(const char* record, const std::string& text);

  Path folder_;
  History& history_;
  bool begun_ = false;
  std::set<std::string> recorded_;
  std::vector<std::string> changes_;
};

}  // namespace beamsim::card
