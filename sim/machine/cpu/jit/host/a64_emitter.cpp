// The back end for AArch64. It needs only ARMv8.0, and pins every guest register but the PC.
#include <asmjit/arm/a64assembler.h>

#include <cstring>

#include "sim/machine/cpu/jit/host/asmjit_emitter.hpp"

namespace beamsim::jit {
namespace aarch64 {
namespace {

namespace a64 = asmjit::a64;
using a64::Gp, a64::Vec;
using a64::Inst;
using asmjit::Imm;

/// The number of each `Reg`'s register. The scratch registers are those of a call's arguments after the
/// first.
constexpr std::array<u8, static_cast<size_t>(Reg::none)> numbers{
    19, 20, 21, 22, 23, 24, 25, 26,  // r0-r7, which calls preserve
    9,  10, 11, 12, 13, 14, 15, 0,   // r8-r14
    1,  2,  3,  27, 28,              // t0-t2, clock and base
    0,  1};                          // s0, s1

// The back end's own scratch registers.
constexpr u32 left_scratch = 4;
constexpr u32 right_scratch = 5;
constexpr u32 address_scratch = 16;
constexpr u32 offset_scratch = 17;

constexpr std::array<u8, 12> callee_saved{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30};
constexpr std::array<u8, 10> kept_by_thunks{1, 9, 10, 11, 12, 13, 14, 15, 29, 30};

constexpr i64 immediate_limit = 4096;

Gp gp(u32 number, unsigned size) { return size == 8 ? Gp(a64::x(number)) : Gp(a64::w(number)); }
Gp gp(Reg reg, unsigned size) { return gp(numbers[static_cast<size_t>(reg)], size); }
Vec single(Operand operand) { return a64::s(numbers[static_cast<size_t>(operand.reg)]); }

/// asmjit counts from AL and NV, which come last in the architecture.
asmjit::arm::CondCode host_condition(Condition condition) {
  return static_cast<asmjit::arm::CondCode>(static_cast<u8>(condition) + 2);
}

asmjit::InstId instruction_for(Alu op, bool sets_flags) {
  constexpr std::array plain{Inst::kIdLsl, Inst::kIdLsr, Inst::kIdAsr, Inst::kIdRor,
                             Inst::kIdAnd, Inst::kIdOrr, Inst::kIdEor, Inst::kIdAdd,
                             Inst::kIdAdc, Inst::kIdSub, Inst::kIdSbc, Inst::kIdMul};
  constexpr std::array flagged{Inst::kIdAdds, Inst::kIdAdcs, Inst::kIdSubs, Inst::kIdSbcs};
  const auto index = static_cast<size_t>(op);
  if (!sets_flags) return plain[index];
  return op == Alu::and_ ? Inst::kIdAnds : flagged[index - static_cast<size_t>(Alu::add)];
}

u64 bits_of(u64 constant, unsigned size) { return size == 8 ? constant : static_cast<u32>(constant); }

/// Of the masks that a logical instruction can hold, those that are one run of ones, perhaps wrapped round.
bool is_simple_mask(u64 mask, unsigned size) {
  const u64 rotated = size == 8 ? std::rotl(mask, 1) : std::rotl(static_cast<u32>(mask), 1);
  return std::popcount(mask ^ rotated) == 2;
}

bool takes_immediate(Alu op, u64 value, unsigned size) {
  if (op <= Alu::ror) return true;
  if (op <= Alu::eor) return is_simple_mask(value, size);
  return (op == Alu::add || op == Alu::sub) && value < immediate_limit;
}

class A64Emitter final : public AsmjitEmitter<a64::Assembler> {
 public:
  A64Emitter(Runtime& runtime, const u8* address) : AsmjitEmitter(runtime, asmjit::Arch::kAArch64, address) {}

  bool has(Feature feature) const override { return feature == Feature::fused_multiply; }
  bool pins(u8 guest) const override { return guest != pc; }

  void move(Operand to, Operand from) override {
    if (to == from) return;
    if (to.is_float()) {
      load_float(single(to), from);
    } else if (from.is_float() && to.is_memory()) {
      a_.str(single(from), address_of(to));
    } else if (from.is_float()) {
      a_.fmov(gp(to.reg, 4), single(from));
    } else if (to.is_memory()) {
      store(to, value(from, to.size, left_scratch));
    } else {
      load(gp(to.reg, to.size), from);
    }
  }

