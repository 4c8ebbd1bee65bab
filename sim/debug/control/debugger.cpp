#include "sim/debug/control/debugger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/debug/control/game_frame_search.hpp"
#include "sim/debug/history/history_scan.hpp"
#include "sim/session/session.hpp"
#include "sim/session/state/state_file.hpp"

namespace beamsim {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

}  // namespace

Debugger::Debugger(Session& session, size_t max_snapshot_bytes)
    : session_(session),
      timeline_(session, max_snapshot_bytes),
      breakpoints_(session, timeline_.journal()),
      buttons_(session, timeline_),
      scanner_(std::make_unique<HistoryScanner>(session, timeline_)),
      origin_(now()),
      reported_until_(origin_.cycle) {
  session_.machine().observe(*this);
}

Debugger::~Debugger() = default;

void Debugger::begin(Work work, double max_seconds, bool stops_at_breakpoints) {
  cancel_search();
  work_ = std::move(work);
  origin_ = now();
  origin_seconds_ = session_.seconds();
  max_seconds_ = max_seconds;
  stops_at_breakpoints_ = stops_at_breakpoints;
  playing_ = steps_one_instruction_ = updates_buttons_ = stops_at_returns_ = false;
  breakpoints_.set_goal(std::nullopt);
  // A miss is known only when its frame ends. So `run`, which has no limit, must still report one that
  // lies before the breakpoint that it resumes from.
  if (max_seconds != no_limit) reported_until_ = std::max(reported_until_, origin_.cycle);
}

void Debugger::end(Stop stop) {
  // Seeking replays from a snapshot, which makes the sound again. Discard it, or it would play twice.
  if (in_past()) session_.speaker().take();
  if (stop.reason == Reason::arrived || (now() < origin_ && !arrived_at_)) reported_until_ = now().cycle;
  cancel_search();
  work_ = nullptr;
  playing_ = stops_at_returns_ = false;
  stop_ = std::move(stop);
  ++revision_;
}

void Debugger::run(Direction direction) {
  if (direction == Direction::backwards) return begin(run_backwards(), no_limit);
  begin([this] { return move_towards({never}); }, no_limit);
  playing_ = updates_buttons_ = true;
}

void Debugger::pause() {
  if (moving()) end({});
}

void Debugger::step(Step step, Direction direction) {
  if (step == Step::video_frame) return step_video_frames(1, direction);
  const bool forwards = direction == Direction::forwards;
  const auto searching = [&](const std::shared_ptr<Search>& search) {
    return forwards ? follow(search) : follow_back(search);
  };
  const BeamPasses lines{session_.monitor(), std::nullopt, 1};
  Work work;
  if (step == Step::instruction) {
    work = forwards ? step_instruction() : step_back_instruction();
  } else if (step == Step::own_instruction && forwards) {
    work = step_own_instruction();
  } else if (step == Step::scanline) {
    work = forwards ? step_to_next([this, lines](Cycle time) { return lines.after(time, now().cycle); })
                    : step_to_previous([lines](Cycle time) { return lines.before(time); });
  } else if (step == Step::game_frame) {
    const auto search = std::make_shared<GameFrameSearch>(timeline_, game_frames_, direction);
    work = [search, inner = searching(search)] {
      std::optional<Stop> stop = inner();
      if (!stop || stop->reason != Reason::arrived || !search->frame()) return stop;
      const GameFrame& frame = stop->game_frame.emplace(*search->frame());
      stop->message = "the game frame's logic took " + with_separators(static_cast<i64>(frame.logic)) +
                      " cycles" + (frame.overran ? ", and overran" : "");
      return stop;
    };
  } else {
    work = searching(std::make_shared<StepSearch>(timeline_, session_.image().symbols, step, direction));
  }
  begin(std::move(work), max_step_seconds, step != Step::instruction);
  steps_one_instruction_ = step == Step::instruction || step == Step::own_instruction;
  updates_buttons_ = forwards && step == Step::game_frame;
}

void Debugger::step_out_of(AddressRange code) {
  begin(follow(std::make_shared<StepSearch>(timeline_, session_.image().symbols, code)), no_limit);
}

void Debugger::step_video_frames(unsigned count, Direction direction) {
  const Marks& frames = timeline_.journal().video_frames();
  const auto next = [this, &frames, count, passed = now().cycle](Cycle /*origin*/) mutable {
    for (; count > 1 && frames.after(passed) <= now().cycle; --count) {
      passed = frames.after(passed);
      origin_seconds_ = session_.seconds();  // The time limit is for each frame.
    }
    return count > 1 ? never : frames.after(passed);
  };
  const auto previous = [&frames, count](Cycle from) {
    std::optional<Cycle> time = from;
    for (unsigned frame = 0; frame < count && time; ++frame) time = frames.before(*time);
    return time;
  };
  const bool forwards = direction == Direction::forwards;
  begin(forwards ? step_to_next(next) : step_to_previous(previous), max_step_seconds);
  updates_buttons_ = forwards;
}

void Debugger::run_to(const Breakpoint& place) {
  place.addresses(session_.image().symbols);  // This throws if the image has no such place.
  begin([this] { return advance_to({never}); }, max_run_to_seconds);
  breakpoints_.set_goal(place);
}

