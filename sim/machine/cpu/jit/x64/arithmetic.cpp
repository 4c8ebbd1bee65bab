// Integer arithmetic, logic, shifts and bit fields.
#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

asmjit::InstId host_operation(Op op) {
  switch (op) {
    case Op::and_:
    case Op::bic: return Inst::kIdAnd;
    case Op::orr:
    case Op::orn: return Inst::kIdOr;
    case Op::eor: return Inst::kIdXor;
    case Op::add: return Inst::kIdAdd;
    case Op::adc: return Inst::kIdAdc;
    case Op::sbc: return Inst::kIdSbb;
    default: return Inst::kIdSub;
  }
}

}  // namespace

void Translator::shift_by_constant(const Gp& to, bool store_carry) {
  const Mem carry = a_.field(flags_.carry);
  const unsigned amount = in().amount;
  a_.load(to, in().rm);
  if (in().is_unshifted()) return;
  if (amount == 32) {  // x86 would take a count of 32 as 0.
    a_.add(to, to);
    if (store_carry) a_.setc(carry);
    a_.emit(in().shift == Shift::lsr ? Inst::kIdXor : Inst::kIdSbb, to, to);
    return;
  }
  if (in().shift == Shift::rrx) {
    a_.movzx(edx, carry);
    a_.shrd(to, edx, 1);
  } else {
    constexpr std::array shifts{Inst::kIdShl, Inst::kIdShr, Inst::kIdSar, Inst::kIdRor};
    a_.emit(shifts[static_cast<size_t>(in().shift)], to, amount);
  }
  if (store_carry) a_.setc(carry);
}

