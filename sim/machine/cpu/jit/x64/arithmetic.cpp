// Integer arithmetic, logic, shifts and bit fields.
#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

asmjit::InstId host_operation(Op op) {
  switch (op) {
    case Op::logical_and:
    case Op::bit_clear: return Inst::kIdAnd;
    case Op::logical_or:
    case Op::or_not: return Inst::kIdOr;
    case Op::exclusive_or: return Inst::kIdXor;
    case Op::add: return Inst::kIdAdd;
    case Op::add_carry: return Inst::kIdAdc;
    case Op::subtract_carry: return Inst::kIdSbb;
    default: return Inst::kIdSub;
  }
}

bool is_unshifted(const Instruction& in) {
  return in.ra == no_register && in.shift == Shift::left && in.amount == 0;
}

}  // namespace

void Translator::shift_by_constant(const Gp& to, bool keep_carry) {
  const Mem carry = a_.field(flags_.carry);
  const unsigned amount = in().amount;
  a_.load(to, in().rm);
  if (is_unshifted(in())) return;
  if (amount == 32) {  // The host would take that for 0.
    a_.add(to, to);
    if (keep_carry) a_.setc(carry);
    a_.emit(in().shift == Shift::right ? Inst::kIdXor : Inst::kIdSbb, to, to);
    return;
  }
  switch (in().shift) {
    case Shift::left: a_.shl(to, amount); break;
    case Shift::right: a_.shr(to, amount); break;
    case Shift::arithmetic: a_.sar(to, amount); break;
    case Shift::rotate: a_.ror(to, amount); break;
    case Shift::rotate_through_carry:
      a_.movzx(edx, carry);
      a_.shrd(to, edx, 1);
      break;
  }
  if (keep_carry) a_.setc(carry);
}

/// Into eax. The guest shifts by up to 255, so this works in 64 bits, with the old carry beside the value.
void Translator::shift_by_register() {
  const Mem carry = a_.field(flags_.carry);
  const bool keep_carry = wants(flag_c);
  a_.load(eax, in().rm);
  a_.movzx(ecx, a_.value(in().ra, ecx).r8());
  if (in().shift == Shift::rotate) {
    a_.ror(eax, cl);
    if (!keep_carry) return;
    a_.mov(edx, eax);
    a_.shr(edx, 31);
    a_.test(ecx, ecx);
    a_.movzx(ecx, carry);
    a_.cmovz(edx, ecx);
    a_.mov(carry, dl);
    return;
  }
  a_.mov(edx, 63);
  a_.cmp(ecx, edx);
  a_.cmova(ecx, edx);
  if (in().shift == Shift::arithmetic) a_.movsxd(rax, eax);
  if (keep_carry) {
    a_.movzx(edx, carry);
    if (in().shift == Shift::left) a_.shl(rdx, 32);
    a_.lea(rax, x86::ptr(rdx, rax, in().shift == Shift::left ? 0 : 1));
  }
  a_.emit(in().shift == Shift::left ? Inst::kIdShlx : Inst::kIdSarx, rax, rax, rcx);
  if (keep_carry) {
    in().shift == Shift::left ? a_.bt(rax, 32) : a_.shr(rax, 1);
    a_.setc(carry);
  }
  a_.mov(eax, eax);
}

/// An immediate, the home of a register, or ecx.
Operand Translator::second_operand() {
  const bool inverted = in().op == Op::bit_clear || in().op == Op::or_not || in().op == Op::move_not;
  const bool keep_carry = in().is_logical() && wants(flag_c);
  if (in().rm == no_register) {
    if (keep_carry) a_.mov(a_.field(flags_.carry), in().imm >> 31);
    return Emitter::word(inverted ? ~in().imm : in().imm);
  }
  if (is_unshifted(in()) && !inverted) return a_.home(in().rm);
  shift_by_constant(ecx, keep_carry);
  if (inverted) a_.not_(ecx);
  return ecx;
}

void Translator::data_processing() {
  const Op op = in().op;
  const bool sets_flags = flags_written(*step_) != 0;
  Gp result = in().rd == no_register ? eax : a_.workspace(in().rd, eax);

  if (op == Op::move || op == Op::move_not) {
    const bool keeps_host_flags = op == Op::move && is_unshifted(in()) && !sets_flags;
    if (keeps_host_flags) return a_.assign(in().rd, second_operand());
    if (in().ra != no_register) {
      shift_by_register();
      a_.move(result, eax);
    } else if (op == Op::move && in().rm != no_register) {
      shift_by_constant(result, wants(flag_c));
    } else {
      a_.move(result, second_operand());
    }
    keep_flags(result, HostFlags::nothing);
    return a_.assign(in().rd, result);
  }

  const bool is_offset = (op == Op::add || op == Op::subtract) && !sets_flags && in().rm == no_register;
  const bool is_index =
      op == Op::add && !sets_flags && in().rm != no_register && in().shift == Shift::left && in().amount <= 3;
  if (is_offset || is_index) {  // These leave the host's flags alone.
    const Gp first = a_.value(in().rn, eax).r64();
    a_.lea(result, is_index ? x86::ptr(first, a_.value(in().rm, ecx).r64(), in().amount)
                            : x86::ptr(first, static_cast<i32>(op == Op::add ? in().imm : -in().imm)));
    return a_.assign(in().rd, result);
  }

  Operand left = a_.home(in().rn);
  Operand right = second_operand();
  if (op == Op::reverse_subtract) std::swap(left, right);
  if (right == result) result = eax;
  a_.move(result, left);
  if (op == Op::add_carry || op == Op::subtract_carry)
    a_.cmp(a_.field(flags_.carry), 1);  // Gives its inverse.
  if (op == Op::add_carry) a_.cmc();
  a_.emit(host_operation(op), result, right);
  keep_flags(result, in().is_logical() ? HostFlags::result
                                       : (op <= Op::add_carry ? HostFlags::sum : HostFlags::difference));
  if (in().rd != no_register) a_.assign(in().rd, result);
}

