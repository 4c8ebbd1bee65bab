#pragma once

#include <span>
#include <stdexcept>
#include <utility>

#include "sim/machine/cpu/jit/backend.hpp"
#include "sim/machine/cpu/jit/operand.hpp"

namespace beamsim::jit {

enum class Label : u32 {};

/// ARM's condition codes, with the carry as ARM has it: after a subtraction it is set unless there was a
/// borrow.
enum class Condition : u8 { eq, ne, hs, lo, mi, pl, vs, vc, hi, ls, ge, lt, gt, le };

constexpr Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<u8>(condition) ^ 1);
}

/// The shifts come in the order of `Shift`.
enum class Alu : u8 { lsl, lsr, asr, ror, and_, orr, eor, add, adc, sub, sbc, mul };
enum class Unary : u8 { count_leading_zeros, reverse_bytes, reverse_bits };
/// The fused operations add the product to `to`, or take it from `to`. `sqrt` ignores its left operand.
enum class FloatOp : u8 { add, sub, mul, div, sqrt, fused_add, fused_sub };

/// An addition or subtraction of the bytes or halves of two words.
struct LaneOp {
  enum class Result : u8 {
    wrapping,  // These three are in the order of `Lanes`.
    saturating,
    halving,
    greater_or_equal,    ///< All ones in each lane whose GE bit the wrapping form sets.
    sum_of_differences,  ///< USAD8.
  };

  Result result = Result::wrapping;
  u8 width = 1;
  bool is_signed = false;
  bool subtract = false;
};

/// The steps that a trace is lowered to. A host's back end emits each as a few instructions, and knows
/// nothing of the guest's instructions or their timing.
///
/// Writing 4 bytes of a register clears the rest. In a step of 8 bytes, a constant must fit in 32 bits with
/// its sign, except in `move`. A step may overwrite t2 if it has two operands in memory, if it computes
/// into memory other than in place, or if `to` is its right operand and the order matters.
class Emitter : NonCopyable {
 public:
  /// What not every host can do.
  enum class Feature : u8 { fused_multiply, move_to_front };

  explicit Emitter(Runtime& runtime) : runtime_(runtime) {}
  virtual ~Emitter() = default;

  virtual bool has(Feature feature) const = 0;
  virtual bool pins(u8 guest) const = 0;

  // These three never change the flags.
  /// Truncates, or extends with zeros.
  virtual void move(Operand to, Operand from) = 0;
  virtual void move_signed(Operand to, Operand from) = 0;
  virtual void load_address(Operand to, Operand memory) = 0;

  /// A shift is by less than the width. Its count is a constant or t1.
  virtual void compute(Alu op, Operand to, Operand left, Operand right) = 0;
  virtual void compute(Unary op, Operand to, Operand from) = 0;
  virtual void compute(LaneOp op, Operand to, Operand left, Operand right) = 0;
  /// Divides t0 by t1, of `size` bytes each, into t0. The quotient must exist and fit. It may overwrite t2.
  virtual void divide(u8 size, bool is_signed) = 0;
  /// Stores 0 or 1 to a byte of memory.
  virtual void copy_bit(Operand to, Operand from, unsigned index) = 0;

  /// For `add`, `adc`, `sub` and `sbc`, it sets all the flags, and for `and_` N and Z. `to` is a register.
  virtual void compute_flags(Alu op, Operand to, Operand left, Operand right) = 0;
  virtual void compare(Operand left, Operand right) = 0;
  /// Sets N and Z by `left & right`.
  virtual void test(Operand left, Operand right) = 0;
  virtual void set_if(Condition condition, Operand to) = 0;
  /// It may overwrite t2 if `from` is a constant.
  virtual void move_if(Condition condition, Operand to, Operand from) = 0;
  virtual void jump_if(Condition condition, Label label) = 0;

  virtual Label new_label() = 0;
  virtual void bind(Label label) = 0;
  virtual void jump(Label label) = 0;
  virtual void jump(const u8* code) = 0;
  virtual void jump_through(Operand pointer) = 0;
  virtual void call(const u8* routine) = 0;
  /// For a routine that has made no call of its own.
  virtual void return_to_caller() = 0;

  // Floats round to nearest. Hosts differ on NaNs and on underflow, so such a result must not be used.
  virtual void compute(FloatOp op, Operand to, Operand left, Operand right) = 0;
  /// From a signed integer of 8 bytes in a register.
  virtual void convert_to_float(Operand to, Operand from) = 0;
  /// Towards zero, into a register of 8 bytes. The result must fit.
  virtual void convert_to_integer(Operand to, Operand from) = 0;
  /// Unless it jumps, `eq` and `lo` then tell whether `left` is equal or less.
  virtual void compare_floats(Operand left, Operand right, Label unordered) = 0;

  /// Moves the line in t2 to the front of `data_lines`. If it was not there, the last drops out and t1 is 1.
  /// Otherwise t1 is 0.
  virtual void move_to_front() { throw std::logic_error("the host lacks this feature"); }

  /// A function `const Exit*(const u8* code)` that takes up the guest's state and jumps to `code`.
  virtual void emit_enter() = 0;
  /// Code that puts the state back, and returns t0 from that function.
  virtual void emit_leave() = 0;
  /// A routine that calls `function(runtime, t0, t1, t2)`, and returns its result in t1. It keeps t0 and the
  /// pinned registers.
  virtual void emit_thunk(uintptr_t function) = 0;

  /// The last four bytes of the `jump_if` that ends at `end`, changed to lead to `code`. Empty if it cannot
  /// reach.
  virtual std::optional<u32> redirected(const u8* end, const u8* code) const = 0;

  virtual std::span<const u8> code() const = 0;
  virtual size_t offset_of(Label label) const = 0;

  /// Those of the guest's flags that the host's still equal. A back end clears it when it changes the host's.
  u8 guest_flags = 0;

  void apply(Alu op, Operand to, Operand right) { compute(op, to, to, right); }
  void branch(Operand left, Condition condition, Operand right, Label label) {
    compare(left, right);
    jump_if(condition, label);
  }

  Runtime& runtime() const { return runtime_; }
  CpuState& state() const { return runtime_.state; }
  Operand memory(const void* address, size_t size) const {
    const auto distance = reinterpret_cast<intptr_t>(address) - reinterpret_cast<intptr_t>(&state());
    if (!std::in_range<i32>(distance))
      throw std::logic_error("the machine's parts are too far apart for host code");
    return memory_at(base, distance, size);
  }
  template <class T>
  Operand field(const T& object) const {
    return memory(&object, sizeof(T));
  }
  /// A guest register's home: the host register that it is pinned to, or else its place in memory.
  Operand home(u8 guest) const {
    return pins(guest) ? Operand(static_cast<Reg>(guest), 4) : field(state().regs.r[guest]);
  }

 protected:
  Operand data_lines() const { return field(runtime_.bus.accelerator().data_cache().lines); }

  /// Loads the clock and the pinned registers from the `CpuState`, or stores them there.
  void transfer_state(bool load) {
    const auto transfer = [&](Operand reg, Operand place) { load ? move(reg, place) : move(place, reg); };
    transfer(clock, field(state().now));
    for (u8 guest = 0; guest < pc; ++guest) {
      if (pins(guest)) transfer(home(guest), field(state().regs.r[guest]));
    }
  }

 private:
  Runtime& runtime_;
};

}  // namespace beamsim::jit