  void move_signed(Operand to, Operand from) override {
    constexpr std::array loads{Inst::kIdLdrsb, Inst::kIdLdrsh, Inst::kIdLdrsw};
    constexpr std::array extensions{Inst::kIdSxtb, Inst::kIdSxth, Inst::kIdSxtw};
    const int form = std::countr_zero(from.size);
    if (from.is_memory()) {
      a_.emit(loads.at(form), gp(to.reg, to.size), address_of(from));
    } else {
      a_.emit(extensions.at(form), gp(to.reg, to.size), gp(from.reg, 4));
    }
  }

  void load_address(Operand to, Operand memory) override {
    const Gp result = gp(to.reg, to.size);
    add_constant(result, add_index(result, memory), memory.value);
  }

  void compute(Alu op, Operand to, Operand left, Operand right) override {
    const Gp result = destination(to);
    const Gp first = value(left, to.size, left_scratch);
    if (right.is_constant() && (op == Alu::add || op == Alu::sub)) {
      add_constant(result, first, op == Alu::add ? right.value : -right.value);
    } else if (op <= Alu::ror && right == 0) {
      a_.mov(result, first);
    } else {
      a_.emit(instruction_for(op, false), result, first, second(op, right, to.size));
    }
    if (to.is_memory()) store(to, result);
  }

  void compute(Unary op, Operand to, Operand from) override {
    constexpr std::array instructions{Inst::kIdClz, Inst::kIdRev, Inst::kIdRbit};
    a_.emit(instructions[static_cast<size_t>(op)], gp(to.reg, 4), value(from, 4, left_scratch));
  }

  void compute(LaneOp op, Operand to, Operand left, Operand right) override {
    load_float(a64::s2, left);
    load_float(a64::s3, right);
    const Vec first = op.width == 1 ? a64::v2.b8() : a64::v2.h4();
    const Vec other = op.width == 1 ? a64::v3.b8() : a64::v3.h4();
    constexpr std::array<std::array<Inst::Id, 4>, 3> instructions{{
        {Inst::kIdAdd_v, Inst::kIdSub_v, Inst::kIdAdd_v, Inst::kIdSub_v},
        {Inst::kIdUqadd_v, Inst::kIdUqsub_v, Inst::kIdSqadd_v, Inst::kIdSqsub_v},
        {Inst::kIdUhadd_v, Inst::kIdUhsub_v, Inst::kIdShadd_v, Inst::kIdShsub_v},
    }};
    const auto combine = [&](LaneOp::Result result) {
      const size_t form = (op.is_signed ? 2 : 0) + (op.subtract ? 1 : 0);
      a_.emit(instructions[static_cast<size_t>(result)][form], first, first, other);
    };
    if (op.result == LaneOp::Result::sum_of_differences) {
      a_.uabd(first, first, other);
      a_.uaddlv(a64::h2, first);
    } else if (op.result != LaneOp::Result::greater_or_equal) {
      combine(op.result);
    } else if (op.is_signed || op.subtract) {
      combine(LaneOp::Result::halving);  // That has the sign of the whole result.
      a_.cmge(first, first, 0);
    } else {
      combine(LaneOp::Result::wrapping);
      a_.cmhi(first, other, first);
    }
    a_.fmov(destination(to), a64::s2);
    if (to.is_memory()) store(to, destination(to));
  }

  void divide(u8 size, bool is_signed) override {
    a_.emit(is_signed ? Inst::kIdSdiv : Inst::kIdUdiv, gp(Reg::t0, size), gp(Reg::t0, size),
            gp(Reg::t1, size));
  }

  void copy_bit(Operand to, Operand from, unsigned index) override {
    const Gp result = gp(left_scratch, from.size);
    a_.ubfx(result, value(from, from.size, left_scratch), index, 1);
    store(to, result);
  }

  void compute_flags(Alu op, Operand to, Operand left, Operand right) override {
    set_flags(op, gp(to.reg, to.size), left, right);
  }
  void compare(Operand left, Operand right) override {
    set_flags(Alu::sub, gp(left_scratch, left.size), left, right);
  }
  void test(Operand left, Operand right) override {
    set_flags(Alu::and_, gp(left_scratch, left.size), left, right);
  }

