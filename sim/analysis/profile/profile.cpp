#include "sim/analysis/profile/profile.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

using cortex_m::exception::first_interrupt;

void add_one(WorkStatistics& statistics, Cycle cycles) { statistics.add({1, cycles, cycles, cycles}); }

bool is_for_sound(Machine& machine, unsigned exception) {
  return std::ranges::count(machine.console().chip().sound_interrupts(), exception - first_interrupt) != 0;
}

/// How many of the instructions, which run from `start` on, begin before `limit`.
size_t count_before(Cycle limit, Cycle start, std::span<const Executed> instructions) {
  size_t count = 0;
  for (; start < limit && count < instructions.size(); ++count) start += cycles_of(instructions[count]);
  return count;
}

/// What has been added to a running total since it was `earlier`.
Blame without(const Blame& total, const Blame& earlier) {
  std::map<u32, Costs> costs;
  for (const auto& [pc, added] : total.instructions) costs[pc] += added;
  for (const auto& [pc, taken] : earlier.instructions) {
    for (const Cause cause : all_causes) costs[pc][cause] -= taken[cause];
  }
  Blame rest;
  for (const auto& [pc, left] : costs) {
    rest.costs += left;
    if (left.total() != 0) rest.instructions.push_back({pc, left});
  }
  return rest;
}

std::vector<FunctionCost> function_costs(const Blame& all, const Blame& in_lines, const Symbols& symbols) {
  std::map<std::string, Cycle> line_cycles;
  for (const Share& share : in_lines.by(Grouping::function, symbols))
    line_cycles[share.name] = share.costs.total();
  std::vector<FunctionCost> list;
  for (const Share& share : all.by(Grouping::function, symbols))
    list.push_back({share, line_cycles[share.name]});
  return list;
}

}  // namespace

Profile::Profile(Machine& machine, LineTiming& timing, Hazards& hazards, u64 first_frame,
                 std::vector<LineAddress> wanted)
    : machine_(machine),
      hazards_(hazards),
      first_frame_(first_frame),
      lines_(machine, timing, first_frame, std::move(wanted)),
      game_frames_(machine),
      created_(machine.now()),
      start_(machine.console().monitor().frame_number() >= first_frame ? machine.now() : never),
      lowest_sp_(hazards.stack().top) {
  machine.observe(*this);
  machine.console().monitor().observe(*this);
  game_frames_.on_frame = [this](const GameFrame& frame) { game_frame_ended(frame); };
  if (start_ != never && machine.console().monitor().frame_number() > 0) begin_frames(start_);
}

Blame Profile::instructions() const {
  Blame all = elsewhere_.blame();
  const Blame in_lines = in_lines_.blame();
  all.costs += in_lines.costs;
  all.instructions.insert(all.instructions.end(), in_lines.instructions.begin(), in_lines.instructions.end());
  std::ranges::stable_sort(all.instructions, {}, &Blame::Instruction::pc);
  return all;
}

std::vector<FunctionCost> Profile::functions(const Symbols& symbols) const {
  return function_costs(instructions(), in_lines_.blame(), symbols);
}

std::vector<FunctionCost> Profile::functions_in_frames(const Symbols& symbols) const {
  if (frames() == 0 || start_up_is_open_) return {};
  return function_costs(without(instructions(), start_up_), without(in_lines_.blame(), start_up_in_lines_),
                        symbols);
}

double Profile::per_frame(Cycle cycles) const {
  if (frames() == 0 || cycles == 0) return 0;
  return static_cast<double>(cycles) * frame_lengths_.mean() / static_cast<double>(cycles_in_frames());
}

void Profile::begin_frames(Cycle time) {
  frames_start_ = time;
  start_up_is_open_ = true;
}

