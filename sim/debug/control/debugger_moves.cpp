// The slices of work that the debugger's commands are made of.

#include <fmt/core.h>

#include <algorithm>

#include "sim/debug/control/debugger.hpp"

namespace beamsim {
namespace {

using Gait = Playhead::Gait;

/// Even a core that sleeps for ever leaves time to look up.
constexpr Cycle longest_step = 150'000;

}  // namespace

std::optional<Stop> Debugger::move_towards(Moment target, bool by_one_step) {
  if (session_.machine().exit_code()) return ending(true);
  if (timeline_.player_intervenes()) timeline_.take_over();
  const Moment before = now();
  const bool was_crashed = session_.watch().crash().has_value();
  const auto next_time = [&] {
    return heeds_breakpoints_ ? breakpoints_.time_after(before.cycle, dealt_with_) : std::nullopt;
  };
  std::optional<Hit> hit;
  breakpoints_.on_hit = [&](const Hit& found) {
    // A step may have ended just before an access that is still to be told of.
    const bool is_access = breakpoints_.at(found.id).kind == Breakpoint::Kind::memory;
    const bool resuming = found.at == origin_ && (!is_access || stop_.reason == Reason::breakpoint);
    if (resuming || hit || !heeds_breakpoints_) return;
    hit = found;
    session_.machine().request_stop();
  };
  if (const std::optional<Hit> expected = next_time()) target = std::min(target, expected->at);
  by_one_step ? timeline_.move(Gait::step, before.cycle + longest_step) : timeline_.move_towards(target);
  breakpoints_.on_hit = nullptr;
  landed_on_.reset();

  if (hit && hit->at > now()) hit.reset();  // It lay beyond an edit, or beyond the present.
  const std::optional<Hit> passed = next_time();
  if (passed && passed->at <= now() && (!hit || passed->at < hit->at)) hit = passed;
  return hit ? land_on(*hit) : ending(was_crashed);
}

Stop Debugger::land_on(const Hit& hit) {
  const Breakpoint& breakpoint = breakpoints_.at(hit.id);
  Stop stop{.reason = hit.id == BreakpointSet::goal ? Reason::arrived : Reason::breakpoint,
            .breakpoint = hit.id,
            .data_address = hit.data_address};
  if (stop.reason == Reason::breakpoint)
    stop.message = "stopped at " + breakpoint.describe(session_.image().symbols);
  if (breakpoint.kind == Breakpoint::Kind::hazard) {
    timeline_.seek_before(hit.at);
    stop.message += ": " + timeline_.journal().hazard_message(hit.at.cycle);
  } else {
    timeline_.seek(hit.at);
  }
  const bool is_time = breakpoint.kind > Breakpoint::Kind::memory;
  landed_on_ = is_time ? std::optional(hit.at.cycle) : std::nullopt;
  if (is_time && (breakpoint.kind != Breakpoint::Kind::beam || now() < origin_)) dealt_with_ = hit.at.cycle;
  return stop;
}

std::optional<Stop> Debugger::ending(bool was_crashed) {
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

Stop Debugger::give_up() const {
  return {Reason::gave_up, fmt::format("gave up after {:g} simulated seconds", max_seconds_)};
}

std::optional<Stop> Debugger::travel(Moment target) {
  if (now() < target) {
    if (out_of_time()) return give_up();
    if (std::optional<Stop> stop = move_towards(target); stop || now() < target) return stop;
  }
  timeline_.seek(target);
  return Stop{Reason::arrived};
}

Stop Debugger::arrive_back(std::optional<Moment> target) {
  timeline_.seek(target.value_or(oldest()));
  landed_on_.reset();
  return target ? Stop{Reason::arrived} : Stop{Reason::start_of_history, "the history goes back no further"};
}

Debugger::Work Debugger::step_instruction() {
  return [this]() -> std::optional<Stop> {
    if (std::optional<Stop> stop = move_towards({never}, true)) return stop;
    if (now() != origin_ && !is_idle(session_.machine())) return Stop{Reason::arrived};
    return out_of_time() ? std::optional(give_up()) : std::nullopt;
  };
}

Debugger::Work Debugger::step_back_instruction() {
  return [this] {
    if (origin_ <= oldest()) return arrive_back(std::nullopt);
    timeline_.seek_before(origin_);
    return arrive_back(now());
  };
}

void Debugger::exception_returned(unsigned /*number*/, Cycle /*time*/) {
  if (stops_at_returns_) session_.machine().request_stop();
}

// This is how GDB steps, thousands of times in a row, so it does without the scout.
Debugger::Work Debugger::step_own_instruction() {
  const unsigned own = session_.machine().active_exception();
  return [this, own, executed = false]() mutable -> std::optional<Stop> {
    const Machine& machine = session_.machine();
    const u64 instructions = machine.instructions();
    const auto at_home = [&] { return machine.active_exception() == own; };
    const bool stepping = at_home();
    stops_at_returns_ = true;
    slept_ = false;
    if (std::optional<Stop> stop = move_towards({never}, stepping)) return stop;
    // An instruction may itself lead into a handler or out of one; but one that sleeps is over when it wakes.
    const bool just_executed = stepping && machine.instructions() != instructions;
    executed |= just_executed;
    if (!is_idle(machine) && ((executed && at_home()) || (just_executed && !slept_)))
      return Stop{Reason::arrived};
    return out_of_time() ? std::optional(give_up()) : std::nullopt;
  };
}

Debugger::Work Debugger::step_to_next(NextTime next) {
  return [this, next = std::move(next)]() -> std::optional<Stop> {
    if (out_of_time()) return give_up();
    if (std::optional<Stop> stop = move_towards({next(origin_.cycle)})) return stop;
    const Cycle time = next(origin_.cycle);
    if (time > now().cycle) return std::nullopt;
    timeline_.seek({time});
    landed_on_ = time;
    return Stop{Reason::arrived};
  };
}

Debugger::Work Debugger::step_to_previous(PreviousTime previous) {
  return [this, previous = std::move(previous)] {
    // The last one may turn out to be where the machine stands.
    for (Cycle time = landed_on_.value_or(origin_.cycle);;) {
      const std::optional<Cycle> earlier = previous(time);
      if (!earlier && oldest().cycle < origin_.cycle && !session_.monitor().frame_in_progress()) {
        timeline_.seek(origin_);
        return Stop{Reason::gave_up, "there is no video to step back through"};
      }
      if (!earlier || *earlier < oldest().cycle) return arrive_back(std::nullopt);
      time = *earlier;
      Stop stop = arrive_back(Moment{time});
      landed_on_ = time;
      if (now() < origin_) return stop;
    }
  };
}

Debugger::Work Debugger::follow(std::shared_ptr<Search> search) {
  return [this, search = std::move(search)]() -> std::optional<Stop> {
    if (timeline_.player_intervenes()) timeline_.take_over();
    search->read_on();
    // The machine keeps up with the scout, so that both get the same input and breakpoints are met in time.
    const Moment target = search->found().value_or(search->reached());
    if (session_.machine().exit_code()) return ending(true);
    std::optional<Stop> stop;
    while (!stop) stop = travel(target);
    return stop->reason == Reason::arrived && !search->found() ? std::nullopt : stop;
  };
}

Debugger::Work Debugger::follow_back(std::shared_ptr<Search> search) {
  return [this, search = std::move(search)]() -> std::optional<Stop> {
    search->read_on();
    if (search->found()) return arrive_back(search->found());
    if (search->reached() <= oldest()) return arrive_back(std::nullopt);
    const Cycle max_cycles = session_.machine().context().clock.cycles_in(max_seconds_);
    return origin_.cycle - search->reached().cycle < max_cycles ? std::nullopt : std::optional(give_up());
  };
}

Debugger::Work Debugger::run_backwards() {
  // Each slice replays from one snapshot to where the last slice began, and leaves the machine at the
  // snapshot.
  return [this, time = std::optional<Hit>()]() mutable -> std::optional<Stop> {
    const Moment end = now();
    if (end == origin_) time = breakpoints_.time_before(landed_on_.value_or(end.cycle));
    const bool time_is_kept = time && time->at.cycle >= oldest().cycle;
    if (!breakpoints_.any_armed() || end <= oldest())
      return time_is_kept ? land_on(*time) : arrive_back(std::nullopt);

    landed_on_.reset();
    timeline_.restore({end.cycle - 1});
    const Moment start = now();
    std::optional<Hit> last;
    breakpoints_.on_hit = [&](const Hit& hit) {
      if (hit.at < end) last = hit;
    };
    while (now() < end) timeline_.move_towards(end);
    breakpoints_.on_hit = nullptr;
    if (time_is_kept && time->at >= (last ? last->at : start)) last = time;
    if (last) return land_on(*last);
    timeline_.seek(start);
    return std::nullopt;
  };
}

}  // namespace beamsim