  void set_if(Condition condition, Operand to) override {
    a_.cset(destination(to), host_condition(condition));
    if (to.is_memory()) store(to, destination(to));
  }

  void move_if(Condition condition, Operand to, Operand from) override {
    const Gp result = gp(to.reg, to.size);
    a_.csel(result, value(from, to.size, left_scratch), result, host_condition(condition));
  }

  void jump_if(Condition condition, Label label) override { a_.b(host_condition(condition), native(label)); }
  void jump(Label label) override { a_.b(native(label)); }
  void jump(const u8* code) override { a_.b(Imm(code)); }
  void jump_through(Operand pointer) override { a_.br(value(pointer, 8, address_scratch)); }
  void call(const u8* routine) override {
    a_.bl(Imm(routine));
    guest_flags = 0;
  }
  void return_to_caller() override { a_.ret(a64::x30); }

  void compute(FloatOp op, Operand to, Operand left, Operand right) override {
    constexpr std::array instructions{Inst::kIdFadd_v,  Inst::kIdFsub_v,  Inst::kIdFmul_v, Inst::kIdFdiv_v,
                                      Inst::kIdFsqrt_v, Inst::kIdFmadd_v, Inst::kIdFmsub_v};
    const asmjit::InstId instruction = instructions[static_cast<size_t>(op)];
    const Vec other = float_value(right, a64::s3);
    if (op == FloatOp::sqrt) {
      a_.emit(instruction, single(to), other);
    } else if (op >= FloatOp::fused_add) {
      a_.emit(instruction, single(to), float_value(left, a64::s2), other, single(to));
    } else {
      a_.emit(instruction, single(to), float_value(left, a64::s2), other);
    }
  }

  void convert_to_float(Operand to, Operand from) override { a_.scvtf(single(to), gp(from.reg, 8)); }
  void convert_to_integer(Operand to, Operand from) override { a_.fcvtzs(gp(to.reg, 8), single(from)); }

  void compare_floats(Operand left, Operand right, Label unordered) override {
    a_.fcmp(single(left), float_value(right, a64::s3));
    guest_flags = 0;
    jump_if(Condition::vs, unordered);
  }

  void emit_enter() override {
    push(callee_saved);
    move(base, reinterpret_cast<intptr_t>(&state()));
    transfer_state(true);
    a_.br(a64::x0);
  }

  void emit_leave() override {
    transfer_state(false);
    a_.mov(a64::x0, gp(Reg::t0, 8));
    pop_and_return(callee_saved);
  }

  void emit_thunk(uintptr_t function) override {
    push(kept_by_thunks);
    a_.mov(a64::x0, &runtime());
    a_.mov(a64::x(address_scratch), function);
    a_.blr(a64::x(address_scratch));
    a_.mov(gp(Reg::t1, 8), a64::x0);
    pop_and_return(kept_by_thunks);
  }

  std::optional<u32> redirected(const u8* end, const u8* code) const override {
    u32 branch = 0;
    std::memcpy(&branch, end - sizeof branch, sizeof branch);
    const auto words = static_cast<u32>((code - end) / 4 + 1);
    if (sign_extend(words, 19) != words) return std::nullopt;
    return merge_bits(branch, words << 5, low_bits(19) << 5);
  }

 private:
  void push(std::span<const u8> registers) {
    for (size_t i = 0; i < registers.size(); i += 2)
      a_.stp(a64::x(registers[i]), a64::x(registers[i + 1]), a64::ptr_pre(a64::sp, -16));
  }

  void pop_and_return(std::span<const u8> pushed) {
    for (size_t i = pushed.size(); i > 0; i -= 2)
      a_.ldp(a64::x(pushed[i - 2]), a64::x(pushed[i - 1]), a64::ptr_post(a64::sp, 16));
    a_.ret(a64::x30);
  }

  void add_constant(const Gp& to, Gp from, i64 constant) {
    if (to.size() == 4) constant = static_cast<i32>(constant);
    const i64 magnitude = std::abs(constant);
    if (magnitude >= immediate_limit * immediate_limit) {
      a_.add(to, from, value(constant, to.size(), offset_scratch));
      return;
    }
    for (const i64 part : {magnitude & -immediate_limit, magnitude % immediate_limit}) {
      if (part != 0) a_.emit(constant < 0 ? Inst::kIdSub : Inst::kIdAdd, to, std::exchange(from, to), part);
    }
    if (to != from) a_.mov(to, from);
  }

