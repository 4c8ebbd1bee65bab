#include "sim/testing/compare/build_comparison.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "sim/host/signals.hpp"
#include "sim/media/pictures/difference.hpp"
#include "sim/report/profile_summary.hpp"
#include "sim/report/report.hpp"
#include "sim/testing/compare/in_step.hpp"

namespace beamsim {
namespace {

std::string uneven_game_frames(const std::array<PlayLog, 2>& logs, u64 last_frame) {
  const auto& [a, b] = logs;
  for (size_t i = 0; i < std::max(a.starts.size(), b.starts.size()); ++i) {
    const u64 in_a = i < a.starts.size() ? a.starts[i].frame : never;
    const u64 in_b = i < b.starts.size() ? b.starts[i].frame : never;
    if (std::min(in_a, in_b) > last_frame) break;
    if (in_a != in_b) return fmt::format("{} began game frame {} sooner", in_a < in_b ? 'A' : 'B', i + 1);
  }
  return "";
}

std::string uneven_fetches(const std::array<PlayLog, 2>& logs, u64 last_frame) {
  constexpr i64 tolerance_lines = 2;
  const auto& [first, second] = std::tie(logs[0].fetches, logs[1].fetches);
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    const FetchLog::Fetch& a = first[i];
    const FetchLog::Fetch& b = second[i];
    if (std::min(a.input.at.frame, b.input.at.frame) > last_frame) break;
    if (a.frame != b.frame || a.game_frame != b.game_frame ||
        std::abs(static_cast<i64>(a.line - b.line)) > tolerance_lines)
      return fmt::format("they fetched the input \"{}\" of frame {} at different times",
                         format_event(a.input.event), a.input.at.frame);
  }
  return "";
}

/// What, other than a fault, can have made the builds part by that frame. Empty if nothing can.
std::string uneven_pace(const FreePlay& play, u64 frame) {
  if (std::string cause = uneven_game_frames(play.logs, frame); !cause.empty()) return cause;
  if (std::string cause = uneven_fetches(play.logs, frame); !cause.empty()) return cause;
  return play.is_unsettled ? fmt::format("the game was still at work as frame {} was drawn", frame) : "";
}

std::string describe_moment(const PictureDifference& difference) {
  if (difference.game_frame == 0) return fmt::format("frame {}", difference.frame);
  return fmt::format("game frame {} ({}frame {})", difference.game_frame,
                     difference.is_frame_exact ? "" : "about ", difference.frame);
}

std::string picture_verdict(const BuildComparison& found) {
  if (!found.obstacle.empty()) return "not compared to the end, because " + found.obstacle;
  if (const auto& difference = found.difference) {
    return fmt::format("differ first in {}. In B, {}", describe_moment(*difference),
                       describe_difference(difference->pictures[0], difference->pictures[1]));
  }
  if (found.frames == 0) return "none in either build";
  if (found.game_frames == 0)
    return fmt::format("the same in all {}; no game frame was found", counted(found.frames, "frame"));
  std::string same = fmt::format("the same in all {}", counted(found.game_frames, "game frame"));
  if (found.departures == 0) return same;
  return fmt::format(
      "{}. But {} of them, from game frame {} on, did not look as under run, so what run shows "
      "there was not compared",
      same, with_separators(found.departures), found.departs_in);
}

constexpr double unheard_seconds = 0.001;

std::string sound_difference(const BuildComparison& found) {
  const SoundComparison::Result& sound = found.sound;
  std::string when = fmt::format("{:.2f} s", *sound.differs_at);
  if (sound.game_frame) {
    when = *sound.game_frame == 0 ? "start-up" : fmt::format("game frame {}", *sound.game_frame);
  } else if (const auto& video = found.results[0].video) {
    const double period = video->steady_mode.lines * (video->steady_mode.line_cycles / video->cpu_hz);
    when += fmt::format(" (frame {:.0f})", std::ceil(*sound.differs_at / period));
  }
  std::string text = fmt::format("differs from {} on, where {} makes a sound that {} does not", when,
                                 "AB"[sound.side], "BA"[sound.side]);
  if (sound.follows_long_logic)
    return text + ". Speed may be the cause: game logic outlasted a buffer of sound";
  if (sound.mixers_drifted)
    return text + ". Speed may be the cause: one mixer has missed a buffer, which changes any noise";
  if (sound.largest_shift >= unheard_seconds)
    return text + ". Speed may be the cause: it was out of step before";
  return text;
}

std::string sound_verdict(const BuildComparison& found) {
  const SoundComparison::Result& sound = found.sound;
  if (sound.differs_at) return sound_difference(found);
  const char* const extent =
      !found.why_in_step.empty() && (found.difference || !found.obstacle.empty()) ? " so far" : "";
  if (!sound.has_sound) return fmt::format("the same{}: both are silent", extent);
  if (sound.largest_shift < unheard_seconds) return fmt::format("the same{}", extent);
  return fmt::format("the same{}, though up to {:.0f} ms apart", extent, 1000 * sound.largest_shift);
}

}  // namespace

