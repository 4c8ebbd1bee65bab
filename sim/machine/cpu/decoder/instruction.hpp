#pragma once

#include <bit>

#include "peripherals/core/chip_outline.hpp"

namespace beamsim {

constexpr u8 sp = 13;
constexpr u8 lr = 14;
constexpr u8 pc = 15;
constexpr u8 no_register = 0xFF;
constexpr u8 always = 14;  ///< The condition code.

/// What an instruction does, as far as timing and the recompiler tell instructions apart. The order matters:
/// `Instruction` asks which group an operation is in.
enum class Op : u8 {
  // rd = rn OP operand. The operand is `imm`, or rm shifted by `amount` or by ra. Comparisons have no rd.
  logical_and,
  bit_clear,
  logical_or,
  or_not,
  exclusive_or,
  move,
  move_not,
  add,
  add_carry,
  subtract,
  subtract_carry,
  reverse_subtract,

  move_top,
  multiply,          ///< rd = ra + rn * rm, or ra - rn * rm with `negate`.
  multiply_long,     ///< rd:ra (high:low) = rn * rm, plus its old value with `accumulate`.
  multiply_halves,   ///< SMULxy, SMLAxy. Bits 1 and 0 of `variant` pick the top halves of rn and rm.
  multiply_by_half,  ///< SMULWy, SMLAWy.
  multiply_dual,     ///< SMUAD, SMLAD; with `negate` SMUSD, SMLSD. `variant` 1 swaps the halves of rm.
  multiply_high,     ///< SMMUL, SMMLA; with `negate` SMMLS. `variant` 1 rounds.
  divide,
  extend,        ///< rd = rn + the low `width` bytes of rm rotated by `amount`.
  extend_pair,   ///< The same for two bytes into two halves.
  insert_field,  ///< `width` bits at bit `amount`, from rn or cleared.
  extract_field,
  saturate,  ///< rm shifted, to `width` bits.
  saturate_halves,
  saturating_add,  ///< QADD; with `negate` QSUB. `variant` 1 doubles rn first.
  pack_halves,     ///< PKHBT when the shift is left, else PKHTB.
  parallel,        ///< Lanes of `width` bytes added, or subtracted with `negate`. `variant` is a `Lanes`.
  select,
  count_zeros,
  reverse,          ///< `variant` is a `Reversal`.
  sum_differences,  ///< USAD8, USADA8.
  read_flags,
  write_flags,  ///< Bit 1 of `variant` writes NZCVQ, bit 0 GE.
  nop,
  if_then,  ///< `imm` is the new IT state.

  // Memory: `count` items of `width` bytes at rn + `imm` + (rm << `amount`). Then rn moves by `step`.
  load,
  store,
  load_pair,  ///< rd, then ra.
  store_pair,
  load_multiple,  ///< The registers in `list`.
  store_multiple,
  table_branch,
  load_exclusive,
  store_exclusive,  ///< ra receives the status.
  fp_load,          ///< From register rd up.
  fp_store,

  // Floating point. Here rd, rn and rm name single-precision registers unless noted.
  fp_move,  ///< From rm, or `imm`.
  fp_absolute,
  fp_negate,
  fp_from_core,      ///< `count` registers from rd up = core registers rn, rm.
  fp_to_core,        ///< Core registers rd, ra = `count` registers from rm up.
  fp_flags_to_core,  ///< VMRS APSR_nzcv.
  fp_status,         ///< The other VMRS and VMSR.
  fp_compare,        ///< rn with rm, or with zero.
  fp_add,            ///< With `negate`, subtract.
  fp_multiply,       ///< With `negate`, VNMUL.
  fp_multiply_add,   ///< `negate` negates the product. `variant` holds `negated_addend` and `fused`.
  fp_divide,
  fp_square_root,
  fp_from_integer,  ///< `amount` is the number of fraction bits.
  fp_to_integer,    ///< Towards zero.
  fp_other_conversion,

  branch,           ///< To `imm`, if `condition` holds. Here and below, rd is LR for a call.
  branch_if_zero,   ///< With `negate`, if not zero.
  branch_exchange,  ///< To rm, whose bit 0 must be set.
  branch_computed,  ///< To rm + `imm`, ignoring bit 0.

