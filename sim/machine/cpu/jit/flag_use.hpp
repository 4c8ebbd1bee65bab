#pragma once

#include "sim/machine/cpu/jit/trace.hpp"

/// Which of the condition flags the steps of a trace read and write, and when host code must store them.
namespace beamsim::jit {

/// The flags that a condition tests.
u8 flags_of(u8 condition);
u8 flags_read(const TraceStep& step);
u8 flags_written(const TraceStep& step);

/// An addition or a subtraction whose flags can be worked out again from the registers.
struct Comparison {
  /// It has no `flags` unless the step is one.
  static Comparison of(const TraceStep& step);

  u16 reads() const { return register_bit(left) | register_bit(right); }
  /// Drops the flags that a later step replaces, or all of them if that overwrites an operand.
  void outlive(const TraceStep& step);

  u8 flags = 0;              ///< Those that are still its own.
  bool is_deferred = false;  ///< They have not been stored.
  bool adds = false;
  u8 left = no_register;
  u8 right = no_register;
  u32 constant = 0;  ///< The right operand, if that is no register.
  u32 undo = 0;      ///< If the result has replaced the left operand, adding this brings that back.
};

/// Sets each step's `live_flags` and `defers_flags`. The checks and guards must be in place.
void plan_flags(Trace& trace);

}  // namespace beamsim::jit
