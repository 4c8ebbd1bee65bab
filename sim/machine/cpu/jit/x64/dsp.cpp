// The DSP extension: multiplies of halves, saturation, and lanes.
#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {

/// Loads one half of a guest register, sign-extended to 64 bits.
void Translator::load_half(const Gp& to, u8 guest, bool top) {
  const Gp whole = a_.value(guest, to.r32());
  if (top) {
    a_.movsxd(to, whole);
    a_.sar(to, 16);
  } else {
    a_.movsx(to, whole.r16());
  }
}

void Translator::dsp_multiply() {
  const Op op = in().op;
  const bool second_form = bit(in().variant, 0);  // The suffix T for rm, X or R.
  if (op == Op::smulwy || op == Op::smmul) {
    a_.extend(rax, a_.home(in().rn), true);
  } else {
    load_half(rax, in().rn, bit(in().variant, 1));
  }
  if (op == Op::smmul) {
    a_.extend(rcx, a_.home(in().rm), true);
  } else {
    load_half(rcx, in().rm, second_form);
  }
  a_.imul(rax, rcx);

  if (op == Op::smmul) {
    if (in().negate) a_.neg(rax);
    if (second_form) a_.sub(rax, Emitter::word(0x80000000));
    a_.shr(rax, 32);
    a_.add_to_eax(in().ra);
    return a_.assign(in().rd, eax);
  }
  if (op == Op::smulwy) a_.sar(rax, 16);
  if (op == Op::smuad) {
    load_half(rcx, in().rn, true);
    load_half(rdx, in().rm, !second_form);
    a_.imul(rcx, rdx);
    const auto sized = [&](const Gp& reg) { return in().accumulate ? reg : Gp(reg.r32()); };
    a_.emit(in().negate ? Inst::kIdSub : Inst::kIdAdd, sized(rax), sized(rcx));
    // Unicorn sets Q here even if the addend would bring the sum back into range, so host code does too.
    if (!in().accumulate) set_q_if(CondCode::kO);
  }
  if (in().accumulate) return assign_long();
  if (in().ra != no_register) {
    a_.add_to_eax(in().ra);
    set_q_if(CondCode::kO);
  }
  a_.assign(in().rd, eax);
}

/// Saturates rcx to `width` bits, into rax, and sets Q if it did not fit.
void Translator::clamp(unsigned width, bool is_signed) {
  const i64 max = low_bits(width - (is_signed ? 1 : 0));
  a_.mov(rax, max);
  a_.cmp(rcx, rax);
  a_.cmovl(rax, rcx);
  a_.mov(rdx, is_signed ? -max - 1 : 0);
  a_.cmp(rcx, rdx);
  a_.cmovl(rax, rdx);
  a_.cmp(rax, rcx);
  set_q_if(CondCode::kNE);
}

void Translator::saturate() {
  if (in().op == Op::sat) {
    shift_by_constant(ecx, false);
    a_.movsxd(rcx, ecx);
    clamp(in().width, in().is_signed);
    return a_.assign(in().rd, eax);
  }
  a_.extend(rax, a_.home(in().rn), true);
  if (in().variant != 0) {
    a_.lea(rcx, x86::ptr(rax, rax));
    clamp(32, true);
  }
  a_.extend(rcx, a_.home(in().rm), true);
  a_.emit(in().negate ? Inst::kIdSub : Inst::kIdAdd, rcx, rax);
  clamp(32, true);
  a_.assign(in().rd, eax);
}

void Translator::saturate_halves() {
  load_half(rcx, in().rm, false);
  clamp(in().width, in().is_signed);
  a_.vmovd(xmm0, eax);
  load_half(rcx, in().rm, true);
  clamp(in().width, in().is_signed);
  a_.vpinsrw(xmm0, xmm0, eax, 1);
  a_.emit(Inst::kIdVmovd, a_.home(in().rd), xmm0);
}

