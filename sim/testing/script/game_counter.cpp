#include "sim/testing/script/game_counter.hpp"

#include <algorithm>
#include <utility>

#include "sim/analysis/profile/trace.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/passes.hpp"

namespace beamsim {

using Wait = GameFrames::Wait;

GameCounter::Waits GameCounter::find_first_waits(Machine& replay) {
  constexpr double max_seconds = 5;
  constexpr double slice_seconds = 0.01;
  constexpr size_t enough_frames = 4;
  GameFrames finder(replay);
  std::vector<u32> exits;
  finder.on_leave = [&](Cycle /*time*/, u32 pc) { exits.push_back(pc); };
  replay.trace_instructions(true);
  const Clock& clock = replay.context().clock;
  while (exits.size() < enough_frames && clock.seconds_at(replay.now()) < max_seconds && !replay.exit_code())
    replay.run_until(replay.now() + clock.cycles_in(slice_seconds));
  replay.trace_instructions(false);

  // Of several waits for a line, the finder settles on one.
  Waits waits = finder.waits();
  std::erase_if(
      waits, [&](const Wait& wait) { return wait.on_lines && (exits.empty() || wait.exit != exits.back()); });
  return waits;
}

GameCounter::GameCounter(Machine& machine, const Waits& known) : machine_(machine), finder_(machine) {
  machine.observe(*this);
  machine.trace_instructions(true);
  for (const Wait& wait : known) learn(wait);
  finder_.on_leave = [this](Cycle time, u32 pc) {
    if (is_paused_) return;
    const auto wait = std::ranges::find(finder_.waits(), pc, &Wait::exit);
    if (wait == finder_.waits().end() || std::ranges::count(waits_, pc, &Wait::exit) != 0) return;
    if (wait->on_lines && !std::ranges::all_of(waits_, &Wait::on_lines)) return;
    learn(*wait);
    has_waited_ = true;
    leave(*wait, time);
  };
}

GameCounter::~GameCounter() {
  for (const Wait& wait : waits_) machine_.remove_breakpoint(wait.exit);
  watch_closely(0);
  machine_.trace_instructions(false);
}

void GameCounter::learn(const Wait& wait) {
  waits_.push_back(wait);
  polling_paths_.clear();
  machine_.add_breakpoint(wait.exit);
  if (!wait.on_lines) finder_.keep_counter(wait.counter);
}

u64 GameCounter::number_at(Cycle time) const {
  return std::ranges::upper_bound(starts_, time, {}, &Start::cycle) - starts_.begin();
}

std::optional<u32> GameCounter::frame_count_address() const {
  const auto wait = std::ranges::find(waits_, false, &Wait::on_lines);
  return wait != waits_.end() ? std::optional(wait->counter) : std::nullopt;
}

Cycle GameCounter::busy_until(Cycle time) const {
  const u64 number = number_at(time);
  return number == 0 ? time : std::min(time, starts_[number - 1].waiting_since);
}

void GameCounter::continue_from(const GameCounter& other) {
  for (const Wait& wait : other.waits_) {
    if (std::ranges::count(waits_, wait.exit, &Wait::exit) == 0) learn(wait);
  }
  starts_ = other.starts_;
  has_waited_ = other.has_waited_;
  time_jumped();
}

void GameCounter::time_jumped() {
  watch_closely(0);
  starts_.resize(number_at(machine_.now()));
  if (!starts_.empty() && starts_.back().waiting_since > machine_.now()) starts_.back().waiting_since = never;
}

void GameCounter::resume() {
  is_paused_ = false;
  // The core reports a breakpoint again only if it has run other instructions since.
  skips_next_exit_ = machine_.instructions() != instructions_at_start_ &&
                     std::ranges::count(waits_, machine_.reg(15), &Wait::exit) != 0;
}

void GameCounter::watch_closely(u64 instructions) {
  closely_watched_ = instructions;
  machine_.trace_singly(instructions != 0);
}

void GameCounter::exception_entered(unsigned /*number*/, Cycle /*raised*/, Cycle /*started*/) {
  if (closely_watched_ != 0) machine_.trace_singly(false);
}

// A main program that is in no known wait as a frame is counted may be about to leave a new one. That has no
// breakpoint yet, and the trace must show it before the game frame has changed any variable.
void GameCounter::exception_returned(unsigned /*number*/, Cycle /*time*/) {
  constexpr u64 longest_turn = 64;
  const std::optional<u32> address = frame_count_address();
  if (!address) return;
  const u32 count = machine_.peek(*address).value_or(0);
  const bool has_counted = std::exchange(frame_count_, count) != count;
  watch_closely(is_waiting() || is_paused_ ? 0 : has_counted ? longest_turn : closely_watched_);
}

void GameCounter::passed(const Passes& passes) {
  if (is_waiting() || machine_.active_exception() != 0) return;
  const auto polls = [&](const Path& path) {
    return std::ranges::any_of(waits_, [&](const Wait& wait) { return path.runs(wait.poll); });
  };
  if (closely_watched_ != 0 || polling_paths_.finds_any(passes, polls)) CpuObserver::passed(passes);
}

void GameCounter::executed(Cycle start, std::span<const Executed> instructions) {
  if (machine_.active_exception() != 0) return;
  if (closely_watched_ != 0)
    watch_closely(closely_watched_ - std::min<u64>(closely_watched_, instructions.size()));
  if (is_waiting()) return;
  for (const Executed& record : instructions) {
    if (record.kind == Executed::Kind::load && std::ranges::count(waits_, record.pc, &Wait::poll) != 0) {
      has_waited_ = true;
      if (!starts_.empty()) starts_.back().waiting_since = std::max(start, starts_.back().cycle);
      return;
    }
    start += cycles_of(record);
  }
}

void GameCounter::breakpoint_reached(u32 address) {
  const auto wait = std::ranges::find(waits_, address, &Wait::exit);
  if (wait == waits_.end() || machine_.active_exception() != 0) return;
  if (!std::exchange(skips_next_exit_, false)) leave(*wait, machine_.now());
}

void GameCounter::leave(const Wait& wait, Cycle time) {
  // The compiler may make the exit the top of the main loop, which is first reached without any wait.
  if (!has_waited_) return;
  const Monitor& monitor = machine_.console().monitor();
  const u32 value = machine_.peek(wait.counter).value_or(0);
  if (!starts_.empty()) {
    const VideoMode& mode = monitor.last_frame().mode;
    const bool is_too_soon = time - starts_.back().cycle < Cycle{mode.lines} * mode.line_cycles * 3 / 4;
    if (wait.on_lines ? is_too_soon : value == starts_.back().counter_value) return;
  }
  starts_.push_back({time, monitor.frame_number(), value});
  instructions_at_start_ = machine_.instructions();
  watch_closely(0);
  if (on_start) on_start();
}

}  // namespace beamsim
