#include "sim/debug/control/breakpoint_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "sim/analysis/faults/instruction_at.hpp"
#include "sim/debug/history/hit_search.hpp"
#include "sim/machine/cpu/registers.hpp"
#include "sim/session/session.hpp"

namespace beamsim {
namespace {

using Kind = Breakpoint::Kind;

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
  disarm_unwanted();
}

unsigned BreakpointSet::add(const Breakpoint& breakpoint) {
  replace(last_id_ + 1, breakpoint);
  return ++last_id_;
}

void BreakpointSet::replace(unsigned id, const Breakpoint& breakpoint) {
  const Symbols& symbols = session_.image().symbols;
  const Breakpoint placed = with_memory_placed(breakpoint);
  Progress progress;
  for (const u32 address : placed.addresses(symbols))
    progress.rules.try_emplace(address, placed, symbols, address);
  if (progress.rules.empty()) progress.rules.try_emplace(0, placed, symbols, std::nullopt);
  all_[id] = placed;
  progress_[id] = std::move(progress);
  changed_ = true;
}

/// A watchpoint on a variable keeps its name, so that it follows the variable to its address in a new build.
Breakpoint BreakpointSet::with_memory_placed(Breakpoint breakpoint) const {
  if (breakpoint.kind != Kind::memory) return breakpoint;
  const Symbols& symbols = session_.image().symbols;
  const auto bytes_of = [&](const std::string& name) {
    return Expression(name, symbols).evaluate(session_.machine()).memory();
  };
  Watchpoint& watchpoint = breakpoint.memory;
  if (!breakpoint.name.empty()) {
    const std::optional<AddressRange> bytes = bytes_of(breakpoint.name);
    if (!bytes || bytes->size == 0) throw UserError(fmt::format("{} is not in memory", breakpoint.name));
    watchpoint = {bytes->base, bytes->size, watchpoint.loads, watchpoint.stores};
    return breakpoint;
  }
  const AddressRange bytes{watchpoint.address, watchpoint.size};
  try {
    const std::optional<NamedValue> element = element_at(symbols, bytes);
    if (element && bytes_of(element->name) == bytes) breakpoint.name = element->name;
  } catch (const UserError&) {
    return breakpoint;  // Several variables have that name.
  }
  return breakpoint;
}

void BreakpointSet::remove(unsigned id) {
  changed_ |= all_.erase(id) != 0;
  progress_.erase(id);
}

const Breakpoint& BreakpointSet::at(unsigned id) const {
  static const Breakpoint in_firmware;
  return id == goal ? *goal_ : id == instruction ? in_firmware : all_.at(id);
}

void BreakpointSet::enable(unsigned id, bool enabled) {
  if (const auto found = all_.find(id); found != all_.end()) found->second.enabled = enabled;
  changed_ = true;
}

void BreakpointSet::set_goal(const std::optional<Breakpoint>& place) {
  changed_ |= place != goal_;
  goal_ = place;
}

bool BreakpointSet::arm() {
  if (!std::exchange(changed_, false)) return false;
  may_have_unwanted_ = true;
  addresses_.clear();
  watchpoints_.clear();
  times_.clear();
  const auto take = [&](unsigned id, const Breakpoint& breakpoint) {
    for (const u32 address : breakpoint.addresses(session_.image().symbols)) addresses_.emplace(address, id);
    if (breakpoint.kind == Kind::memory) watchpoints_.emplace_back(breakpoint.memory, id);
    if (breakpoint.is_timed()) times_.emplace_back(breakpoint, id);
  };
  if (goal_) take(goal, *goal_);
  for (const auto& [id, breakpoint] : all_) {
    if (breakpoint.enabled) take(id, breakpoint);
  }
  Machine& machine = session_.machine();
  for (const auto& [address, id] : addresses_) {
    if (armed_addresses_.insert(address).second) machine.add_breakpoint(address);
  }
  for (const auto& [watchpoint, id] : watchpoints_) {
    if (std::ranges::count(armed_watchpoints_, watchpoint) != 0) continue;
    armed_watchpoints_.push_back(watchpoint);
    machine.add_watchpoint(watchpoint);
  }
  return true;
}

void BreakpointSet::disarm_unwanted() {
  if (!std::exchange(may_have_unwanted_, false)) return;
  Machine& machine = session_.machine();
  std::erase_if(armed_addresses_, [&](u32 address) {
    const bool is_wanted = addresses_.contains(address);
    if (!is_wanted) machine.remove_breakpoint(address);
    return !is_wanted;
  });
  std::erase_if(armed_watchpoints_, [&](const Watchpoint& watchpoint) {
    const bool is_wanted = std::ranges::count(std::views::keys(watchpoints_), watchpoint) != 0;
    if (!is_wanted) machine.remove_watchpoint(watchpoint);
    return !is_wanted;
  });
}

std::shared_ptr<HitSearch> BreakpointSet::make_search() const {
  return std::make_shared<HitSearch>(std::vector(armed_addresses_.begin(), armed_addresses_.end()),
                                     armed_watchpoints_);
}

// Other observers set breakpoints and watchpoints too, so not every call is a hit.
void BreakpointSet::breakpoint_reached(u32 address) {
  if (!on_hit) return;
  Machine& machine = session_.machine();
  for (auto [entry, end] = addresses_.equal_range(address); entry != end; ++entry)
    on_hit({entry->second, Moment::of(machine)});
  if (machine.has_debugger() && instruction_at(machine, address).halts_for_debugger()) {
    has_met_instruction_ = true;
    on_hit({instruction, Moment::of(machine)});
  }
}

void BreakpointSet::watchpoint_reached(u32 address, u32 size, bool is_store) {
  Machine& machine = session_.machine();
  for (const auto& [watchpoint, id] : watchpoints_) {
    if (!on_hit || !watchpoint.sees(address, size, is_store)) continue;
    const AddressRange watched{watchpoint.address, watchpoint.size};
    Hit hit{id, Moment::of(machine), std::max(address, watched.base)};
    if (is_store) {
      hit.changes = changes_by(machine, address, bytes_to_be_stored(machine), watched);
    } else {
      hit.loaded = {hit.data_address,
                    std::min({address + size - hit.data_address, watched.end() - hit.data_address, 4U})};
    }
    on_hit(hit);
  }
}

bool BreakpointSet::judge(Hit& hit, Direction direction) {
  if (hit.id == goal || hit.id == instruction) return true;
  const Breakpoint& breakpoint = all_.at(hit.id);
  Progress& progress = progress_.at(hit.id);
  const Viewpoint view(session_.machine(), 0, hit.changes);
  const BreakpointRule& rule = progress.rules.at(breakpoint.kind < Kind::memory ? view.machine.reg(pc) : 0);
  try {
    if (!rule.holds(view)) return false;
  } catch (const NoValue& error) {
    hit.problem = error.what();
    return true;
  }
  if (direction == Direction::forwards && progress.last_pass < hit.at) {
    progress.last_pass = hit.at;
    if (++progress.passes == breakpoint.first_stop) progress.stops_from = hit.at;
  }
  if (breakpoint.first_stop > 1 && (!progress.stops_from || hit.at < *progress.stops_from)) return false;
  if (breakpoint.message.empty()) return true;
  if (direction == Direction::forwards) add_to_log(hit, rule.message(view));
  return false;
}

void BreakpointSet::add_to_log(const Hit& hit, std::string text) {
  const auto order = [](const LoggedMessage& message) { return std::pair(message.at, message.breakpoint); };
  const auto place = std::ranges::lower_bound(log_, std::pair(hit.at, hit.id), {}, order);
  if (place != log_.end() && order(*place) == std::pair(hit.at, hit.id)) return;  // This pass is a replay.
  const Monitor& monitor = session_.monitor();
  log_.insert(place,
              {hit.at, hit.id, monitor.frame_number(), beam_position(monitor, session_.machine().now()),
               session_.machine().reg(pc), std::move(text)});
  if (log_.size() > max_logged) log_.pop_front();
}

void BreakpointSet::time_jumped() {
  const Moment now = Moment::of(session_.machine());
  while (!log_.empty() && log_.back().at > now) log_.pop_back();
  for (auto& [id, progress] : progress_) {
    if (progress.last_pass > now) progress.last_pass = now;
    if (progress.stops_from > now) progress.stops_from = now;
  }
}

std::string BreakpointSet::describe(const Hit& hit) const {
  constexpr size_t max_named = 3;
  const Symbols& symbols = session_.image().symbols;
  std::string text = hit.id == instruction ? "a bkpt instruction" : at(hit.id).describe(symbols);
  if (hit.loaded) {
    const u64 value = MemoryView(session_.machine()).read(*hit.loaded).value_or(0);
    const NamedChange named({*hit.loaded, value, value}, symbols);
    text = fmt::format("a load from {}, which is {}", named.name, named.before);
  }
  for (size_t index = 0; index < std::min(hit.changes.size(), max_named); ++index) {
    const NamedChange named(hit.changes[index], symbols);
    if (index == 0) text.clear();
    text += fmt::format("{} to {}: {} becomes {}", index == 0 ? "a store" : ", and", named.name, named.before,
                        named.after);
  }
  return hit.problem.empty() ? text : fmt::format("{}, whose condition has no value: {}", text, hit.problem);
}

const Marks& BreakpointSet::marks(const Breakpoint& breakpoint) const {
  if (breakpoint.kind == Kind::overrun) return journal_.overruns();
  return breakpoint.kind == Kind::miss ? journal_.misses() : journal_.hazards();
}

BeamPasses BreakpointSet::passes(const Breakpoint& breakpoint) const {
  // At cycle 0 the edge itself may be still to come.
  return {session_.monitor(), breakpoint.beam.line, std::max(breakpoint.beam.cycle, 1U)};
}

std::optional<BreakpointSet::Hit> BreakpointSet::time_after(Cycle time, Cycle reported_until) const {
  Hit first{.at = {never}};
  for (const auto& [breakpoint, id] : times_) {
    const Cycle next = breakpoint.kind == Kind::beam
                           ? passes(breakpoint).after(time, session_.machine().now())
                           : marks(breakpoint).after(reported_until);
    if (next < first.at.cycle) first = {id, {next}};
  }
  return first.at.cycle == never ? std::nullopt : std::optional(first);
}

std::optional<BreakpointSet::Hit> BreakpointSet::time_before(Cycle time) const {
  std::optional<Hit> last;
  for (const auto& [breakpoint, id] : times_) {
    const std::optional<Cycle> previous =
        breakpoint.kind == Kind::beam ? passes(breakpoint).before(time) : marks(breakpoint).before(time);
    if (previous && (!last || *previous > last->at.cycle)) last = Hit{id, {*previous}};
  }
  return last;
}

}  // namespace beamsim
