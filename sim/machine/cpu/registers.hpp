#pragma once

#include <array>

#include "sim/machine/cpu/decoder/instruction.hpp"

namespace beamsim {

/// The APSR, kept in the form that host code updates most cheaply.
struct Flags {
  /// The last result. Z is set if its low word is 0. N is set if either word is negative, which lets MSR set
  /// N and Z at once.
  u64 result = 1;
  bool carry = false;
  bool overflow = false;
  bool saturated = false;
  u32 greater_or_equal = 0;  ///< Each GE bit as a whole byte of ones.

  bool negative() const { return static_cast<i32>(result | result >> 32) < 0; }
  bool zero() const { return static_cast<u32>(result) == 0; }

  bool satisfy(u8 condition) const {
    bool passes = true;
    switch (condition / 2) {
      case 0: passes = zero(); break;                             // EQ
      case 1: passes = carry; break;                              // CS
      case 2: passes = negative(); break;                         // MI
      case 3: passes = overflow; break;                           // VS
      case 4: passes = carry && !zero(); break;                   // HI
      case 5: passes = negative() == overflow; break;             // GE
      case 6: passes = negative() == overflow && !zero(); break;  // GT
      default: return true;                                       // AL
    }
    return passes != bit(condition, 0);  // Each odd condition is the opposite of the one before it.
  }

  u32 apsr() const {
    const u32 ge = ((greater_or_equal & 0x08040201) * 0x01010101) >> 24;
    return u32{negative()} << 31 | u32{zero()} << 30 | u32{carry} << 29 | u32{overflow} << 28 |
           u32{saturated} << 27 | ge << 16;
  }
  void set_nzcv(u32 apsr) {
    result = u64{apsr & 0x80000000} << 32 | (bit(apsr, 30) ? 0 : 1);
    carry = bit(apsr, 29);
    overflow = bit(apsr, 28);
  }
  /// As MSR: bit 1 of `parts` writes NZCVQ, and bit 0 writes GE.
  void set_apsr(u32 apsr, unsigned parts = 3) {
    if (bit(parts, 1)) {
      set_nzcv(apsr);
      saturated = bit(apsr, 27);
    }
    if (bit(parts, 0)) greater_or_equal = ((bits(apsr, 19, 16) * spread_to_bytes) & 0x01010101) * 0xFF;
  }

  /// Multiplying four bits by this puts each of them in the lowest bit of a byte.
  static constexpr u32 spread_to_bytes = 0x00204081;
};

/// The programmer's model of the core. Whichever engine runs the code works on this, or on a copy of it.
struct Registers {
  std::array<u32, 16> r{};  ///< r[pc] is the address of the next instruction.
  Flags flags;
  u8 it = 0;
  /// The ICI bits: the register with which an interrupted LDM or STM goes on, or 0. For the FPU's forms it
  /// is a double-precision register. They share their place in xPSR with `it`, so one of the two is 0.
  u8 continuation = 0;
  bool thumb = true;

  u32 other_sp = 0;  ///< The stack pointer that is not in use.
  bool process_stack = false;
  bool unprivileged = false;  ///< CONTROL.nPRIV, which holds in thread mode only.
  bool fp_context = false;    ///< CONTROL.FPCA
  bool primask = false;
  bool faultmask = false;
  u8 basepri = 0;

  static constexpr u32 fpscr_bits = 0xF7C0009F;
  /// The exception flags that raise the FPU's interrupt: all but inexact.
  static constexpr u32 fpscr_interrupts = 0x8F;
  u32 fpscr = 0;
  std::array<u32, 32> s{};

  static constexpr u32 armv6m_status_bits = 0xF1000000;  ///< NZCV and T.

  /// xPSR without the exception number.
  u32 program_status() const {
    return flags.apsr() | bits(it, 1, 0) << 25 | u32{thumb} << 24 | bits(it, 7, 2) << 10 |
           u32{continuation} << 12;
  }
  void set_program_status(u32 xpsr) {
    flags.set_apsr(xpsr);
    thumb = bit(xpsr, 24);
    it = static_cast<u8>(bits(xpsr, 15, 10) << 2 | bits(xpsr, 26, 25));
    continuation = it % 16 == 0 ? it / 16 : 0;
    if (it % 16 == 0) it = 0;
  }

  void select_stack(bool process) {
    if (process != process_stack) std::swap(r[sp], other_sp);
    process_stack = process;
  }
  u32& stack_pointer(bool process) { return process == process_stack ? r[sp] : other_sp; }
  u32 stack_pointer(bool process) const { return process == process_stack ? r[sp] : other_sp; }

  /// As BX: bit 0 is the Thumb state.
  void branch_exchange(u32 target) {
    r[pc] = target & ~1U;
    thumb = bit(target, 0);
  }

  template <class A>
  void serialize(A& archive) {
    u32 xpsr = program_status();
    archive(r, xpsr, other_sp, process_stack, unprivileged, fp_context, primask, faultmask, basepri, fpscr,
            s);
    set_program_status(xpsr);
  }
};

}  // namespace beamsim
