#pragma once

#include <map>

#include "sim/host/output_file.hpp"
#include "sim/session/session.hpp"

namespace beamsim {

/// Writes the first frames that count in Chrome's trace format: frames, lines with their slack, and calls.
class ChromeTrace : FrameObserver {
 public:
  static constexpr u64 max_frames = 10;

  /// The session must not run after this is gone.
  ChromeTrace(Session& session, std::string path);

  /// Call it between short runs: it traces instructions only around the frames that it wants.
  void update();
  void finish();

 private:
  enum Track { frames = 1, lines, core };

  void frame_ended(const VideoFrame& frame, bool complete) override;
  void add_line(const LineWork& work);
  void add_calls(Cycle until);
  void add_slice(Track track, const std::string& name, Cycle start, Cycle end,
                 const std::string& arguments = "");
  double microseconds(Cycle time);

  Session& session_;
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
