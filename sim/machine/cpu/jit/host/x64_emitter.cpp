// The back end for x86-64. It needs only SSE2, and uses AVX2, BMI2, FMA and LZCNT where it finds all four.
#include <asmjit/x86.h>

#include "sim/machine/cpu/jit/host/asmjit_emitter.hpp"

namespace beamsim::jit {
namespace x64 {
namespace {

namespace x86 = asmjit::x86;
namespace Inst = x86::Inst;
using x86::CondCode, x86::Gp, x86::xmm2, x86::xmm3, x86::xmm4;

constexpr u8 unpinned = 0xFF;
/// The number of each `Reg`'s register.
constexpr std::array<u8, static_cast<size_t>(Reg::none)> numbers{
    6,        7,        8,        9,        10, 11, 12,       13,        // r0-r7: rsi, rdi, r8-r13
    unpinned, unpinned, unpinned, unpinned, 14, 15, unpinned, unpinned,  // r12 and sp: r14, r15
    0,        1,        2,        5,        3,                           // rax, rcx, rdx, rbp, rbx
    0,        1};                                                        // xmm0, xmm1

constexpr std::array<Gp, 6> callee_saved{x86::rbx, x86::rbp, x86::r12, x86::r13, x86::r14, x86::r15};
constexpr std::array<Gp, 7> kept_by_thunks{x86::rax, x86::rsi, x86::rdi, x86::r8,
                                           x86::r9,  x86::r10, x86::r11};

/// It holds a copy of `data_lines`, as loading them back would delay each use of the cache by the one before.
constexpr x86::Xmm pinned_lines = x86::xmm5;

bool has_extensions() {
  const auto& host = asmjit::CpuInfo::host().features().x86();
  return use_host_extensions && host.hasAVX2() && host.hasBMI2() && host.hasFMA() && host.hasLZCNT();
}

Gp gp(Reg reg, unsigned size) {
  const Gp whole = x86::gpq(numbers[static_cast<size_t>(reg)]);
  switch (size) {
    case 1: return whole.r8();
    case 2: return whole.r16();
    case 4: return whole.r32();
    default: return whole;
  }
}

/// A constant is given the sign that it has in `size` bytes, as asmjit wants.
asmjit::Operand encode(Operand operand, unsigned size = 8) {
  if (operand.is_constant()) return asmjit::Imm(size == 4 ? static_cast<i32>(operand.value) : operand.value);
  if (operand.is_float()) return x86::xmm(numbers[static_cast<size_t>(operand.reg)]);
  if (operand.is_register()) return gp(operand.reg, operand.size);
  const auto offset = static_cast<i32>(operand.value);
  x86::Mem place = operand.reg == Reg::none ? x86::ptr(static_cast<u64>(i64{offset}), operand.size)
                                            : x86::ptr(gp(operand.reg, 8), offset, operand.size);
  if (operand.index != Reg::none) place.setIndex(gp(operand.index, 8), operand.shift);
  return place;
}

asmjit::InstId instruction_for(Alu op) {
  constexpr std::array instructions{Inst::kIdShl, Inst::kIdShr, Inst::kIdSar, Inst::kIdRor,
                                    Inst::kIdAnd, Inst::kIdOr,  Inst::kIdXor, Inst::kIdAdd,
                                    Inst::kIdAdc, Inst::kIdSub, Inst::kIdSbb, Inst::kIdImul};
  return instructions[static_cast<size_t>(op)];
}

bool commutes(Alu op) { return (op >= Alu::and_ && op <= Alu::adc) || op == Alu::mul; }

class X64Emitter final : public AsmjitEmitter<x86::Assembler> {
 public:
  X64Emitter(Runtime& runtime, const u8* address) : AsmjitEmitter(runtime, asmjit::Arch::kX64, address) {}

  bool has(Feature /*feature*/) const override { return extended_; }
  bool pins(u8 guest) const override { return numbers[guest] != unpinned; }

  void move(Operand to, Operand from) override {
    if (to == from) return;
    const bool needs_register = from.is_constant() ? to.is_float() || (to.is_memory() && to.size == 8 &&
                                                                       !std::in_range<i32>(from.value))
                                                   : from.is_memory() && to.is_memory();
    if (needs_register) from = loaded(t2.sized(std::max<u8>(to.size, 4)), from);
    if (to.is_float() || from.is_float()) {
      emit(to.is_float() && from.is_float() ? Inst::kIdMovaps : Inst::kIdMovd, to, from);
    } else if (from.is_constant()) {
      emit(Inst::kIdMov, to, from);
    } else if (to.is_register() && from.size < 4) {
      emit(Inst::kIdMovzx, to.sized(4), from);
    } else {
      const u8 size = std::min(to.size, from.size);
      emit(Inst::kIdMov, to.sized(size), from.sized(size));
    }
  }

