#include "sim/debug/control/step_search.hpp"

#include <algorithm>

#include "sim/analysis/faults/instruction_at.hpp"
#include "sim/analysis/profile/trace.hpp"
#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim {
namespace {

// Most steps are short, so segments start small and grow.
constexpr Cycle first_segment_cycles = 1024;
constexpr Cycle max_segment_cycles = 512 * 1024;

bool is_return(const Instruction& in) {
  if (in.accesses_memory()) return in.may_branch() && in.rn == sp;
  return in.within(Op::bx, Op::mov_pc) && in.rm == lr;
}

bool follows(u32 address, u32 call) { return address == call + 2 || address == call + 4; }

}  // namespace

StepSearch::StepSearch(Timeline& timeline, const Symbols& symbols, Step step, Direction direction)
    : Search(timeline.now()),
      timeline_(timeline),
      symbols_(symbols),
      step_(step),
      direction_(direction),
      in_main_program_(timeline.machine().active_exception() == 0),
      segment_cycles_(first_segment_cycles),
      last_{reached_, timeline.machine().reg(pc), timeline.machine().reg(sp)} {
  line_ = code_at(last_.pc).line;
  by_line_ = line_ != 0 && (step == Step::source_line || step == Step::over);
  if (only_follows_calls()) call_ = call_on_stack();
}

StepSearch::StepSearch(Timeline& timeline, const Symbols& symbols, AddressRange code)
    : StepSearch(timeline, symbols, Step::own_instruction, Direction::forwards) {
  stepped_code_ = code;
}

const StepSearch::Code& StepSearch::code_at(u32 address) {
  const Code*& recent = recent_code_[address / 2 % recent_code_.size()];
  if (recent != nullptr && recent->address == address) return *recent;
  const auto [known, is_new] = code_.try_emplace(address, Code{address});
  Code& code = known->second;
  recent = &code;
  if (!is_new) return code;
  const auto half = [&](u32 at) { return static_cast<u16>(timeline_.machine().peek_part(at, 2)); };
  code.returns = is_return(decode(address, half(address), half(address + 2)));
  if (const std::optional<SourceLine> source = symbols_.line_at(address)) {
    code.line = lines_.try_emplace({source->file, source->line}, lines_.size() + 1).first->second;
  }
  return code;
}

bool StepSearch::is_long() const { return segment_cycles_ == max_segment_cycles; }

void StepSearch::advance() {
  if (direction_ == Direction::forwards) {
    read_forwards();
  } else if (call_ && is_long()) {
    run_backwards_to_call();
  } else {
    read_backwards();
  }
  segment_cycles_ = std::min(segment_cycles_ * 4, max_segment_cycles);
}

void StepSearch::read_forwards() {
  // Another replay may have moved the replay machine since.
  if (replay_ == nullptr || replay_->now() != reached_) replay_ = &timeline_.replay_machine_at(reached_);
  timeline_.update_replay_input();
  replay_->machine().observe(*this);
  replay_->move(StepMode::run, reached_.cycle + segment_cycles_);
  CpuObserver::stop_observing();
  reached_ = replay_->now();
}

void StepSearch::collect_until(Moment end) {
  reached_ = replay_->now();
  items_.clear();
  replay_->machine().observe(*this);
  while (replay_->now() < end && !replay_->machine().exit_code()) replay_->move_towards(end);
  CpuObserver::stop_observing();
}

void StepSearch::read_backwards() {
  const Moment end = reached_;
  const Moment start{end.cycle - std::min(end.cycle, segment_cycles_), 0};
  // Getting to the start of a segment costs as much as reading it. A long step out keeps few items, so its
  // segments begin at a snapshot.
  replay_ = step_ == Step::out && is_long() ? &timeline_.replay_machine_before(start)
                                            : &timeline_.replay_machine_at(start);
  collect_until(end);
  for (auto item = items_.rbegin(); item != items_.rend() && !found_; ++item) {
    if (item->kind >= Item::Kind::entered ? item->at.cycle <= end.cycle : item->at < end) consider(*item);
  }
}

