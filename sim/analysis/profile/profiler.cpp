#include "sim/analysis/profile/profiler.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

using cortex_m::exception::first_interrupt;

bool is_for_sound(Machine& machine, unsigned exception) {
  return std::ranges::count(machine.console().chip().sound_interrupts(), exception - first_interrupt) != 0;
}

/// Those of each USB socket, and of the card.
std::array<AddressRange, 3> registers_for_loading(Console& console) {
  const Board& board = console.description();
  const auto of_socket = [&](const std::optional<Board::Socket>& socket) {
    return socket ? console.chip().usb_registers(socket->controller) : AddressRange{};
  };
  const auto& [first, second] = board.usb;
  return {of_socket(first), of_socket(second),
          board.card_slot ? console.chip().card_registers(*board.card_slot) : AddressRange{}};
}

/// A bit for each range that holds one of the values. It has no branch, so that it can use vectors.
u32 ranges_reached(std::span<const LogEntry> entries, const std::array<AddressRange, 4>& ranges) {
  u32 found = 0;
  for (const LogEntry& entry : entries) {
    for (unsigned i = 0; i < ranges.size(); ++i) found |= ranges[i].holds(entry.value) ? 1U << i : 0;
  }
  return found;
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

Profiler::Profiler(Machine& machine, LineTiming& timing, Hazards& hazards, u64 first_frame,
                   std::vector<LineAddress> wanted)
    : machine_(machine),
      timing_(timing),
      hazards_(hazards),
      first_frame_(first_frame),
      lines_(machine, timing, first_frame, std::move(wanted)),
      game_frames_(machine),
      created_(machine.now()),
      start_(machine.console().monitor().frame_number() >= first_frame ? machine.now() : never),
      lowest_sp_(hazards.stack().top),
      handler_borrows_sp_(machine.console().description().video_path.handler_borrows_sp),
      loading_registers_(registers_for_loading(machine.console())) {
  machine.observe(*this);
  machine.console().monitor().observe(*this);
  timing.observe(*this);
  game_frames_.on_frame = [this](const GameFrame& frame) { game_frame_ended(frame); };
  if (start_ != never && machine.console().monitor().frame_number() > 0) begin_frames(start_);
}

Blame Profiler::instructions() const {
  Blame all = elsewhere_.blame();
  const Blame in_lines = in_lines_.blame();
  all.costs += in_lines.costs;
  all.instructions.insert(all.instructions.end(), in_lines.instructions.begin(), in_lines.instructions.end());
  std::ranges::stable_sort(all.instructions, {}, &Blame::Instruction::pc);
  return all;
}

Profile Profiler::profile(const Symbols& symbols) const {
  const Cycle now = machine_.now();
  Profile profile{.cycles = now - std::min(start_, now),
                  .asleep = asleep_,
                  .cycles_in_frames = now - std::min(frames_start_, now),
                  .frames = frames(),
                  .instructions = instructions(),
                  .lines = lines_.blames(),
                  .heat = heat_,
                  .worst_frame = worst_frame_,
                  .game = game_,
                  .sound = sound_,
                  .has_sound_interrupts = !machine_.console().chip().sound_interrupts().empty(),
                  .stack_used = hazards_.stack().top - lowest_sp_};
  if (worst_frame_)
    profile.worst_frame->picture = worst_video_.picture(machine_.console().monitor().colours());
  const Blame in_lines = in_lines_.blame();
  profile.functions = function_costs(profile.instructions, in_lines, symbols);
  if (frames() == 0 || start_up_is_open_) return profile;

  profile.functions_in_frames = function_costs(without(profile.instructions, start_up_),
                                               without(in_lines, start_up_in_lines_), symbols);
  std::map<std::string, double> per_frame;
  for (FunctionCost& function : profile.functions_in_frames) {
    // The run may end inside a frame, so this scales by time and does not divide by the number of frames.
    function.per_frame = static_cast<double>(function.share.costs.total()) * frame_lengths_.mean() /
                         static_cast<double>(profile.cycles_in_frames);
    per_frame[function.share.name] = function.per_frame;
  }
  for (FunctionCost& function : profile.functions) function.per_frame = per_frame[function.share.name];
  return profile;
}

void Profiler::begin_frames(Cycle time) {
  frames_start_ = time;
  start_up_is_open_ = true;
}

CostTable& Profiler::cost_table() {
  const unsigned exception = machine_.active_exception();
  return exception != 0 && exception == line_exception_ ? in_lines_ : elsewhere_;
}

void Profiler::executed(Cycle start, std::span<const Executed> instructions) {
  Cycle time = start;
  for (const Executed& record : instructions) {
    if ((record.sources & Executed::device_data) != 0 && is_loading_through(record.data_address))
      last_loading_ = start;
    time += cycles_of(record);
  }
  if (machine_.active_exception() == 0) free_ += time - start;
  note_stack(start, instructions);

  size_t done = count_before(start_, start, instructions);
  if (start_up_is_open_) {
    const size_t end = count_before(frames_start_, start, instructions);
    cost_table().add(instructions.subspan(done, end - done));
    done = end;
    if (done == instructions.size()) return;
    start_up_ = this->instructions();
    start_up_in_lines_ = in_lines_.blame();
    start_up_is_open_ = false;
  }
  cost_table().add(instructions.subspan(done));
}

void Profiler::passed(const Passes& passes) {
  const bool counts = passes.start >= start_;
  if (start_up_is_open_ || (!counts && passes.end >= start_)) return CpuObserver::passed(passes);

  if (machine_.active_exception() == 0) free_ += passes.end - passes.start;
  if (counts) cost_table().add(passes);
  const u32 foot = hazards_.stack().memory.base;
  const auto& [first, second, card] = loading_registers_;
  const u32 reached = ranges_reached(passes.pointers, {first, second, card, {foot, lowest_sp_ - foot}});
  for (unsigned i = 0; i < loading_registers_.size(); ++i) {
    if (bit(reached, i) && is_loading_through(loading_registers_[i].base) && loads(passes))
      last_loading_ = passes.start;
  }
  if ((bit(reached, loading_registers_.size()) || is_new_depth(passes.all.sp)) && may_go_deeper(passes))
    note_stack(passes.start, passes.records());
}

bool Profiler::loads(const Passes& passes) const {
  return std::ranges::any_of(passes.pointers, [&](const LogEntry& entry) {
    return (*passes.table)[entry.path].kind == LogEntry::Kind::device_address &&
           is_loading_through(entry.value);
  });
}

bool Profiler::may_go_deeper(const Passes& passes) const {
  if (machine_.registers().process_stack) return false;
  return !may_borrow_sp() || std::ranges::any_of(passes.pointers, [&](const LogEntry& entry) {
    return is_new_depth(entry.value) && (*passes.table)[entry.path].last_kind == Executed::Kind::store;
  });
}

inline bool Profiler::is_new_depth(u32 pointer) const {
  return pointer < lowest_sp_ && hazards_.stack().may_hold(pointer);
}

inline bool Profiler::is_loading_through(u32 address) const {
  const auto holds = [&](const AddressRange& range) { return range.holds(address); };
  return std::ranges::any_of(loading_registers_, holds) && machine_.console().is_loading_through(address);
}

bool Profiler::may_borrow_sp() const {
  return handler_borrows_sp_ && line_exception_ != 0 && machine_.active_exception() == line_exception_;
}

// Where the line handler may borrow the stack pointer, only its pushes show how deep the stack is.
inline std::optional<u32> Profiler::new_depth(const Executed& record, bool may_borrow) const {
  const u32 pointer = may_borrow ? record.data_address : record.sp;
  if (!is_new_depth(pointer)) return std::nullopt;
  const bool pushes =
      record.kind == Executed::Kind::store && record.data_address + record.data_size == record.sp;
  return pushes || !may_borrow ? std::optional(pointer) : std::nullopt;
}

void Profiler::note_stack(Cycle start, std::span<const Executed> instructions) {
  if (machine_.registers().process_stack) return;
  const bool may_borrow = may_borrow_sp();
  for (const Executed& record : instructions) {
    if (const std::optional<u32> pointer = new_depth(record, may_borrow)) {
      lowest_sp_ = *pointer;
      hazards_.check_stack(*pointer, record.pc, start);
    }
    start += cycles_of(record);
  }
}

void Profiler::slept(Cycle from, Cycle to) {
  asleep_ += std::max(to, start_) - std::max(from, start_);
  if (machine_.active_exception() == 0) free_ += to - from;
}

void Profiler::exception_entered(unsigned number, Cycle raised, Cycle /*started*/) {
  if (line_exception_ == 0 && machine_.console().line_interrupt() == number - first_interrupt)
    line_exception_ = number;
  if (is_for_sound(machine_, number)) note_sound(sound_calls_[number], raised);
}

void Profiler::exception_returned(unsigned number, Cycle time) {
  if (is_for_sound(machine_, number)) sound_calls_[number].ended = time;
}

/// DMA asks for half a buffer at a steady pace. A handler that is late either meets the next request or loses
/// it.
void Profiler::note_sound(SoundCall& last, Cycle raised) {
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

void Profiler::frame_began() {
  free_ = 0;
  frame_lines_.clear();
  if (timing_.exception() != 0) line_exception_ = timing_.exception();
  if (machine_.console().monitor().frame_number() < first_frame_) return;
  const Cycle now = machine_.context().now();
  start_ = std::min(start_, now);
  // A frame that is never completed belongs to start-up. Moving the end of start-up takes time, so stray
  // pulses in quick succession do not move it.
  constexpr Cycle min_frame_cycles = 100'000;
  if (frames() == 0 && (frames_start_ == never || now > frames_start_ + min_frame_cycles))
    begin_frames(std::max(now, start_));
}

void Profiler::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete || frame.number < first_frame_) return;
  keep_if_worst(frame);
  frame_lengths_.add_sample(Cycle{frame.mode.lines} * frame.mode.line_cycles);
  // After a state has been loaded, only the rest of its frame is seen.
  if (frame.line_starts.front() + frame.mode.line_cycles >= created_) game_.free.add_sample(free_);
}

void Profiler::line_timed(const LineWork& work) {
  heat_.add(work);
  frame_lines_.push_back(work);
}

void Profiler::keep_if_worst(const VideoFrame& frame) {
  const auto tightest = std::ranges::min_element(
      frame_lines_, {}, [](const LineWork& work) { return std::pair(!work.name.in_picture, work.slack()); });
  if (tightest == frame_lines_.end() || (worst_frame_ && worst_frame_->tightest.slack() <= tightest->slack()))
    return;
  worst_frame_ = {*tightest, frame_lines_};
  worst_video_ = frame;
}

void Profiler::game_frame_ended(GameFrame frame) {
  frame.loading = last_loading_ >= frame.start;
  if (frame.start >= start_) game_.add(frame);
}

}  // namespace beamsim
