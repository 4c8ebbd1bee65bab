// Integer arithmetic, logic, shifts and bit fields.
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

Alu operation_of(Op op) {
  switch (op) {
    case Op::and_:
    case Op::bic: return Alu::and_;
    case Op::orr:
    case Op::orn: return Alu::orr;
    case Op::eor: return Alu::eor;
    case Op::add: return Alu::add;
    case Op::adc: return Alu::adc;
    case Op::sbc: return Alu::sbc;
    default: return Alu::sub;
  }
}

u64 signed_divide_cycles(Runtime& /*runtime*/, u32 dividend, u32 divisor) {
  return extra_divide_cycles(dividend, divisor, true);
}

}  // namespace

/// Returns rm, shifted: its home, or else `scratch`, which may be that home.
Operand Translator::shifted_by_constant(Operand scratch, bool store_carry) {
  const Operand carry = e_.field(flags_.carry);
  const Operand source = home(in().rm);
  const unsigned amount = in().amount;
  if (in().is_unshifted()) return source;
  if (in().shift == Shift::rrx) {
    e_.move(t2, carry);
    if (store_carry) e_.copy_bit(carry, source, 0);
    e_.apply(Alu::lsl, t2, 31);
    e_.compute(Alu::lsr, scratch, source, 1);
    e_.apply(Alu::orr, scratch, t2);
    return scratch;
  }
  if (store_carry) e_.copy_bit(carry, source, in().shift == Shift::lsl ? 32 - amount : amount - 1);
  if (in().shift == Shift::lsr && amount == 32) {
    e_.move(scratch, 0);
  } else {
    e_.compute(static_cast<Alu>(in().shift), scratch, source, std::min(amount, 31U));
  }
  return scratch;
}

/// ARM shifts by up to 255, so this works in 64 bits, with the old carry next to the value.
void Translator::shift_by_register(Operand to) {
  const Operand carry = e_.field(flags_.carry);
  const bool store_carry = is_live(flag_c);
  const Shift shift = in().shift;
  e_.move(t1, value(in().ra, t1).sized(1));
  if (shift == Shift::ror) {
    e_.compute(Alu::ror, t0, home(in().rm), t1);
    if (store_carry) {
      const Label done = e_.new_label();
      e_.branch(t1, eq, 0, done);
      e_.copy_bit(carry, t0, 31);
      e_.bind(done);
    }
    return e_.move(to, t0);
  }
  e_.compare(t1, 63);
  e_.move_if(hi, t1, 63);
  if (shift == Shift::asr) {
    e_.move_signed(t0.wide(), home(in().rm));
  } else {
    e_.move(t0, home(in().rm));
  }
  const bool left = shift == Shift::lsl;
  if (store_carry) {
    e_.move(t2, carry);
    if (left) e_.apply(Alu::lsl, t2.wide(), 32);
    e_.load_address(t0.wide(), memory_at(t2, 0).indexed(t0, left ? 0 : 1));
  }
  e_.apply(left ? Alu::lsl : Alu::asr, t0.wide(), t1);
  if (store_carry) {
    e_.copy_bit(carry, t0.wide(), left ? 32 : 0);
    if (!left) e_.apply(Alu::lsr, t0.wide(), 1);
  }
  e_.move(to, t0.wide());
}

/// Returns the second operand as a constant, as the home of a register, or in `scratch`.
Operand Translator::second_operand(Operand scratch) {
  const bool inverted = in().op == Op::bic || in().op == Op::orn || in().op == Op::mvn;
  const bool store_carry = in().is_logical() && is_live(flag_c);
  if (in().rm == no_register) {
    if (store_carry) e_.move(e_.field(flags_.carry), in().imm >> 31);
    return inverted ? ~in().imm : in().imm;
  }
  const Operand shifted = shifted_by_constant(scratch, store_carry);
  if (!inverted) return shifted;
  e_.compute(Alu::eor, scratch, shifted, ~0U);
  return scratch;
}

/// MOV, MVN and the shifts.
void Translator::move_or_shift() {
  const Operand result = result_register(in().rd, t0);
  if (in().ra != no_register) {
    shift_by_register(result);
  } else if (flags_written(*step_) != 0) {
    e_.move(result, second_operand(result));
  } else {
    return assign(in().rd, second_operand(result));
  }
  store_flags(result);
  assign(in().rd, result);
}

void Translator::data_processing() {
  const Op op = in().op;
  if (op == Op::mov || op == Op::mvn) return move_or_shift();
  if (step_->defers_flags && in().rd == no_register) {
    e_.guest_flags = 0;  // The step that tests them makes the comparison.
    return;
  }
  if (op == Op::sub && in().rd == no_register && in().rm == no_register && in().imm == 0)
    return compare_with_zero();
  const bool sets_flags = (flags_written(*step_) & step_->live_flags) != 0;
  const Operand result = result_register(in().rd, t0);
  const bool is_index = op == Op::add && !sets_flags && in().rm != no_register && in().shift == Shift::lsl &&
                        in().amount >= 1 && in().amount <= 3;
  u8 computed = 0;
  if (is_index) {
    e_.load_address(result, memory_at(value(in().rn, t0), 0).indexed(value(in().rm, t1), in().amount));
  } else {
    Operand left = home(in().rn);
    Operand right = second_operand(t1);
    if (op == Op::rsb) std::swap(left, right);
    const Alu operation = operation_of(op);
    if ((op == Op::adc || op == Op::sbc) && (e_.guest_flags & flag_c) == 0)
      e_.compare(e_.field(flags_.carry), 1);
    if (sets_flags && operation != Alu::orr && operation != Alu::eor) {
      e_.compute_flags(operation, result, left, right);
      computed = in().is_logical() ? flag_nz : all_flags;
    } else {
      e_.compute(operation, result, left, right);
    }
  }
  store_flags(result, computed);
  if (in().rd != no_register) assign(in().rd, result);
}