/// The result goes to eax. ARM shifts by up to 255, so this works in 64 bits, along with the old carry.
void Translator::shift_by_register() {
  const Mem carry = a_.field(flags_.carry);
  const bool store_carry = is_live(flag_c);
  a_.load(eax, in().rm);
  a_.movzx(ecx, a_.value(in().ra, ecx).r8());
  if (in().shift == Shift::ror) {
    a_.ror(eax, cl);
    if (!store_carry) return;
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
  if (in().shift == Shift::asr) a_.movsxd(rax, eax);
  if (store_carry) {
    a_.movzx(edx, carry);
    if (in().shift == Shift::lsl) a_.shl(rdx, 32);
    a_.lea(rax, x86::ptr(rdx, rax, in().shift == Shift::lsl ? 0 : 1));
  }
  a_.emit(in().shift == Shift::lsl ? Inst::kIdShlx : Inst::kIdSarx, rax, rax, rcx);
  if (store_carry) {
    if (in().shift == Shift::lsl) {
      a_.bt(rax, 32);
    } else {
      a_.shr(rax, 1);
    }
    a_.setc(carry);
  }
  a_.mov(eax, eax);
}

/// Returns the second operand as an immediate, as the home of a register, or in ecx.
Operand Translator::second_operand() {
  const bool inverted = in().op == Op::bic || in().op == Op::orn || in().op == Op::mvn;
  const bool store_carry = in().is_logical() && is_live(flag_c);
  if (in().rm == no_register) {
    if (store_carry) a_.mov(a_.field(flags_.carry), in().imm >> 31);
    return Emitter::word(inverted ? ~in().imm : in().imm);
  }
  if (in().is_unshifted() && !inverted) return a_.home(in().rm);
  shift_by_constant(ecx, store_carry);
  if (inverted) a_.not_(ecx);
  return ecx;
}

/// MOV, MVN and the shifts.
void Translator::move_or_shift() {
  const bool is_mov = in().op == Op::mov;
  // A plain copy leaves the host's flags alone.
  if (is_mov && in().is_unshifted() && flags_written(*step_) == 0)
    return a_.assign(in().rd, second_operand());
  const Gp result = a_.result_register(in().rd, eax);
  if (in().ra != no_register) {
    shift_by_register();
    a_.move(result, eax);
  } else if (is_mov && in().rm != no_register) {
    shift_by_constant(result, is_live(flag_c));
  } else {
    a_.move(result, second_operand());
  }
  store_flags(result, HostFlags::nothing);
  a_.assign(in().rd, result);
}

void Translator::data_processing() {
  const Op op = in().op;
  if (op == Op::mov || op == Op::mvn) return move_or_shift();
  const bool sets_flags = flags_written(*step_) != 0;
  Gp result = in().rd == no_register ? eax : a_.result_register(in().rd, eax);

  const bool is_offset = (op == Op::add || op == Op::sub) && !sets_flags && in().rm == no_register;
  const bool is_index =
      op == Op::add && !sets_flags && in().rm != no_register && in().shift == Shift::lsl && in().amount <= 3;
  if (is_offset || is_index) {  // LEA leaves the host's flags alone.
    const Gp first = a_.value(in().rn, eax).r64();
    a_.lea(result, is_index ? x86::ptr(first, a_.value(in().rm, ecx).r64(), in().amount)
                            : x86::ptr(first, static_cast<i32>(op == Op::add ? in().imm : -in().imm)));
    return a_.assign(in().rd, result);
  }

  Operand left = a_.home(in().rn);
  Operand right = second_operand();
  if (op == Op::rsb) std::swap(left, right);
  if (right == result) result = eax;
  a_.move(result, left);
  // The comparison sets the host's carry to the inverse of the guest's, which is the borrow that SBB takes.
  if (op == Op::adc || op == Op::sbc) a_.cmp(a_.field(flags_.carry), 1);
  if (op == Op::adc) a_.cmc();
  a_.emit(host_operation(op), result, right);
  const HostFlags arithmetic = op == Op::add || op == Op::adc ? HostFlags::sum : HostFlags::difference;
  store_flags(result, in().is_logical() ? HostFlags::result : arithmetic);
  if (in().rd != no_register) a_.assign(in().rd, result);
}

void Translator::bit_operation() {
  const unsigned low = in().amount;
  const unsigned width = in().width;
  switch (in().op) {
    case Op::movt:
      a_.movzx(eax, a_.value(in().rd, eax).r16());
      a_.or_(eax, Emitter::word(in().imm << 16));
      break;
    case Op::xt: {
      Gp source = a_.value(in().rm, eax);
      if (low != 0) {
        a_.rorx(eax, source, low);
        source = eax;
      }
      a_.emit(in().is_signed ? Inst::kIdMovsx : Inst::kIdMovzx, eax,
              width == 1 ? Gp(source.r8()) : Gp(source.r16()));
      a_.add_to_eax(in().rn);
      break;
    }
    case Op::bfi:
      a_.load(eax, in().rd);
      a_.and_(eax, Emitter::word(~(low_bits(width) << low)));
      if (in().rn == no_register) break;
      a_.emit(Inst::kIdRorx, ecx, a_.home(in().rn), (32 - low) % 32);
      a_.and_(ecx, Emitter::word(low_bits(width) << low));
      a_.or_(eax, ecx);
      break;
    case Op::bfx:
      a_.emit(Inst::kIdRorx, eax, a_.home(in().rn), (low + (in().is_signed ? width : 0)) % 32);
      if (in().is_signed) {
        a_.sar(eax, 32 - width);
      } else {
        a_.and_(eax, Emitter::word(low_bits(width)));
      }
      break;
    case Op::clz: a_.emit(Inst::kIdLzcnt, eax, a_.home(in().rm)); break;
    default:
      a_.load(eax, in().rm);
      a_.bswap(eax);
      switch (static_cast<Reversal>(in().variant)) {
        case Reversal::rev: break;
        case Reversal::rev16: a_.ror(eax, 16); break;
        case Reversal::revsh: a_.sar(eax, 16); break;
        case Reversal::rbit:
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
  a_.add_to_eax(in().ra);
  store_flags(eax, HostFlags::nothing);
  a_.assign(in().rd, eax);
}

void Translator::multiply_long() {
  a_.extend(rax, a_.home(in().rn), in().is_signed);
  a_.extend(rcx, a_.home(in().rm), in().is_signed);
  a_.imul(rax, rcx);
  assign_long();
}

/// Writes the 64-bit product in rax to rd and ra, after adding their old value if the instruction
/// accumulates.
void Translator::assign_long() {
  if (in().accumulate) {
    a_.load(ecx, in().rd);
    const bool is_umaal =
        in().op == Op::mull && in().variant != 0;  // It adds rd and ra as two 32-bit values.
    if (!is_umaal) a_.shl(rcx, 32);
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
    a_.js(cold_path([=, this] {
      a_.call(thunks_.signed_divide_cycles);
      charge();
      // In 32 bits, x86 would trap on the most negative number divided by -1.
      a_.extend(rax, a_.home(in().rn), true);
      a_.extend(rcx, a_.home(in().rm), true);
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
  if (in().is_signed) {
    a_.cdq(edx, eax);
  } else {
    a_.xor_(edx, edx);
  }
  a_.emit(in().is_signed ? Inst::kIdIdiv : Inst::kIdDiv, edx, eax, a_.value(in().rm, ecx));
  a_.bind(done);
  a_.assign(in().rd, eax);
}

}  // namespace beamsim::jit::x64
