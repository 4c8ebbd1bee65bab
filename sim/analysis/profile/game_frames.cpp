#include "sim/analysis/profile/game_frames.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"
#include "sim/analysis/profile/trace.hpp"
#include "sim/machine/boards/console.hpp"

namespace beamsim {
namespace {

constexpr u8 exit_mark = 1;
constexpr u8 counter_mark = 2;
constexpr size_t max_counters = 64;
/// A loop is a wait once it has taken the same path more often than this.
constexpr unsigned min_repeats = 2;

/// Calls `visit(address, value)`.
template <class Visit>
void for_each_ram_word(const Machine& machine, Visit visit) {
  for (const NamedRange& memory : {machine.memory_map().ccm, machine.memory_map().sram}) {
    const std::span<const u8> bytes = machine.bytes_from(memory.base);
    for (u32 offset = 0; offset < memory.size; offset += sizeof(u32)) {
      u32 value = 0;
      std::memcpy(&value, &bytes[offset], sizeof value);
      visit(memory.base + offset, value);
    }
  }
}

}  // namespace

GameFrames::GameFrames(Machine& machine) : GameFrameSplitter(machine), machine_(machine) {
  machine_.observe(*this);
  machine_.console().monitor().observe(*this);
}

void GameFrames::restart() {
  for (auto& [address, value] : counters_) value = word(address);
  reading_ = {};
  discard_frame();
}

void GameFrames::system_reset() {
  clear_waits();
  polls_.clear();
  counters_.clear();
  line_counters_.clear();
  renew_marks();
  restart();
  frames_without_wait_ = next_search_ = 0;
}

void GameFrames::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete) return;
  set_mode(frame.mode);
  // A word that has stood still for a frame counts no frames. One that has jumped is kept, because a debugger
  // may have moved the machine in time.
  if (waits().empty())
    std::erase_if(counters_, [&](const auto& counter) { return counter.second == word(counter.first); });
  for (auto& [address, value] : counters_) value = word(address);

  // Reading all RAM takes a while, so a search that leads to no wait is repeated ever more rarely.
  constexpr u64 longest_pause = 256;
  ++frames_without_wait_;
  if (!snapshot_.empty() || frames_without_wait_ > next_search_) {
    find_counters();
    frames_without_wait_ = 0;
    next_search_ = std::min(2 * next_search_ + 1, longest_pause);
  }
  for (const u32 address : kept_counters_) {
    if (counters_.emplace(address, word(address)).second) renew_marks();
  }
}

std::vector<u32> GameFrames::read_ram() const {
  std::vector<u32> words;
  for_each_ram_word(machine_, [&](u32 /*address*/, u32 value) { words.push_back(value); });
  return words;
}

GameFrames::Counters GameFrames::risen_since(std::span<const u32> before) const {
  Counters risen;
  size_t index = 0;
  for_each_ram_word(machine_, [&](u32 address, u32 value) {
    // Some kernels count a frame on both halves of a doubled line.
    const u32 rise = value - before[index++];
    if (rise == 1 || rise == 2) risen.emplace_hint(risen.end(), address, value);
  });
  return risen;
}

void GameFrames::find_counters() {
  if (snapshot_.empty()) {
    snapshot_ = read_ram();
    lines_seen_ = 0;
    return;
  }
  counters_ = risen_since(std::exchange(snapshot_, {}));
  drop_unneeded_counters();
}

/// In the middle of a frame that is being searched, this finds the words that rise on several lines in a row.
void GameFrames::exception_returned(unsigned number, Cycle /*time*/) {
  using cortex_m::exception::first_interrupt;
  constexpr unsigned last_sample = 4;
  if (snapshot_.empty() || machine_.console().line_interrupt() != number - first_interrupt) return;
  const unsigned sample = lines_seen_++ - mode().lines / 2;
  if (sample == 0) {
    line_snapshot_ = read_ram();
  } else if (sample == 1) {
    line_counters_ = risen_since(std::exchange(line_snapshot_, {}));
  } else if (sample <= last_sample) {
    std::erase_if(line_counters_,
                  [&](const auto& counter) { return word(counter.first) != counter.second + sample - 1; });
  }
}

void GameFrames::drop_unneeded_counters() {
  if (waits_for_frames()) line_counters_.clear();
  // Very many rising words are the pixels of a fading picture, and following them all would take time.
  if (counters_.size() > max_counters && !waits().empty()) {
    std::erase_if(counters_, [&](const auto& counter) {
      return std::ranges::count(waits(), counter.first, &Wait::counter) == 0;
    });
  }
  renew_marks();
}

void GameFrames::renew_marks() {
  marks_.fill(0);
  exit_paths_.clear();
  for (const auto& [address, value] : counters_) mark(address) |= counter_mark;
  for (const auto& [address, value] : line_counters_) mark(address) |= counter_mark;
  for (const Wait& wait : waits()) {
    mark(wait.exit) |= exit_mark;
    mark(wait.counter) |= counter_mark;
  }
}

