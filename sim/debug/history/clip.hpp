#pragma once

#include <future>

#include "sim/debug/control/debugger.hpp"
#include "sim/host/output_file.hpp"

namespace beamsim {

/// Saves the last frames before the debugger's place in the history, losslessly, as an animated PNG. It works
/// a little at a time, so that a window stays responsive.
class Clip : NonCopyable {
 public:
  static constexpr double max_seconds = 10;

  /// Throws `UserError` if there is no frame, as `advance` does if the file cannot be written.
  Clip(Debugger& debugger, std::string path);

  /// False once the file is complete.
  bool advance();
  /// From 0 to 1.
  float progress() const { return 1 - static_cast<float>(last_ + 1 - next_) / static_cast<float>(count_); }
  const std::string& path() const { return path_; }

 private:
  void add_chunk(std::string_view type, std::string_view data);
  void add_frame(std::string_view png);

  Debugger& debugger_;
  std::string path_;
  OutputFile file_;
  VideoMode mode_;
  u64 next_ = 0;
  u64 last_ = 0;
  u32 count_ = 0;
  u32 delay_ = 0;
  u32 sequence_ = 0;
  std::vector<std::future<std::string>> encoding_;
};

}  // namespace beamsim