  /// Returns a register that holds the address without its offset, which may be `scratch`.
  Gp add_index(const Gp& scratch, Operand memory) {
    const unsigned size = scratch.size();
    if (memory.index == Reg::none) return gp(memory.reg, size);
    if (memory.reg == Reg::none) {
      a_.lsl(scratch, gp(memory.index, size), memory.shift);
    } else {
      a_.add(scratch, gp(memory.reg, size), gp(memory.index, size), a64::lsl(memory.shift));
    }
    return scratch;
  }

  a64::Mem address_of(Operand memory) {
    const auto fits = [&](i64 offset) {
      constexpr i64 unscaled_limit = 256;
      return (offset >= -unscaled_limit && offset < unscaled_limit) ||
             (offset > 0 && offset % memory.size == 0 && offset / memory.size < immediate_limit);
    };
    const Gp scratch = a64::x(address_scratch);
    const Gp from = add_index(scratch, memory);
    if (fits(memory.value)) return a64::ptr(from, static_cast<i32>(memory.value));
    const i64 low = memory.value & (immediate_limit - 1);
    const i64 rest = fits(low) ? low : 0;
    add_constant(scratch, from, memory.value - rest);
    return a64::ptr(scratch, static_cast<i32>(rest));
  }

  void load(const Gp& to, Operand from) {
    const unsigned size = std::min<unsigned>(to.size(), from.size);
    if (from.is_constant()) {
      a_.mov(to, bits_of(from.value, to.size()));
    } else if (from.is_memory()) {
      constexpr std::array loads{Inst::kIdLdrb, Inst::kIdLdrh, Inst::kIdLdr, Inst::kIdLdr};
      a_.emit(loads.at(std::countr_zero(size)), gp(to.id(), size), address_of(from.sized(size)));
    } else {
      constexpr std::array copies{Inst::kIdUxtb, Inst::kIdUxth, Inst::kIdMov, Inst::kIdMov};
      a_.emit(copies.at(std::countr_zero(size)), gp(to.id(), size), gp(from.reg, size));
    }
  }

  void store(Operand to, const Gp& from) {
    constexpr std::array stores{Inst::kIdStrb, Inst::kIdStrh, Inst::kIdStr, Inst::kIdStr};
    a_.emit(stores.at(std::countr_zero(to.size)), gp(from.id(), to.size), address_of(to));
  }

  /// The operand's own register, or else `scratch` with the operand loaded into it.
  Gp value(Operand operand, unsigned size, u32 scratch) {
    if (operand.is_register()) return gp(operand.reg, size);
    load(gp(scratch, size), operand);
    return gp(scratch, size);
  }

  static Gp destination(Operand to) {
    return to.is_register() ? gp(to.reg, to.size) : gp(left_scratch, to.size);
  }

  asmjit::Operand second(Alu op, Operand right, unsigned size) {
    const u64 constant = bits_of(right.value, size);
    if (right.is_constant() && takes_immediate(op, constant, size)) return Imm(constant);
    return value(right, size, right_scratch);
  }

  void set_flags(Alu op, const Gp& result, Operand left, Operand right) {
    const Gp first = value(left, result.size(), left_scratch);
    a_.emit(instruction_for(op, true), result, first, second(op, right, result.size()));
    guest_flags = 0;
  }

  void load_float(const Vec& to, Operand from) {
    if (from.is_float()) {
      a_.fmov(to, single(from));
    } else if (from.is_memory()) {
      a_.ldr(to, address_of(from));
    } else {
      a_.fmov(to, value(from, 4, left_scratch));
    }
  }

  Vec float_value(Operand operand, const Vec& scratch) {
    if (operand.is_float()) return single(operand);
    load_float(scratch, operand);
    return scratch;
  }
};

}  // namespace
}  // namespace aarch64

std::unique_ptr<Emitter> make_a64_emitter(Runtime& runtime, const u8* address) {
  return std::make_unique<aarch64::A64Emitter>(runtime, address);
}

}  // namespace beamsim::jit