  void move_signed(Operand to, Operand from) override {
    emit(from.size == 4 ? Inst::kIdMovsxd : Inst::kIdMovsx, to, from);
  }

  void load_address(Operand to, Operand memory) override { emit(Inst::kIdLea, to, memory.sized(0)); }

  void compute(Alu op, Operand to, Operand left, Operand right) override {
    if (op <= Alu::ror && right == 0) return move(to, left);
    // LEA saves a copy, and leaves the flags alone.
    const bool in_registers = to.is_register() && left.is_register() && !right.is_memory();
    if (in_registers && (to != left || guest_flags != 0)) {
      if (op == Alu::add && right.is_register()) return load_address(to, memory_at(left, 0).indexed(right));
      if (op == Alu::add) return load_address(to, memory_at(left, right.value));
      if (op == Alu::sub && right.is_constant()) return load_address(to, memory_at(left, -right.value));
    }
    if (to.is_register() && right.is_constant() && (op == Alu::mul || (op == Alu::ror && extended_))) {
      a_.emit(op == Alu::mul ? Inst::kIdImul : Inst::kIdRorx, encode(to), encode(left),
              encode(right, to.size));
      if (op == Alu::mul) guest_flags = 0;
      return;
    }
    compute_flags(op, to, left, right);
  }

  void compute_flags(Alu op, Operand to, Operand left, Operand right) override {
    if (commutes(op) && to == right) std::swap(left, right);
    const bool in_place =
        to.is_register() ? to == left || to != right : to == left && !right.is_memory() && op != Alu::mul;
    const Operand result = in_place ? to : t2.sized(to.size);
    move(result, left);
    if (op == Alu::adc || op == Alu::sbc) make_carry_a_borrow(op == Alu::sbc);
    emit(instruction_for(op), result, op <= Alu::ror && right.is_register() ? right.sized(1) : right);
    flags_changed(op == Alu::sub || op == Alu::sbc);
    move(to, result);
  }

  void compute(Unary op, Operand to, Operand from) override {
    if (op == Unary::count_leading_zeros) return count_leading_zeros(to, from);
    move(to, from);
    a_.bswap(gp(to.reg, 4));
    if (op == Unary::reverse_bytes) return;
    for (const auto& [distance, mask] : {std::pair{4, 0x0F0F0F0F}, {2, 0x33333333}, {1, 0x55555555}}) {
      compute(Alu::lsr, t2, to, distance);
      apply(Alu::and_, t2, mask);
      apply(Alu::and_, to, mask);
      apply(Alu::lsl, to, distance);
      apply(Alu::orr, to, t2);
    }
  }

  void compute(LaneOp op, Operand to, Operand left, Operand right) override {
    a_.emit(Inst::kIdMovd, xmm2, encode(left));
    a_.emit(Inst::kIdMovd, xmm3, encode(right));
    switch (op.result) {
      case LaneOp::Result::wrapping: wrap(op, xmm2); break;
      case LaneOp::Result::saturating: saturate(op, xmm2); break;
      case LaneOp::Result::halving: halve(op); break;
      case LaneOp::Result::greater_or_equal: find_greater_or_equal(op); break;
      case LaneOp::Result::sum_of_differences: a_.psadbw(xmm2, xmm3); break;
    }
    a_.emit(Inst::kIdMovd, encode(to), xmm2);
  }

  void divide(u8 size, bool is_signed) override {
    const Gp low = gp(Reg::t0, size);
    const Gp high = gp(Reg::t2, size);
    if (is_signed) {
      a_.emit(size == 4 ? Inst::kIdCdq : Inst::kIdCqo, high, low);
    } else {
      a_.xor_(high, high);
    }
    a_.emit(is_signed ? Inst::kIdIdiv : Inst::kIdDiv, high, low, gp(Reg::t1, size));
    flags_changed();
  }

  void copy_bit(Operand to, Operand from, unsigned index) override {
    emit(Inst::kIdBt, from, index);
    flags_changed(false);
    set_if(Condition::hs, to);
  }

  void compare(Operand left, Operand right) override {
    if (left.is_register() && right == 0) return test(left, left);
    emit(Inst::kIdCmp, left.is_memory() && right.is_memory() ? loaded(t2.sized(left.size), left) : left,
         right);
    flags_changed();
  }

  void test(Operand left, Operand right) override {
    if (right.is_memory()) std::swap(left, right);
    emit(Inst::kIdTest, left, right);
    flags_changed();
  }

  void set_if(Condition condition, Operand to) override {
    a_.emit(Inst::setccFromCond(host_condition(condition)), encode(to.sized(1)));
    if (to.is_register()) move(to, to.sized(1));
  }

