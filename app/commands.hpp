#pragma once

#include <optional>
#include <string>

#include "sim/report/waveform.hpp"
#include "sim/session/run.hpp"

namespace beamsim {

enum class ExitStatus {
  done = 0,
  failed = 1,           ///< A check failed, or the firmware exited with failure.
  bad_usage = 2,        ///< Or a bad file.
  crashed = 3,          ///< Or no video came.
  internal_error = 70,  ///< A fault in beamsim itself, or the host has run out of memory.
  interrupted = 130,
};

/// What `beamsim run` is told besides `RunOptions`.
struct BatchOptions {
  static constexpr u64 default_frames = 600;

  std::optional<u64> frames;
  std::optional<double> seconds;
  std::optional<double> timeout;  ///< Simulated seconds without a frame.
  std::string screenshot;
  std::string wav;
  std::string report;
  std::string html;
  std::string trace;
  std::string clip;
  std::string vcd;
  std::optional<FrameRange> vcd_frames;
  std::optional<u16> gdb_port;
  bool check = false;
  std::optional<i64> min_slack;

  bool checks() const { return check || min_slack; }
  /// `never` if the run is measured in seconds alone.
  u64 last_frame(Session& session) const {
    if (seconds && !frames) return never;
    const u64 first = session.monitor().frames() - session.counts().frames;
    return frames ? first + *frames : std::max(first + default_frames, session.script_frames());
  }
};

ExitStatus run_command(RunOptions run_options, const BatchOptions& options);
ExitStatus compare_command(const std::string& path_a, const std::string& path_b);
ExitStatus info_command(const SessionOptions& options);

}  // namespace beamsim
