// The 32-bit integer encodings. `code` has the first halfword on top.
#include <array>

#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim::decoder {
namespace {

u8 rn_of(u32 code) { return field(code, 19, 16); }
u8 rt_of(u32 code) { return field(code, 15, 12); }
u8 rd_of(u32 code) { return field(code, 11, 8); }
u8 rm_of(u32 code) { return field(code, 3, 0); }
u8 unless_pc(u8 index) { return index == pc ? no_register : index; }
u8 shift_amount(u32 code) { return static_cast<u8>(bits(code, 14, 12) << 2 | bits(code, 7, 6)); }
u32 imm12(u32 code) { return bits(code, 26, 26) << 11 | bits(code, 14, 12) << 8 | bits(code, 7, 0); }
SetsFlags s_bit(u32 code) { return bit(code, 20) ? SetsFlags::yes : SetsFlags::no; }

/// The operation and registers that the immediate and shifted-register forms share.
Instruction data_processing(u32 code) {
  constexpr Op none = Op::undefined;
  constexpr std::array ops{Op::logical_and,
                           Op::bit_clear,
                           Op::logical_or,
                           Op::or_not,
                           Op::exclusive_or,
                           none,
                           none,
                           none,
                           Op::add,
                           none,
                           Op::add_carry,
                           Op::subtract_carry,
                           none,
                           Op::subtract,
                           Op::reverse_subtract,
                           none};
  Instruction in{
      .op = ops[bits(code, 24, 21)], .rd = rd_of(code), .rn = rn_of(code), .sets_flags = s_bit(code)};
  const bool can_compare =
      in.op == Op::logical_and || in.op == Op::exclusive_or || in.op == Op::add || in.op == Op::subtract;
  if (can_compare && bit(code, 20)) in.rd = unless_pc(in.rd);
  if (in.rn == pc && (in.op == Op::logical_or || in.op == Op::or_not)) {
    in.op = in.op == Op::logical_or ? Op::move : Op::move_not;
    in.rn = no_register;
  }
  return in;
}

Instruction modified_immediate(u32 code) {
  constexpr std::array<u32, 4> spreads{1, 0x00010001, 0x01000100, 0x01010101};
  Instruction in = data_processing(code);
  const u32 imm = imm12(code);
  in.rotated_imm = imm >= 0x400;
  in.imm = in.rotated_imm ? std::rotr(0x80 | bits(imm, 6, 0), static_cast<int>(imm >> 7))
                          : bits(imm, 7, 0) * spreads[imm >> 8];
  return in;
}

Instruction shifted_register(u32 code) {
  if (bit(code, 15)) return {};
  Instruction in = data_processing(code);
  if (bits(code, 24, 20) == 0b01100 && !bit(code, 4)) in.op = Op::pack_halves;
  in.rm = rm_of(code);
  return with_shift(in, bits(code, 5, 4), shift_amount(code));
}

Instruction plain_immediate(u32 address, u32 code) {
  const u8 rd = rd_of(code);
  const u8 rn = rn_of(code);
  const u32 imm = imm12(code);
  const u32 form = bits(code, 24, 20);
  switch (form) {
    case 0:
    case 10:
      if (rn == pc)
        return {.op = Op::move, .rd = rd, .imm = literal_base(address) + (form == 0 ? imm : -imm)};
      return {.op = form == 0 ? Op::add : Op::subtract, .rd = rd, .rn = rn, .imm = imm};
    case 4:
    case 12: return {.op = form == 4 ? Op::move : Op::move_top, .rd = rd, .imm = u32{rn} << 12 | imm};
    default: break;
  }
  if (form < 16 || form % 2 != 0 || form == 30 || bit(code, 26) || bit(code, 5)) return {};
  const u8 low = shift_amount(code);
  const u8 top = field(code, 4, 0);
  const bool is_signed = !bit(code, 23);
  if (form == 22) {
    if (top < low) return {};
    return {.op = Op::insert_field,
            .rd = rd,
            .rn = unless_pc(rn),
            .amount = low,
            .width = static_cast<u8>(top - low + 1)};
  }
  if (bit(code, 22)) {
    if (low + top > 31) return {};
    return {.op = Op::extract_field,
            .rd = rd,
            .rn = rn,
            .amount = low,
            .width = static_cast<u8>(top + 1),
            .is_signed = is_signed};
  }
  const bool halves = bit(code, 21) && low == 0;
  if (halves && top > 15) return {};
  return {.op = halves ? Op::saturate_halves : Op::saturate,
          .rd = rd,
          .rm = rn,
          .shift = bit(code, 21) ? Shift::arithmetic : Shift::left,
          .amount = low,
          .width = static_cast<u8>(top + (is_signed ? 1 : 0)),
          .is_signed = is_signed};
}

Instruction control(u32 code) {
  const u32 special = bits(code, 7, 0);
  switch (bits(code, 26, 20)) {
    case 0x38:
      if (special == 0) return {.op = Op::write_flags, .rn = rn_of(code), .variant = field(code, 11, 10)};
      return {.op = Op::write_special, .rn = rn_of(code), .imm = special, .variant = field(code, 11, 10)};
    case 0x3A: return bits(code, 10, 8) == 0 ? hint(special) : Instruction{};
    case 0x3B:
      switch (bits(code, 7, 4)) {
        case 2: return {.op = Op::clear_exclusive};
        case 4:
        case 5: return {.op = Op::data_barrier};
        case 6: return {.op = Op::instruction_barrier};
        default: return {};
      }
    case 0x3E:
      return {.op = special == 0 ? Op::read_flags : Op::read_special, .rd = rd_of(code), .imm = special};
    default: return {};
  }
}

Instruction branch_or_control(u32 address, u32 code) {
  const u32 sign = bits(code, 26, 26);
  const u32 j1 = bits(code, 13, 13);
  const u32 j2 = bits(code, 11, 11);
  const u32 low = bits(code, 10, 0) << 1;
  if (bit(code, 12)) {
    const u32 offset =
        sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 | bits(code, 25, 16) << 12 | low;
    return {.op = Op::branch,
            .rd = bit(code, 14) ? lr : no_register,
            .imm = address + 4 + sign_extend(offset, 25)};
  }
  if (bit(code, 14)) return {};
  if (bits(code, 25, 22) >= always) return control(code);
  const u32 offset = sign << 20 | j2 << 19 | j1 << 18 | bits(code, 21, 16) << 12 | low;
  return {.op = Op::branch, .imm = address + 4 + sign_extend(offset, 21), .condition = field(code, 25, 22)};
}

Instruction load_store_multiple(u32 code) {
  const u32 list = bits(code, 15, 0);
  const bool write_back = bit(code, 21);
  if (bit(code, 24) == bit(code, 23) || bit(list, sp) || (write_back && bit(list, rn_of(code)))) return {};
  return multiple(bit(code, 20), rn_of(code), list, bit(code, 24), write_back);
}

Instruction exclusive_or_table(u32 address, u32 code) {
  const bool load = bit(code, 20);
  const u8 rn = rn_of(code);
  Instruction in{.op = load ? Op::load_exclusive : Op::store_exclusive, .rd = rt_of(code), .rn = rn};
  if (!bit(code, 23)) {
    in.imm = bits(code, 7, 0) * 4;
    if (!load) in.ra = rd_of(code);
    return in;
  }
  const u8 width = bit(code, 4) ? 2 : 1;
  if (load && bits(code, 15, 5) == 0x780) {
    return {.op = Op::table_branch,
            .rn = unless_pc(rn),
            .rm = rm_of(code),
            .imm = rn == pc ? address + 4 : 0,
            .amount = field(code, 4, 4),
            .width = width};
  }
  if (bits(code, 7, 5) != 2) return {};
  in.width = width;
  if (!load) in.ra = rm_of(code);
  return in;
}

/// Applies the P, U and W bits of an indexed load or store.
Instruction indexed(Instruction in, u32 offset, bool before, bool up, bool write_back) {
  if (write_back && (in.rn == in.rd || in.rn == in.ra || in.rn == pc)) return {};
  if (!up) offset = -offset;
  in.imm = before ? offset : 0;
  in.step = write_back ? static_cast<i32>(offset) : 0;
  return in;
}

Instruction from_literal_pool(Instruction in, u32 address) {
  if (in.rn != pc || in.is_store()) return in;
  in.rn = no_register;
  in.imm += literal_base(address);
  return in;
}

Instruction load_store_pair(u32 address, u32 code) {
  const bool load = bit(code, 20);
  if (load && rt_of(code) == rd_of(code)) return {};
  const Instruction in{.op = load ? Op::load_pair : Op::store_pair,
                       .rd = rt_of(code),
                       .rn = rn_of(code),
                       .ra = rd_of(code),
                       .count = 2};
  return from_literal_pool(indexed(in, bits(code, 7, 0) * 4, bit(code, 24), bit(code, 23), bit(code, 21)),
                           address);
}

Instruction load_store_single(u32 address, u32 code) {
  const bool load = bit(code, 20);
  Instruction in{.op = load ? Op::load : Op::store,
                 .rd = rt_of(code),
                 .rn = rn_of(code),
                 .width = static_cast<u8>(1 << bits(code, 22, 21)),
                 .is_signed = bit(code, 24)};
  if (in.width == 8 || (in.is_signed && (!load || in.width == 4))) return {};
  if (in.rn == pc || bit(code, 23)) {
    in = indexed(in, bits(code, 11, 0), true, bit(code, 23), false);
  } else if (bit(code, 11) && (bit(code, 10) || bit(code, 8))) {
    if (in.rd == pc && in.width < 4 && bits(code, 10, 8) != 0b100) return {};
    in = indexed(in, bits(code, 7, 0), bit(code, 10), bit(code, 9), bit(code, 8));
  } else if (bits(code, 11, 6) == 0) {
    in.rm = rm_of(code);
    in.amount = field(code, 5, 4);
  } else {
    return {};
  }
  if (load && in.rd == pc && in.width < 4 && in.rm != pc) return {.op = Op::nop};  // Preload hints.
  return from_literal_pool(in, address);
}

Instruction parallel(Instruction in, u32 code) {
  const u32 form = bits(code, 22, 20);
  if (form % 4 == 3 || bits(code, 5, 4) == 3) return {};
  in.op = Op::parallel;
  in.exchange = form % 4 == 2;
  in.width = form % 4 == 0 ? 1 : 2;
  in.negate = form >= 4;
  in.is_signed = !bit(code, 6);
  in.variant = field(code, 5, 4);
  return in;
}

Instruction register_operation(u32 code) {
  if (rt_of(code) != 15) return {};
  Instruction in{.rd = rd_of(code), .rn = rn_of(code), .rm = rm_of(code)};
  const u32 form = bits(code, 22, 20);
  const u8 variant = field(code, 5, 4);
  if (!bit(code, 23) && bits(code, 7, 4) == 0) {
    return {.op = Op::move,
            .rd = in.rd,
            .rm = in.rn,
            .ra = in.rm,
            .shift = static_cast<Shift>(form / 2),
            .sets_flags = s_bit(code)};
  }
  if (!bit(code, 23)) {
    if (bits(code, 7, 6) != 2 || form > 5) return {};
    return {.op = form / 2 == 1 ? Op::extend_pair : Op::extend,
            .rd = in.rd,
            .rn = unless_pc(in.rn),
            .rm = in.rm,
            .amount = static_cast<u8>(variant * 8),
            .width = form < 2 ? u8{2} : u8{1},
            .is_signed = form % 2 == 0};
  }
  if (!bit(code, 7)) return parallel(in, code);
  if (bit(code, 6)) return {};
  if (form == 0) {
    in.op = Op::saturating_add;
    in.variant = variant % 2;
    in.negate = variant >= 2;
  }
  if (form == 1 && in.rn == in.rm) return {.op = Op::reverse, .rd = in.rd, .rm = in.rm, .variant = variant};
  if (form == 2 && variant == 0) in.op = Op::select;
  if (form == 3 && variant == 0 && in.rn == in.rm) in.op = Op::count_zeros;
  return in;
}

Instruction multiply(u32 code) {
  constexpr std::array ops{Op::multiply,      Op::multiply_halves, Op::multiply_dual, Op::multiply_by_half,
                           Op::multiply_dual, Op::multiply_high,   Op::multiply_high, Op::sum_differences};
  const u32 form = bits(code, 22, 20);
  const u8 variant = field(code, 7, 4);
  const bool negate = form == 4 || form == 6 || (form == 0 && variant == 1);
  if (variant > (form == 1 ? 3 : 1) || (form == 7 && variant != 0)) return {};
  const bool needs_addend = negate && form != 4;
  return {.op = ops[form],
          .rd = rd_of(code),
          .rn = rn_of(code),
          .rm = rm_of(code),
          .ra = needs_addend ? rt_of(code) : unless_pc(rt_of(code)),
          .negate = negate,
          .variant = variant};
}

Instruction long_multiply_or_divide(u32 code) {
  Instruction in{.rd = rd_of(code), .rn = rn_of(code), .rm = rm_of(code), .is_signed = !bit(code, 21)};
  const u32 form = bits(code, 22, 20);
  const u32 variant = bits(code, 7, 4);
  if (form == 1 || form == 3) {
    if (variant == 15 && rt_of(code) == 15) in.op = Op::divide;
    return in;
  }
  in.ra = rt_of(code);
  in.accumulate = form >= 4;
  if (in.ra == in.rd) return {};
  if (variant == 0 && form % 2 == 0) in.op = Op::multiply_long;
  if (form == 6 && variant == 6) in.op = Op::multiply_long;  // UMAAL
  if (form == 4 && variant / 4 == 2) in.op = Op::multiply_halves;
  if ((form == 4 || form == 5) && variant / 2 == 6) in.op = Op::multiply_dual;
  in.negate = form == 5;
  in.variant = static_cast<u8>(variant);
  return in;
}

}  // namespace

Instruction wide(u32 address, u32 code) {
  const u32 group = bits(code, 28, 27);
  if (group == 2) {
    if (bit(code, 15)) return branch_or_control(address, code);
    return bit(code, 25) ? plain_immediate(address, code) : modified_immediate(code);
  }
  if (bit(code, 26)) {
    if (bits(code, 25, 24) == 3) return {};
    if (bits(code, 11, 9) != 5) return {.op = Op::coprocessor};
    return group == 1 ? floating_point(address, code) : Instruction{};
  }
  if (group == 1) {
    if (bit(code, 25)) return shifted_register(code);
    if (!bit(code, 22)) return load_store_multiple(code);
    return bit(code, 24) || bit(code, 21) ? load_store_pair(address, code)
                                          : exclusive_or_table(address, code);
  }
  if (!bit(code, 25)) return load_store_single(address, code);
  if (!bit(code, 24)) return register_operation(code);
  return bit(code, 23) ? long_multiply_or_divide(code) : multiply(code);
}

}  // namespace beamsim::decoder
