// The FPU. The host and the guest agree on IEEE 754 arithmetic, but not on NaNs, on what counts as an
// underflow, or on the guest's other modes. Those cases go to `SoftFloat`. An instruction that changes a flag
// of the FPU's interrupt goes to Unicorn, which stops after it.
#include <cmath>

#include "sim/machine/cpu/jit/lowering/soft_float.hpp"
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

/// The host does the arithmetic if FPSCR has these bits under the mask: it rounds to nearest, and has its
/// inexact flag set already. Hosts are slow on denormals, so a run of those stays with `SoftFloat`.
constexpr u32 plain_fp_mask = 0x00C00010;
constexpr u32 plain_fp_bits = SoftFloat::inexact;

bool is_fp_plain(const Runtime& runtime) {
  return (runtime.state.regs.fpscr & plain_fp_mask) == plain_fp_bits && !runtime.met_denormal;
}

bool flushes_to_zero(const Runtime& runtime) {
  return (runtime.state.regs.fpscr & SoftFloat::flush_to_zero) != 0;
}

/// Does the instruction and returns 1, unless it would change a flag of the FPU's interrupt.
template <Op op>
[[gnu::flatten]] u64 compute_softly(Runtime& runtime, u32 /*unused*/, const Instruction& in) {
  Registers& regs = runtime.state.regs;
  SoftFloat fpu(regs.fpscr);
  const u32 negation = in.negate ? SoftFloat::sign : 0;
  const u32 m = op == Op::vcmp && in.rm == no_register ? 0 : regs.s[in.rm];
  u32 result = 0;
  switch (op) {
    case Op::vcmp: fpu.compare(regs.s[in.rn], m, in.variant == signals_any_nan); break;
    case Op::vadd: result = fpu.add(regs.s[in.rn], m, in.negate); break;
    case Op::vmul: result = fpu.multiply(regs.s[in.rn], m) ^ negation; break;
    case Op::vdiv: result = fpu.divide(regs.s[in.rn], m); break;
    case Op::vsqrt: result = fpu.square_root(m); break;
    case Op::vcvt_from_int: result = fpu.from_integer(m, in.is_signed, in.amount); break;
    case Op::vcvt_to_int:
      result = fpu.to_integer(m, in.is_signed, in.amount, in.variant != rounds_by_mode);
      break;
    case Op::vcvt_half: {
      const unsigned place = (in.variant & top_half) != 0 ? 16 : 0;
      result = (in.variant & to_half) != 0
                   ? merge_bits(regs.s[in.rd], fpu.to_half(m) << place, low_bits(16) << place)
                   : fpu.from_half(m >> place);
      break;
    }
    default: {
      const u32 addend = regs.s[in.rd] ^ ((in.variant & negated_addend) != 0 ? SoftFloat::sign : 0);
      result = (in.variant & fused) != 0 ? fpu.fused_multiply_add(addend, regs.s[in.rn] ^ negation, m)
                                         : fpu.add(addend, fpu.multiply(regs.s[in.rn], m) ^ negation);
    }
  }
  if (fpu.fpscr() != regs.fpscr) {
    if (((fpu.fpscr() ^ regs.fpscr) & Registers::fpscr_interrupts) != 0) return 0;
    regs.fpscr = fpu.fpscr();
  }
  if (op != Op::vcmp) regs.s[in.rd] = result;
  runtime.met_denormal = op < Op::vcvt_to_int && SoftFloat::is_denormal(result);
  return 1;
}

/// In the order of `Op`.
constexpr std::array soft_operations{
    compute_softly<Op::vcmp>,          compute_softly<Op::vadd>,        compute_softly<Op::vmul>,
    compute_softly<Op::vmla>,          compute_softly<Op::vdiv>,        compute_softly<Op::vsqrt>,
    compute_softly<Op::vcvt_from_int>, compute_softly<Op::vcvt_to_int>, compute_softly<Op::vcvt_half>};

u32 float_power_of_two(int exponent) { return std::bit_cast<u32>(std::ldexp(1.0F, exponent)); }

}  // namespace