/// Adds or subtracts the lanes of xmm0 and xmm1, and leaves those two unchanged.
void Translator::lanes(bool subtract, const x86::Xmm& result, const x86::Xmm& greater_or_equal) {
  const bool bytes = in().width == 1;
  const size_t form = (in().is_signed ? 2 : 0) + (bytes ? 1 : 0);
  const auto kind = static_cast<Lanes>(in().variant);
  if (kind == Lanes::saturating) {
    constexpr std::array sums{Inst::kIdVpaddusw, Inst::kIdVpaddusb, Inst::kIdVpaddsw, Inst::kIdVpaddsb};
    constexpr std::array differences{Inst::kIdVpsubusw, Inst::kIdVpsubusb, Inst::kIdVpsubsw,
                                     Inst::kIdVpsubsb};
    a_.emit((subtract ? differences : sums)[form], result, xmm0, xmm1);
    return;
  }

  // Widened to 32 bits, the lanes cannot overflow.
  constexpr std::array widenings{Inst::kIdVpmovzxwd, Inst::kIdVpmovzxbd, Inst::kIdVpmovsxwd,
                                 Inst::kIdVpmovsxbd};
  a_.emit(widenings[form], result, xmm0);
  a_.emit(widenings[form], xmm2, xmm1);
  a_.emit(subtract ? Inst::kIdVpsubd : Inst::kIdVpaddd, result, result, xmm2);
  a_.mov(eax, bytes ? 0x0C080400 : 0x05040100);  // The bytes to pick to narrow the lanes again.
  a_.vmovd(xmm2, eax);
  if (kind == Lanes::halving) {
    a_.vpsrad(result, result, 1);
  } else {
    // GE is the carry of an unsigned sum, and otherwise says that the result is not negative.
    if (!in().is_signed && !subtract) {
      a_.vpslld(greater_or_equal, result, 31 - 8 * in().width);
    } else {
      a_.vpcmpeqd(greater_or_equal, result, result);
      a_.vpxor(greater_or_equal, greater_or_equal, result);
    }
    a_.vpsrad(greater_or_equal, greater_or_equal, 31);
    a_.vpshufb(greater_or_equal, greater_or_equal, xmm2);
  }
  a_.vpshufb(result, result, xmm2);
}

void Translator::parallel() {
  using x86::xmm3, x86::xmm4, x86::xmm5, x86::xmm6;
  a_.emit(Inst::kIdVmovd, xmm0, a_.home(in().rn));
  a_.emit(Inst::kIdVmovd, xmm1, a_.home(in().rm));
  if (in().exchange) a_.vpshuflw(xmm1, xmm1, 0b0001);
  lanes(in().negate, xmm3, xmm4);
  if (in().exchange) {
    lanes(!in().negate, xmm5, xmm6);
    a_.vpblendw(xmm3, xmm3, xmm5, 1);
    a_.vpblendw(xmm4, xmm4, xmm6, 1);
  }
  a_.emit(Inst::kIdVmovd, a_.home(in().rd), xmm3);
  if (static_cast<Lanes>(in().variant) == Lanes::wrapping) a_.vmovd(a_.field(flags_.greater_or_equal), xmm4);
}

void Translator::packed_operation() {
  if (in().op == Op::usad8) {
    a_.emit(Inst::kIdVmovd, xmm0, a_.home(in().rn));
    a_.emit(Inst::kIdVmovd, xmm1, a_.home(in().rm));
    a_.vpsadbw(xmm0, xmm0, xmm1);
    a_.vmovd(eax, xmm0);
    a_.add_to_eax(in().ra);
    return a_.assign(in().rd, eax);
  }
  if (in().op == Op::xtb16) {
    a_.emit(Inst::kIdRorx, eax, a_.home(in().rm), in().amount);
    a_.vmovd(xmm0, eax);
    a_.vpsllw(xmm0, xmm0, 8);
    a_.emit(in().is_signed ? Inst::kIdVpsraw : Inst::kIdVpsrlw, xmm0, xmm0, 8);
    if (in().rn != no_register) {
      a_.emit(Inst::kIdVmovd, xmm1, a_.home(in().rn));
      a_.vpaddw(xmm0, xmm0, xmm1);
    }
    a_.emit(Inst::kIdVmovd, a_.home(in().rd), xmm0);
    return;
  }
  // SEL and PKH take some bits from rn and the rest from rm.
  shift_by_constant(ecx, false);
  a_.load(eax, in().rn);
  a_.xor_(eax, ecx);
  if (in().op == Op::sel) {
    a_.and_(eax, a_.field(flags_.greater_or_equal));
  } else {
    a_.and_(eax, Emitter::word(in().shift == Shift::lsl ? 0x0000FFFF : 0xFFFF0000));
  }
  a_.xor_(eax, ecx);
  a_.assign(in().rd, eax);
}

}  // namespace beamsim::jit::x64
