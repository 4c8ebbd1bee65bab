// The guest's condition flags, in the form that `Flags` describes.
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

u64 read_apsr(Runtime& runtime) { return runtime.state.regs.flags.apsr(); }

void write_apsr(Runtime& runtime, u32 apsr, u32 parts) { runtime.state.regs.flags.set_apsr(apsr, parts); }

}  // namespace

Condition Translator::test(u8 condition) {
  const auto has_all = [&](u8 flags) { return (flags_of(condition) & ~flags) == 0; };
  if (!has_all(e_.guest_flags) && has_all(comparison_.flags)) repeat_comparison(false);
  if (has_all(e_.guest_flags)) return static_cast<Condition>(condition);
  const auto either = [&](Condition even) { return bit(condition, 0) ? opposite(even) : even; };
  const auto even = static_cast<Condition>(condition & ~1);
  const Operand result = e_.field(flags_.result).sized(4);
  if (even == eq) {
    e_.compare(result, 0);
    return either(eq);
  }
  if (even == hs || even == vs) {
    e_.compare(e_.field(even == hs ? flags_.carry : flags_.overflow), 0);
    return either(ne);
  }
  if (even == hi) {
    e_.move(t1, e_.field(flags_.carry));
    e_.apply(Alu::eor, t1, 1);
  } else {
    e_.compute(Alu::orr, t1, result, result.plus(4));
    if (even == mi) {
      e_.test(t1, t1);
      return either(mi);
    }
    e_.apply(Alu::lsr, t1, 31);
    e_.move(t2, e_.field(flags_.overflow));
    if (even == ge) {
      e_.compare(t1, t2);
      return either(eq);
    }
    e_.apply(Alu::eor, t1, t2);
  }
  // HI and GT are HS and GE, which have left 0 in t1 if they pass, with a result that is not zero.
  e_.apply(Alu::sub, t1, 1);
  e_.test(t1, result);
  return either(ne);
}

void Translator::store_flags(Operand result, u8 computed) {
  if (!step_->defers_flags)
    store_host_flags(flags_written(*step_) & step_->live_flags & (computed | flag_nz), result);
  e_.guest_flags = (e_.guest_flags & ~flags_written(*step_)) | computed;
}

void Translator::store_host_flags(u8 flags, Operand result) {
  if ((flags & flag_nz) != 0) e_.move(e_.field(flags_.result), result.wide());
  if ((flags & flag_c) != 0) e_.set_if(hs, e_.field(flags_.carry));
  if ((flags & flag_v) != 0) e_.set_if(vs, e_.field(flags_.overflow));
}

void Translator::repeat_comparison(bool wants_result) {
  Operand left = home(comparison_.left);
  const Operand right = comparison_.right != no_register ? home(comparison_.right) : comparison_.constant;
  if (comparison_.undo != 0) e_.compute(Alu::add, t1, std::exchange(left, t1), comparison_.undo);
  if (comparison_.adds || wants_result) {
    e_.compute_flags(comparison_.adds ? Alu::add : Alu::sub, t1, left, right);
  } else {
    e_.compare(left, right);
  }
  e_.guest_flags = comparison_.flags;
}

void Translator::follow_comparison() {
  const Comparison latest = Comparison::of(*step_);
  if (latest.flags == 0) return comparison_.outlive(*step_);
  comparison_ = latest;
}

/// The commonest comparison always sets the carry and clears the overflow, and one store does both.
void Translator::compare_with_zero() {
  static_assert(offsetof(Flags, overflow) == offsetof(Flags, carry) + 1);
  const Operand result = value(in().rn, t0);
  store_flags(result);
  if (is_live(flag_c | flag_v)) e_.move(e_.field(flags_.carry).sized(2), 1);
  e_.compare(result, 0);
  e_.guest_flags = all_flags;
}

/// MRS and MSR.
void Translator::transfer_apsr() {
  if (in().op == Op::mrs_apsr) {
    call(read_apsr);
    return assign(in().rd, t1);
  }
  e_.move(t0, home(in().rn));
  e_.move(t1, in().variant);
  call(write_apsr);
}

void Translator::write_nzcv(Operand from) {
  e_.move(t0, from);
  e_.copy_bit(e_.field(flags_.carry), t0, 29);
  e_.copy_bit(e_.field(flags_.overflow), t0, 28);
  // `Flags::result` has N in its top bit, and the inverse of Z in its bottom bit.
  e_.compute(Alu::lsr, t1, t0, 31);
  e_.apply(Alu::lsl, t1.wide(), 63);
  e_.test(t0, 1 << 30);
  e_.set_if(eq, t0);
  e_.apply(Alu::orr, t0.wide(), t1.wide());
  e_.move(e_.field(flags_.result), t0.wide());
}

void Translator::set_q_if(Condition condition) {
  e_.set_if(condition, t2);
  e_.apply(Alu::orr, e_.field(flags_.saturated), t2.sized(1));
}

}  // namespace beamsim::jit