/// An instruction that can change FPSCR is done here, as its last guard.
void Translator::prepare_fp() {
  if (!std::exchange(fpu_checked_, true))
    e_.branch(e_.field(runtime_.state.fpu_ready), eq, 0, exit_here(Exit::Kind::fallback));
  if (in().op == Op::vmrs_vmsr && in().rd == no_register) {
    e_.compute(Alu::and_, t0, home(in().rn), Registers::fpscr_bits);
    e_.compute(Alu::eor, t1, t0, fpscr());
    e_.test(t1, Registers::fpscr_interrupts);
    e_.jump_if(ne, exit_here(Exit::Kind::fallback));
    e_.move(fpscr(), t0);
    fp_mode_checked_ = false;
  }
  if (in().op == Op::vcvt_half) return compute_fp_in_software();
  if (!in().within(Op::vcmp, Op::vcvt_to_int)) return;

  if (!std::exchange(fp_mode_checked_, true)) guard_fp_mode();
  const bool host_lacks_it = in().op == Op::vmla
                                 ? (in().variant & fused) != 0 && !e_.has(Emitter::Feature::fused_multiply)
                                 : in().op == Op::vcvt_to_int && in().variant == rounds_by_mode;
  if (!is_fp_plain(runtime_) || host_lacks_it) return compute_fp_in_software();
  const Label done = e_.new_label();
  compute_fp(cold_path([=, this] {
    compute_fp_in_software();
    e_.jump(done);
  }));
  e_.bind(done);
}

/// A translation is specialised on whether things are plain as it is made, and if so on flushing to zero.
void Translator::guard_fp_mode() {
  const bool is_plain = is_fp_plain(runtime_);
  const u32 mask = plain_fp_mask | (is_plain ? SoftFloat::flush_to_zero : 0);
  e_.compute(Alu::and_, t1, fpscr(), mask);
  e_.move(t2, e_.field(runtime_.met_denormal));
  e_.apply(Alu::orr, t1, t2);
  e_.branch(t1, is_plain ? ne : eq, is_plain ? runtime_.state.regs.fpscr & mask : plain_fp_bits,
            exit_here(Exit::Kind::guard_failed));
}

void Translator::compute_fp_in_software() {
  e_.move(t1.wide(), reinterpret_cast<intptr_t>(&runtime_.fp_instructions.emplace_back(in())));
  call(soft_operations[static_cast<size_t>(in().op) - static_cast<size_t>(Op::vcmp)]);
  e_.branch(t1, eq, 0, exit_here(Exit::Kind::fallback));
}

/// Sets `lo` if the float's magnitude, taken as a word, is from `least` up to `limit`. It leaves the float in
/// t0.
void Translator::compare_magnitude(Operand number, u32 least, u32 limit) {
  e_.move(t0, number);
  e_.load_address(t1, memory_at(t0, -i64{least} * 2).indexed(t0));  // Doubling drops the sign.
  e_.compare(t1, (limit - least) * 2);
}

/// With the inexact flag set already, a result of ordinary size changes no flag. On ARM it is an underflow if
/// the value was tiny before rounding, so the smallest normal number is not ordinary. A tiny sum is always
/// exact, and so is a product with zero.
void Translator::check_fp_result(Operand result, bool is_sum, Label unusual) {
  const bool may_be_tiny = is_sum && !flushes_to_zero(runtime_);
  compare_magnitude(result, may_be_tiny ? 0 : SoftFloat::smallest_normal + 1, SoftFloat::infinity);
  if (may_be_tiny) return e_.jump_if(hs, unusual);
  const Label done = e_.new_label();
  e_.jump_if(hs, cold_path([=, this] {
               e_.test(t0, ~SoftFloat::sign);
               e_.jump_if(ne, unusual);
               if (is_sum) return e_.jump(done);
               for (const u8 factor : {in().rn, in().rm}) {
                 e_.test(single(factor), ~SoftFloat::sign);
                 e_.jump_if(eq, done);
               }
               e_.jump(unusual);
             }));
  e_.bind(done);
}

/// Without a denormal among them, flushing to zero changes no operand.
void Translator::check_fp_operands(Label unusual) {
  const Op op = in().op;
  const auto check = [&](u8 index) {
    compare_magnitude(single(index), 1, SoftFloat::smallest_normal);
    e_.jump_if(lo, unusual);
  };
  if (op == Op::vmla) check(in().rd);
  if (in().within(Op::vcmp, Op::vdiv)) check(in().rn);
  if (op != Op::vcvt_from_int && in().rm != no_register) check(in().rm);
}

