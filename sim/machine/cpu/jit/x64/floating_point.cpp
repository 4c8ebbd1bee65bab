// The FPU. The host and the guest agree on IEEE 754 arithmetic, but not on NaNs, on what counts as an
// underflow, or on the guest's other modes. Those cases go to Unicorn.
#include <cmath>

#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

constexpr u32 sign = 0x80000000;
constexpr u32 smallest_normal = 0x00800000;
constexpr u32 infinity = 0x7F800000;

constexpr u32 fpscr_invalid = 0x01;
constexpr u32 fpscr_inexact = 0x10;
constexpr u32 fpscr_other_modes = 0x01C00000;  // Flush to zero, and rounding other than to nearest.
constexpr u32 mxcsr_default = 0x1F80;

constexpr u32 mxcsr_disputed = 0x11;  // Invalid and underflow.
constexpr u32 fpscr_agreed = 0x16;  // Division by zero, overflow and inexact, which MXCSR has one bit higher.

}  // namespace

void Translator::prepare_fp() {
  host_flags_ = HostFlags::nothing;
  if (!std::exchange(fpu_checked_, true)) {
    a_.cmp(a_.field(a_.state().fpu_ready), 0);
    a_.je(exit_here(Exit::Kind::refused));
  }
  if (in().within(Op::fp_add, Op::fp_from_integer)) return prepare_fp_arithmetic();
  if (in().op != Op::fp_compare && in().op != Op::fp_to_integer) return;

  const Label refused = exit_here(Exit::Kind::refused);
  a_.test(a_.field(a_.state().regs.fpscr), fpscr_other_modes);
  a_.jnz(refused);
  if (in().op == Op::fp_to_integer) return prepare_fp_to_integer();
  a_.vmovss(xmm0, a_.single(in().rn));
  in().rm == no_register ? a_.vxorps(xmm1, xmm1, xmm1) : a_.vmovss(xmm1, a_.single(in().rm));
  a_.vucomiss(xmm0, xmm1);
  a_.jp(refused);
  a_.mov(eax, 0b0010 << 28);
  a_.mov(ecx, 0b0110 << 28);
  a_.cmove(eax, ecx);
  a_.mov(ecx, sign);
  a_.cmovb(eax, ecx);
}

/// Into xmm0, calling `check` after each rounding.
void Translator::compute_fp(const std::function<void(bool zero_is_exact)>& check) {
  const auto rm = [&] { return a_.single(in().rm); };
  if (in().op == Op::fp_from_integer) {
    in().is_signed ? a_.movsxd(rax, rm()) : a_.mov(eax, rm());
    a_.vxorps(xmm0, xmm0, xmm0);
    a_.vcvtsi2ss(xmm0, xmm0, rax);
    if (in().amount != 0) {
      a_.mov(eax, std::bit_cast<u32>(std::ldexp(1.0F, -in().amount)));
      a_.vmovd(xmm1, eax);
      a_.vmulss(xmm0, xmm0, xmm1);
    }
    return check(true);
  }
  a_.vmovss(xmm0, a_.single(in().op == Op::fp_square_root ? in().rm : in().rn));
  switch (in().op) {
    case Op::fp_add:
      a_.emit(in().negate ? Inst::kIdVsubss : Inst::kIdVaddss, xmm0, xmm0, rm());
      return check(true);
    case Op::fp_square_root: a_.vsqrtss(xmm0, xmm0, xmm0); return check(true);
    case Op::fp_divide: a_.vdivss(xmm0, xmm0, rm()); return check(false);
    case Op::fp_multiply: a_.vmulss(xmm0, xmm0, rm()); return check(false);
    default: break;
  }
  a_.mov(eax, a_.single(in().rd));
  if ((in().variant & negated_addend) != 0) a_.xor_(eax, Emitter::word(sign));
  a_.vmovd(xmm1, eax);
  if ((in().variant & fused) != 0) {
    a_.emit(in().negate ? Inst::kIdVfnmadd132ss : Inst::kIdVfmadd132ss, xmm0, xmm1, rm());
    return check(false);
  }
  a_.vmulss(xmm0, xmm0, rm());
  check(false);
  a_.emit(in().negate ? Inst::kIdVsubss : Inst::kIdVaddss, xmm0, xmm1, xmm0);
  check(true);
}

