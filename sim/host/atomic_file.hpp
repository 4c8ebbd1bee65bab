#pragma once

#include "sim/host/host_file.hpp"

namespace beamsim {

/// A file that appears whole or not at all, even if the program is killed. It is written as a draft, which
/// has no name where the file system allows that, and then renamed. Failures throw `fs::filesystem_error`.
class AtomicFile : NonCopyable {
 public:
  static constexpr std::string_view draft_ending = ".part";
  /// Returns a new name for a draft in `folder`.
  static fs::path draft_path(const fs::path& folder);

  /// `folder` must be on the file system that the file is meant for.
  explicit AtomicFile(fs::path folder);
  /// Without `commit`, leaves nothing behind.
  ~AtomicFile();

  HostFile& file() { return *file_; }
  const HostFile& file() const { return *file_; }
  /// Ends the writing and frees the descriptor, so that many drafts can wait. Returns the draft's path.
  const fs::path& close();
  void commit(const fs::path& target);

 private:
  fs::path folder_;
  fs::path draft_;  // Empty while the draft has no name.
  std::optional<HostFile> file_;
};

}  // namespace beamsim