  // The core's own state, which Unicorn does not hold.
  read_special,  ///< `imm` is SYSm.
  write_special,
  change_masks,  ///< CPS. `imm` has I in bit 1 and F in bit 0; `negate` means disable.
  supervisor_call,
  breakpoint,
  wait_for_interrupt,
  wait_for_event,
  send_event,
  yield,
  clear_exclusive,
  data_barrier,
  instruction_barrier,
  coprocessor,  ///< For a coprocessor that is not there.
  undefined,    ///< Encodings whose effect the architecture leaves open are treated so too.
};

enum class Shift : u8 { left, right, arithmetic, rotate, rotate_through_carry };
enum class SetsFlags : u8 { no, yes, outside_it };
enum class Lanes : u8 { wrapping, saturating, halving };
enum class Reversal : u8 { bytes, bytes_in_halves, bits, signed_half };
constexpr u8 negated_addend = 1;
constexpr u8 fused = 2;

/// One decoded Thumb instruction. The PC never appears as a source: its value is folded into `imm`.
struct Instruction {
  Op op = Op::undefined;
  u8 rd = no_register;
  u8 rn = no_register;
  u8 rm = no_register;
  u8 ra = no_register;
  u32 imm = 0;
  Shift shift = Shift::left;
  u8 amount = 0;
  SetsFlags sets_flags = SetsFlags::no;
  bool rotated_imm = false;  ///< A logical operation then takes the carry from bit 31 of `imm`.
  u8 width = 4;
  u8 count = 1;
  u16 list = 0;
  i32 step = 0;
  bool is_signed = false;
  bool negate = false;
  bool accumulate = false;  ///< A multiply adds to rd:ra.
  bool exchange = false;    ///< The halves of rm are swapped, and the low lane does the opposite of the high.
  u8 variant = 0;
  u8 condition = always;

  u32 address = 0;
  u8 size = 2;
  Processor processor = Processor::cortex_m4f;
  u16 reads = 0;  ///< Core registers, a bit each.
  u16 writes = 0;

  u32 next() const { return address + size; }
  bool within(Op first, Op last) const { return op >= first && op <= last; }
  bool is_logical() const { return within(Op::logical_and, Op::move_not); }
  bool is_data_processing() const { return within(Op::logical_and, Op::reverse_subtract); }
  bool accesses_memory() const { return within(Op::load, Op::fp_store); }
  /// Whether it keeps a memory from other masters until its last word. A pair of words is not counted.
  bool locks_bus() const { return accesses_memory() && count > 2 && processor == Processor::cortex_m4f; }
  bool is_store() const {
    return op == Op::store || op == Op::store_pair || op == Op::store_multiple || op == Op::store_exclusive ||
           op == Op::fp_store;
  }
  bool is_exclusive() const { return within(Op::load_exclusive, Op::store_exclusive); }
  bool uses_fpu() const { return within(Op::fp_load, Op::fp_other_conversion); }
  bool is_system() const { return op >= Op::read_special || is_exclusive(); }
  bool may_branch() const { return bit(writes, pc); }
  /// The core ignores writes to the low two bits of SP.
  bool may_misalign_sp() const {
    const bool steps = (op == Op::add || op == Op::subtract) && rn == sp && rm == no_register;
    if (accesses_memory() && rd != sp && ra != sp) return rn == sp && step % 4 != 0;
    return bit(writes, sp) && !(steps && imm % 4 == 0);
  }
  bool is_conditional_branch() const { return op == Op::branch_if_zero || condition != always; }
  bool sets_flags_when(bool in_it_block) const {
    return sets_flags == SetsFlags::yes || (sets_flags == SetsFlags::outside_it && !in_it_block);
  }

  u32 bytes() const { return u32{width} * count; }
  bool may_be_unaligned() const { return op == Op::load || op == Op::store || op == Op::table_branch; }
  /// The register of item `index` of a load or store.
  u8 transferred(unsigned index) const {
    if (uses_fpu()) return static_cast<u8>(rd + index);
    if (list == 0) return index == 0 ? rd : ra;
    u32 rest = list;
    while (index-- > 0) rest &= rest - 1;
    return static_cast<u8>(std::countr_zero(rest));
  }
  /// Where a load or store goes, given a way to read registers.
  template <class Read>
  u32 data_address(Read read) const {
    return (rn == no_register ? 0 : read(rn)) + imm + (rm == no_register ? 0 : read(rm) << amount);
  }
};

constexpr u16 register_bit(u8 index) { return index == no_register ? 0 : static_cast<u16>(1U << index); }

/// The IT state holds the present condition above the pattern of those to come; 0 is outside a block.
constexpr u8 advance_it(u8 it) {
  return (it & 7) == 0 ? 0 : static_cast<u8>((it & 0xE0) | ((it << 1) & 0x1F));
}
constexpr u8 it_condition(u8 it) { return it == 0 ? always : it >> 4; }

/// A branch may only end an IT block, and some instructions may not be in one at all.
inline bool fits_it_state(const Instruction& in, u8 it) {
  if (it == 0) return true;
  return in.op != Op::if_then && !in.is_conditional_branch() && (!in.may_branch() || advance_it(it) == 0);
}

}  // namespace beamsim