void Translator::bit_operation() {
  const unsigned low = in().amount;
  const unsigned width = in().width;
  switch (in().op) {
    case Op::move_top:
      a_.movzx(eax, a_.value(in().rd, eax).r16());
      a_.or_(eax, Emitter::word(in().imm << 16));
      break;
    case Op::extend: {
      Gp source = a_.value(in().rm, eax);
      if (low != 0) a_.rorx(eax, std::exchange(source, eax), low);
      a_.emit(in().is_signed ? Inst::kIdMovsx : Inst::kIdMovzx, eax,
              width == 1 ? Gp(source.r8()) : Gp(source.r16()));
      if (in().rn != no_register) a_.emit(Inst::kIdAdd, eax, a_.home(in().rn));
      break;
    }
    case Op::insert_field:
      a_.load(eax, in().rd);
      a_.and_(eax, Emitter::word(~(low_bits(width) << low)));
      if (in().rn == no_register) break;
      a_.emit(Inst::kIdRorx, ecx, a_.home(in().rn), (32 - low) % 32);
      a_.and_(ecx, Emitter::word(low_bits(width) << low));
      a_.or_(eax, ecx);
      break;
    case Op::extract_field:
      a_.emit(Inst::kIdRorx, eax, a_.home(in().rn), (low + (in().is_signed ? width : 0)) % 32);
      in().is_signed ? a_.sar(eax, 32 - width) : a_.and_(eax, Emitter::word(low_bits(width)));
      break;
    case Op::count_zeros: a_.emit(Inst::kIdLzcnt, eax, a_.home(in().rm)); break;
    default:
      a_.load(eax, in().rm);
      a_.bswap(eax);
      switch (static_cast<Reversal>(in().variant)) {
        case Reversal::bytes: break;
        case Reversal::bytes_in_halves: a_.ror(eax, 16); break;
        case Reversal::signed_half: a_.sar(eax, 16); break;
        case Reversal::bits:
          for (const auto& [distance, mask] : {std::pair{4, 0x0F0F0F0F}, {2, 0x33333333}, {1, 0x55555555}}) {
            a_.rorx(ecx, eax, distance);
            a_.and_(ecx, mask);
            a_.and_(eax, mask);
            a_.shl(eax, distance);
            a_.or_(eax, ecx);
          }
      }
  }
  a_.assign(in().rd, eax);
}

void Translator::multiply() {
  a_.load(eax, in().rn);
  a_.emit(Inst::kIdImul, eax, a_.home(in().rm));
  if (in().negate) a_.neg(eax);
  if (in().ra != no_register) a_.emit(Inst::kIdAdd, eax, a_.home(in().ra));
  keep_flags(eax, HostFlags::nothing);
  a_.assign(in().rd, eax);
}

void Translator::multiply_long() {
  const auto widen = [&](const Gp& to, u8 guest) {
    in().is_signed ? void(a_.emit(Inst::kIdMovsxd, to, a_.home(guest))) : a_.load(to.r32(), guest);
  };
  widen(rax, in().rn);
  widen(rcx, in().rm);
  a_.imul(rax, rcx);
  assign_long();
}

/// From rax.
void Translator::assign_long() {
  if (in().accumulate) {
    a_.load(ecx, in().rd);
    const bool adds_both_at_foot = in().op == Op::multiply_long && in().variant != 0;  // UMAAL
    if (!adds_both_at_foot) a_.shl(rcx, 32);
    a_.add(rax, rcx);
    a_.add(rax, a_.value(in().ra, ecx).r64());
  }
  a_.assign(in().ra, eax);
  a_.shr(rax, 32);
  a_.assign(in().rd, eax);
}

void Translator::divide() {
  const auto charge = [this] {
    a_.add(clock, rax);
    if (tracing()) a_.add(record(offsetof(Executed, cycles), 1, rdx), al);
  };
  const Label done = a_.newLabel();
  a_.load(edx, in().rm);
  a_.load(eax, in().rn);
  if (in().is_signed) {
    a_.test(edx, edx);
    a_.js(detour([=, this] {
      a_.call(support_.signed_divide_cycles);
      charge();
      // In 64 bits, the most negative number over -1 does not trap.
      a_.emit(Inst::kIdMovsxd, rax, a_.home(in().rn));
      a_.emit(Inst::kIdMovsxd, rcx, a_.home(in().rm));
      a_.cqo(rdx, rax);
      a_.idiv(rdx, rax, rcx);
      a_.jmp(done);
    }));
    a_.mov(ecx, eax);
    a_.neg(ecx);
    a_.cmovns(eax, ecx);
  }
  const auto& cycles = a_.runtime().divide_cycles;
  a_.lzcnt(eax, eax);
  a_.lzcnt(edx, edx);
  a_.shl(eax, std::countr_zero(cycles[0].size()));
  a_.add(eax, edx);
  a_.movzx(eax, x86::byte_ptr(base, rax, 0, a_.offset_of(cycles.data())));
  charge();
  a_.load(eax, in().rn);
  in().is_signed ? a_.cdq(edx, eax) : a_.xor_(edx, edx);
  a_.emit(in().is_signed ? Inst::kIdIdiv : Inst::kIdDiv, edx, eax, a_.value(in().rm, ecx));
  a_.bind(done);
  a_.assign(in().rd, eax);
}

}  // namespace beamsim::jit::x64