BuildComparison compare_builds(const std::array<std::string, 2>& paths, const SessionOptions& options,
                               std::optional<u64> frames, const FileUse& output) {
  std::array<SessionOptions, 2> builds{options, options};
  for (size_t side = 0; side < builds.size(); ++side) {
    builds[side].path = paths[side];
    builds[side].console = nullptr;
    builds[side].first_frame = 1;  // The profile leaves start-up out.
    builds[side].profile.emplace();
    if (!output.path.empty())
      builds[side].left_off_card.insert(fs::weakly_canonical(fs::absolute(output.path)));
  }
  FreePlay play = play_freely(builds, frames, output);
  BuildComparison& found = play.comparison;
  if (is_interrupted() || (!found.difference && !found.sound.differs_at) || !found.obstacle.empty())
    return found;

  const bool has_game_frames = !play.logs[0].starts.empty() && !play.logs[1].starts.empty();
  if (!found.difference) {
    // A note that one build starts just before the mixer runs, and the other just after, is no fault.
    const std::optional<BuildComparison> again = has_game_frames ? play_in_step(play) : std::nullopt;
    if (again && !again->difference && again->obstacle.empty()) {
      found.sound = again->sound;
      found.why_in_step = "their sound differed, which speed alone can cause";
    }
  } else if (has_game_frames) {
    found.why_in_step = uneven_pace(play, found.difference->frame);
    if (found.why_in_step.empty()) return found;
    if (std::optional<BuildComparison> again = play_in_step(play)) return *again;
    found.why_not_in_step = std::exchange(found.why_in_step, "");
  } else if (play.logs[0].starts.empty() != play.logs[1].starts.empty()) {
    found.obstacle = fmt::format(
        "the main loop of {} never waits for a picture, so its game frames cannot be matched with the "
        "other's. "
        "At their own pace they differ from frame {} on",
        play.logs[0].starts.empty() ? 'A' : 'B', found.difference->frame);
    found.difference.reset();
  } else if (const std::string cause = uneven_fetches(play.logs, found.difference->frame); !cause.empty()) {
    found.obstacle = fmt::format(
        "input cannot reach both builds alike: {}, and no game frames were found to keep them in step",
        cause);
    found.difference.reset();
  }
  return found;
}

std::string to_text(const BuildComparison& comparison) {
  std::string text =
      field("Pictures", picture_verdict(comparison)) + field("Sound", sound_verdict(comparison));
  if (!comparison.why_in_step.empty())
    text += field("Played", "again and in step, because " + comparison.why_in_step);
  if (!comparison.why_not_in_step.empty()) {
    text +=
        field("Played", "each at its own pace, though " + comparison.why_not_in_step +
                            ": they do not go through the same game frames, so they cannot be kept in step");
  }
  if (!comparison.uneven_input.empty())
    text += field("", "the cause may lie earlier, where " + comparison.uneven_input);
  for (const size_t side : {0, 1}) {
    const char* const name = side == 0 ? "A" : "B";
    const RunResult& result = comparison.results[side];
    if (!result.end.message.empty() && comparison.obstacle.empty()) text += field(name, result.end.message);
    if (comparison.unplayed[side]) text += field(name, *comparison.unplayed[side]);
    for (const Finding& finding : result.findings) {
      if (finding.kind.starts_with("input-")) text += field(name, finding.message);
    }
  }
  return text;
}

std::vector<std::string> failed_checks(const BuildComparison& comparison) {
  const auto& [a, b] = comparison.results;
  std::vector<std::string> failures = regressions(a, b);
  if (b.end.status != ExitStatus::done && a.end.status == ExitStatus::done)
    failures.push_back("B: " + b.end.message);
  if (comparison.difference)
    failures.push_back("the pictures differ in " + describe_moment(*comparison.difference));
  if (!comparison.obstacle.empty())
    failures.push_back(comparison.obstacle.substr(0, comparison.obstacle.find('\n')));
  return failures;
}

}  // namespace beamsim
