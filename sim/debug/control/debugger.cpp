#include "sim/debug/control/debugger.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"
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
      origin_(now()),
      dealt_with_(origin_.cycle) {
  session_.machine().observe(*this);
}

void Debugger::begin(Work work, double max_seconds, bool heeds_breakpoints) {
  work_ = std::move(work);
  origin_ = now();
  origin_seconds_ = session_.seconds();
  max_seconds_ = max_seconds;
  heeds_breakpoints_ = heeds_breakpoints;
  playing_ = tends_buttons_ = stops_at_returns_ = false;
  breakpoints_.set_goal(std::nullopt);
  // A run that has gone on from a breakpoint may yet learn of a miss before it.
  if (max_seconds != no_limit) dealt_with_ = std::max(dealt_with_, origin_.cycle);
}

void Debugger::end(Stop stop) {
  // The way to a past moment is not to be heard.
  if (in_past()) session_.speaker().take();
  if (now() < origin_ && !landed_on_) dealt_with_ = now().cycle;
  if (stop.reason == Reason::arrived) dealt_with_ = now().cycle;
  work_ = nullptr;
  playing_ = stops_at_returns_ = false;
  stop_ = std::move(stop);
  ++revision_;
}

void Debugger::run(Direction direction) {
  if (direction == Direction::backwards) return begin(run_backwards(), no_limit);
  begin([this] { return move_towards({never}); }, no_limit);
  playing_ = tends_buttons_ = true;
}

void Debugger::pause() {
  if (moving()) end({});
}

void Debugger::step(Step step, Direction direction) {
  const bool forwards = direction == Direction::forwards;
  const auto searching = [&](const std::shared_ptr<Search>& search) {
    return forwards ? follow(search) : follow_back(search);
  };
  const BeamPasses lines{session_.monitor(), std::nullopt, 1};
  const Marks& frames = timeline_.journal().video_frames();
  Work work;
  if (step == Step::instruction) {
    work = forwards ? step_instruction() : step_back_instruction();
  } else if (step == Step::own_instruction && forwards) {
    work = step_own_instruction();
  } else if (step == Step::scanline) {
    work = forwards ? step_to_next([this, lines](Cycle time) { return lines.after(time, now().cycle); })
                    : step_to_previous([lines](Cycle time) { return lines.before(time); });
  } else if (step == Step::video_frame) {
    work = forwards ? step_to_next([&frames](Cycle time) { return frames.after(time); })
                    : step_to_previous([&frames](Cycle time) { return frames.before(time); });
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
  tends_buttons_ = forwards && step >= Step::video_frame;
}

void Debugger::run_to(const Breakpoint& place) {
  place.addresses(session_.image().symbols);
  begin([this] { return travel({never}); }, max_run_to_seconds);
  breakpoints_.set_goal(place);
}

void Debugger::go_to(Cycle cycle) {
  const Moment target{cycle};
  begin(
      [this, target]() -> std::optional<Stop> {
        if (target.cycle < oldest().cycle) return arrive_back(std::nullopt);
        if (target <= present()) return arrive_back(target);
        if (in_past()) {
          timeline_.return_to_present();
          origin_seconds_ = session_.seconds();
        }
        return travel(target);
      },
      max_run_to_seconds, false);
}

void Debugger::go_to_present() {
  begin(nullptr, 0);
  timeline_.return_to_present();
  landed_on_.reset();
  end({Reason::arrived});
}

void Debugger::advance() {
  if (!moving()) return;
  if (tends_buttons_) {
    const std::optional<Cycle> edge = timeline_.journal().video_frames().before(now().cycle + 1);
    buttons_.tend(edge && edge == landed_on_);
  }
  breakpoints_.arm();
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
    dealt_with_ = std::max(dealt_with_, now().cycle);
  }
}

void Debugger::edit(const std::function<void(Machine&)>& change) {
  if (!playing_) pause();
  timeline_.edit([&] { change(session_.machine()); });
  ++revision_;
}

void Debugger::load_state(const std::string& path) {
  const StateFile file(path, session_);
  if (!playing_) pause();
  timeline_.begin_anew([&] { file.load(); });
  game_frames_.reset();
  landed_on_.reset();
  origin_ = now();
  dealt_with_ = origin_.cycle;
  stop_ = {};
  ++revision_;
}

const FrameRecord* Debugger::frame(u64 number) const {
  const auto later = std::ranges::upper_bound(frames(), number, {}, &FrameRecord::number);
  return later != frames().begin() && std::prev(later)->number == number ? &*std::prev(later) : nullptr;
}

Playhead* Debugger::scout_before(Cycle cycle) {
  return cycle < oldest().cycle || cycle > present().cycle ? nullptr : &timeline_.scout_before({cycle});
}

bool Debugger::replay(Cycle from, Cycle to, const Watch& watch) {
  Playhead* const scout = scout_before(from);
  if (scout == nullptr) return false;
  scout->seek({from});
  watch(scout->machine(), [&] { scout->run_to(to); });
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