/// It is known if the debugging information says where the function has saved its return address. That is
/// often wrong in an epilogue, and then gives the caller's. So it must follow a call from another function
/// straight to this one.
std::optional<StepSearch::Call> StepSearch::call_on_stack() {
  constexpr u32 bl_size = 4;
  Machine& machine = timeline_.machine();
  const Symbol* function = symbols_.function_at(machine.reg(pc));
  const std::optional<CallFrame> frame = symbols_.call_frame_at(machine.reg(pc));
  if (function == nullptr || !frame || !frame->saved_at[lr]) return std::nullopt;
  const u32 caller_sp = machine.reg(frame->base_register) + frame->offset;
  const u32 address = (machine.peek(caller_sp + *frame->saved_at[lr]).value_or(0) & ~1U) - bl_size;
  const Instruction in = instruction_at(machine, address);
  const bool leads_here = is_call(in) && in.op == Op::b && in.imm == function->address;
  if (!leads_here || symbols_.function_at(address) == function) return std::nullopt;
  return Call{address, caller_sp};
}

// A breakpoint is several times quicker than following every call. A short step does without it, because
// setting one may discard the translations.
void StepSearch::run_backwards_to_call() {
  const Moment end = reached_;
  replay_ = &timeline_.replay_machine_before({end.cycle - 1});
  Machine& machine = replay_->machine();
  machine.trace_instructions(false);
  machine.add_breakpoint(call_->pc);
  collect_until(end);
  machine.remove_breakpoint(call_->pc);
  machine.trace_instructions(true);
  for (const Item& item : items_) {
    if (item.kind == Item::Kind::call && item.at < end) found_ = item.at;
  }
}

void StepSearch::breakpoint_reached(u32 address) {
  if (call_ && address == call_->pc && replay_->machine().reg(sp) == call_->sp)
    take({replay_->now(), address, call_->sp, Item::Kind::call});
}

StepSearch::Item StepSearch::item_of(const Executed& record, Moment at) {
  Item item{at, record.pc, record.sp};
  if (record.kind == Executed::Kind::call) item.kind = Item::Kind::call;
  if (record.kind == Executed::Kind::branch) item.kind = Item::Kind::branch;
  return item;
}

bool StepSearch::calls_or_returns(const Path& path) {
  if (path.kind != LogEntry::Kind::pass) return false;
  for (size_t index = 0; index < path.instructions; ++index) {
    const Item item = item_of(path.known(index), {});
    if (item.kind == Item::Kind::call || returns(item)) return true;
  }
  return false;
}

// Of a batch in which the step cannot end, the first and last instructions are enough.
void StepSearch::passed(const Passes& passes) {
  const Machine& machine = replay_->machine();
  const bool is_interruption = in_main_program_ && machine.active_exception() != 0;
  const auto matters = [&](const Path& path) { return calls_or_returns(path); };
  Moment at{passes.start, machine.instructions() - passes.instructions};
  if (passes.instructions < 2 ||
      (!is_interruption && (!only_follows_calls() || calling_paths_.finds_any(passes, matters))))
    return passes.for_each_stretch([&](const Stretch& stretch) { read_stretch(at, stretch); });
  std::vector<Executed> ends;
  passes.all.first_pass().expand_once(ends);
  passes.all.last_pass().expand_once(ends);
  take(item_of(ends.front(), at));
  const Executed& last = ends.back();
  take(item_of(last, {passes.end - cycles_of(last), machine.instructions() - 1}));
}

// A step that has gone twice round a wait loop, from either end, will go on to its other end.
void StepSearch::read_stretch(Moment& at, const Stretch& stretch) {
  constexpr u32 turns_at_each_end = 2;
  records_.clear();
  stretch.expand_once(records_);
  const u32 skipped = stretch.times - std::min(stretch.times, 2 * turns_at_each_end);
  for (u32 turn = 1; turn <= stretch.times - skipped; ++turn) {
    const Cycle began = at.cycle;
    read(at, records_);
    if (turn == turns_at_each_end)
      at = {at.cycle + skipped * (at.cycle - began), at.instructions + skipped * records_.size()};
  }
}

