#pragma once

#include <map>

#include "sim/analysis/lines/line_timing.hpp"
#include "sim/analysis/profile/trace.hpp"
#include "sim/host/output_file.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

/// Writes a few frames in Chrome's trace format: frames, lines with their slack, and calls.
class ChromeTrace : FrameObserver, LineObserver {
 public:
  static constexpr u64 max_frames = 10;

  /// `title` names the run in the viewer.
  ChromeTrace(Machine& machine, LineTiming& timing, const Symbols& symbols, const std::string& path,
              std::string_view title, u64 first_frame);

  /// Call it between short runs: it traces instructions only around the frames that it wants.
  void update();
  void finish();

 private:
  enum Track { frames = 1, lines, core };

  void frame_ended(const VideoFrame& frame, bool complete) override;
  void line_timed(const LineWork& work) override;
  void add_calls(Cycle until);
  void add_slice(Track track, const std::string& name, Cycle start, Cycle end,
                 const std::string& arguments = "");
  double microseconds(Cycle time);

  Machine& machine_;
  const Symbols& symbols_;
  OutputFile file_;
  u64 first_frame_;
  std::optional<Trace> trace_;
  std::string text_;  // Not yet in the file.
  std::map<std::string, std::string> quoted_;
  Cycle line_end_ = 0;
  Cycle charted_to_ = 0;
  Cycle frame_end_ = 0;
};

}  // namespace beamsim
