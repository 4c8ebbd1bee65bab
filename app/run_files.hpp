#pragma once

#include <sndfile.h>

#include <memory>
#include <optional>

#include "app/chrome_trace.hpp"
#include "app/outcome.hpp"
#include "sim/host/output_file.hpp"
#include "sim/host/paths.hpp"
#include "sim/report/gif_clip.hpp"

namespace beamsim {

/// The files that a run was asked for. Making it refuses any that could not be written, before the run.
class RunFiles {
 public:
  static constexpr std::string_view standard_output = "-";
  /// A WAV file holds 4 GiB.
  static constexpr unsigned max_sound_hours = 6;

  /// Those that `Run` is to keep apart from the inputs.
  static std::vector<FileUse> outputs_of(const BatchOptions& options);

  RunFiles(Session& session, const BatchOptions& options);

  /// Writes what has come up. Call it about once a video frame.
  void update();
  /// Saves all but the report. False if any could not be written. The user has been told, and has the others.
  bool finish(const Outcome& outcome);
  /// It comes last, since it holds the exit status.
  bool save_report(const Outcome& outcome);

 private:
  void write_sound();
  bool sound_is_full() const { return session_.counts().seconds > max_sound_hours * 3600; }

  Session& session_;
  const BatchOptions& options_;
  std::optional<OutputFile> screenshot_;
  std::optional<OutputFile> report_;
  std::optional<OutputFile> page_;
  std::optional<HeatMap> heat_;
  std::optional<ChromeTrace> trace_;
  std::optional<GifClip> clip_;
  std::optional<Waveform> waveform_;
  std::optional<OutputFile> wav_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
};

}  // namespace beamsim
