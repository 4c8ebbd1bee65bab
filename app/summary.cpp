#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "app/outcome.hpp"
#include "base/text.hpp"
#include "sim/analysis/wording.hpp"

namespace beamsim {
namespace {

/// The work of some lines, and the budget of the one with the most.
struct Band {
  WorkStatistics work;
  Cycle budget = 0;
};

template <class Wanted>
Band gather(const LineTiming& timing, Wanted wanted) {
  Band band;
  for (unsigned number = 0; number < timing.lines().size(); ++number) {
    const LineTiming::Line& line = timing.lines()[number];
    if (!wanted(timing.name_of(number))) continue;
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
  return fmt::format("  {:<16}{:>8}{:>8}{:>8}{:>9}  {}{}\n", label,
                     with_separators(static_cast<i64>(work.min)), with_separators(std::llround(work.mean())),
                     with_separators(static_cast<i64>(work.max)),
                     with_separators(static_cast<i64>(budget - work.max)), bar(work, budget),
                     budget == usual_budget ? "" : " of " + with_separators(static_cast<i64>(budget)));
}

std::string work_table(const LineTiming& timing) {
  constexpr unsigned bands = 4;
  const VideoMode& mode = timing.mode();
  const Cycle budget = timing.picture_budget();
  std::string text =
      fmt::format("{:<18}{:>8}{:>8}{:>8}{:>9}  {:>25}\n", "Work, in cycles", "min", "mean", "max", "slack",
                  fmt::format("budget {} |", with_separators(static_cast<i64>(budget))));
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
std::string overrun_list(Session& session, const Overruns& overruns, size_t max_lines) {
  std::string text;
  std::set<unsigned> lines;
  std::vector<Overrun> worst_first = overruns.list;
  std::ranges::stable_sort(worst_first, std::greater(), [](const Overrun& overrun) {
    return std::pair(overrun.damaged_lines, overrun.work.cycles);
  });
  for (const Overrun& overrun : worst_first) {
    const LineWork& work = overrun.work;
    if (!lines.insert(work.name.line).second || lines.size() > max_lines) continue;
    text += fmt::format("  frame {}, {}: {}\n    {}\n", work.frame, describe(work.name),
                        describe_work(work.cycles, work.budget), describe_effect(overrun));
    text += blame_summary(session, work);
  }
  const size_t shown = std::min(lines.size(), max_lines);
  if (overruns.groups > shown) {
    text += fmt::format("  and {} more{}; see --report\n",
                        with_separators(static_cast<i64>(overruns.groups - shown)),
                        lines.size() == 1 && overruns.groups == overruns.list.size() ? " on that line" : "");
  }
  return text;
}

/// The next worst picture line: of the other half where lines are doubled, or else of other rows.
std::string runner_up(Session& session, const LineName& tightest) {
  constexpr unsigned neighbourhood = 16;
  const LineWork* next = nullptr;
  for (const auto& [number, line] : session.profile()->lines().worst()) {
    const LineName& name = line.work.name;
    const bool differs = tightest.half ? name.half != tightest.half
                                       : number - tightest.line + neighbourhood > 2 * neighbourhood;
    if (name.in_picture && differs && (next == nullptr || line.work.slack() < next->slack()))
      next = &line.work;
  }
  if (next == nullptr) return "";
  return field(tightest.half ? "Other half" : "Elsewhere", describe(*next)) + blame_summary(session, *next);
}

std::string deadlines(Session& session) {
  const LineTiming& timing = session.timing();
  const size_t max_misses = session.profile() != nullptr ? 2 : 3;
  std::string text;
  if (const std::optional<LineWork>& tightest = timing.tightest()) {
    text += field("Tightest", describe(*tightest));
    if (session.profile() != nullptr && timing.misses().count == 0)
      text += blame_summary(session, *tightest) + runner_up(session, tightest->name);
  }
  if (const Overruns& overruns = timing.blanking_overruns(); overruns.count > 0) {
    text += field("Blanking",
                  fmt::format("{} that did no harm, the first on line {}", counted(overruns.count, "overrun"),
                              overruns.list.front().work.name.line));
  }
  if (timing.damaged_lines() > 0) {
    text += field("Picture", counted(timing.damaged_lines(), "line") + " shifted, cut, torn or black" +
                                 (timing.misses().count == 0 ? ", though not by a miss" : ""));
  }
  const Overruns& misses = timing.misses();
  if (misses.count == 0) return text + field("Deadlines", "none missed");
  const u64 followers = misses.count - misses.groups;
  text += field("Deadlines",
                fmt::format("{} missed{}", with_separators(static_cast<i64>(misses.count)),
                            followers == 0 ? ""
                                           : fmt::format(", {} of them because of an earlier one",
                                                         with_separators(static_cast<i64>(followers)))));
  return text + overrun_list(session, misses, max_misses);
}

std::string describe_spacing(const PixelStores::Spacing& spacing) {
  const std::string lines = counted(spacing.lines, "line");
  if (spacing.least == spacing.most)
    return fmt::format("stored {} apart on all {}", counted(spacing.least, "cycle"), lines);
  return fmt::format("stored {} to {} cycles apart, unevenly on {} of {}", spacing.least, spacing.most,
                     with_separators(static_cast<i64>(spacing.uneven_lines)), lines);
}

std::string describe_address(Session& session, u32 address) {
  const Symbols& symbols = session.image().symbols;
  const StackRoom& stack = session.hazard_watch().stack();
  if (!symbols.empty() && symbols.covers(address) && address >= stack.limit && address < stack.top)
    return ", on the stack: a local variable";
  return symbols.object_at(address) != nullptr ? ", " + symbols.describe(address) : "";
}

std::string describe_finding(Session& session, const Outcome& outcome, size_t index) {
  const Finding& finding = session.findings()[index];
  const Symbols& symbols = session.image().symbols;
  std::string text = fmt::format("{}: {}", severity_name(finding.severity), finding.message);
  if (finding.pc != 0) text += "\n  at " + symbols.describe(finding.pc);
  if (finding.severity != Finding::Severity::hazard) return text + '\n';
  if (finding.pc != 0 && symbols.function_at(finding.pc) != nullptr)
    text += fmt::format(", pc {:#010x}", finding.pc);
  text += "\n  in " + describe(session.hazard_watch().time_of(index));
  if (finding.count > 1) text += ", and " + counted(finding.count - 1, "more time");
  if (finding.address)
    text +=
        fmt::format("\n  address {:#010x}{}", *finding.address, describe_address(session, *finding.address));
  const auto calls = outcome.post_mortem.backtraces.find(index);
  if (calls != outcome.post_mortem.backtraces.end()) text += "\n  backtrace:" + describe(calls->second);
  return text + '\n';
}

}  // namespace

std::string make_summary(Session& session, const Outcome& outcome) {
  const Monitor& monitor = session.monitor();
  const LineTiming& timing = session.timing();
  std::string text = field("Image", fmt::format("{} on the {} at {:g} MHz", session.name(),
                                                session.image().board->name, session.cpu_hz() / 1e6));
  text += field("Run", fmt::format("{}, {:.3f} simulated seconds in {:.2f} ({:.1f}x real time)",
                                   counted(session.counts().frames, "frame"), session.counts().seconds,
                                   outcome.host_seconds, session.counts().seconds / outcome.host_seconds));
  if (monitor.frames() > 0) text += field("Video", describe(session.video_mode(), session.video_cpu_hz()));
  if (const PixelStores* stores = session.pixel_stores(); stores != nullptr && stores->spacing().lines > 0)
    text += field("Pixels", describe_spacing(stores->spacing()));
  const std::optional<std::string> no_signal = monitor.no_signal();
  if (no_signal && outcome.message.empty() && outcome.end != Outcome::End::exit)
    text += field("No signal", *no_signal);

  const u64 first_frame = session.options().first_frame;
  if (first_frame > 1) text += field("Counted", fmt::format("from frame {} on", first_frame));
  if (gather(timing, [](const LineName&) { return true; }).work.count > 0) {
    text += '\n' + work_table(timing) + '\n' + deadlines(session);
  } else if (timing.misses().count > 0) {
    text += deadlines(session);
  } else if (monitor.frames() >= std::max<u64>(first_frame, 1)) {
    text += field("Deadlines", "not timed: the timer that makes horizontal sync raised no interrupt");
  }
  return text + profile_summary(session);
}

std::string make_diagnostics(Session& session, const Outcome& outcome) {
  constexpr size_t max_findings = 8;
  const std::vector<Finding>& findings = session.findings();
  std::vector<size_t> order(findings.size());
  std::iota(order.begin(), order.end(), 0);
  // What a missed deadline does is told with the miss.
  std::erase_if(order, [&](size_t index) { return session.hazard_watch().follows_from_miss(index); });
  const size_t listed = order.size();
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return findings[index].severity; });
  order.resize(std::min(order.size(), max_findings));
  std::string text;
  for (const size_t index : order) text += describe_finding(session, outcome, index);
  if (listed > order.size())
    text += fmt::format("--report lists {}\n", counted(listed - order.size(), "more finding"));
  for (const std::string& failure : outcome.failed_checks)
    text += fmt::format("beamsim: check failed: {}\n", failure);
  if (!outcome.message.empty()) text += fmt::format("beamsim: {}: {}\n", session.name(), outcome.message);
  return text;
}

}  // namespace beamsim
