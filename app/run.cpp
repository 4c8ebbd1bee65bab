#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "app/patience.hpp"
#include "app/run_gdb.hpp"
#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/host/signals.hpp"
#include "sim/host/terminal.hpp"
#include "sim/session/lost_video.hpp"

namespace beamsim {
namespace {

using End = Outcome::End;

/// One line on a terminal, once a run has taken a second.
class Progress : NonCopyable {
 public:
  explicit Progress(Session& session) : session_(session) {}
  ~Progress() {
    if (const auto erase = std::exchange(session_.on_console_text, nullptr)) erase();
  }

  void show(double done) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    // A line of the firmware's own text is not to be drawn over.
    if (!on_terminal_ || now - start_ < 1s || now < next_ || session_.console_mid_line()) return;
    next_ = now + 200ms;
    const double taken = std::chrono::duration<double>(now - start_).count();
    std::fflush(session_.options().console);
    const std::string line =
        fmt::format("{}{:3.0f}%  frame {}, {} missed, {:.1f}x real time{}\r", erase_line, 100 * done,
                    with_separators(static_cast<i64>(session_.monitor().frames())),
                    with_separators(static_cast<i64>(session_.timing().misses().count)),
                    session_.counts().seconds / taken,
                    done > 0 ? fmt::format(", {:.0f} s to go", taken * (1 - done) / done) : "");
    std::fputs(line.c_str(), stderr);  // The terminal may have hung up, which is no reason to throw.
    session_.on_console_text = [] { std::fputs(erase_line, stderr); };
  }

 private:
  static constexpr const char* erase_line = "\x1b[K";

  Session& session_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_;
};

void refuse_frames_beyond_the_last(Session& session, const BatchOptions& run) {
  const SessionOptions& options = session.options();
  const u64 last = run.last_frame(session);
  if (run.vcd_frames && run.vcd_frames->last > last) {
    throw UserError(fmt::format("--vcd-frames goes beyond the last frame, {}: give a larger --frames", last));
  }
  if (options.first_frame > last) {
    throw UserError(fmt::format("--from-frame {} is after the last frame, {}: give a larger --frames",
                                options.first_frame, last));
  }
  for (const LineAddress wanted : options.profile.value_or(std::vector<LineAddress>())) {
    if (wanted.frame < options.first_frame || wanted.frame > last) {
      throw UserError(
          fmt::format("--blame {}:{} is not between --from-frame and --frames", wanted.frame, wanted.line));
    }
  }
}

/// A check must not pass a game that has hung. Sound without any video is a program of its own kind.
bool lacks_picture(Session& session) {
  constexpr double longest_frame_seconds = 0.05;
  constexpr u64 audible_changes = 100;
  if (session.monitor().frame_number() == 0) return session.speaker().level_changes() < audible_changes;
  return session.monitor().frames() == 0 || session.seconds_without_frame() > longest_frame_seconds;
}

End simulate(Session& session, const BatchOptions& options, RunFiles& files, GdbServer* gdb) {
  constexpr double stretch_seconds = 0.02;
  const u64 frames = options.last_frame(session);
  const double length = options.seconds.value_or(std::numeric_limits<double>::infinity());
  const double seconds = session.seconds() + length;
  if (gdb != nullptr && !run_under_gdb(*gdb, session, options, files))
    return session.watch().crash() ? End::crash : End::interrupted;
  Progress progress(session);
  Patience patience(options);
  while (true) {
    session.run_until(std::min(seconds, session.seconds() + stretch_seconds), frames);
    files.update();
    const Session::Counts done = session.counts();
    const u64 frames_to_go = frames - std::min(frames, session.monitor().frames());
    progress.show(std::max(done.seconds / length, static_cast<double>(done.frames) /
                                                      static_cast<double>(done.frames + frames_to_go)));
    if (session.ended()) return session.watch().crash() ? End::crash : End::exit;
    if (session.monitor().frames() >= frames) return End::frames;
    const bool out_of_time = session.seconds() >= seconds;
    const bool gave_up = patience.has_run_out(session);
    if (frames != never && (gave_up || (out_of_time && session.monitor().frames() == 0)))
      return End::no_video;
    if (options.checks() && out_of_time && lacks_picture(session)) return End::no_video;
    if (out_of_time) return End::seconds;
    if (is_interrupted()) return End::interrupted;
  }
}

std::vector<std::string> failed_checks(Session& session, const BatchOptions& options) {
  const LineTiming& timing = session.timing();
  std::vector<std::string> failures;
  if (session.extension_has_stopped()) failures.emplace_back("the extension has stopped");
  if (options.check && timing.misses().count > 0) {
    failures.push_back(counted(timing.misses().count, "missed deadline"));
  }
  if (options.check && session.hazards() > 0) failures.push_back(counted(session.hazards(), "hazard"));
  if (options.check && session.options().first_frame > session.monitor().frames()) {
    failures.push_back(fmt::format("the run ended before frame {}", session.options().first_frame));
  }
  if (!options.min_slack) return failures;
  if (const std::optional<LineWork>& tightest = timing.tightest(); !tightest) {
    failures.emplace_back("no picture line was timed, so there is no slack to check");
  } else if (tightest->slack() < *options.min_slack) {
    failures.push_back(fmt::format("{} had a slack of {} in frame {}, less than {}", describe(tightest->name),
                                   with_separators(tightest->slack()), tightest->frame,
                                   with_separators(*options.min_slack)));
  }
  return failures;
}

Outcome judge(Session& session, const BatchOptions& options, End end) {
  // A fault near the end has not had its full time to return, but no sound handler takes this long.
  constexpr double last_patience_seconds = 0.001;
  CrashWatch& watch = session.watch();
  if (end != End::exit) watch.look(last_patience_seconds);

  Outcome outcome{.end = end, .failed_checks = failed_checks(session, options)};
  if (!outcome.failed_checks.empty()) outcome.status = ExitStatus::failed;
  if (const std::optional<Crash>& crash = watch.crash()) {
    outcome.end = End::crash;
    outcome.status = ExitStatus::crashed;
    outcome.message =
        fmt::format("crashed in {}: {}", describe(session.time_of(crash->time)), watch.describe(*crash));
  } else if (end == End::no_video) {
    outcome.status = ExitStatus::crashed;
    outcome.message = explain_lost_video(session);
  } else if (end == End::interrupted) {
    outcome.status = ExitStatus::interrupted;
    outcome.message = "interrupted";
  } else if (const int code = session.machine().exit_code().value_or(0); code != 0) {
    outcome.status = ExitStatus::failed;
    outcome.message = fmt::format("exited with failure (code {})", code);
  }
  if (outcome.status == ExitStatus::crashed && dies_as_usb_attaches(session))
    outcome.message += fmt::format("\n  {}\n  {}", usb_attach_explanation, empty_sockets_advice);
  return outcome;
}

void note_unplayed_input(Session& session) {
  const std::span<const TimedInput> rest =
      std::span(session.input().events()).subspan(session.input().history().size());
  if (rest.empty()) return;
  const std::string message =
      fmt::format("the run ended after frame {}, so {} of {} did not happen, from frame {} to frame {}",
                  session.monitor().frames(), counted(rest.size(), "event"), session.options().input,
                  rest.front().at.frame, rest.back().at.frame);
  session.machine().context().findings.note("input-cut", message);
}

}  // namespace

