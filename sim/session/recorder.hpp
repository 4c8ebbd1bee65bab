#pragma once

#include <string>
#include <vector>

#include "sim/media/scripts/input_script.hpp"

namespace beamsim {

/// Keeps the input for `--record`. A script repeats one run from power-on, but the window can start again. So
/// the file gets the last run that had input, and each earlier one gets a numbered file beside it.
class Recorder {
 public:
  explicit Recorder(std::string path) : path_(std::move(path)) {}

  /// Takes a run that is about to end.
  void add(Recording run);
  /// Writes what has not been written. False if something could not be; the user has been told, and the next
  /// call tries again.
  bool save();

  /// The numbered files so far.
  const std::vector<std::string>& earlier_files() const { return earlier_files_; }

 private:
  std::string path_;
  std::vector<Recording> runs_;  // The last is for `path_`. Earlier ones leave once they are written.
  std::vector<std::string> earlier_files_;
};

}  // namespace beamsim
