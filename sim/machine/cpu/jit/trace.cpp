#include "sim/machine/cpu/jit/trace.hpp"

#include <algorithm>
#include <cstring>

#include "sim/machine/cpu/jit/flag_use.hpp"

namespace beamsim::jit {
namespace {

constexpr u32 runs_until_hot = 12;
/// In instructions, for each `BlockMode`.
constexpr std::array<size_t, 4> max_lengths{60, 16, 1, 1};
constexpr size_t max_loop_length = 32;
constexpr unsigned max_fork_depth = 3;
/// A loop that may fork looks this much further ahead than it must, for the sake of its longer ways.
constexpr unsigned fork_allowance = 16;
/// One check of the horizon covers at most this many cycles. With more, stepwise translations would have to
/// take over further from the horizon.
constexpr unsigned max_lookahead = 128;

bool is_translatable(const Instruction& in) { return !in.is_system() && in.op != Op::vcvt_other; }

/// Whether a trace may include an instruction. Unicorn must have run it, which shows that it is valid.
bool may_include(const CachedInstruction& cached, BlockMode mode) {
  if (cached.rewrites != 0 && mode != BlockMode::rewritten) return is_hot(cached);
  return cached.runs > 0 && is_translatable(cached.instruction);
}

/// Returns whether the trace takes `condition` to pass. Unless that is already known, the step gets a guard.
bool predict_condition(TraceStep& step, u8 condition, bool likely) {
  if (condition == always) return true;
  if (condition / 2 == step.at.known_condition / 2) return condition == step.at.known_condition;
  step.condition = likely ? condition : condition ^ 1;
  return likely;
}

bool has_known_address(const Instruction& in, const Constants& known) {
  return (in.rn == no_register || known[in.rn]) && (in.rm == no_register || known[in.rm]);
}

std::optional<u32> known_result(const TraceStep& step, const Constants& known) {
  const Instruction& in = step.instruction();
  if (in.op == Op::ldr) return step.constant;
  if (in.within(Op::b, Op::bx)) return in.next() | 1;
  if (in.op == Op::movt) {
    const std::optional<u32> low = known[in.rd];
    return low ? merge_bits(*low, in.imm << 16, ~low_bits(16)) : low;
  }
  if (in.op == Op::mov && in.rm == no_register) return in.imm;
  if (in.op == Op::mov && in.is_unshifted()) return known[in.rm];
  if (in.op == Op::add && in.rm == no_register) {
    const std::optional<u32> base = known[in.rn];
    return base ? *base + in.imm : base;
  }
  return std::nullopt;
}

void track_constants(const TraceStep& step, Constants& known) {
  const Instruction& in = step.instruction();
  const std::optional<u32> result = known_result(step, known);
  for (unsigned i = 0; i < known.size(); ++i) {
    if (bit(in.writes, i)) known[i] = i == in.rd && i != sp ? result : std::nullopt;
  }
}

std::optional<u32> known_destination(const Instruction& in, const Constants& known) {
  if (in.within(Op::b, Op::cbz)) return in.imm;
  const std::optional<u32> target = in.op == Op::bx ? known[in.rm] : std::nullopt;
  return target && bit(*target, 0) ? std::optional(*target & ~1U) : std::nullopt;
}

/// Fills in the step's costs, and returns where it leads.
Position time_and_follow(TraceStep& step, u32 destination) {
  const Instruction& in = step.instruction();
  if (in.is_conditional_branch()) {
    Outcome other = step.outcome;
    other.branched = !other.branched;
    step.side_exit = {.address = other.branched ? in.imm : in.next(), .pipeline = step.at.pipeline};
    step.side_exit_timing = step.cached->time(step.side_exit.pipeline, other);
  }
  Position next = step.at;
  step.timing = step.cached->time(next.pipeline, step.outcome);
  next.address = destination;
  next.it = in.op == Op::it ? static_cast<u8>(in.imm) : advance_it(next.it);
  if (step.condition != always) next.known_condition = step.condition;
  if (flags_written(step) != 0) next.known_condition = always;
  return next;
}

bool is_decision(const TraceStep& step) {
  return step.condition != always || step.instruction().op == Op::cbz;
}

/// Whether the last step closes a loop. Its head then starts a trace of its own, which can jump to itself.
bool closes_loop(const Trace& trace) {
  const Instruction& in = trace.steps.back().instruction();
  if (!trace.steps.back().outcome.branched || in.op != Op::b || in.rd != no_register || in.imm > in.address)
    return false;
  return in.is_conditional_branch() ||
         std::ranges::any_of(trace.steps, [&](const TraceStep& step) { return step.at.address == in.imm; });
}

/// Repeats a short, straight loop that counts or moves a pointer, so that its rounds share checks and guards.
void unroll(Trace& trace) {
  constexpr size_t max_rounds = 4;
  constexpr size_t max_length = 40;
  const auto advances = [](const TraceStep& step) {
    return (step.instruction().reads & step.instruction().writes) != 0;
  };
  if (!trace.loops || trace.end != trace.steps.front().at ||
      std::ranges::count_if(trace.steps, is_decision) != 1 || std::ranges::none_of(trace.steps, advances))
    return;
  const std::vector<TraceStep> round = trace.steps;
  for (size_t rounds = 2; rounds <= max_rounds && rounds * round.size() <= max_length; ++rounds)
    trace.steps.insert(trace.steps.end(), round.begin(), round.end());
  trace.loops = false;  // It has no other way round.
}

/// Code is checked only as it enters a block. A change to the MPU's settings ends the trace, by an alert.
void place_protection_checks(Trace& trace) {
  constexpr u32 block_size = Protection::Mpu::block_size;
  std::optional<u32> checked;
  for (TraceStep& step : trace.steps) {
    const Instruction& in = step.instruction();
    const u32 last = (in.next() - 1) / block_size;
    step.checks_code = checked != in.address / block_size || checked != last;
    step.checks_data = step.outcome.executed && in.accesses_memory();
    checked = last;
  }
}

/// Widens a guard to vouch for a later access at `distance` from its own, if that is likely to pass.
bool widen_guard(TraceStep& guarded, const TraceStep& later, i32 distance) {
  const Instruction& in = later.instruction();
  const u32 width = guarded.instruction().width;
  const Target& target = guarded.target;
  const Guard wider{
      std::max<u32>(guarded.guard->before, (std::max(-distance, 0) + width - 1) / width * width),
      std::max<u32>(guarded.guard->after, std::max<i32>(distance + in.bytes(), 0))};
  const bool fits = later.target.base == target.base && later.target.size == target.size &&
                    in.width <= width && distance % in.width == 0 &&
                    AddressRange{target.base, target.size}.holds(guarded.likely_address - wider.before,
                                                                 wider.before + wider.after);
  if (fits) guarded.guard = wider;
  return fits;
}

/// How far an instruction moves a register that it writes, if that is a small constant.
std::optional<i32> displacement(const Instruction& in, u8 reg) {
  constexpr u32 max_step = 4096;
  if (in.may_misalign_sp()) return std::nullopt;
  if (in.accesses_memory())
    return in.rn == reg && in.rd != reg && in.ra != reg && (in.is_store() || !bit(in.list, reg))
               ? std::optional(in.step)
               : std::nullopt;
  if ((in.op != Op::add && in.op != Op::sub) || in.rn != reg || in.rm != no_register || in.imm > max_step)
    return std::nullopt;
  return in.op == Op::add ? in.imm : -in.imm;
}

/// Lets one guard serve the accesses that go through the same registers, such as those to a struct or a
/// stack.
void share_guards(Trace& trace) {
  struct Pointer {
    TraceStep* guarded;
    i32 moved;  // Since that step.
  };
  std::vector<Pointer> pointers;
  for (TraceStep& step : trace.steps) {
    const Instruction& in = step.instruction();
    if (!step.outcome.executed) continue;
    if (step.guard && step.target.bytes != nullptr && step.outcome.data.misalignment == 0 &&
        in.rn != no_register) {
      const auto vouches = [&](const Pointer& pointer) {
        const Instruction& first = pointer.guarded->instruction();
        return first.rn == in.rn && first.rm == in.rm && first.amount == in.amount &&
               widen_guard(*pointer.guarded, step, pointer.moved + static_cast<i32>(in.imm - first.imm));
      };
      if (std::ranges::any_of(pointers, vouches)) {
        step.guard.reset();
      } else {
        pointers.push_back({&step, 0});
      }
    }
    for (Pointer& pointer : pointers) {
      const Instruction& first = pointer.guarded->instruction();
      const std::optional<i32> moved = bit(in.writes, first.rn) ? displacement(in, first.rn) : 0;
      pointer.moved += moved.value_or(0);
      if (!moved || (in.writes & register_bit(first.rm)) != 0) pointer.guarded = nullptr;
    }
    std::erase_if(pointers, [](const Pointer& pointer) { return pointer.guarded == nullptr; });
  }
}

}  // namespace

bool is_hot(const CachedInstruction& cached) {
  constexpr unsigned max_doublings = 26;
  return cached.runs >= runs_until_hot << std::min(3U * cached.rewrites, max_doublings) &&
         is_translatable(cached.instruction);
}

bool keeps_changing(const CachedInstruction& cached) {
  return cached.is_often_overwritten() && !is_hot(cached);
}

Trace TracePlanner::plan(Position start, BlockMode mode, const Registers& regs, const Fork* fork) {
  Trace trace{.mode = mode, .end = start, .fork = fork};
  follow_likely_path(trace, regs);
  trace.end.known_condition = always;
  if (fork == nullptr) unroll(trace);
  for (const TraceStep& step : trace.steps) step.cached->translated |= mode != BlockMode::rewritten;
  if (bus_.dma_lag().has_happened()) place_lag_checks(trace);
  place_horizon_checks(trace);
  if (protection_.in_use()) place_protection_checks(trace);
  share_guards(trace);
  plan_flags(trace);
  return trace;
}

void TracePlanner::follow_likely_path(Trace& trace, const Registers& regs) {
  std::vector<TraceStep>& steps = trace.steps;
  const bool is_trace = trace.mode == BlockMode::trace;
  const u32 head = trace.fork != nullptr ? trace.fork->head : trace.end.address;
  Constants known;
  // It ends where it meets another translation, unless it is about to come back to its head.
  std::optional<size_t> meets;
  while (steps.size() < max_lengths[static_cast<size_t>(trace.mode)]) {
    const Position& at = trace.end;
    if (!steps.empty() && !meets && is_translated_({at.address, at.it, always, at.pipeline}, trace.mode))
      meets = steps.size();
    if (meets && (!is_trace || steps.size() >= max_loop_length)) break;
    std::optional<TraceStep> step = predict(at, trace.mode, known, steps.empty() ? &regs : nullptr);
    if (!step) break;

    const Instruction& in = step->instruction();
    const std::optional<u32> destination = step->outcome.branched ? known_destination(in, known) : in.next();
    trace.end = time_and_follow(*step, destination.value_or(0));
    trace.ends_indirectly = !destination;
    step->worst_cycles = worst_case_cycles(*step, step->timing);
    if (step->outcome.executed) track_constants(*step, known);
    steps.push_back(*step);
    trace.loops =
        is_trace && step->outcome.branched && destination == head && steps.size() <= max_loop_length;
    if (trace.loops) return;
    if (trace.ends_indirectly || closes_loop(trace) || (step->outcome.branched && !is_trace)) break;
  }
  if (!meets || *meets == steps.size()) return;
  trace.end = steps[*meets].at;
  trace.ends_indirectly = false;
  steps.resize(*meets);
}

void TracePlanner::place_horizon_checks(Trace& trace) const {
  const bool is_trace = trace.mode == BlockMode::trace;
  const bool may_fork =
      trace.loops && !probes_.tracing() && (trace.fork == nullptr || trace.fork->depth < max_fork_depth);
  const unsigned allowance =
      may_fork && std::ranges::count_if(trace.steps, is_decision) > 1 ? fork_allowance : 0;
  // A check in this trace grows to cover the steps after it. One that a fork has taken over cannot.
  std::optional<unsigned> inherited = trace.fork != nullptr ? trace.fork->cover : 0;
  std::optional<unsigned>* check = &inherited;
  unsigned elapsed = 0;
  for (TraceStep& step : trace.steps) {
    // Near the horizon, an instruction checks for itself whether it may be interrupted.
    const unsigned exposed = is_trace ? step.instruction().interruptible_cycles() : 0;
    if (check == nullptr || !is_trace ||
        (check == &inherited ? elapsed + exposed >= *inherited : elapsed > max_lookahead)) {
      check = &step.lookahead;
      elapsed = 0;
    }
    if (check != &inherited) *check = std::max(check->value_or(0), elapsed + exposed + allowance);
    elapsed += step.worst_cycles;
    // A device can take any time and can move the horizon, so the next instruction needs a new check.
    const bool delays_dma = step.instruction().locks_bus() && is_sram(step.outcome.data.region);
    if (step.uses_bus() || step.target.marked || delays_dma || step.looks_ahead) check = nullptr;
  }

  i64 cover = *inherited;
  for (TraceStep& step : trace.steps) {
    if (step.lookahead) cover = *step.lookahead;
    const bool branches = step.instruction().is_conditional_branch();
    const i64 left = cover - (branches ? worst_case_cycles(step, step.side_exit_timing) : 0);
    if (may_fork && is_decision(step)) step.cover_at_fork = std::max<i64>(left, 0);
    cover -= step.worst_cycles;
  }
}

void TracePlanner::place_lag_checks(Trace& trace) const {
  for (TraceStep& step : trace.steps) {
    const Instruction& in = step.instruction();
    if (!step.outcome.executed || !in.accesses_memory()) continue;
    step.checks_lag = step.target.in_sram || Memory::sram_bit_band.holds(step.likely_address);
    if (!is_sram(step.outcome.data.region)) continue;
    // Its worst case is its own cycles, and a wait for its data, and the stalls of fetching before that.
    const unsigned fetching =
        step.worst_cycles - step.timing.cycles - (step.timing.data_contends ? bus_.max_sram_wait() : 0);
    const bool may_be_far =
        fetching + step.timing.access_at > DmaLag::max_reach || trace.mode == BlockMode::flash_busy;
    step.looks_ahead = in.locks_bus() || (step.timing.data_contends && may_be_far);
  }
}

std::optional<TraceStep> TracePlanner::predict(const Position& at, BlockMode mode, const Constants& known,
                                               const Registers* live) {
  CachedInstruction* cached = code_.at(at.address);
  if (cached == nullptr || cached->breakpoint) return std::nullopt;
  if (keeps_changing(*cached) != (mode == BlockMode::rewritten)) return std::nullopt;
  const Instruction& in = cached->instruction;
  if (!fits_it_state(in, at.it) || in.op == Op::bkpt) return std::nullopt;

  TraceStep step{
      .cached = cached, .at = at, .outcome = {.code = cached->timed_region, .in_it_block = at.it != 0}};
  const u8 condition = it_condition(at.it);
  const bool usually = cached->bias >= 0;
  step.outcome.executed =
      predict_condition(step, condition, live != nullptr ? live->flags.satisfy(condition) : usually);
  if (!step.outcome.executed) return step;
  if (!may_include(*cached, mode)) return std::nullopt;
  step.checks_frame = probes_.checks_frame(in);
  if (in.may_branch())
    step.outcome.branched = in.op == Op::cbz ? usually : predict_condition(step, in.condition, usually);
  if (!in.accesses_memory()) return step;

  if (has_known_address(in, known))
    step.target.address = in.data_address([&](u8 index) { return known[index].value_or(0); });
  const u32 likely =
      live != nullptr ? in.data_address([&](u8 index) { return live->r[index]; }) : cached->data_address;
  if (!specialise_access(step, step.target.address.value_or(likely), live != nullptr)) return std::nullopt;
  return step;
}

bool TracePlanner::specialise_access(TraceStep& step, u32 address, bool address_is_live) {
  const Instruction& in = step.instruction();
  const Memory& memory = bus_.memory();
  const Access access = Access::of(in, address, memory);
  step.outcome.data = access;
  step.likely_address = address;
  if (!step.target.address) step.guard = {.after = in.bytes()};
  if (probes_.watches(false, {address, in.bytes()}, in.is_store())) return false;
  if (in.unprivileged && (access.is_private || protection_.in_use())) return false;
  if (access.region == Region::none || (access.misalignment != 0 && !in.may_be_unaligned())) return false;
  const bool is_simple = (in.op == Op::ldr || in.op == Op::str) && access.misalignment == 0;
  Target& target = step.target;

  if (has_registers(access.region)) {
    const auto* range = std::ranges::find_if(memory.device_ranges(),
                                             [&](auto candidate) { return candidate.holds(address); });
    return is_simple && choose_target(step, *range);
  }
  const Memory::Window& window = *memory.window(address);
  if (!choose_target(step, memory.timed_alike({window.base, window.size}, address))) return false;
  if (access.region == Region::flash && in.is_store()) return is_simple;
  target.bytes = window.at(target.base);
  target.in_sram = is_sram(access.region);
  if (target.in_sram && in.is_store() && address_is_live)
    target.marked = bus_.is_marked(window.at(address), in.bytes());
  const u32 timed_base = memory.timed_address(target.base);
  target.flash_offset = timed_base - memory.window(timed_base)->base;
  step.outcome.data.region = memory.timed_region(address);
  if (step.outcome.data.region == Region::flash && in.is_store()) return false;

  if (access.region == Region::flash && target.address && is_simple && in.width == 4) {
    u32 word = 0;
    std::memcpy(&word, window.at(address), sizeof word);
    step.constant = word;
    code_.depend_on_constant(address - window.base);
  }
  return true;
}

bool TracePlanner::choose_target(TraceStep& step, AddressRange range) const {
  const Instruction& in = step.instruction();
  const u32 address = step.likely_address;
  u32 begin = range.base;
  u32 end = range.end();
  for (const Watchpoint& watchpoint : probes_.watchpoints) {
    // One that does not see this kind of access counts too, so that a load and a store can share their guard.
    const AddressRange watched{watchpoint.address, watchpoint.size};
    if (!watched.overlaps({begin, end - begin}) || watched.overlaps({address, in.bytes()})) continue;
    if (AddressRange{address, end - address}.holds(watched.base)) {
      end = watched.base;
    } else {
      begin = watched.end();
    }
  }
  // The guard tests alignment by the offset from the base.
  step.target.base = begin + -begin % in.width;
  step.target.size = end - step.target.base;
  step.target.watched = probes_.watches(true, {begin, end - begin}, in.is_store());
  return address >= step.target.base && u64{address} + in.bytes() <= end;
}

unsigned TracePlanner::worst_case_cycles(const TraceStep& step, const StepCost& timing) const {
  const Instruction& in = step.instruction();
  const unsigned wait_states = bus_.accelerator().settings().wait_states;
  unsigned cycles = timing.cycles + (in.op == Op::div ? max_extra_divide_cycles : 0);
  for (const auto& line : timing.lines) cycles += line ? wait_states : 0;
  if (timing.unused_line) cycles += wait_states;
  if (timing.fetch_contends) cycles += bus_.max_sram_wait();
  if (timing.data_contends && is_sram(step.outcome.data.region)) cycles += bus_.max_sram_wait();
  if (step.outcome.data.region == Region::flash)
    cycles += wait_states * (in.count + (step.outcome.data.misalignment != 0 ? 1 : 0));
  return cycles;
}

}  // namespace beamsim::jit
