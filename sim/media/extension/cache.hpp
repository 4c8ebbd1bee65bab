#pragma once

#include "sim/host/host_file.hpp"

namespace beamsim::extension {

/// The user's folder of compiled modules. It is locked while this object lives, so other processes wait.
class Cache : NonCopyable {
 public:
  /// Throws `UserError`.
  Cache();
  ~Cache();

  /// A folder for one build, which starts empty.
  fs::path build_folder() const { return folder_ / "workshop"; }
  /// Returns where an entry is, or would be. One that exists counts as used.
  fs::path entry(const std::string& name) const;
  /// Makes a finished file of the build an entry, and evicts the least recently used ones.
  void insert(const char* file, const fs::path& entry) const;

 private:
  fs::path folder_;
  std::optional<HostFile> lock_;
};

}  // namespace beamsim::extension