  void move_if(Condition condition, Operand to, Operand from) override {
    if (from.is_constant()) from = loaded(t2.sized(to.size), from);
    emit(Inst::cmovccFromCond(host_condition(condition)), to, from);
  }

  void jump_if(Condition condition, Label label) override { a_.j(host_condition(condition), native(label)); }
  void jump(Label label) override { a_.jmp(native(label)); }
  void jump(const u8* code) override { a_.jmp(code); }
  void jump_through(Operand pointer) override { a_.emit(Inst::kIdJmp, encode(pointer)); }
  void call(const u8* routine) override {
    a_.call(routine);
    flags_changed();
  }
  void return_to_caller() override { a_.ret(); }

  void compute(FloatOp op, Operand to, Operand left, Operand right) override {
    if (op >= FloatOp::fused_add) {
      const auto fused = op == FloatOp::fused_add ? Inst::kIdVfmadd231ss : Inst::kIdVfnmadd231ss;
      a_.emit(fused, encode(to), encode(left), encode(right));
      return;
    }
    constexpr std::array instructions{Inst::kIdAddss, Inst::kIdSubss, Inst::kIdMulss, Inst::kIdDivss,
                                      Inst::kIdSqrtss};
    move(to, op == FloatOp::sqrt ? right : left);
    emit(instructions[static_cast<size_t>(op)], to, op == FloatOp::sqrt ? to : right);
  }

  void convert_to_float(Operand to, Operand from) override {
    emit(Inst::kIdXorps, to, to);  // Otherwise the conversion waits for the register's old value.
    emit(Inst::kIdCvtsi2ss, to, from);
  }
  void convert_to_integer(Operand to, Operand from) override { emit(Inst::kIdCvttss2si, to, from); }

  void compare_floats(Operand left, Operand right, Label unordered) override {
    emit(Inst::kIdUcomiss, left, right);
    flags_changed();
    a_.jp(native(unordered));
  }

  /// Hits and misses are too mixed for the host to predict, so this does not branch on them.
  void move_to_front() override {
    const x86::Xmm line = xmm2;
    const x86::Xmm mask = xmm3;
    const x86::Xmm minus_one = xmm4;
    a_.vmovd(line, x86::edx);
    a_.vpbroadcastw(line, line);
    a_.vpcmpeqw(mask, pinned_lines, line);
    a_.vpalignr(line, pinned_lines, line, 14);  // The list as a miss would leave it.
    a_.vptest(mask, mask);
    // Subtracting 1 from the matches sets the entries up to the first, which are those that move. The upper
    // half borrows only if the lower has no match.
    a_.vpxor(x86::xmm6, x86::xmm6, x86::xmm6);
    a_.vpcmpeqq(x86::xmm6, x86::xmm6, mask);
    a_.vpcmpeqd(minus_one, minus_one, minus_one);
    a_.vpalignr(minus_one, x86::xmm6, minus_one, 8);
    a_.vpaddq(mask, mask, minus_one);
    a_.vpblendvb(pinned_lines, pinned_lines, line, mask);
    a_.emit(Inst::kIdVmovdqu, encode(data_lines()), pinned_lines);
    flags_changed();
    set_if(Condition::eq, t1);
  }

  // With the pushes here and those of a thunk, the stack is aligned when C++ is reached.
  void emit_enter() override {
    for (const Gp& reg : callee_saved) a_.push(reg);
    a_.push(x86::rax);
    a_.mov(x86::rax, x86::rdi);
    move(base, reinterpret_cast<intptr_t>(&state()));
    transfer_state(true);
    load_data_lines();
    a_.jmp(x86::rax);
  }

  void emit_leave() override {
    transfer_state(false);
    a_.pop(x86::rcx);
    pop_and_return(callee_saved);
  }

  void emit_thunk(uintptr_t function) override {
    for (const Gp& reg : kept_by_thunks) a_.push(reg);
    a_.mov(x86::rdi, &runtime());
    a_.mov(x86::rsi, x86::rax);
    a_.xchg(x86::rcx, x86::rdx);
    a_.mov(x86::rax, function);
    a_.call(x86::rax);
    a_.mov(x86::rcx, x86::rax);
    load_data_lines();
    pop_and_return(kept_by_thunks);
  }

  /// A jump forwards always has its long form.
  std::optional<u32> redirected(const u8* end, const u8* code) const override {
    return static_cast<u32>(code - end);
  }

 private:
  void emit(asmjit::InstId instruction, Operand first, Operand second) {
    a_.emit(instruction, encode(first), encode(second, first.size));
  }

  void load_data_lines() { a_.emit(Inst::kIdMovups, pinned_lines, encode(data_lines())); }

  Operand loaded(Operand to, Operand from) {
    move(to, from);
    return to;
  }

