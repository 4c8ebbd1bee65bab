#include "sim/debug/control/breakpoint_set.hpp"

#include <algorithm>

namespace beamsim {
namespace {

using Kind = Breakpoint::Kind;

/// Calls `change` for each key that one list of pairs has and the other lacks.
template <class Pairs, class Change>
void for_each_difference(const Pairs& before, const Pairs& after, Change change) {
  const auto lacks = [](const Pairs& pairs, const auto& key) {
    return std::ranges::none_of(pairs, [&](const auto& pair) { return pair.first == key; });
  };
  for (const auto& [key, id] : before) {
    if (lacks(after, key)) change(key, false);
  }
  for (const auto& [key, id] : after) {
    if (lacks(before, key)) change(key, true);
  }
}

}  // namespace

BreakpointSet::BreakpointSet(Session& session, const Journal& journal)
    : session_(session), journal_(journal) {
  session_.machine().observe(*this);
}

BreakpointSet::~BreakpointSet() {
  all_.clear();
  goal_.reset();
  changed_ = true;
  arm();
}

unsigned BreakpointSet::add(const Breakpoint& breakpoint) {
  breakpoint.addresses(session_.image().symbols);
  all_[++last_id_] = breakpoint;
  changed_ = true;
  return last_id_;
}

void BreakpointSet::remove(unsigned id) { changed_ |= all_.erase(id) != 0; }

void BreakpointSet::enable(unsigned id, bool enabled) {
  if (const auto found = all_.find(id); found != all_.end()) found->second.enabled = enabled;
  changed_ = true;
}

void BreakpointSet::set_goal(const std::optional<Breakpoint>& place) {
  changed_ |= place != goal_;
  goal_ = place;
}

void BreakpointSet::arm() {
  if (!std::exchange(changed_, false)) return;
  const auto old_addresses = std::exchange(addresses_, {});
  const auto old_watchpoints = std::exchange(watchpoints_, {});
  times_.clear();
  const auto take = [&](unsigned id, const Breakpoint& breakpoint) {
    for (const u32 address : breakpoint.addresses(session_.image().symbols)) addresses_.emplace(address, id);
    const bool watched =
        std::ranges::count(watchpoints_, breakpoint.memory, &std::pair<Watchpoint, unsigned>::first) != 0;
    if (breakpoint.kind == Kind::memory && !watched) watchpoints_.emplace_back(breakpoint.memory, id);
    if (breakpoint.kind > Kind::memory) times_.emplace_back(breakpoint, id);
  };
  if (goal_) take(goal, *goal_);
  for (const auto& [id, breakpoint] : all_) {
    if (breakpoint.enabled) take(id, breakpoint);
  }
  Machine& machine = session_.machine();
  for_each_difference(old_addresses, addresses_,
                      [&](u32 address, bool on) { machine.set_breakpoint(address, on); });
  for_each_difference(old_watchpoints, watchpoints_,
                      [&](const Watchpoint& watchpoint, bool on) { machine.set_watchpoint(watchpoint, on); });
}

// Other observers have breakpoints and watchpoints too.
void BreakpointSet::breakpoint_reached(u32 address) {
  const auto found = addresses_.find(address);
  if (on_hit && found != addresses_.end()) on_hit({found->second, Moment::of(session_.machine())});
}

void BreakpointSet::watchpoint_reached(u32 address, u32 size, bool is_store) {
  for (const auto& [watchpoint, id] : watchpoints_) {
    if (on_hit && watchpoint.sees(address, size, is_store)) {
      return on_hit({id, Moment::of(session_.machine()), std::max(address, watchpoint.address)});
    }
  }
}

BeamPasses BreakpointSet::passes(const Breakpoint& breakpoint) const {
  // At cycle 0 the edge itself may be still to come.
  return {session_.monitor(), breakpoint.beam.line, std::max(breakpoint.beam.cycle, 1U)};
}

std::optional<BreakpointSet::Hit> BreakpointSet::time_after(Cycle time, Cycle dealt_with) const {
  Hit first{.at = {never}};
  for (const auto& [breakpoint, id] : times_) {
    const Marks& marks = breakpoint.kind == Kind::miss ? journal_.misses() : journal_.hazards();
    const Cycle next = breakpoint.kind == Kind::beam
                           ? passes(breakpoint).after(time, session_.machine().now())
                           : marks.after(dealt_with);
    if (next < first.at.cycle) first = {id, {next}};
  }
  return first.at.cycle == never ? std::nullopt : std::optional(first);
}

std::optional<BreakpointSet::Hit> BreakpointSet::time_before(Cycle time) const {
  std::optional<Hit> last;
  for (const auto& [breakpoint, id] : times_) {
    const Marks& marks = breakpoint.kind == Kind::miss ? journal_.misses() : journal_.hazards();
    const std::optional<Cycle> previous =
        breakpoint.kind == Kind::beam ? passes(breakpoint).before(time) : marks.before(time);
    if (previous && (!last || *previous > last->at.cycle)) last = Hit{id, {*previous}};
  }
  return last;
}

}  // namespace beamsim