void StepSearch::executed(Cycle start, std::span<const Executed> instructions) {
  Moment at{start, replay_->machine().instructions() - instructions.size()};
  read(at, instructions);
}

void StepSearch::read(Moment& at, std::span<const Executed> instructions) {
  const bool keeps_all = !only_follows_calls();
  // Stepping out backwards needs only the calls, the returns and the instructions that they return to. The
  // first and last of a batch are kept too, as a handler may begin or end there.
  bool follows_return = true;
  for (const Executed& one : instructions) {
    const Item item = item_of(one, at);
    const bool is_return = !keeps_all && returns(item);
    if (keeps_all || follows_return || is_return || item.kind == Item::Kind::call ||
        &one == &instructions.back())
      take(item);
    follows_return = is_return;
    at = {at.cycle + cycles_of(one), at.instructions + 1};
  }
}

void StepSearch::exception_entered(unsigned /*number*/, Cycle /*raised*/, Cycle started) {
  take({.at = {started}, .kind = Item::Kind::entered});
}

void StepSearch::exception_returned(unsigned /*number*/, Cycle time) {
  take({.at = {time}, .kind = Item::Kind::returned});
}

void StepSearch::system_reset() { take({.at = replay_->now(), .kind = Item::Kind::reset}); }

void StepSearch::take(const Item& item) {
  if (direction_ == Direction::backwards) return items_.push_back(item);
  if (!found_) consider(item);
  if (found_) replay_->machine().request_stop();
}

void StepSearch::consider(const Item& item) {
  const bool forwards = direction_ == Direction::forwards;
  if (interruptions_ < 0) {
    if (item.kind < Item::Kind::entered) found_ = !forwards && begun_ ? last_.at : item.at;
  } else if (item.kind == Item::Kind::reset) {
    interruptions_ = -1;
  } else if (item.kind >= Item::Kind::entered) {
    interruptions_ += (item.kind == Item::Kind::entered) == forwards ? 1 : -1;
  } else if (interruptions_ == 0 && forwards) {
    consider_next(item);
  } else if (interruptions_ == 0) {
    consider_previous(item);
  }
}

void StepSearch::consider_next(const Item& item) {
  // A stack above the caller's means that the call was left some other way, as by `longjmp`.
  if (in_call_ && item.sp <= last_.sp && !(item.sp == last_.sp && follows(item.pc, last_.pc))) return;
  if (begun_ && !stepped_code_.holds(item.pc)) {
    const unsigned line = code_at(item.pc).line;
    const bool arrived = step_ == Step::out ? returns(last_) : !by_line_ || (line != 0 && line != line_);
    if (arrived) found_ = item.at;
  }
  begun_ = true;
  in_call_ = item.kind == Item::Kind::call && skips_calls();
  last_ = item;
}

// Backwards, a step by line goes to the start of the line that the instruction before belongs to.
void StepSearch::consider_previous(const Item& item) {
  const bool is_call = item.kind == Item::Kind::call;
  if (in_call_) {
    in_call_ = !(is_call && item.sp >= last_.sp && (follows(last_.pc, item.pc) || item.sp > last_.sp));
    if (in_call_) return;
  } else if (skips_calls() && returns(item)) {
    in_call_ = true;
    return;
  } else if (step_ == Step::out && is_call) {
    found_ = item.at;
  }
  const unsigned line = code_at(item.pc).line;
  if (step_ != Step::out && !by_line_) found_ = item.at;
  if (by_line_ && begun_ && line != line_) found_ = last_.at;
  if (by_line_ && line != 0) {
    begun_ = true;
    line_ = line;
  }
  last_ = item;
}

}  // namespace beamsim