bool GameFrames::begin_batch(u64 instructions) {
  // Across a jump in time, a counter would seem to change without ending its wait.
  if (instructions_seen_ + instructions != machine_.instructions()) restart();
  instructions_seen_ = machine_.instructions();
  if (machine_.active_exception() != 0) return false;
  const bool still_waits = is_waiting() && !reading_.changed && word(reading_.counter) == reading_.value;
  if (still_waits) reading_.followed = path_length;
  return !still_waits;
}

void GameFrames::executed(Cycle start, std::span<const Executed> instructions) {
  if (begin_batch(instructions.size())) follow(start, instructions);
}

void GameFrames::passed(const Passes& passes) {
  if (!begin_batch(passes.instructions)) return;
  if (reading_.followed == path_length && !may_matter(passes))
    return add_own_cycles(passes.end - passes.start);
  Cycle time = passes.start;
  passes.for_each_stretch([&](const Stretch& stretch) { time = follow(time, stretch); });
}

bool GameFrames::may_matter(const Passes& passes) {
  if (counters_.empty() && line_counters_.empty() && waits().empty()) return false;
  u8 marks = 0;
  for (const u32 address : passes.all.addresses) marks |= mark(address);
  return (marks & counter_mark) != 0 || exit_paths_.finds_any(passes, [&](const Path& path) {
    return std::ranges::any_of(waits(), [&](const Wait& wait) { return path.runs(wait.exit); });
  });
}

void GameFrames::add_own_cycles(Cycle cycles) {
  if (!is_waiting()) add_logic(cycles);
  own_cycles_ += cycles;
}

Cycle GameFrames::follow(Cycle start, const Stretch& stretch) {
  records_.clear();
  stretch.expand_once(records_);
  // A wait loop has shown all that it can once it has repeated more often than any rule here counts.
  constexpr u32 max_times = 8;
  const u32 times = std::min(stretch.times, max_times);
  const Cycle own_start = own_cycles_;
  Cycle time = start;
  for (u32 turn = 0; turn < times; ++turn) time = follow(time, records_);
  const Cycle rest = (time - start) / times * (stretch.times - times);
  if (reading_.at > own_start) reading_.at += rest;
  add_own_cycles(rest);
  return time + rest;
}

Cycle GameFrames::follow(Cycle start, std::span<const Executed> instructions) {
  Cycle time = start;
  Cycle counted_to = start;
  const auto count_logic = [&] { add_own_cycles(time - std::exchange(counted_to, time)); };
  for (const Executed& record : instructions) {
    const bool uses_counter = (mark(record.data_address) & counter_mark) != 0;
    if (reading_.followed < path_length || uses_counter || (mark(record.pc) & exit_mark) != 0) [[unlikely]] {
      count_logic();
      if (reading_.followed < path_length) follow_poll(record);
      if (leave(record.pc, time)) frames_without_wait_ = 0;
      if (uses_counter && record.kind == Executed::Kind::load) note_load(record, time);
      // What the main program counts for itself cannot end its wait.
      if (uses_counter && record.kind == Executed::Kind::store) counters_.erase(record.data_address & ~3U);
    }
    time += cycles_of(record);
  }
  count_logic();
  return time;
}

void GameFrames::note_load(const Executed& record, Cycle time) {
  const u32 address = record.data_address;
  const bool known = std::ranges::any_of(
      waits(), [&](const Wait& wait) { return wait.poll == record.pc && wait.counter == address; });
  if (!known && !counters_.contains(address) && !line_counters_.contains(address)) return;
  constexpr Cycle longest_turn = 4000;
  const bool in_loop = own_cycles_ - reading_.at < longest_turn;
  const bool on_lines = line_counters_.contains(address);
  // A loop that waits for a frame counter may read the line counter too.
  if (on_lines && !known && in_loop && counters_.contains(reading_.counter)) return;
  const u32 value = word(address);
  // A line counter has a new value at every occasional read, so only a change seen by a loop counts.
  const bool changed = address == reading_.counter && value != reading_.value && (in_loop || !on_lines);
  reading_ = {record.pc, address, value, changed, 0, own_cycles_};
  Poll& poll = polls_[record.pc];
  if (poll.value == value) {
    ++poll.repeats;
  } else if (!reading_.changed) {
    poll.repeats = 0;  // It was not watching when the counter changed.
  }
  poll.value = value;
  if (known && is_waiting()) note_waited();
  if (known) begin_waiting(time);
}

void GameFrames::follow_poll(const Executed& record) {
  const u32 pc = record.pc;
  Poll& poll = polls_[reading_.pc];
  u32& step = poll.path[reading_.followed++];
  if (step != pc) {
    step = pc;
    if (reading_.changed && poll.repeats > min_repeats && !is_exit(pc)) {
      add_wait({reading_.pc, pc, reading_.counter, line_counters_.contains(reading_.counter)});
      drop_unneeded_counters();
    }
    poll.repeats = 0;
  }
  if (record.kind == Executed::Kind::call) reading_.followed = path_length;
}

}  // namespace beamsim
