// The guest's condition flags, in the form that `Flags` describes.
#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

/// ARM's condition codes, halved. Each odd code is the opposite of the even one before it.
enum Condition : u8 { eq, cs, mi, vs, hi, ge, gt };

Mem word_of(Mem quad, int index) {
  quad.addOffset(i64{4} * index);
  quad.setSize(4);
  return quad;
}

}  // namespace

CondCode Translator::test(u8 condition) {
  const auto either = [&](CondCode even) { return bit(condition, 0) ? x86::negateCond(even) : even; };
  const unsigned pair = condition / 2;

  // The host's flags can be used if they are still those of the guest's last operation. After a subtraction,
  // the host's carry is the inverse of the guest's.
  constexpr std::array after_difference{CondCode::kZ, CondCode::kNC, CondCode::kS, CondCode::kO,
                                        CondCode::kA, CondCode::kGE, CondCode::kG};
  const bool of_result = pair == eq || pair == mi;
  if (host_flags_ == HostFlags::sum && pair == cs) return either(CondCode::kC);
  if (host_flags_ == HostFlags::difference || (host_flags_ == HostFlags::sum && pair != hi) ||
      (host_flags_ == HostFlags::result && of_result)) {
    return either(after_difference[pair]);
  }

  host_flags_ = HostFlags::nothing;
  const Mem low = word_of(a_.field(flags_.result), 0);
  if (pair == eq) {
    a_.cmp(low, 0);
    return either(CondCode::kZ);
  }
  if (pair == cs || pair == vs) {
    a_.cmp(a_.field(pair == cs ? flags_.carry : flags_.overflow), 0);
    return either(CondCode::kNZ);
  }
  if (pair == hi) {
    a_.movzx(ecx, a_.field(flags_.carry));
    a_.cmp(low, 1);
    a_.sbb(ecx, 0);
    return either(CondCode::kG);
  }
  a_.mov(ecx, low);
  a_.or_(ecx, word_of(a_.field(flags_.result), 1));
  if (pair == mi) return either(CondCode::kS);
  a_.shr(ecx, 31);
  a_.xor_(cl, a_.field(flags_.overflow));
  if (pair == gt) {
    a_.cmp(low, 1);
    a_.adc(ecx, 0);
  }
  return either(CondCode::kZ);
}

/// Stores the live flags of the operation that has just been emitted.
void Translator::store_flags(const Gp& result, HostFlags kind) {
  host_flags_ = flags_written(*step_) != 0 ? kind : HostFlags::nothing;
  if (is_live(flag_nz)) a_.mov(a_.field(flags_.result), result.r64());
  if (kind != HostFlags::sum && kind != HostFlags::difference) return;
  if (is_live(flag_c)) a_.set(kind == HostFlags::sum ? CondCode::kC : CondCode::kNC, a_.field(flags_.carry));
  if (is_live(flag_v)) a_.seto(a_.field(flags_.overflow));
}

void Translator::read_flags() {
  a_.xor_(eax, eax);
  for (const Condition flag : {mi, eq, cs, vs}) {
    a_.set(test(flag * 2), dl);
    a_.add(eax, eax);
    a_.or_(al, dl);
  }
  a_.add(eax, eax);
  a_.or_(al, a_.field(flags_.saturated));
  a_.shl(eax, 27);
  a_.vmovd(xmm0, a_.field(flags_.greater_or_equal));
  a_.vpmovmskb(ecx, xmm0);
  a_.shl(ecx, 16);
  a_.or_(eax, ecx);
  a_.assign(in().rd, eax);
}

void Translator::write_flags(const Operand& apsr, bool nzcv, bool q, bool ge_bits) {
  a_.move(eax, apsr);
  const auto copy_bit = [&](unsigned index, const bool& flag) {
    a_.bt(eax, index);
    a_.setc(a_.field(flag));
  };
  if (q) copy_bit(27, flags_.saturated);
  if (ge_bits) {
    a_.rorx(ecx, eax, 16);
    a_.and_(ecx, 0xF);
    a_.imul(ecx, ecx, Flags::spread_to_bytes);
    a_.and_(ecx, 0x01010101);
    a_.imul(ecx, ecx, 0xFF);
    a_.mov(a_.field(flags_.greater_or_equal), ecx);
  }
  if (!nzcv) return;
  copy_bit(29, flags_.carry);
  copy_bit(28, flags_.overflow);
  a_.shr(eax, 30);  // Builds `Flags::result`, with N in its top bit and the inverse of Z in its bottom bit.
  a_.xor_(eax, 1);
  a_.rorx(rcx, rax, 2);
  a_.and_(eax, 1);
  a_.btr(rcx, 62);
  a_.or_(rax, rcx);
  a_.mov(a_.field(flags_.result), rax);
}

void Translator::set_q_if(CondCode when) {
  a_.set(when, dl);
  a_.or_(a_.field(flags_.saturated), dl);
}

}  // namespace beamsim::jit::x64
