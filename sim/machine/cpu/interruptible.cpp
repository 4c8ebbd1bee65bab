// Instructions that an exception cuts short (ARM DDI 0403, B1.5.10, "Exceptions in Load Multiple and Store
// Multiple operations"). A divide is abandoned and later starts again. An LDM or STM stops between two
// words, and later goes on from the register that xPSR names.
//
// The engines leave such an instruction to this file whenever their horizon is near. Unless an event really
// falls in it, it has the same results and cycles here as there.
#include "sim/machine/cpu/system_instructions.hpp"

namespace beamsim {
namespace {

/// A split push leaves SP at its final value, so that the exception's frame goes below all of its words.
bool is_push(const Instruction& in) { return in.rn == sp && in.step < 0; }

/// The continuation state names a pair of FP registers, so a transfer cannot stop in the middle of one.
bool may_stop_after(const Instruction& in, unsigned done) {
  return !in.uses_fpu() || in.transferred(done) % 2 == 0;
}

u8 continuation_after(const Instruction& in, unsigned done) {
  return in.uses_fpu() ? in.transferred(done) / 2 : in.transferred(done);
}

Instruction without_first(Instruction in, unsigned done) {
  if (is_push(in)) {
    in.imm = 0;
    in.step = 0;
  }
  if (in.uses_fpu()) {
    in.rd = in.transferred(done);
  } else {
    in.list = static_cast<u16>(in.list & ~low_bits(in.transferred(done)));
  }
  in.imm += 4 * done;
  in.count = static_cast<u8>(in.count - done);
  return in;
}

}  // namespace

CachedInstruction* SystemInstructions::remainder_of(const CachedInstruction& whole) {
  const Instruction& in = whole.instruction;
  for (unsigned done = 1; in.is_multiple() && done < in.count; ++done) {
    if (!may_stop_after(in, done) || continuation_after(in, done) != state_.regs.continuation) continue;
    remainder_ = whole;
    remainder_.instruction = without_first(in, done);
    remainder_.memo.valid = false;
    remainder_.breakpoint = false;  // It was reached when the instruction began.
    return &remainder_;
  }
  exceptions_.raise(cortex_m::Scb::CFSR["INVSTATE"],
                    "xPSR says to go on with an interrupted LDM or STM, but the PC is not at one "
                    "(a handler that changes the stacked PC must clear the stacked ICI bits)");
  return nullptr;
}

void SystemInstructions::execute_interruptible(const Issue& issue) {
  const Instruction& in = issue.cached->instruction;
  // The horizon also depends on where the run is to stop, which must change nothing. So it is opened afresh.
  Scheduler& scheduler = context_.scheduler;
  scheduler.open_horizon(exceptions_.due_at());
  const Cycle window_end = state_.now + in.interruptible_cycles();
  const bool is_exposed = scheduler.horizon() < window_end && !has_registers(issue.outcome.data.region);

  const Cycle start = issuer_.charge(issue);
  const Cycle length = in.op == Op::div ? state_.now - start : in.count;
  // Stalls can take the instruction past its window. An event there has no effect on it in the engines, and
  // so must have none here.
  for (unsigned done = 1; is_exposed && done < length; ++done) {
    if (const Cycle time = std::min(start + done, window_end - 1); time >= scheduler.now())
      scheduler.advance_to(time);
    const bool is_due = exceptions_.due_at() <= start + done && exceptions_.raised_at() < window_end;
    if (may_stop_after(in, done) && is_due) return interrupt(issue, start, done);
  }
  complete(issue, start);
}

void SystemInstructions::interrupt(const Issue& issue, Cycle start, unsigned done) {
  const Instruction& in = issue.cached->instruction;
  Registers& regs = state_.regs;
  // In an IT block, xPSR has no room for the continuation state. An LDM may have overwritten its own base.
  const bool restarts = in.op == Op::div || regs.it != 0 || (in.op == Op::ldm && bit(in.list, in.rn));
  issuer_.cut_short(start + done, restarts ? 0 : 4 * done);
  if (restarts) return;
  transfer(issue, done, start);
  regs.continuation = continuation_after(in, done);
  if (is_push(in)) regs.r[sp] += in.step;
}

}  // namespace beamsim