void Translator::prepare_fp_arithmetic() {
  const Mem fpscr = a_.field(a_.state().regs.fpscr);
  const Label done = a_.newLabel();
  // Works it out again, this time asking the host which exceptions it raises.
  const Label unusual = detour([=, this] {
    const Label refused = exit_here(Exit::Kind::refused);
    const Mem status = a_.field(a_.runtime().scratch);
    a_.test(fpscr, fpscr_other_modes);
    a_.jnz(refused);
    a_.mov(status, mxcsr_default);
    a_.vldmxcsr(status);
    compute_fp([&](bool) {
      a_.vmovd(eax, xmm0);
      a_.lea(ecx, x86::ptr(rax, rax));
      a_.cmp(ecx, Emitter::word(infinity * 2));
      a_.ja(refused);
      a_.cmp(ecx, smallest_normal * 2);  // It may have been tiny before rounding.
      a_.je(refused);
    });
    a_.vstmxcsr(status);
    a_.test(status, mxcsr_disputed);
    a_.jnz(refused);
    a_.rorx(ecx, status, 1);
    a_.and_(ecx, fpscr_agreed);
    a_.or_(fpscr, ecx);
    a_.jmp(done);
  });

  // With the inexact flag set already, a result of ordinary size changes no flag.
  a_.mov(ecx, fpscr);
  a_.and_(ecx, fpscr_other_modes | fpscr_inexact);
  a_.cmp(ecx, fpscr_inexact);
  a_.jne(unusual);
  compute_fp([&](bool zero_is_exact) {
    const u32 least = zero_is_exact ? 0 : smallest_normal + 1;
    a_.vmovd(eax, xmm0);
    a_.lea(ecx, x86::ptr(rax, rax, 0, -static_cast<i32>(least * 2)));
    a_.cmp(ecx, Emitter::word((infinity - least) * 2));
    a_.jae(unusual);
  });
  a_.bind(done);
}

void Translator::prepare_fp_to_integer() {
  const Mem fpscr = a_.field(a_.state().regs.fpscr);
  const Label done = a_.newLabel();
  a_.vmovss(xmm0, a_.single(in().rm));
  a_.vcvtss2sd(xmm0, xmm0, xmm0);
  if (in().amount != 0) {
    a_.mov(rax, std::bit_cast<u64>(std::ldexp(1.0, in().amount)));
    a_.vmovq(xmm1, rax);
    a_.vmulsd(xmm0, xmm0, xmm1);
  }
  a_.vcvttsd2si(rax, xmm0);
  in().is_signed ? a_.movsxd(rcx, eax) : a_.mov(ecx, eax);
  a_.cmp(rax, rcx);
  a_.jne(detour([=, this] {  // It saturates.
    a_.vucomisd(xmm0, xmm0);
    a_.jp(exit_here(Exit::Kind::refused));
    a_.mov(eax, a_.single(in().rm));
    a_.sar(eax, 31);
    a_.xor_(eax, Emitter::word(in().is_signed ? ~sign : ~0U));
    a_.or_(fpscr, fpscr_invalid);
    a_.jmp(done);
  }));
  a_.vcvtsi2sd(xmm1, xmm0, rax);
  a_.xor_(ecx, ecx);
  a_.vucomisd(xmm0, xmm1);
  a_.setne(cl);
  a_.shl(ecx, std::countr_zero(fpscr_inexact));
  a_.or_(fpscr, ecx);
  a_.bind(done);
}

void Translator::carry_out_fp() {
  const Mem fpscr = a_.field(a_.state().regs.fpscr);
  switch (in().op) {
    case Op::fp_move:
      return a_.move(a_.single(in().rd),
                     in().rm == no_register ? Operand(Emitter::word(in().imm)) : Operand(a_.single(in().rm)));
    case Op::fp_absolute:
    case Op::fp_negate:
      a_.mov(eax, a_.single(in().rm));
      in().op == Op::fp_negate ? a_.xor_(eax, Emitter::word(sign)) : a_.and_(eax, ~sign);
      break;
    case Op::fp_multiply:
      if (in().negate) a_.xor_(eax, Emitter::word(sign));
      break;
    case Op::fp_from_core:
      for (u8 i = 0; i < in().count; ++i)
        a_.move(a_.single(in().rd + i), a_.home(i == 0 ? in().rn : in().rm));
      return;
    case Op::fp_to_core:
      for (u8 i = 0; i < in().count; ++i) a_.assign(i == 0 ? in().rd : in().ra, a_.single(in().rm + i));
      return;
    case Op::fp_flags_to_core: return write_flags(fpscr, true, false, false);
    case Op::fp_compare:
      a_.and_(fpscr, low_bits(28));
      a_.or_(fpscr, eax);
      return;
    default: break;
  }
  a_.mov(a_.single(in().rd), eax);
}

}  // namespace beamsim::jit::x64
