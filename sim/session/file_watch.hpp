#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/host/host_file.hpp"

namespace beamsim {

/// Notices when files, or any in a folder, have changed and then been left alone for a moment. A card's
/// history and beamsim's own outputs do not count.
class FileWatch {
 public:
  /// The files' present contents do not count as a change. Nor does a file for which `is_as_saved` holds,
  /// given its canonical path: that is how the firmware's own saves are told from the user's edits.
  FileWatch(std::vector<std::string> paths, std::function<bool(const fs::path&)> is_as_saved);

  /// True once for each change. It polls only a few times a second, and less often in a large folder.
  bool settled_change();

 private:
  using Stamps = std::map<std::string, FileStamp>;

  Stamps read_stamps() const;
  /// Whether `stamps` has a file that `others` lacks or has in another version, and that we did not save.
  bool has_edit(const Stamps& stamps, const Stamps& others) const;

  std::vector<std::string> paths_;
  std::function<bool(const fs::path&)> is_as_saved_;
  Stamps accepted_;
  Stamps seen_;
  std::chrono::steady_clock::time_point next_poll_;
};

}  // namespace beamsim
