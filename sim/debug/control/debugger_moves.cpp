// The slices of work that the debugger's commands are made of.

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "sim/debug/control/debugger.hpp"
#include "sim/debug/control/step_search.hpp"
#include "sim/debug/history/hit_search.hpp"
#include "sim/session/session.hpp"

namespace beamsim {
namespace {

/// Bounds one step of a sleeping core, so that `advance` returns even if nothing ever wakes it.
constexpr Cycle max_step_cycles = 150'000;

}  // namespace

std::optional<Stop> Debugger::move_towards(Moment target, bool by_one_step) {
  if (session_.machine().exit_code()) return check_for_end(true);
  timeline_.take_over_on_input();
  const Moment before = now();
  const bool was_crashed = session_.watch().crash().has_value();
  const auto next_time = [&] {
    return stops_at_breakpoints_ ? breakpoints_.time_after(before.cycle, reported_until_) : std::nullopt;
  };
  std::optional<Hit> hit;
  breakpoints_.on_hit = [&](Hit found) {
    if (!breakpoints_.judge(found, Direction::forwards)) return;
    // Resuming must not stop again at the breakpoint that it starts from. A watchpoint there still counts if
    // the last stop was a step, since the user has not been told of that access.
    const bool is_access = breakpoints_.at(found.id).kind == Breakpoint::Kind::memory;
    const bool resuming = found.at == origin_ && (!is_access || stop_.reason == Reason::breakpoint);
    if (resuming || hit || !stops_at_breakpoints_) return;
    hit = found;
    session_.machine().request_stop();
  };
  if (const std::optional<Hit> expected = next_time()) target = std::min(target, expected->at);
  if (by_one_step) {
    timeline_.move(StepMode::step, before.cycle + max_step_cycles);
  } else {
    timeline_.move_towards(target);
  }
  breakpoints_.on_hit = nullptr;
  arrived_at_.reset();

  if (hit && hit->at > now()) hit.reset();  // It lay beyond an edit, or beyond the present.
  const std::optional<Hit> passed = next_time();
  if (passed && passed->at <= now() && (!hit || passed->at < hit->at)) hit = passed;
  std::optional<Stop> stop = hit ? stop_at(*hit, Direction::forwards) : std::nullopt;
  return stop ? stop : check_for_end(was_crashed);
}

std::optional<Stop> Debugger::stop_at(Hit hit, Direction direction) {
  const Breakpoint& breakpoint = breakpoints_.at(hit.id);
  const bool is_hazard = breakpoint.kind == Breakpoint::Kind::hazard;
  if (is_hazard) {
    timeline_.seek_before(hit.at);
  } else {
    timeline_.seek(hit.at);
  }
  arrived_at_ = breakpoint.is_timed() ? std::optional(hit.at.cycle) : std::nullopt;
  if (breakpoint.is_timed() && (breakpoint.kind != Breakpoint::Kind::beam || now() < origin_))
    reported_until_ = hit.at.cycle;
  // The others have been judged as the machine passed them.
  if (breakpoint.is_timed() && !breakpoints_.judge(hit, direction)) return std::nullopt;

  if (hit.id == BreakpointSet::goal) return Stop{Reason::arrived};
  const std::string detail = is_hazard ? ": " + timeline_.journal().hazard_message(hit.at.cycle) : "";
  return Stop{Reason::breakpoint, "stopped at " + breakpoints_.describe(hit) + detail, hit.id,
              hit.data_address};
}

std::optional<Stop> Debugger::check_for_end(bool was_crashed) {
  if (const std::optional<int> code = session_.machine().exit_code()) {
    return Stop{Reason::exited, fmt::format("the firmware has exited with code {}", *code)};
  }
  // A crashed machine can still be stepped, but there is nothing to play.
  const std::optional<Crash>& crash = session_.watch().crash();
  if (!crash || in_past() || (was_crashed && !playing_)) return std::nullopt;
  Stop stop{Reason::crashed, "crashed: " + session_.watch().describe(*crash)};
  if (!was_crashed && crash->time < now().cycle) timeline_.seek_before({crash->time + 1});
  return stop;
}

std::optional<Stop> Debugger::check_timeout() const {
  return session_.seconds() >= origin_seconds_ + max_seconds_ ? std::optional(timeout()) : std::nullopt;
}

Stop Debugger::timeout() const {
  return {Reason::gave_up, fmt::format("gave up after {:g} simulated seconds", max_seconds_)};
}

std::optional<Stop> Debugger::advance_to(Moment target) {
  if (now() < target) {
    if (std::optional<Stop> stop = check_timeout()) return stop;
    if (std::optional<Stop> stop = move_towards(target); stop || now() < target) return stop;
  }
  timeline_.seek(target);
  return Stop{Reason::arrived};
}

Stop Debugger::seek_back(std::optional<Moment> target) {
  timeline_.seek(target.value_or(oldest()));
  arrived_at_.reset();
  return target ? Stop{Reason::arrived} : Stop{Reason::start_of_history, "the history goes back no further"};
}

Debugger::Work Debugger::step_instruction() {
  return [this]() -> std::optional<Stop> {
    if (std::optional<Stop> stop = move_towards({never}, true)) return stop;
    if (now() != origin_ && !is_idle(session_.machine())) return Stop{Reason::arrived};
    return check_timeout();
  };
}

Debugger::Work Debugger::step_back_instruction() {
  return [this] {
    if (origin_ <= oldest()) return seek_back(std::nullopt);
    timeline_.seek_before(origin_);
    return seek_back(now());
  };
}

void Debugger::exception_returned(unsigned /*number*/, Cycle /*time*/) {
  if (stops_at_returns_) session_.machine().request_stop();
}

// This is how GDB steps, thousands of times in a row, so it does without the replay machine.
Debugger::Work Debugger::step_own_instruction() {
  const unsigned own = session_.machine().active_exception();
  return [this, own, executed = false]() mutable -> std::optional<Stop> {
    const Machine& machine = session_.machine();
    const u64 instructions = machine.instructions();
    const auto in_own_handler = [&] { return machine.active_exception() == own; };
    const bool stepping = in_own_handler();
    stops_at_returns_ = true;
    slept_ = false;
    if (std::optional<Stop> stop = move_towards({never}, stepping)) return stop;
    // The step ends after an instruction, even one that enters or leaves a handler. After a WFI it ends only
    // when the core is back in the code that slept.
    const bool just_executed = stepping && machine.instructions() != instructions;
    executed |= just_executed;
    if (!is_idle(machine) && ((executed && in_own_handler()) || (just_executed && !slept_)))
      return Stop{Reason::arrived};
    return check_timeout();
  };
}

Debugger::Work Debugger::step_to_next(NextTime next) {
  return [this, next = std::move(next)]() -> std::optional<Stop> {
    if (std::optional<Stop> stop = check_timeout()) return stop;
    if (std::optional<Stop> stop = move_towards({next(origin_.cycle)})) return stop;
    const Cycle time = next(origin_.cycle);
    if (time > now().cycle) return std::nullopt;
    timeline_.seek({time});
    arrived_at_ = time;
    return Stop{Reason::arrived};
  };
}

Debugger::Work Debugger::step_to_previous(PreviousTime previous) {
  return [this, previous = std::move(previous)] {
    // Seeking to the previous time may lead to the instruction that the step began at. Then it goes back once
    // more.
    for (Cycle time = arrived_at_.value_or(origin_.cycle);;) {
      const std::optional<Cycle> earlier = previous(time);
      if (!earlier && oldest().cycle < origin_.cycle && !session_.monitor().frame_in_progress()) {
        timeline_.seek(origin_);
        return Stop{Reason::gave_up, "there is no video to step back through"};
      }
      if (!earlier || *earlier < oldest().cycle) return seek_back(std::nullopt);
      time = *earlier;
      Stop stop = seek_back(Moment{time});
      arrived_at_ = time;
      if (now() < origin_) return stop;
    }
  };
}

Debugger::Work Debugger::follow(std::shared_ptr<Search> search) {
  return [this, search = std::move(search)]() -> std::optional<Stop> {
    timeline_.take_over_on_input();
    search->advance();
    // The machine keeps up with the replay machine, so that both get the same input and breakpoints are met
    // in time.
    const Moment target = search->found().value_or(search->reached());
    if (session_.machine().exit_code()) return check_for_end(true);
    std::optional<Stop> stop;
    while (!stop) stop = advance_to(target);
    return stop->reason == Reason::arrived && !search->found() ? std::nullopt : stop;
  };
}

Debugger::Work Debugger::follow_back(std::shared_ptr<Search> search) {
  return [this, search = std::move(search)]() -> std::optional<Stop> {
    search->advance();
    if (search->found()) return seek_back(search->found());
    if (search->reached() <= oldest()) return seek_back(std::nullopt);
    const Cycle max_cycles = session_.machine().context().clock.cycles_in(max_seconds_);
    return origin_.cycle - search->reached().cycle < max_cycles ? std::nullopt : std::optional(timeout());
  };
}

std::optional<Snapshots::Segment> Debugger::search_for_hit(Moment first, Moment last) {
  using namespace std::chrono_literals;
  if (!hit_search_ || hit_search_->state() == HistoryScan::State::cancelled)
    scanner_->start(hit_search_ = breakpoints_.make_search(), first, last);
  scanner_->advance();
  if (hit_search_->state() == HistoryScan::State::complete) return std::exchange(hit_search_, {})->latest();
  std::this_thread::sleep_for(1ms);
  return std::nullopt;
}

void Debugger::cancel_search() {
  if (hit_search_) hit_search_->cancel();
}

Debugger::Work Debugger::run_backwards() {
  // Each slice replays from one snapshot to where the last slice began, and leaves the machine at the
  // snapshot.
  return [this, time = std::optional<Hit>(), end = now(), last_passed = now(),
          begun = false]() mutable -> std::optional<Stop> {
    if (!std::exchange(begun, true)) time = breakpoints_.time_before(arrived_at_.value_or(end.cycle));
    const bool time_is_kept = time && time->at.cycle >= oldest().cycle;
    // If its condition is false, the search goes on from there.
    const auto try_time = [&] {
      std::optional<Stop> stop = stop_at(*time, Direction::backwards);
      time = breakpoints_.time_before(time->at.cycle);
      last_passed = end = now();
      return stop;
    };
    if (!breakpoints_.any_armed() || end <= oldest())
      return time_is_kept ? try_time() : seek_back(std::nullopt);

    // Other threads take a while to start, so they only cross long stretches without a hit. The machine
    // stands still meanwhile, so they go only so far at a time.
    constexpr double long_seconds = 0.5;
    constexpr double max_search_seconds = 4;
    const Clock& clock = session_.machine().context().clock;
    const Cycle long_cycles = clock.cycles_in(long_seconds);
    const Cycle reach = std::min(2 * (origin_.cycle - end.cycle), clock.cycles_in(max_search_seconds));
    const Moment farthest{end.cycle - std::min(end.cycle, reach)};
    const Moment first = std::max(time_is_kept ? time->at : oldest(), farthest);
    if (last_passed.cycle > end.cycle + long_cycles && end.cycle > first.cycle + long_cycles) {
      if (const std::optional<Snapshots::Segment> latest = search_for_hit(first, end)) {
        last_passed = latest->start;
        end = latest->end;
      }
      return std::nullopt;
    }

    arrived_at_.reset();
    timeline_.restore({end.cycle - 1});
    const Moment start = now();
    std::optional<Hit> last;
    breakpoints_.on_hit = [&](Hit hit) {
      last_passed = std::min(last_passed, hit.at);
      if (hit.at < end && breakpoints_.judge(hit, Direction::backwards)) last = std::move(hit);
    };
    while (now() < end) timeline_.move_towards(end);
    breakpoints_.on_hit = nullptr;
    if (time_is_kept && time->at >= (last ? last->at : start)) return try_time();
    if (last) return stop_at(*last, Direction::backwards);
    end = start;
    timeline_.seek(start);
    return std::nullopt;
  };
}

}  // namespace beamsim
