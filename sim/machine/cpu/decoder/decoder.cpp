#include "sim/machine/cpu/decoder/decoder.hpp"

#include <array>

namespace beamsim {
namespace {

void list_memory_registers(Instruction& in) {
  in.reads = register_bit(in.rn) | register_bit(in.rm);
  if (in.step != 0) in.writes = register_bit(in.rn);
  if (in.uses_fpu()) return;
  const u16 items = in.list | register_bit(in.rd) | (in.count == 2 ? register_bit(in.ra) : 0);
  if (in.is_store()) {
    in.reads |= items;
  } else {
    in.writes |= items;
  }
  if (in.op == Op::strex) in.writes = register_bit(in.ra);
  if (in.op == Op::tbb) in.writes = register_bit(pc);
}

/// Most register fields of an FP instruction name FP registers, which are not listed.
void list_fp_registers(Instruction& in) {
  if (in.op == Op::vmov_from_core || in.op == Op::vmrs_vmsr)
    in.reads = register_bit(in.rn) | register_bit(in.rm);
  if (in.op == Op::vmov_to_core || in.op == Op::vmrs_vmsr)
    in.writes = register_bit(in.rd) | register_bit(in.ra);
}

/// Fills in `reads` and `writes`.
void list_registers(Instruction& in) {
  if (in.accesses_memory()) return list_memory_registers(in);
  if (in.uses_fpu()) return list_fp_registers(in);
  in.reads = register_bit(in.rn) | register_bit(in.rm);
  in.writes = register_bit(in.rd);
  if (in.op == Op::mull || in.accumulate) {
    in.writes |= register_bit(in.ra);  // The low word of a 64-bit result.
  } else {
    in.reads |= register_bit(in.ra);
  }
  if (in.accumulate || in.op == Op::movt || in.op == Op::bfi) in.reads |= in.writes;
  if (in.within(Op::b, Op::mov_pc)) in.writes |= register_bit(pc);
}

/// The manual calls these uses of the PC unpredictable.
bool misuses_pc(const Instruction& in) {
  const bool can_branch = in.op == Op::ldm || in.op == Op::tbb || (in.op == Op::ldr && in.width == 4) ||
                          in.within(Op::b, Op::mov_pc);
  return bit(in.reads, pc) || (in.may_branch() && !can_branch);
}

/// ARMv6-M has all the 16-bit instructions except IT, CBZ and CBNZ, and only BL, MRS, MSR and the barriers of
/// the 32-bit ones.
Instruction within_armv6m(Instruction in, bool is_wide) {
  if (!is_wide) return in.op == Op::it || in.op == Op::cbz ? Instruction{} : in;
  // Its APSR has no Q or GE flags. The engines would write them, so this MSR takes the slow path.
  if (in.op == Op::msr_apsr) in.op = Op::msr;
  const bool is_call = in.op == Op::b && in.rd == lr;
  const bool exists =
      is_call || in.op == Op::mrs_apsr || in.within(Op::mrs, Op::msr) || in.within(Op::dsb, Op::isb);
  return exists ? in : Instruction{};
}

}  // namespace

Instruction decode(u32 address, u16 first, u16 second, Processor processor) {
  const bool is_wide = starts_wide_instruction(first);
  Instruction in =
      is_wide ? decoder::wide(address, u32{first} << 16 | second) : decoder::narrow(address, first);
  if (processor == Processor::cortex_m0_plus) in = within_armv6m(in, is_wide);
  list_registers(in);
  if (misuses_pc(in)) in = {};
  in.address = address;
  in.size = is_wide ? 4 : 2;
  in.processor = processor;
  return in;
}

namespace decoder {

Instruction with_shift(Instruction in, u32 type, u32 amount) {
  in.shift = static_cast<Shift>(type);
  in.amount = static_cast<u8>(amount);
  if (amount != 0 || in.shift == Shift::lsl) return in;
  if (in.shift == Shift::ror) {
    in.shift = Shift::rrx;
  } else {
    in.amount = 32;
  }
  return in;
}

Instruction with_pc_base(Instruction in, u32 address) {
  if (in.rn != pc || in.is_store()) return in;
  in.rn = no_register;
  in.imm += literal_base(address);
  return in;
}

Instruction hint(u32 number) {
  constexpr std::array hints{Op::nop, Op::yield, Op::wfe, Op::wfi, Op::sev};
  return {.op = number < hints.size() ? hints[number] : Op::nop};
}

Instruction multiple(bool load, u8 rn, u32 list, bool decrement, bool write_back) {
  if (list == 0) return {};
  const int count = std::popcount(list);
  const i32 span = decrement ? -4 * count : 4 * count;
  return {.op = load ? Op::ldm : Op::stm,
          .rn = rn,
          .imm = static_cast<u32>(decrement ? span : 0),
          .count = static_cast<u8>(count),
          .list = static_cast<u16>(list),
          .step = write_back ? span : 0};
}

}  // namespace decoder
}  // namespace beamsim