void Translator::compute_fp(Label unusual) {
  const Op op = in().op;
  if (flushes_to_zero(runtime_)) check_fp_operands(unusual);
  if (op == Op::vcmp) return compare_fp(unusual);
  if (op == Op::vmla) return multiply_and_accumulate(unusual);
  if (in().within(Op::vcvt_from_int, Op::vcvt_to_int)) return convert_fp(unusual);
  FloatOp operation = in().negate ? FloatOp::sub : FloatOp::add;
  if (op == Op::vmul) operation = FloatOp::mul;
  if (op == Op::vdiv) operation = FloatOp::div;
  if (op == Op::vsqrt) operation = FloatOp::sqrt;
  e_.compute(operation, f0, single(op == Op::vsqrt ? in().rm : in().rn), single(in().rm));
  check_fp_result(f0, op == Op::vadd || op == Op::vsqrt, unusual);
  const bool negated = op == Op::vmul && in().negate;
  if (negated) e_.apply(Alu::eor, t0, SoftFloat::sign);
  e_.move(single(in().rd), negated ? t0 : f0);
}

void Translator::multiply_and_accumulate(Label unusual) {
  const bool negates_addend = (in().variant & negated_addend) != 0;
  if (negates_addend) e_.compute(Alu::eor, t0, single(in().rd), SoftFloat::sign);
  e_.move(f0, negates_addend ? t0 : single(in().rd));
  const bool is_fused = (in().variant & fused) != 0;
  if (is_fused) {
    e_.move(f1, single(in().rn));
    e_.compute(in().negate ? FloatOp::fused_sub : FloatOp::fused_add, f0, f1, single(in().rm));
  } else {
    e_.compute(FloatOp::mul, f1, single(in().rn), single(in().rm));
    check_fp_result(f1, false, unusual);
    e_.compute(in().negate ? FloatOp::sub : FloatOp::add, f0, f0, f1);
  }
  check_fp_result(f0, !is_fused, unusual);
  e_.move(single(in().rd), f0);
}

void Translator::convert_fp(Label unusual) {
  const int fraction_bits = in().amount;
  const auto scale = [&](int exponent) {
    if (exponent == 0) return;
    e_.move(f1, float_power_of_two(exponent));
    e_.compute(FloatOp::mul, f0, f0, f1);
  };
  if (in().op == Op::vcvt_from_int) {
    (e_.*(in().is_signed ? &Emitter::move_signed : &Emitter::move))(t0.wide(), single(in().rm));
    e_.convert_to_float(f0, t0.wide());
    scale(-fraction_bits);
    return e_.move(single(in().rd), f0);
  }
  // As an unsigned word, a float is below a positive limit only if it is positive too, and no NaN.
  e_.compute(Alu::and_, t0, single(in().rm), in().is_signed ? ~SoftFloat::sign : ~0U);
  e_.branch(t0, hs, float_power_of_two((in().is_signed ? 31 : 32) - fraction_bits), unusual);
  e_.move(f0, single(in().rm));
  scale(fraction_bits);
  e_.convert_to_integer(t0.wide(), f0);
  e_.move(single(in().rd), t0);
}

void Translator::compare_fp(Label unusual) {
  e_.move(f0, single(in().rn));
  e_.move(f1, in().rm == no_register ? 0 : single(in().rm));
  e_.compare_floats(f0, f1, unusual);
  e_.move(t0, SoftFloat::greater);
  e_.move_if(eq, t0, SoftFloat::equal);
  e_.move_if(lo, t0, SoftFloat::less);
  e_.compute(Alu::and_, t1, fpscr(), low_bits(28));
  e_.compute(Alu::orr, fpscr(), t1, t0);
}

void Translator::execute_fp() {
  switch (in().op) {
    case Op::vmov: return e_.move(single(in().rd), in().rm == no_register ? in().imm : single(in().rm));
    case Op::vabs: return e_.compute(Alu::and_, single(in().rd), single(in().rm), ~SoftFloat::sign);
    case Op::vneg: return e_.compute(Alu::eor, single(in().rd), single(in().rm), SoftFloat::sign);
    case Op::vmov_from_core:
      for (u8 i = 0; i < in().count; ++i) e_.move(single(in().rd + i), home(i == 0 ? in().rn : in().rm));
      return;
    case Op::vmov_to_core:
      for (u8 i = 0; i < in().count; ++i) assign(i == 0 ? in().rd : in().ra, single(in().rm + i));
      return;
    case Op::vmrs_apsr: return write_nzcv(fpscr());
    case Op::vmrs_vmsr:
      if (in().rd != no_register) assign(in().rd, fpscr());
      return;
    default: return;
  }
}

}  // namespace beamsim::jit