void Translator::bit_operation() {
  const unsigned low = in().amount;
  const unsigned width = in().width;
  const Operand result = result_register(in().rd, t0);
  switch (in().op) {
    case Op::movt:
      e_.move(result, home(in().rd).sized(2));
      e_.apply(Alu::orr, result, in().imm << 16);
      break;
    case Op::xt: {
      const Operand to = in().rn == no_register ? result : t0;
      if (low != 0) e_.compute(Alu::ror, t0, home(in().rm), low);
      const Operand part = (low != 0 ? t0 : value(in().rm, t0)).sized(width);
      if (in().is_signed) {
        e_.move_signed(to, part);
      } else {
        e_.move(to, part);
      }
      if (in().rn != no_register) return assign_sum(in().rn);
      break;
    }
    case Op::bfi:
      if (in().rn != no_register) {
        e_.compute(Alu::ror, t1, home(in().rn), (32 - low) % 32);
        e_.apply(Alu::and_, t1, low_bits(width) << low);
      }
      e_.compute(Alu::and_, result, home(in().rd), ~(low_bits(width) << low));
      if (in().rn != no_register) e_.apply(Alu::orr, result, t1);
      break;
    case Op::bfx:
      e_.compute(Alu::ror, result, home(in().rn), (low + (in().is_signed ? width : 0)) % 32);
      e_.apply(in().is_signed ? Alu::asr : Alu::and_, result, in().is_signed ? 32 - width : low_bits(width));
      break;
    case Op::clz: e_.compute(Unary::count_leading_zeros, result, home(in().rm)); break;
    default: reverse(result);
  }
  assign(in().rd, result);
}

void Translator::reverse(Operand to) {
  const auto reversal = static_cast<Reversal>(in().variant);
  e_.compute(reversal == Reversal::rbit ? Unary::reverse_bits : Unary::reverse_bytes, to, home(in().rm));
  if (reversal == Reversal::rev16) e_.apply(Alu::ror, to, 16);
  if (reversal == Reversal::revsh) e_.apply(Alu::asr, to, 16);
}

void Translator::assign_sum(u8 addend) {
  if (addend == no_register) return assign(in().rd, t0);
  e_.compute(Alu::add, home(in().rd), t0, home(addend));
}

void Translator::multiply() {
  const Operand product = in().ra == no_register ? result_register(in().rd, t0) : t0;
  e_.compute(Alu::mul, product, home(in().rn), home(in().rm));
  if (in().negate) return e_.compute(Alu::sub, home(in().rd), home(in().ra), t0);
  if (in().ra != no_register) return assign_sum(in().ra);
  store_flags(product);
  assign(in().rd, product);
}

void Translator::multiply_long() {
  const auto extend = in().is_signed ? &Emitter::move_signed : &Emitter::move;
  (e_.*extend)(t0.wide(), home(in().rn));
  (e_.*extend)(t1.wide(), home(in().rm));
  e_.apply(Alu::mul, t0.wide(), t1.wide());
  assign_long();
}

/// Writes the 64-bit product in t0 to rd and ra, after adding their old value if the instruction accumulates.
void Translator::assign_long() {
  if (in().accumulate) {
    const bool is_umaal = in().op == Op::mull && in().variant != 0;  // It adds rd and ra as two words.
    e_.move(t1, home(in().rd));
    if (!is_umaal) e_.apply(Alu::lsl, t1.wide(), 32);
    e_.apply(Alu::add, t0.wide(), t1.wide());
    e_.apply(Alu::add, t0.wide(), value(in().ra, t1).wide());
  }
  assign(in().ra, t0);
  e_.apply(Alu::lsr, t0.wide(), 32);
  assign(in().rd, t0);
}

void Translator::guard_division() {
  const Label done = e_.new_label();
  e_.branch(home(in().rm), eq, 0, cold_path([=, this] {
              e_.branch(e_.field(runtime_.state.traps_division), eq, 0, done);
              e_.jump(exit_here(Exit::Kind::fallback));
            }));
  e_.bind(done);
}

void Translator::divide() {
  const auto charge = [this] { stall(t1, LogEntry::Kind::extra_cycles); };
  const Label done = e_.new_label();
  e_.move(t0, home(in().rn));
  e_.move(t1, home(in().rm));
  e_.branch(t1, in().is_signed ? le : eq, 0, cold_path([=, this] {
              e_.move(t2, t0);
              e_.move(t0, 0);
              e_.branch(t1, eq, 0, done);
              e_.move(t0, t2);
              call(signed_divide_cycles);
              charge();
              // In 64 bits, the most negative number divided by -1 does not overflow.
              e_.move_signed(t0.wide(), t0);
              e_.move_signed(t1.wide(), home(in().rm));
              e_.divide(8, true);
              e_.jump(done);
            }));
  if (in().is_signed) {
    e_.compute_flags(Alu::sub, t2, 0, t0);
    e_.move_if(mi, t2, t0);
  }
  const auto& cycles = runtime_.divide_cycles;
  e_.compute(Unary::count_leading_zeros, t2, in().is_signed ? t2 : t0);
  e_.compute(Unary::count_leading_zeros, t1, t1);
  e_.apply(Alu::lsl, t2, std::countr_zero(cycles[0].size()));
  e_.apply(Alu::add, t1, t2);
  e_.move(t1, e_.field(cycles[0][0]).indexed(t1));
  charge();
  e_.move(t1, home(in().rm));
  e_.divide(4, in().is_signed);
  e_.bind(done);
  assign(in().rd, t0);
}

}  // namespace beamsim::jit