void Debugger::go_to(Moment target) {
  begin(
      [this, target]() -> std::optional<Stop> {
        if (target.cycle < oldest().cycle) return seek_back(std::nullopt);
        if (target > present() && in_past()) {
          timeline_.return_to_present();
          origin_seconds_ = session_.seconds();
        }
        std::optional<Stop> stop = target <= present() ? seek_back(target) : advance_to(target);
        if (stop && stop->reason == Reason::arrived && target.instructions == 0) arrived_at_ = target.cycle;
        return stop;
      },
      max_run_to_seconds, false);
}

void Debugger::go_to_present() {
  begin(nullptr, 0);
  timeline_.return_to_present();
  arrived_at_.reset();
  end({Reason::arrived});
}

void Debugger::advance() {
  if (!moving()) return;
  if (updates_buttons_) buttons_.update(is_at_frame_edge());
  if (breakpoints_.arm()) cancel_search();
  // GDB takes a breakpoint away to step past it. Putting it back would discard the translations at each hit.
  if (!steps_one_instruction_) breakpoints_.disarm_unwanted();
  ++revision_;
  if (std::optional<Stop> stop = work_()) end(std::move(*stop));
}

const Stop& Debugger::finish() {
  while (moving()) advance();
  return stop_;
}

unsigned Debugger::add_breakpoint(const Breakpoint& breakpoint) {
  const unsigned id = breakpoints_.add(breakpoint);
  enable_breakpoint(id, breakpoint.enabled);
  return id;
}

void Debugger::enable_breakpoint(unsigned id, bool enabled) {
  breakpoints_.enable(id, enabled);
  const auto found = breakpoints().find(id);
  if (found != breakpoints().end() && found->second.kind >= Breakpoint::Kind::hazard) {
    reported_until_ = std::max(reported_until_, now().cycle);
  }
}

void Debugger::edit(const std::function<void(Machine&)>& change) {
  if (!playing_) pause();
  timeline_.edit([&] { change(session_.machine()); });
  session_.watch().clear_crash();
  ++revision_;
}

void Debugger::set_attached(bool attached) {
  const Moment place = now();
  timeline_.return_to_present();
  if (session_.machine().has_debugger() != attached)
    timeline_.edit([&] { session_.machine().set_debugger(attached); });
  timeline_.seek(place);
}

void Debugger::load_state(const std::string& path) {
  const StateFile file(path, session_);
  if (!playing_) pause();
  timeline_.start_new_history([&] { file.load(); });
  game_frames_.reset();
  arrived_at_.reset();
  origin_ = now();
  reported_until_ = origin_.cycle;
  stop_ = {};
  ++revision_;
}

const FrameRecord* Debugger::frame(u64 number) const {
  const auto later = std::ranges::upper_bound(frames(), number, {}, &FrameRecord::number);
  return later != frames().begin() && std::prev(later)->number == number ? &*std::prev(later) : nullptr;
}

std::optional<BeamPosition> Debugger::beam() const { return beam_position(session_.monitor(), now().cycle); }

bool Debugger::is_at_frame_edge() const {
  return arrived_at_ && arrived_at_ == timeline_.journal().video_frames().before(now().cycle + 1);
}

LineName Debugger::name_of(u64 frame, unsigned line) const {
  if (const FrameRecord* record = this->frame(frame); record != nullptr && line < record->lines.size())
    return (*record->names)[line];
  return line < session_.timing().lines().size() ? session_.timing().name_of(line) : LineName{line, true};
}

unsigned Debugger::find_line(u64 frame, LineNumber wanted) const {
  const FrameRecord* record = this->frame(frame);
  const VideoMode& mode = record != nullptr ? record->mode : session_.timing().mode();
  // A frame begins with the lines that are above the picture, which have the highest numbers.
  for (unsigned index = 0; index < mode.lines; ++index) {
    const unsigned line = (index + mode.lines - mode.top) % mode.lines;
    if (wanted.matches(name_of(frame, line))) return line;
  }
  throw UserError(mode.lines == 0 ? "Rows are known only once there has been a frame."
                                  : fmt::format("Frame {} has no {}.", frame, wanted.describe()));
}

std::string Debugger::describe_beam() const {
  const u64 frame = session_.monitor().frame_number();
  const std::optional<BeamPosition> place = beam();
  if (!place) return fmt::format("frame {}", frame);
  return fmt::format("{}, cycle {}", describe(FrameAndLine{frame, name_of(frame, place->line)}),
                     with_separators(place->cycle));
}

Playhead* Debugger::replay_machine_before(Cycle cycle) {
  return cycle < oldest().cycle || cycle > present().cycle ? nullptr
                                                           : &timeline_.replay_machine_before({cycle});
}

bool Debugger::replay(Cycle from, Cycle to, const Watch& watch) {
  Playhead* const playhead = replay_machine_before(from);
  if (playhead == nullptr) return false;
  playhead->seek({from});
  watch(playhead->machine(), [&] { playhead->run_to(to); });
  return true;
}

bool Debugger::replay(Cycle from, Cycle to, CpuObserver& observer) {
  return replay(from, to, [&](Machine& machine, const std::function<void()>& run) {
    machine.observe(observer);
    run();
    observer.stop_observing();
  });
}

}  // namespace beamsim
