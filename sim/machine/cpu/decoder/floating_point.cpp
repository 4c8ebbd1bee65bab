// The FPv4-SP encodings. A double-precision register can only be moved, as the two singles it overlaps.
#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim::decoder {
namespace {

/// The first single-precision register named by four bits at `low` and one at `extra`.
u8 fp_register(u32 code, unsigned low, unsigned extra) {
  const u32 four = bits(code, low + 3, low);
  const u32 one = bits(code, extra, extra);
  return static_cast<u8>(bit(code, 8) ? (one << 4 | four) * 2 : four << 1 | one);
}
u8 sd_of(u32 code) { return fp_register(code, 12, 22); }
u8 sn_of(u32 code) { return fp_register(code, 16, 7); }
u8 sm_of(u32 code) { return fp_register(code, 0, 5); }

u32 expand_immediate(u32 imm) {
  return bits(imm, 7, 7) << 31 | (bit(imm, 6) ? 0x3E000000 : 0x40000000) | bits(imm, 5, 0) << 19;
}

Instruction fixed_point_conversion(u32 code) {
  const u8 sd = sd_of(code);
  const u32 integer_bits = bits(code, 3, 0) << 1 | bits(code, 5, 5);
  if (!bit(code, 7))
    return integer_bits > 16 ? Instruction{} : Instruction{.op = Op::fp_other_conversion, .rd = sd, .rm = sd};
  return {.op = bit(code, 18) ? Op::fp_to_integer : Op::fp_from_integer,
          .rd = sd,
          .rm = sd,
          .amount = static_cast<u8>(32 - integer_bits),
          .is_signed = !bit(code, 16)};
}

Instruction one_operand(u32 code) {
  const u8 sd = sd_of(code);
  const u8 sm = sm_of(code);
  if (!bit(code, 6)) {
    if (bits(code, 7, 4) != 0) return {};
    return {.op = Op::fp_move, .rd = sd, .imm = expand_immediate(bits(code, 19, 16) << 4 | bits(code, 3, 0))};
  }
  const bool second = bit(code, 7);
  switch (bits(code, 19, 16)) {
    case 0: return {.op = second ? Op::fp_absolute : Op::fp_move, .rd = sd, .rm = sm};
    case 1: return {.op = second ? Op::fp_square_root : Op::fp_negate, .rd = sd, .rm = sm};
    case 2:
    case 3: return {.op = Op::fp_other_conversion, .rd = sd, .rm = sm};
    case 4: return {.op = Op::fp_compare, .rn = sd, .rm = sm};
    case 5: return sm == 0 ? Instruction{.op = Op::fp_compare, .rn = sd} : Instruction{};
    case 8: return {.op = Op::fp_from_integer, .rd = sd, .rm = sm, .is_signed = second};
    case 12:
    case 13:
      return {.op = second ? Op::fp_to_integer : Op::fp_other_conversion,
              .rd = sd,
              .rm = sm,
              .is_signed = bit(code, 16)};
    case 10:
    case 11:
    case 14:
    case 15: return fixed_point_conversion(code);
    default: return {};
  }
}

Instruction arithmetic(u32 code) {
  if (bit(code, 8)) return {};
  Instruction in{.op = Op::fp_multiply_add,
                 .rd = sd_of(code),
                 .rn = sn_of(code),
                 .rm = sm_of(code),
                 .negate = bit(code, 6)};
  switch (bits(code, 23, 23) << 2 | bits(code, 21, 20)) {
    case 0: break;
    case 1: in.variant = negated_addend; break;
    case 2: in.op = Op::fp_multiply; break;
    case 3: in.op = Op::fp_add; break;
    case 4: in.op = in.negate ? Op::undefined : Op::fp_divide; break;
    case 5: in.variant = fused | negated_addend; break;
    case 6: in.variant = fused; break;
    default: return one_operand(code);
  }
  return in.op == Op::undefined ? Instruction{} : in;
}

Instruction move_registers(bool to_core, u8 first, u8 rt, u8 rt2) {
  const u8 count = rt2 == no_register ? 1 : 2;
  if (first + count > 32 || (to_core && rt == rt2)) return {};
  if (to_core) return {.op = Op::fp_to_core, .rd = rt, .rm = first, .ra = rt2, .count = count};
  return {.op = Op::fp_from_core, .rd = first, .rn = rt, .rm = rt2, .count = count};
}

Instruction move_one(u32 code) {
  const bool to_core = bit(code, 20);
  const u8 rt = field(code, 15, 12);
  if (bits(code, 6, 5) != 0 || bits(code, 3, 0) != 0) return {};
  if (bits(code, 23, 21) == 7 && bits(code, 19, 16) == 1 && bits(code, 8, 7) == 0) {
    if (to_core)
      return rt == pc ? Instruction{.op = Op::fp_flags_to_core} : Instruction{.op = Op::fp_status, .rd = rt};
    return {.op = Op::fp_status, .rn = rt};
  }
  const u8 half = field(code, 23, 21);
  if (half > (bit(code, 8) ? 1 : 0)) return {};
  return move_registers(to_core, static_cast<u8>(sn_of(code) + half), rt, no_register);
}

Instruction load_store(u32 address, u32 code) {
  const bool before = bit(code, 24);
  const bool up = bit(code, 23);
  const bool write_back = bit(code, 21);
  const u32 span = bits(code, 7, 0) * 4;
  Instruction in{
      .op = bit(code, 20) ? Op::fp_load : Op::fp_store, .rd = sd_of(code), .rn = field(code, 19, 16)};
  in.imm = before ? (up ? span : -span) : 0;
  if (before && !write_back) {
    in.count = bit(code, 8) ? 2 : 1;
    if (in.rn == pc && !in.is_store()) {
      in.rn = no_register;
      in.imm += literal_base(address);
    }
  } else {
    if (before == up) return {};
    in.count = field(code, 7, 0) & (bit(code, 8) ? 0xFE : 0xFF);
    in.step = write_back ? static_cast<i32>(up ? span : -span) : 0;
  }
  return in.count == 0 || in.rd + in.count > 32 ? Instruction{} : in;
}

}  // namespace

Instruction floating_point(u32 address, u32 code) {
  if (bit(code, 25)) return bit(code, 4) ? move_one(code) : arithmetic(code);
  if (bits(code, 24, 21) != 2) return load_store(address, code);
  if (bits(code, 7, 6) != 0 || !bit(code, 4)) return {};
  return move_registers(bit(code, 20), sm_of(code), field(code, 15, 12), field(code, 19, 16));
}

}  // namespace beamsim::decoder