void Profile::executed(Cycle start, std::span<const Executed> instructions) {
  const unsigned exception = machine_.active_exception();
  const auto add = [&](CostTable& table, std::span<const Executed> part) {
    const CostTable::Batch batch = table.add(part, [&](u32 address) {
      if (machine_.console().is_loading_through(address)) last_loading_ = start;
    });
    if (exception == 0) free_ += batch.cycles;
    if (batch.lowest_sp < lowest_sp_) note_stack(start, instructions);
  };
  CostTable& table = exception != 0 && exception == line_exception_ ? in_lines_ : elsewhere_;
  size_t done = count_before(start_, start, instructions);
  if (done != 0) add(uncounted_, instructions.first(done));
  if (start_up_is_open_) {
    const size_t end = count_before(frames_start_, start, instructions);
    add(table, instructions.subspan(done, end - done));
    done = end;
    if (done == instructions.size()) return;
    start_up_ = this->instructions();
    start_up_in_lines_ = in_lines_.blame();
    start_up_is_open_ = false;
  }
  add(table, instructions.subspan(done));
}

void Profile::note_stack(Cycle start, std::span<const Executed> instructions) {
  if (machine_.registers().process_stack) return;
  // A handler that stores pixels may borrow the stack pointer to read them, so only its pushes count.
  const bool may_borrow = machine_.console().description().cpu_stores_pixels &&
                          machine_.active_exception() != 0 && machine_.active_exception() == line_exception_;
  for (const Executed& record : instructions) {
    const bool pushes =
        record.kind == Executed::Kind::store && record.data_address + record.data_size == record.sp;
    const u32 pointer = !may_borrow ? record.sp : pushes ? record.data_address : lowest_sp_;
    if (pointer < lowest_sp_ && hazards_.stack().may_hold(pointer)) {
      lowest_sp_ = pointer;
      hazards_.check_stack(pointer, record.pc, start);
    }
    start += cycles_of(record);
  }
}

void Profile::slept(Cycle from, Cycle to) {
  asleep_ += std::max(to, start_) - std::max(from, start_);
  if (machine_.active_exception() == 0) free_ += to - from;
}

void Profile::exception_entered(unsigned number, Cycle raised, Cycle /*started*/) {
  if (line_exception_ == 0 && machine_.console().line_interrupt() == number - first_interrupt)
    line_exception_ = number;
  if (is_for_sound(machine_, number)) note_sound(sound_calls_[number], raised);
}

void Profile::exception_returned(unsigned number, Cycle time) {
  if (is_for_sound(machine_, number)) sound_calls_[number].ended = time;
}

/// DMA asks for half a buffer at a steady pace. A handler that is late either meets the next request or loses
/// it.
void Profile::note_sound(SoundCall& last, Cycle raised) {
  const Cycle period = last.raised == never ? 0 : raised - last.raised;
  const bool met = period != 0 && raised <= last.ended;
  const bool lost = last.period != 0 && 2 * period > 3 * last.period;
  const bool loading = last_loading_ >= last.raised || machine_.console().monitor().frame_number() == 0;
  last = {raised, 0, met || lost ? 0 : period};
  if (raised < start_) return;
  ++sound_.buffers;
  if (!met && !lost) return;
  if (loading) {
    ++sound_.underruns_while_loading;
  } else {
    sound_.underruns.add(machine_.console().monitor().frame_number());
  }
}

void Profile::frame_began() {
  free_ = 0;
  if (const std::optional<unsigned> interrupt = machine_.console().line_interrupt())
    line_exception_ = *interrupt + first_interrupt;
  if (machine_.console().monitor().frame_number() < first_frame_) return;
  const Cycle now = machine_.context().now();
  start_ = std::min(start_, now);
  // A frame that was never completed was still start-up. Closing that takes time, so not at every stray
  // pulse.
  constexpr Cycle least_frame = 100'000;
  if (frames() == 0 && (frames_start_ == never || now > frames_start_ + least_frame))
    begin_frames(std::max(now, start_));
}

void Profile::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete || frame.number < first_frame_) return;
  add_one(frame_lengths_, Cycle{frame.mode.lines} * frame.mode.line_cycles);
  // After a state has been loaded, only the rest of its frame is seen.
  if (frame.line_starts.front() + frame.mode.line_cycles >= created_) add_one(game_.free, free_);
}

void Profile::game_frame_ended(const GameFrame& frame) {
  const bool loading = frame.overran && last_loading_ >= frame.start;
  if (frame.start < start_) return;
  if (!loading) add_one(game_.logic, frame.logic);
  if (frame.overran) (loading ? game_.loading : game_.overruns).add(frame);
}

}  // namespace beamsim
