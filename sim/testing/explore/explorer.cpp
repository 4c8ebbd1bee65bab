#include "sim/testing/explore/explorer.hpp"

#include <sched.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/host/signals.hpp"
#include "sim/session/batch.hpp"
#include "sim/testing/advice/advisor.hpp"
#include "sim/testing/explore/search.hpp"
#include "sim/testing/explore/shortener.hpp"
#include "sim/testing/script/script_player.hpp"

namespace beamsim::explore {
namespace {

/// Those that this process may use, which in a container may be fewer than the host has.
unsigned core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Plays the script, and then waits for the firmware to set its USB devices up, as earlier presses are lost.
/// Only the wait counts towards the budget. `warm_up` is set to play the last few frames again.
TrialResult play_opening(Runner& runner, Trial& warm_up) {
  constexpr u64 max_set_up_frames = 120;
  constexpr u64 first_poll_frames = 4;
  Session& session = runner.session();
  const ScriptPlayer script(session);
  double script_seconds = 0;
  u64 ready_for = 0;
  TrialResult opening = runner.run_until([&] {
    const u64 frames = session.monitor().frames();
    if (frames < session.script_frames() || !script.has_ended()) {
      script_seconds = session.counts().seconds;
    } else if (frames >= max_set_up_frames || session.controls().are_devices_configured()) {
      if (++ready_for == 2) warm_up = {runner.save(), frames};
    }
    return ready_for > first_poll_frames || is_interrupted();
  });
  const std::optional<std::string> unplayed = script.first_unplayed();
  if (unplayed && !opening.segments.empty() && !is_interrupted())
    throw UserError(*unplayed + ", so the script does not lead to where the search should begin");
  opening.seconds -= script_seconds;
  warm_up.script = session.input().events();
  warm_up.end = session.monitor().frames();
  return opening;
}

Progress progress_of(const Search& search) {
  Progress progress{.seconds = search.seconds(), .instructions = search.instructions()};
  for (const Sighting& worst : search.cases().worst()) {
    if (worst.kind == Sighting::Kind::tightest) progress.least_slack = -worst.severity;
    progress.failures += worst.is_failure() ? 1 : 0;
  }
  return progress;
}

void sort_worst_first(std::vector<Case>& cases) {
  std::ranges::stable_sort(cases, {}, [](const Case& found) {
    using enum Sighting::Kind;
    // Any script repeats a hazard that needs no input, so one that shows more goes before it.
    if (found.sighting.kind == hazard && found.presses.empty()) return std::pair(tightest, 1);
    return std::pair(found.sighting.is_miss() ? blanking_miss : found.sighting.kind,
                     found.sighting.kind == tightest ? 0 : 1);
  });
}

/// Runs the end of a case as `beamsim run` would, to say all that can be said of it. Nothing if a closer look
/// finds it harmless.
std::optional<WorstCase> explain(const Sighting& sighting, const Trial& approach, SessionOptions options,
                                 Runner& runner) {
  using enum Sighting::Kind;
  const PackedState reached = runner.run(approach).start_state;
  const std::string state = runner.packer().unpack(reached ? *reached : *approach.state);
  options.prepare = [&](Session& session) {
    session.input().play(approach.script);
    load_state(state, session.machine());
    session.resume_elsewhere();
  };
  const bool is_line = sighting.kind == tightest || sighting.kind == blanking_miss;
  if (is_line) options.profile.emplace();
  options.first_frame =
      is_line || sighting.kind == overrun ? sighting.frame - sighting.frames_before : approach.start;
  Session session(std::move(options));

  // A game frame is known to have overrun only once it has ended, and a crash only after a while.
  const u64 last_frame = sighting.frame + (sighting.kind == crash ? 8 : sighting.kind == overrun ? 2 : 0);
  Batch batch(session, {.frames = last_frame - session.monitor().frames()});
  Advisor advisor(session);
  std::optional<EndReason> reason;
  while (!reason || reason == EndReason::interrupted) reason = batch.advance();
  WorstCase found{sighting, {approach.script, last_frame}, batch.judge(*reason), {sighting.frame}};
  RunResult& result = found.result;
  std::erase_if(result.findings,
                [&](const Finding& finding) { return finding.message != sighting.identity; });

  if (is_line) {
    found.when.line = LineName{sighting.line};
    if (sighting.is_miss()) advisor.add_to(result);
  } else if (sighting.kind == overrun) {
    if (result.longest_overruns.empty()) return std::nullopt;
    found.when = {result.longest_overruns.front().frame.video_frame};
  } else if (sighting.kind == hazard) {
    if (result.findings.empty()) return std::nullopt;
    found.when = result.findings.front().when;
  } else if (result.end.crash) {
    found.when = result.end.crashed_in;
  } else if (result.end.status == ExitStatus::done) {
    return std::nullopt;
  }
  return found;
}

/// The trial that plays up to some frames before a case. Its script lets go of all buttons at the end.
Trial approach_to(const Case& found, Tree& tree) {
  // The observers need a few frames to learn what is usual. They need more to find the main program's wait,
  // and a crash may have its cause well before it.
  const Sighting::Kind kind = found.sighting.kind;
  const u64 lead = kind == Sighting::Kind::overrun || kind == Sighting::Kind::crash ? 60 : 3;
  const u64 frame = found.sighting.frame - std::min(found.sighting.frame, lead);
  Presses presses = found.presses;
  // The last press is that of the frame after the case, which never begins if the firmware has stopped.
  if (!presses.empty() && kind != Sighting::Kind::overrun) {
    presses.pop_back();
    if (kind > Sighting::Kind::no_video) presses.push_back(0);
  }
  const std::shared_ptr<Node> node = Tree::last_until(found.node, frame);
  Trial trial = tree.plan(node, presses, 1);
  trial.start = trial.end = std::max(frame, node->frame);
  return trial;
}

}  // namespace

Exploration explore(SessionOptions session, const Options& options,
                    const std::function<void(const Progress&)>& show) {
  session.console = nullptr;
  session.log = false;
  auto first = std::make_unique<Runner>(session);
  const StatePacker packer = first->packer();
  const auto start = std::make_shared<Node>();
  start->frame = first->session().monitor().frames();
  start->state = first->save();
  Trial warm_up;
  const TrialResult opening = play_opening(*first, warm_up);
  Tree tree(first->session().machine().console(), start, opening, options.max_snapshot_bytes);

  // From here on, snapshots and the trials' own scripts hold all that these gave.
  session.input.clear();
  session.usb = {};
  session.prepare = nullptr;
  Exploration exploration{.first_frame = start->frame, .has_played = !opening.segments.empty()};
  exploration.jobs =
      std::min(options.jobs != 0 ? options.jobs : core_count(), Search::max_jobs(options.budget));
  if (!session.extension.empty()) exploration.jobs = 1;  // Verilator's models share some global state.
  Workers workers(std::move(first), exploration.jobs, [&] {
    auto runner = std::make_unique<Runner>(session, &packer);
    // Its observers must know the kernel as well as the first one's do.
    if (warm_up.state) runner->run(warm_up);
    return runner;
  });

  Search search(tree, opening, options.budget, options.seed);
  while (!is_interrupted() && search.advance(workers)) show(progress_of(search));
  exploration.seconds = search.seconds();
  exploration.instructions = search.instructions();

  std::vector<Case> cases = search.cases().soonest();
  sort_worst_first(cases);
  Progress progress = progress_of(search);
  progress.is_shortening = true;
  exploration.least_slack = progress.least_slack;
  const double shortening_budget = std::max(120.0, options.budget / 2);
  for (Case& found : cases) {
    const double left = shortening_budget - exploration.shortening_seconds;
    const double most = &found == &cases.back() ? left : left * 2 / 3;
    const double share = found.sighting.is_failure() ? most : std::min(left, options.budget / 12);
    exploration.shortening_seconds += shorten(found, tree, workers, share, [&] {
      show(progress);
      return !is_interrupted();
    });
  }

  std::vector<std::future<std::optional<WorstCase>>> explanations;
  explanations.reserve(cases.size());
  for (const Case& found : cases) {
    explanations.push_back(
        workers.submit([sighting = found.sighting, approach = approach_to(found, tree),
                        &session](Runner& runner) { return explain(sighting, approach, session, runner); }));
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    std::optional<WorstCase> found = explanations[i].get();
    if (found)
      exploration.cases.emplace_back(std::move(*found)).is_fully_shortened = cases[i].is_fully_shortened;
  }
  return exploration;
}

}  // namespace beamsim::explore
