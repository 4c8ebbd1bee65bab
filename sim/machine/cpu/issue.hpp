#pragma once

#include "sim/machine/cpu/code_cache.hpp"
#include "sim/machine/cpu/cpu_state.hpp"
#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

/// Why an instruction cannot run on an engine, and goes to `SystemInstructions` instead.
enum class SlowPathReason : u8 {
  none,
  system,  ///< It concerns the core's own state, or is undefined.
  fpu_not_ready,
  division_by_zero,
  unaligned,
  protected_code,  ///< The MPU refuses the instruction itself.
  protected_data,
  no_memory,
  flash_store,
  interruptible,  ///< An exception may cut it short, or has done so.
};

/// The next instruction, with what the registers say that it is about to do.
struct Issue {
  CachedInstruction* cached = nullptr;
  Outcome outcome;
  u32 address = 0;  ///< Of its data.
  unsigned extra_cycles = 0;
  u32 sp = 0;  ///< While tracing, or if it makes a frame that is checked.
  SlowPathReason slow_path = SlowPathReason::none;
  bool watched = false;
};

/// Issues instructions one at a time: it examines each, charges its cycles and advances the PC. The caller
/// computes the instruction's results. The recompiler does the same work in host code.
class Issuer : NonCopyable {
 public:
  Issuer(CpuState& state, Bus& bus, const Scheduler& scheduler, Probes& probes)
      : state_(state), bus_(bus), scheduler_(scheduler), probes_(probes) {}

  /// Changes nothing. `read` gives the value of a core register. If the instruction is conditional, the flags
  /// in the `CpuState` must be up to date.
  template <class Read>
  Issue examine(CachedInstruction& cached, Read read) const {
    const Instruction& in = cached.instruction;
    const Registers& regs = state_.regs;
    Issue issue{&cached, {.code = cached.timed_region, .in_it_block = regs.it != 0}};
    if (probes_.tracing() || probes_.checks_frame(in)) issue.sp = read(sp);
    Protection& protection = state_.protection;
    if (protection.in_use() && !protection.allows(Protection::Use::execute, in.address, in.size)) {
      issue.slow_path = SlowPathReason::protected_code;
      return issue;
    }
    // BKPT ignores the condition of its block.
    issue.outcome.executed = regs.flags.satisfy(it_condition(regs.it)) || in.op == Op::bkpt;
    if (!issue.outcome.executed) return issue;

    issue.outcome.branched = in.op == Op::cbz ? (read(in.rn) != 0) == in.negate
                                              : in.may_branch() && regs.flags.satisfy(in.condition);
    const unsigned exposed = in.interruptible_cycles();
    if (regs.continuation != 0 || (exposed != 0 && state_.now + exposed > scheduler_.horizon()))
      issue.slow_path = SlowPathReason::interruptible;
    if (in.accesses_memory()) resolve_address(issue, in.data_address(read));
    if (in.op == Op::div) {
      const u32 divisor = read(in.rm);
      issue.extra_cycles = extra_divide_cycles(read(in.rn), divisor, in.is_signed);
      if (divisor == 0 && state_.traps_division) issue.slow_path = SlowPathReason::division_by_zero;
    }
    if (in.uses_fpu() && !state_.fpu_ready) issue.slow_path = SlowPathReason::fpu_not_ready;
    if ((in.is_system() && issue.slow_path == SlowPathReason::none) || !fits_it_state(in, regs.it))
      issue.slow_path = SlowPathReason::system;
    return issue;
  }

  /// Moves the clock past the instruction, and returns the cycle of its first data transfer.
  Cycle charge(const Issue& issue);
  /// Adds a wait that is known only later, such as for a register, to the instruction last charged.
  void stall(Cycle cycles);
  /// Ends the instruction last charged at `time`, when it has transferred only `bytes`. The PC stays on it.
  void cut_short(Cycle time, u32 bytes);
  /// Moves the PC and the IT state on to the following instruction.
  void advance_pc(const Issue& issue);

 private:
  void resolve_address(Issue& issue, u32 address) const;
  bool is_protected(const Instruction& in, u32 address) const;

  CpuState& state_;
  Bus& bus_;
  const Scheduler& scheduler_;
  Probes& probes_;
};

}  // namespace beamsim
