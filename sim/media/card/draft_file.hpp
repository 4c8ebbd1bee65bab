#pragma once

#include <functional>

#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

/// A file that appears whole or not at all. It is written and synced under a name of its own, and then
/// renamed.
class DraftFile : NonCopyable {
 public:
  using Fill = std::function<void(File&)>;

  /// `path` must be unused, and on the file system that the file is meant for.
  DraftFile(Path path, const Fill& fill);
  /// Without `commit`, leaves nothing behind.
  ~DraftFile() { discard(); }

  const Path& path() const { return path_; }
  void commit(const Path& target);

 private:
  void discard();

  Path path_;
};

}  // namespace beamsim::card
