#include "sim/machine/cpu/decoder/decoder.hpp"

#include <array>

namespace beamsim {
namespace {

void list_memory_registers(Instruction& in) {
  in.reads = register_bit(in.rn) | register_bit(in.rm);
  if (in.step != 0) in.writes = register_bit(in.rn);
  if (in.uses_fpu()) return;
  const u16 items = in.list | register_bit(in.rd) | (in.count == 2 ? register_bit(in.ra) : 0);
  (in.is_store() ? in.reads : in.writes) |= items;
  if (in.op == Op::store_exclusive) in.writes = register_bit(in.ra);
  if (in.op == Op::table_branch) in.writes = register_bit(pc);
}

void list_registers(Instruction& in) {
  if (in.accesses_memory()) return list_memory_registers(in);
  const u16 rd =
      register_bit(in.uses_fpu() && in.op != Op::fp_to_core && in.op != Op::fp_status ? no_register : in.rd);
  if (in.uses_fpu()) {
    if (in.op == Op::fp_from_core || in.op == Op::fp_status)
      in.reads = register_bit(in.rn) | register_bit(in.rm);
    in.writes = rd | register_bit(in.ra);
    return;
  }
  in.reads = register_bit(in.rn) | register_bit(in.rm);
  in.writes = rd;
  // A 64-bit result goes to rd and ra; otherwise ra is a source.
  const bool long_result = in.op == Op::multiply_long || in.accumulate;
  (long_result ? in.writes : in.reads) |= register_bit(in.ra);
  if (in.accumulate || in.op == Op::move_top || in.op == Op::insert_field) in.reads |= in.writes;
  if (in.within(Op::branch, Op::branch_computed)) in.writes |= register_bit(pc);
}

bool misuses_pc(const Instruction& in) {
  const bool can_branch = in.op == Op::load_multiple || in.op == Op::table_branch ||
                          (in.op == Op::load && in.width == 4) || in.within(Op::branch, Op::branch_computed);
  return bit(in.reads, pc) || (in.may_branch() && !can_branch);
}

/// ARMv6-M has the 16-bit instructions but IT and CBZ, and six of the 32-bit ones.
Instruction within_armv6m(Instruction in, bool is_wide) {
  if (!is_wide) return in.op == Op::if_then || in.op == Op::branch_if_zero ? Instruction{} : in;
  // Its APSR has no Q or GE flags, so writing it is no ordinary instruction.
  if (in.op == Op::write_flags) in.op = Op::write_special;
  const bool is_call = in.op == Op::branch && in.rd == lr;
  const bool exists = is_call || in.op == Op::read_flags || in.within(Op::read_special, Op::write_special) ||
                      in.within(Op::data_barrier, Op::instruction_barrier);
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
  if (amount != 0 || in.shift == Shift::left) return in;
  if (in.shift == Shift::rotate) {
    in.shift = Shift::rotate_through_carry;
  } else {
    in.amount = 32;
  }
  return in;
}

Instruction hint(u32 number) {
  constexpr std::array hints{Op::nop, Op::yield, Op::wait_for_event, Op::wait_for_interrupt, Op::send_event};
  return {.op = number < hints.size() ? hints[number] : Op::nop};
}

Instruction multiple(bool load, u8 rn, u32 list, bool decrement, bool write_back) {
  if (list == 0) return {};
  const int count = std::popcount(list);
  const i32 span = decrement ? -4 * count : 4 * count;
  return {.op = load ? Op::load_multiple : Op::store_multiple,
          .rn = rn,
          .imm = static_cast<u32>(decrement ? span : 0),
          .count = static_cast<u8>(count),
          .list = static_cast<u16>(list),
          .step = write_back ? span : 0};
}

}  // namespace decoder
}  // namespace beamsim
