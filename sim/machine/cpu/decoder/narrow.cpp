// The 16-bit encodings.
#include <array>

#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim::decoder {
namespace {

Instruction flagged(Instruction in) {
  in.sets_flags = in.rd == no_register ? SetsFlags::yes : SetsFlags::outside_it;
  return in;
}

Instruction shift_add_move_compare(u32 code) {
  const u8 rd = field(code, 2, 0);
  const u8 rn = field(code, 5, 3);
  const u8 high = field(code, 10, 8);
  const u32 imm = bits(code, 7, 0);
  switch (bits(code, 13, 11)) {
    case 3: {
      const Op op = bit(code, 9) ? Op::subtract : Op::add;
      if (bit(code, 10)) return flagged({.op = op, .rd = rd, .rn = rn, .imm = bits(code, 8, 6)});
      return flagged({.op = op, .rd = rd, .rn = rn, .rm = field(code, 8, 6)});
    }
    case 4: return flagged({.op = Op::move, .rd = high, .imm = imm});
    case 5: return flagged({.op = Op::subtract, .rn = high, .imm = imm});
    case 6: return flagged({.op = Op::add, .rd = high, .rn = high, .imm = imm});
    case 7: return flagged({.op = Op::subtract, .rd = high, .rn = high, .imm = imm});
    default:
      return flagged(with_shift({.op = Op::move, .rd = rd, .rm = rn}, bits(code, 12, 11), bits(code, 10, 6)));
  }
}

Instruction data_processing(u32 code) {
  const u8 rd = field(code, 2, 0);
  const u8 rm = field(code, 5, 3);
  const auto binary = [&](Op op) { return flagged({.op = op, .rd = rd, .rn = rd, .rm = rm}); };
  const auto compare = [&](Op op) { return flagged({.op = op, .rn = rd, .rm = rm}); };
  const auto shift = [&](Shift by) {
    return flagged({.op = Op::move, .rd = rd, .rm = rd, .ra = rm, .shift = by});
  };
  switch (bits(code, 9, 6)) {
    case 0: return binary(Op::logical_and);
    case 1: return binary(Op::exclusive_or);
    case 2: return shift(Shift::left);
    case 3: return shift(Shift::right);
    case 4: return shift(Shift::arithmetic);
    case 5: return binary(Op::add_carry);
    case 6: return binary(Op::subtract_carry);
    case 7: return shift(Shift::rotate);
    case 8: return compare(Op::logical_and);
    case 9: return flagged({.op = Op::reverse_subtract, .rd = rd, .rn = rm});
    case 10: return compare(Op::subtract);
    case 11: return compare(Op::add);
    case 12: return binary(Op::logical_or);
    case 13: return binary(Op::multiply);
    case 14: return binary(Op::bit_clear);
    default: return flagged({.op = Op::move_not, .rd = rd, .rm = rm});
  }
}

Instruction high_registers(u32 address, u32 code) {
  const auto rd = static_cast<u8>(bits(code, 7, 7) << 3 | bits(code, 2, 0));
  const u8 rm = field(code, 6, 3);
  switch (bits(code, 9, 8)) {
    case 0:
      if (rd == pc) return {.op = Op::branch_computed, .rm = rm, .imm = address + 4};
      if (rm == pc) return {.op = Op::add, .rd = rd, .rn = rd, .imm = address + 4};
      return {.op = Op::add, .rd = rd, .rn = rd, .rm = rm};
    case 1: return flagged({.op = Op::subtract, .rn = rd, .rm = rm});
    case 2:
      if (rd == pc) return {.op = Op::branch_computed, .rm = rm};
      if (rm == pc) return {.op = Op::move, .rd = rd, .imm = address + 4};
      return {.op = Op::move, .rd = rd, .rm = rm};
    default:
      if (bits(code, 2, 0) != 0) return {};
      return {.op = Op::branch_exchange, .rd = bit(code, 7) ? lr : no_register, .rm = rm};
  }
}

Instruction load_store(u32 code) {
  Instruction in{
      .op = bit(code, 11) ? Op::load : Op::store, .rd = field(code, 2, 0), .rn = field(code, 5, 3)};
  switch (bits(code, 15, 12)) {
    case 5: {
      constexpr std::array<u8, 8> widths{4, 2, 1, 1, 4, 2, 1, 2};
      const u32 form = bits(code, 11, 9);
      in.op = form < 3 ? Op::store : Op::load;
      in.rm = field(code, 8, 6);
      in.width = widths[form];
      in.is_signed = form % 4 == 3;
      return in;
    }
    case 7: in.width = 1; break;
    case 8: in.width = 2; break;
    case 9: return {.op = in.op, .rd = field(code, 10, 8), .rn = sp, .imm = bits(code, 7, 0) * 4};
    default: break;
  }
  in.imm = bits(code, 10, 6) * in.width;
  return in;
}

Instruction if_then(u32 code) {
  const u32 condition = bits(code, 7, 4);
  const u32 pattern = bits(code, 3, 0);
  if (pattern == 0) return hint(condition);
  if (condition > always || (condition == always && !std::has_single_bit(pattern))) return {};
  return {.op = Op::if_then, .imm = bits(code, 7, 0)};
}

Instruction miscellaneous(u32 address, u32 code) {
  const u8 rd = field(code, 2, 0);
  const u8 rm = field(code, 5, 3);
  switch (bits(code, 11, 8)) {
    case 0:
      return {.op = bit(code, 7) ? Op::subtract : Op::add, .rd = sp, .rn = sp, .imm = bits(code, 6, 0) * 4};
    case 1:
    case 3:
    case 9:
    case 11:
      return {.op = Op::branch_if_zero,
              .rn = rd,
              .imm = address + 4 + (bits(code, 9, 9) << 6 | bits(code, 7, 3) << 1),
              .negate = bit(code, 11)};
    case 2:
      return {.op = Op::extend,
              .rd = rd,
              .rm = rm,
              .width = bit(code, 6) ? u8{1} : u8{2},
              .is_signed = !bit(code, 7)};
    case 4:
    case 5: return multiple(false, sp, bits(code, 7, 0) | bits(code, 8, 8) << lr, true, true);
    case 6:
      if (bits(code, 7, 5) != 3) return {};
      return {.op = Op::change_masks, .imm = bits(code, 1, 0), .negate = bit(code, 4)};
    case 10:
      if (bits(code, 7, 6) == 2) return {};
      return {.op = Op::reverse, .rd = rd, .rm = rm, .variant = field(code, 7, 6)};
    case 12:
    case 13: return multiple(true, sp, bits(code, 7, 0) | bits(code, 8, 8) << pc, false, true);
    case 14: return {.op = Op::breakpoint, .imm = bits(code, 7, 0)};
    case 15: return if_then(code);
    default: return {};
  }
}

}  // namespace

