#pragma once

#include "sim/machine/cpu/code_cache.hpp"
#include "sim/machine/cpu/cpu_state.hpp"
#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

/// Why an instruction cannot simply be handed to an engine.
enum class Obstacle : u8 {
  none,
  system,  ///< It concerns the core's own state, or is undefined.
  fpu_not_ready,
  division_by_zero,
  unaligned,
  no_memory,
  flash_store,
};

/// The next instruction with its run-time facts, worked out before it executes.
struct Issue {
  Site* site = nullptr;
  Outcome outcome;
  u32 address = 0;  ///< Of its data.
  unsigned extra_cycles = 0;
  u32 sp = 0;  ///< While tracing.
  Obstacle obstacle = Obstacle::none;
  bool watched = false;
};

/// Sees instructions through one at a time: it checks each, charges its time and steps past it. Whoever
/// calls it produces the results. The recompiler does the same work in host code.
class Issuer : NonCopyable {
 public:
  Issuer(CpuState& state, Bus& bus, Probes& probes) : state_(state), bus_(bus), probes_(probes) {}

  /// Changes nothing. `read` gives a core register, and the flags in the state must be current if the
  /// instruction is conditional.
  template <class Read>
  Issue examine(Site& site, Read read) const {
    const Instruction& in = site.instruction;
    const Registers& regs = state_.regs;
    Issue issue{&site, {.code = site.region, .in_it_block = regs.it != 0}};
    if (probes_.tracing()) issue.sp = read(sp);
    // BKPT ignores the condition of its block.
    issue.outcome.executed = regs.flags.satisfy(it_condition(regs.it)) || in.op == Op::breakpoint;
    if (!issue.outcome.executed) return issue;

    issue.outcome.branched = in.op == Op::branch_if_zero
                                 ? (read(in.rn) != 0) == in.negate
                                 : in.may_branch() && regs.flags.satisfy(in.condition);
    if (in.accesses_memory()) locate(issue, in.data_address(read));
    if (in.op == Op::divide) {
      const u32 divisor = read(in.rm);
      issue.extra_cycles = extra_divide_cycles(read(in.rn), divisor, in.is_signed);
      if (divisor == 0 && state_.traps_division) issue.obstacle = Obstacle::division_by_zero;
    }
    if (in.uses_fpu() && !state_.fpu_ready) issue.obstacle = Obstacle::fpu_not_ready;
    if ((in.is_system() && issue.obstacle == Obstacle::none) || !fits_it_state(in, regs.it))
      issue.obstacle = Obstacle::system;
    return issue;
  }

  /// Moves the clock past the instruction, and returns the cycle of its first data transfer. Register
  /// accesses add their own waits as they are made.
  Cycle charge(const Issue& issue);
  /// Adds such a wait to the instruction last charged.
  void stall(Cycle cycles);
  /// Moves the PC and the IT state on to the following instruction.
  void step_over(const Issue& issue);

 private:
  void locate(Issue& issue, u32 address) const;

  CpuState& state_;
  Bus& bus_;
  Probes& probes_;
};

}  // namespace beamsim
