#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/machine/boards/board_title.hpp"
#include "sim/report/move_summary.hpp"
#include "sim/report/profile_summary.hpp"
#include "sim/report/report.hpp"

namespace beamsim {
namespace {

/// The work of some lines, and the budget of the one with the most.
struct Band {
  WorkStatistics work;
  Cycle budget = 0;
};

template <class Wanted>
Band gather(const RunResult::Timing& timing, Wanted wanted) {
  Band band;
  for (const RunResult::Line& line : timing.lines) {
    if (!wanted(line.name)) continue;
    if (line.work.max > band.work.max) band.budget = line.budget;
    band.work.add(line.work);
  }
  return band;
}

/// "######++....|": up to the mean, on to the maximum, and what is left of the budget.
std::string bar(const WorkStatistics& work, Cycle budget) {
  constexpr size_t width = 24;
  const auto length = [&](double cycles) {
    return std::min(width, static_cast<size_t>(std::lround(cycles / static_cast<double>(budget) * width)));
  };
  std::string text(length(work.mean()), '#');
  text.resize(length(static_cast<double>(work.max)), '+');
  text.resize(width, '.');
  return text + (work.max > budget ? "|!" : "|");
}

std::string table_row(std::string_view label, const Band& band, Cycle usual_budget) {
  const auto& [work, budget] = band;
  if (work.count == 0) return "";
  return fmt::format("  {:<16}{:>8}{:>8}{:>8}{:>9}  {}{}\n", label, with_separators(work.min),
                     with_separators(std::llround(work.mean())), with_separators(work.max),
                     with_separators(budget - work.max), bar(work, budget),
                     budget == usual_budget ? "" : " of " + with_separators(budget));
}

std::string work_table(const RunResult::Timing& timing) {
  constexpr unsigned bands = 4;
  const VideoMode& mode = timing.mode;
  const Cycle budget = timing.picture_budget;
  std::string text = fmt::format("{:<18}{:>8}{:>8}{:>8}{:>9}  {:>25}\n", "Work, in cycles", "min", "mean",
                                 "max", "slack", fmt::format("budget {} |", with_separators(budget)));
  const auto add = [&](std::string_view label, auto wanted) {
    text += table_row(label, gather(timing, wanted), budget);
  };
  const unsigned band_lines = (mode.height + bands - 1) / bands;
  for (unsigned first = 0; first < mode.height; first += band_lines) {
    const unsigned last = std::min(first + band_lines, mode.height) - 1;
    add(fmt::format("lines {}-{}", first, last),
        [&](const LineName& name) { return name.line >= first && name.line <= last; });
  }
  add("first halves", [](const LineName& name) { return name.in_picture && name.half == 0U; });
  add("second halves", [](const LineName& name) { return name.in_picture && name.half == 1U; });
  add("blanking", [](const LineName& name) { return !name.in_picture; });
  return text;
}

/// The overruns that did the most harm, each from another line.
std::string overrun_list(const RunResult& result, const Overruns& overruns, size_t max_lines) {
  std::string text;
  std::set<unsigned> lines;
  std::vector<Overrun> worst_first = overruns.list;
  std::ranges::stable_sort(worst_first, std::greater(), [](const Overrun& overrun) {
    return std::pair(overrun.damaged_lines, overrun.work.cycles);
  });
  for (const Overrun& overrun : worst_first) {
    const LineWork& work = overrun.work;
    const bool is_new = lines.insert(work.name.line).second;
    if (!is_new || lines.size() > max_lines) continue;
    text += fmt::format("  frame {}, {}: {}\n    {}\n", work.frame, describe(work.name),
                        describe_work(work.cycles, work.budget), describe_effect(overrun));
    text += blame_summary(result, work);
  }
  const size_t shown = std::min(lines.size(), max_lines);
  if (overruns.groups > shown) {
    text += fmt::format("  and {} more{}; see --report\n", with_separators(overruns.groups - shown),
                        lines.size() == 1 && overruns.groups == overruns.list.size() ? " on that line" : "");
  }
  return text;
}

/// The next worst picture line: of the other half where lines are doubled, or else of other rows.
std::string runner_up(const RunResult& result, const LineName& tightest) {
  constexpr unsigned neighbourhood = 16;
  const LineWork* next = nullptr;
  for (const auto& [number, line] : result.profile->lines.worst) {
    const LineName& name = line.work.name;
    const bool differs = tightest.half ? name.half != tightest.half
                                       : number - tightest.line + neighbourhood > 2 * neighbourhood;
    if (name.in_picture && differs && (next == nullptr || line.work.slack() < next->slack()))
      next = &line.work;
  }
  if (next == nullptr) return "";
  return field(tightest.half ? "Other half" : "Elsewhere", describe(*next)) + blame_summary(result, *next);
}

std::string deadlines(const RunResult& result) {
  const RunResult::Timing& timing = result.timing;
  const size_t max_misses = result.profile ? 2 : 3;
  std::string text;
  if (const std::optional<LineWork>& tightest = timing.tightest) {
    text += field("Tightest", describe(*tightest));
    if (result.profile && timing.misses.count == 0)
      text += blame_summary(result, *tightest) + runner_up(result, tightest->name);
  }
  if (const Overruns& overruns = timing.blanking_overruns; overruns.count > 0) {
    text += field("Blanking",
                  fmt::format("{} that did no harm, the first on {}", counted(overruns.count, "overrun"),
                              brief(overruns.list.front().work.name)));
  }
  if (timing.damaged_lines > 0) {
    text += field("Picture", counted(timing.damaged_lines, "line") + " shifted, cut, torn or black" +
                                 (timing.misses.count == 0 ? ", though not by a miss" : ""));
  }
  const Overruns& misses = timing.misses;
  if (misses.count == 0) return text + field("Deadlines", "none missed");
  const u64 followers = misses.count - misses.groups;
  text +=
      field("Deadlines", fmt::format("{} missed{}", with_separators(misses.count),
                                     followers == 0 ? ""
                                                    : fmt::format(", {} of them because of an earlier one",
                                                                  with_separators(followers))));
  return text + overrun_list(result, misses, max_misses);
}

std::string describe_spacing(const PixelStores::Spacing& spacing) {
  const std::string lines = counted(spacing.lines, "line");
  if (spacing.min_gap == spacing.max_gap)
    return fmt::format("stored {} apart on all {}", counted(spacing.min_gap, "cycle"), lines);
  return fmt::format("stored {} to {} cycles apart, unevenly on {} of {}", spacing.min_gap, spacing.max_gap,
                     with_separators(spacing.uneven_lines), lines);
}

std::string describe_address(const RunResult& result, u32 address) {
  const Symbols& symbols = result.image.symbols;
  if (!symbols.empty() && symbols.covers(address) && result.stack.holds(address))
    return ", on the stack: a local variable";
  return symbols.object_at(address) != nullptr ? ", " + symbols.describe(address) : "";
}

std::string describe_finding(const RunResult& result, const RunResult::PlacedFinding& finding) {
  const Symbols& symbols = result.image.symbols;
  std::string text =
      fmt::format("{}: {} [{}]", severity_name(finding.severity), finding.message, finding.kind);
  if (finding.pc != 0) text += "\n  at " + symbols.describe(finding.pc);
  if (finding.severity != Finding::Severity::hazard) return text + '\n';
  if (finding.pc != 0 && symbols.function_at(finding.pc) != nullptr)
    text += fmt::format(", pc {:#010x}", finding.pc);
  text += "\n  in " + describe(finding.when);
  if (finding.count > 1) text += ", and " + counted(finding.count - 1, "more time");
  if (finding.address)
    text +=
        fmt::format("\n  address {:#010x}{}", *finding.address, describe_address(result, *finding.address));
  if (!finding.backtrace.empty()) text += "\n  backtrace:" + describe(finding.backtrace);
  return text + '\n';
}

}  // namespace

std::string to_text(const RunResult& result) {
  std::string text = field("Image", fmt::format("{} on {} at {:g} MHz", result.name,
                                                title_of(*result.image.board), result.cpu_hz / 1e6));
  text += field("Run", fmt::format("{}, {:.3f} simulated seconds in {:.2f} ({:.1f}x real time)",
                                   counted(result.frames, "frame"), result.simulated_seconds,
                                   result.host_seconds, result.simulated_seconds / result.host_seconds));
  text += what_if_summary(result);
  if (result.video) text += field("Video", describe(result.video->steady_mode, result.video->cpu_hz));
  if (result.pixel_stores && result.pixel_stores->lines > 0)
    text += field("Pixels", describe_spacing(*result.pixel_stores));
  if (result.no_signal && result.end.message.empty() && result.end.reason != EndReason::exit)
    text += field("No signal", *result.no_signal);

  if (result.first_frame > 1) text += field("Counted", fmt::format("from frame {} on", result.first_frame));
  if (!result.timing.lines.empty()) {
    text += '\n' + work_table(result.timing) + '\n' + deadlines(result);
  } else if (result.timing.misses.count > 0) {
    text += deadlines(result);
  } else if (result.video && result.video->frame >= result.first_frame) {
    text += field("Deadlines", "not timed: no interrupt keeps in step with the lines");
  }
  return text + advice_summary(result) + profile_summary(result);
}

std::string to_diagnostics(const RunResult& result) {
  constexpr size_t max_findings = 8;
  std::vector<RunResult::PlacedFinding> findings = result.findings;
  // The summary describes what a missed deadline did, together with the miss.
  std::erase_if(findings, [](const RunResult::PlacedFinding& finding) { return finding.follows_from_miss; });
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  std::string text;
  for (size_t i = 0; i < std::min(findings.size(), max_findings); ++i)
    text += describe_finding(result, findings[i]);
  if (findings.size() > max_findings)
    text += fmt::format("--report lists {}\n", counted(findings.size() - max_findings, "more finding"));
  for (const std::string& failure : result.end.failed_checks)
    text += fmt::format("beamsim: check failed: {}\n", failure);
  if (!result.end.message.empty()) text += fmt::format("beamsim: {}: {}\n", result.name, result.end.message);
  return text;
}

}  // namespace beamsim