Instruction narrow(u32 address, u32 code) {
  const u8 high = field(code, 10, 8);
  const u32 imm = bits(code, 7, 0);
  switch (bits(code, 15, 12)) {
    case 0:
    case 1:
    case 2:
    case 3: return shift_add_move_compare(code);
    case 4:
      if (bit(code, 11)) return {.op = Op::load, .rd = high, .imm = literal_base(address) + imm * 4};
      return bit(code, 10) ? high_registers(address, code) : data_processing(code);
    case 10:
      if (bit(code, 11)) return {.op = Op::add, .rd = high, .rn = sp, .imm = imm * 4};
      return {.op = Op::move, .rd = high, .imm = literal_base(address) + imm * 4};
    case 11: return miscellaneous(address, code);
    case 12: return multiple(bit(code, 11), high, imm, false, !bit(code, 11) || !bit(imm, high));
    case 13: {
      const u8 condition = field(code, 11, 8);
      if (condition >= always)
        return {.op = condition == always ? Op::undefined : Op::supervisor_call, .imm = imm};
      return {.op = Op::branch, .imm = address + 4 + sign_extend(imm << 1, 9), .condition = condition};
    }
    case 14: return {.op = Op::branch, .imm = address + 4 + sign_extend(code << 1, 12)};
    default: return load_store(code);
  }
}

}  // namespace beamsim::decoder
