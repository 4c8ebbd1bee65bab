#pragma once

#include "sim/machine/cpu/registers.hpp"
#include "sim/machine/cpu/timing/pipeline.hpp"

namespace beamsim {

/// Everything that executing an ordinary instruction reads or changes, apart from memory.
struct CpuState {
  Registers regs;
  Pipeline pipeline;
  Cycle now = 0;  ///< When the next instruction starts.
  u64 instructions = 0;

  // Derived from the control registers by `Exceptions::refresh`, for the engines to test cheaply.
  bool fpu_ready = false;  ///< An FP instruction needs nothing done first.
  bool traps_unaligned = false;
  bool traps_division = false;

  /// The instruction that last reached outside plain memory in this stretch of execution, for findings.
  u32 accessing = 0;
  /// A register access that an engine made and that nothing answered. The instruction has been paid for but
  /// not carried out, and the core owes it a bus fault.
  std::optional<u32> failed_access;

  template <class A>
  void serialize(A& archive) {
    archive(regs, pipeline, now, instructions);
  }
};

}  // namespace beamsim
