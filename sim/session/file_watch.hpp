#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

/// Notices when files, or any in a folder, have changed and then been left alone for a moment. A card's
/// history and beamsim's own outputs do not count.
class FileWatch {
 public:
  /// The files' present contents do not count as a change.
  explicit FileWatch(std::vector<std::string> paths = {});

  /// True once for each change. It polls only a few times a second, and less often in a large folder.
  bool settled_change();
  /// Runs `write`, and does not count what that does as a change.
  template <class Write>
  void excuse(Write write) {
    const bool unchanged = fingerprint() == accepted_;
    write();
    if (unchanged) accepted_ = seen_ = fingerprint();
  }

 private:
  u64 fingerprint() const;

  std::vector<std::string> paths_;
  u64 accepted_;
  u64 seen_;
  std::chrono::steady_clock::time_point next_poll_;
};

}  // namespace beamsim
