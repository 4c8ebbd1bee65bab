#include "sim/machine/cpu/jit/flag_use.hpp"

#include <span>

namespace beamsim::jit {
namespace {

/// The flags that the instruction computes with, as opposed to those of its condition.
u8 operand_flags(const TraceStep& step) {
  const Instruction& in = step.instruction();
  if (!step.outcome.executed) return 0;
  if (in.op == Op::mrs_apsr) return all_flags;
  // A shift by a register that holds 0 passes the carry on.
  const bool takes_carry = in.op == Op::adc || in.op == Op::sbc ||
                           (in.is_data_processing() && (in.shift == Shift::rrx || in.ra != no_register));
  return takes_carry ? flag_c : 0;
}

/// Whether host code may exit just before the instruction, where all the flags must then be up to date.
bool may_leave_before(const TraceStep& step) {
  const Instruction& in = step.instruction();
  if (step.lookahead || step.condition != always || step.checks_code || step.checks_data || step.checks_lag)
    return true;
  if (!step.outcome.executed) return false;
  const bool guarded = step.guard || step.uses_bus() || (in.is_store() && step.target.in_sram) ||
                       step.outcome.data.misalignment != 0;
  return guarded || step.checks_frame || in.uses_fpu() || in.op == Op::div || in.op == Op::cbz;
}

void find_live_flags(Trace& trace) {
  u8 wanted = all_flags;
  for (auto step = trace.steps.rbegin(); step != trace.steps.rend(); ++step) {
    step->live_flags = wanted;
    wanted = may_leave_before(*step) ? all_flags : (wanted & ~flags_written(*step)) | flags_read(*step);
  }
}

/// Whether the `later` steps replace all of a comparison's flags while those can still be worked out again.
bool may_defer(Comparison comparison, std::span<const TraceStep> later) {
  for (const TraceStep& step : later) {
    const u8 tested = flags_of(step.condition);
    const bool tests_a_mixture = (tested & comparison.flags) != 0 && (tested & ~comparison.flags) != 0;
    // A fork goes on without passing through its exit.
    if (tests_a_mixture || (operand_flags(step) & comparison.flags) != 0 || step.cover_at_fork) return false;
    const u8 still_wanted = comparison.flags & ~flags_written(step) & step.live_flags;
    comparison.outlive(step);
    if (comparison.flags == 0) return still_wanted == 0;
  }
  return false;
}

}  // namespace

u8 flags_of(u8 condition) {
  constexpr std::array<u8, 8> needed{flag_nz,          flag_c,           flag_nz,          flag_v,
                                     flag_nz | flag_c, flag_nz | flag_v, flag_nz | flag_v, 0};
  return needed[condition / 2];
}

u8 flags_read(const TraceStep& step) { return flags_of(step.condition) | operand_flags(step); }

u8 flags_written(const TraceStep& step) {
  const Instruction& in = step.instruction();
  if (!step.outcome.executed) return 0;
  if (in.op == Op::vmrs_apsr || (in.op == Op::msr_apsr && bit(in.variant, 1))) return all_flags;
  if (!in.sets_flags_when(step.outcome.in_it_block)) return 0;
  if (in.op == Op::mul) return flag_nz;
  if (!in.is_logical()) return all_flags;
  const bool shifts = in.rm == no_register ? in.rotated_imm : !in.is_unshifted();
  return shifts ? flag_nz | flag_c : flag_nz;
}

Comparison Comparison::of(const TraceStep& step) {
  const Instruction& in = step.instruction();
  const bool is_shifted = in.rm != no_register && !in.is_unshifted();
  if ((in.op != Op::add && in.op != Op::sub) || flags_written(step) == 0 || is_shifted) return {};
  Comparison comparison{all_flags, step.defers_flags, in.op == Op::add, in.rn, in.rm, in.imm};
  if (in.rd == in.rn && in.rm == no_register && in.rd != sp) {
    comparison.undo = comparison.adds ? -in.imm : in.imm;
  } else if ((in.writes & comparison.reads()) != 0) {
    return {};
  }
  return comparison;
}

void Comparison::outlive(const TraceStep& step) {
  flags &= ~flags_written(step);
  if (step.outcome.executed && (step.instruction().writes & reads()) != 0) flags = 0;
}

void plan_flags(Trace& trace) {
  find_live_flags(trace);
  // A stepwise translation has an exit before each instruction, and each would need a copy of the stores.
  if (trace.mode != BlockMode::trace) return;
  for (auto step = trace.steps.begin(); step != trace.steps.end(); ++step) {
    const Comparison comparison = Comparison::of(*step);
    step->defers_flags = comparison.flags != 0 && may_defer(comparison, {step + 1, trace.steps.end()});
  }
}

}  // namespace beamsim::jit
