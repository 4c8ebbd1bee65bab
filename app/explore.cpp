#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <fstream>

#include "app/commands.hpp"
#include "base/text.hpp"
#include "sim/host/signals.hpp"
#include "sim/host/terminal.hpp"
#include "sim/testing/explore/outcome.hpp"

namespace beamsim {
namespace {

constexpr std::string_view explore_mark = "# Found by beamsim explore";

/// Shows how the search is getting on: on one line of a terminal, and now and then in a log.
class SearchProgress : NonCopyable {
 public:
  explicit SearchProgress(double budget) : budget_(budget) {}
  ~SearchProgress() {
    if (on_terminal_) std::fputs("\x1b[K", stderr);
  }

  double seconds_taken() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void show(const explore::Progress& progress) {
    const double taken = seconds_taken();
    if (taken < next_) return;
    next_ = taken + (on_terminal_ ? 0.2 : 10);
    const double done = std::clamp(progress.seconds / budget_, 0.001, 1.0);
    const std::string line = fmt::format(
        "{:3.0f}%  {}, least slack {}, {}, {}{}", 100 * done, counted(progress.instructions, "instruction"),
        progress.least_slack ? with_separators(*progress.least_slack) : "unknown",
        counted(progress.failures, "failure"),
        progress.is_shortening ? "shortening" : fmt::format("{:.0f} s to go", taken * (1 - done) / done),
        on_terminal_ ? "\x1b[K\r" : "\n");
    std::fputs(line.c_str(), stderr);
  }

 private:
  double budget_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_ = 0.5;
};

bool is_from_explore(const std::string& path) {
  std::ifstream file(path);
  std::string start(explore_mark.size(), ' ');
  return file.read(start.data(), std::ssize(start)) && start == explore_mark;
}

/// The worst case gets the name that the user gave. The others get names beside it, and replace nothing but
/// what an earlier exploration has left there.
std::vector<std::string> script_paths(const explore::Exploration& exploration, const RunOptions& options) {
  const fs::path record = options.record;
  std::vector<std::string> paths;
  for (const explore::WorstCase& found : exploration.cases) {
    const std::string stem = fmt::format("{}-{}-{}", (record.parent_path() / record.stem()).string(),
                                         paths.size() + 1, explore::kind_name(found.sighting));
    const std::string path = stem + record.extension().string();
    const bool may_replace =
        fs::is_regular_file(path) && is_from_explore(path) && !is_same_file(path, options.session.input);
    paths.push_back(paths.empty() ? options.record
                    : may_replace ? path
                                  : unused_path(stem, record.extension().string()));
  }
  return paths;
}

std::vector<std::string> failed_checks(const explore::Exploration& exploration,
                                       const ExploreOptions& options) {
  std::vector<std::string> failures;
  for (const explore::WorstCase& found : exploration.cases) {
    if (options.check && found.sighting.is_failure())
      failures.push_back(fmt::format("{} in frame {}", explore::kind_name(found.sighting), found.when.frame));
  }
  const std::optional<i64> slack = exploration.least_slack;
  if (options.min_slack && !slack) {
    failures.emplace_back("no picture line was timed, so there is no slack to check");
  } else if (options.min_slack && *slack < *options.min_slack) {
    failures.push_back(fmt::format("a line had a slack of {}, less than {}", with_separators(*slack),
                                   with_separators(*options.min_slack)));
  }
  return failures;
}

}  // namespace

ExitStatus explore_command(RunOptions run_options, const ExploreOptions& options) {
  const bool reports_to_standard_output = options.report == "-";
  const std::string report = reports_to_standard_output ? "" : options.report;
  RunOptions inputs = run_options;
  inputs.record.clear();
  // This run only checks the files. The exploration has consoles of its own.
  Run run(std::move(inputs), {{"--record", run_options.record}, {"--report", report}});
  for (const std::string& path : {run_options.record, report}) {
    if (!path.empty()) OutputFile::require_writable(path);
  }
  run.begin();

  explore::Circumstances circumstances{.name = run.session().name(),
                                       .arguments = options.console_arguments,
                                       .options = options.search,
                                       .from_frame = run_options.session.first_frame};
  const explore::Exploration exploration = [&] {
    SearchProgress progress(options.search.budget);
    explore::Exploration done = explore::explore(run.session().options(), options.search,
                                                 [&](const explore::Progress& now) { progress.show(now); });
    circumstances.host_seconds = progress.seconds_taken();
    return done;
  }();

  ExitStatus& status = circumstances.status;
  circumstances.failed_checks = failed_checks(exploration, options);
  if (!exploration.has_played) status = ExitStatus::crashed;
  if (!circumstances.failed_checks.empty()) status = ExitStatus::failed;
  if (is_interrupted()) status = ExitStatus::interrupted;
  if (!run_options.record.empty()) circumstances.script_paths = script_paths(exploration, run_options);
  for (size_t i = 0; i < circumstances.script_paths.size(); ++i) {
    const explore::WorstCase& found = exploration.cases[i];
    const std::string text =
        fmt::format("{}: {} in frame {}.\n{}", explore_mark, explore::kind_name(found.sighting),
                    found.when.frame, format_recording(found.script));
    if (!try_saving([&] { write_file(circumstances.script_paths[i], text); })) status = ExitStatus::bad_usage;
  }

  print_text(reports_to_standard_output ? stderr : stdout, explore::to_text(exploration, circumstances));
  std::fflush(stdout);
  if (!exploration.has_played)
    tell_user("nothing was explored, as the firmware stopped before it could be played");
  for (const std::string& failure : circumstances.failed_checks) tell_user("check failed: " + failure);
  if (reports_to_standard_output) std::fputs(explore::to_json(exploration, circumstances).c_str(), stdout);
  if (!report.empty()) write_file(report, explore::to_json(exploration, circumstances));
  return status;
}

}  // namespace beamsim