  void pop_and_return(std::span<const Gp> pushed) {
    for (auto reg = pushed.rbegin(); reg != pushed.rend(); ++reg) a_.pop(*reg);
    a_.ret();
  }

  void flags_changed(bool carry_is_borrow = true) {
    guest_flags = 0;
    carry_is_borrow_ = carry_is_borrow;
  }

  void make_carry_a_borrow(bool wanted) {
    if (std::exchange(carry_is_borrow_, wanted) != wanted) a_.cmc();
  }

  CondCode host_condition(Condition condition) {
    if (condition == Condition::hi || condition == Condition::ls) make_carry_a_borrow(true);
    const std::array even{CondCode::kZ, carry_is_borrow_ ? CondCode::kNC : CondCode::kC,
                          CondCode::kS, CondCode::kO,
                          CondCode::kA, CondCode::kGE,
                          CondCode::kG};
    const auto code = static_cast<u8>(condition);
    return bit(code, 0) ? x86::negateCond(even[code / 2]) : even[code / 2];
  }

  void count_leading_zeros(Operand to, Operand from) {
    emit(extended_ ? Inst::kIdLzcnt : Inst::kIdBsr, to, from);
    flags_changed();
    if (extended_) return;
    const Label found = new_label();
    jump_if(Condition::ne, found);
    move(to, 63);
    bind(found);
    apply(Alu::eor, to, 31);
  }

  // These work on the lanes of xmm2, or of `to`, and xmm3.

  void on_lanes(LaneOp op, asmjit::InstId bytes, asmjit::InstId halves, const x86::Xmm& to,
                const asmjit::Operand& with) {
    a_.emit(op.width == 1 ? bytes : halves, to, with);
  }

  void wrap(LaneOp op, const x86::Xmm& to) {
    if (op.subtract) return on_lanes(op, Inst::kIdPsubb, Inst::kIdPsubw, to, xmm3);
    on_lanes(op, Inst::kIdPaddb, Inst::kIdPaddw, to, xmm3);
  }

  void saturate(LaneOp op, const x86::Xmm& to) {
    constexpr std::array bytes{Inst::kIdPaddusb, Inst::kIdPsubusb, Inst::kIdPaddsb, Inst::kIdPsubsb};
    constexpr std::array halves{Inst::kIdPaddusw, Inst::kIdPsubusw, Inst::kIdPaddsw, Inst::kIdPsubsw};
    const size_t form = (op.is_signed ? 2 : 0) + (op.subtract ? 1 : 0);
    on_lanes(op, bytes[form], halves[form], to, xmm3);
  }

  /// At twice their width, the lanes cannot overflow.
  void halve(LaneOp op) {
    const asmjit::Imm bits(8 * op.width);
    for (const x86::Xmm& lanes : {xmm2, xmm3}) {
      on_lanes(op, Inst::kIdPunpcklbw, Inst::kIdPunpcklwd, lanes, lanes);
      on_lanes(op, op.is_signed ? Inst::kIdPsraw : Inst::kIdPsrlw,
               op.is_signed ? Inst::kIdPsrad : Inst::kIdPsrld, lanes, bits);
    }
    on_lanes(op, op.subtract ? Inst::kIdPsubw : Inst::kIdPaddw, op.subtract ? Inst::kIdPsubd : Inst::kIdPaddd,
             xmm2, xmm3);
    on_lanes(op, Inst::kIdPsllw, Inst::kIdPslld, xmm2, asmjit::Imm(8 * op.width - 1));
    on_lanes(op, Inst::kIdPsraw, Inst::kIdPsrad, xmm2, bits);
    on_lanes(op, Inst::kIdPacksswb, Inst::kIdPackssdw, xmm2, xmm2);
  }

  /// GE says that an unsigned sum has overflowed, or that any other result is not negative.
  void find_greater_or_equal(LaneOp op) {
    a_.movaps(xmm4, xmm2);
    saturate(op, xmm4);
    if (op.is_signed) {
      a_.pxor(xmm2, xmm2);
      on_lanes(op, Inst::kIdPcmpgtb, Inst::kIdPcmpgtw, xmm2, xmm4);
    } else {
      wrap(op, xmm2);
      on_lanes(op, Inst::kIdPcmpeqb, Inst::kIdPcmpeqw, xmm2, xmm4);
      if (op.subtract) return;
    }
    a_.pcmpeqb(xmm4, xmm4);
    a_.pxor(xmm2, xmm4);
  }

  const bool extended_ = has_extensions();
  bool carry_is_borrow_ = true;  // After a subtraction, the host's carry is the inverse of ARM's.
};

}  // namespace
}  // namespace x64

std::unique_ptr<Emitter> make_x64_emitter(Runtime& runtime, const u8* address) {
  return std::make_unique<x64::X64Emitter>(runtime, address);
}

}  // namespace beamsim::jit