ExitStatus run_command(RunOptions run_options, const BatchOptions& options) {
  std::FILE* const text = options.report == RunFiles::standard_output ? stderr : stdout;
  run_options.session.console = text;
  Run run(std::move(run_options), RunFiles::outputs_of(options));
  Session& session = run.session();
  refuse_frames_beyond_the_last(session, options);
  RunFiles files(session, options);
  const auto gdb = options.gdb_port ? std::make_unique<GdbServer>(*options.gdb_port) : nullptr;
  run.begin();

  const auto start = std::chrono::steady_clock::now();
  const End end = simulate(session, options, files, gdb.get());
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  Outcome outcome = judge(session, options, end);
  outcome.host_seconds = taken.count();
  // Whoever interrupts may not wait for the replay, and the files matter more.
  if (!is_interrupted()) outcome.post_mortem = examine(session);
  for (const std::string& sentence : outcome.post_mortem.crash_history) outcome.message += "\n  " + sentence;
  note_unplayed_input(session);

  // A program without video has only its own text on standard output.
  std::FILE* const summary = session.monitor().frames() > 0 ? text : stderr;
  std::fflush(text);
  if (session.console_mid_line()) print_text(summary, "\n");
  bool all_saved = run.finish();
  all_saved &= files.finish(outcome);
  print_text(summary, make_summary(session, outcome));
  print_text(stderr, make_diagnostics(session, outcome));
  if (!all_saved || standard_output_has_failed()) outcome.status = ExitStatus::bad_usage;
  if (options.report == RunFiles::standard_output) std::fputs(make_report(session, outcome).c_str(), stdout);
  return files.save_report(outcome) ? outcome.status : ExitStatus::bad_usage;
}

}  // namespace beamsim
