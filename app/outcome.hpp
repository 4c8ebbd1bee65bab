#pragma once

#include <string>
#include <vector>

#include "app/commands.hpp"
#include "sim/analysis/lines/heat_map.hpp"
#include "sim/session/post_mortem.hpp"

namespace beamsim {

/// How a run ended.
struct Outcome {
  enum class End { frames, seconds, exit, crash, no_video, interrupted };

  End end = End::frames;
  ExitStatus status = ExitStatus::done;
  std::string message;  ///< Where the firmware crashed, stuck or exited.
  std::vector<std::string> failed_checks;
  double host_seconds = 0;
  PostMortem post_mortem;
};

/// The report, as JSON. docs/report.md describes it.
std::string make_report(Session& session, const Outcome& outcome);
/// One screen about the line timing.
std::string make_summary(Session& session, const Outcome& outcome);
/// Hazards, notes, failed checks and how the run ended, if badly.
std::string make_diagnostics(Session& session, const Outcome& outcome);
/// The session must have a profile.
std::string make_page(Session& session, const Outcome& outcome, const HeatMap& heat);

// Parts of those.
std::string json_string(std::string_view text);
/// A line of the summary.
std::string field(std::string_view label, std::string_view text);
/// Both are empty without a profile.
std::string profile_summary(Session& session);
std::string blame_summary(Session& session, const LineWork& work);
/// All that is known of one line, under a title of one line.
std::string blame_tables(const LineWork& work, const Blame& blame, const Image& image);

}  // namespace beamsim
