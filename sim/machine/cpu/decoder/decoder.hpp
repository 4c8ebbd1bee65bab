#pragma once

#include "sim/machine/cpu/decoder/instruction.hpp"

namespace beamsim {

constexpr bool starts_wide_instruction(u16 first) { return first >= 0xE800; }

/// Decodes ARMv7E-M with the single-precision FPU, or the part of it that is ARMv6-M. `second` is ignored for
/// a 16-bit instruction.
Instruction decode(u32 address, u16 first, u16 second, Processor processor = Processor::cortex_m4f);

/// The three encoding spaces, laid out as in chapters A5 and A6 of the ARMv7-M Architecture Reference Manual
/// (DDI 0403E). Each row has a comment with its assembler form, and then its bits from the highest down:
///
///     CMP <Rn>, #<imm8>   001 01 nnn iiiiiiii
///
/// The letters d, n, m, a, t and u are the bits of Rd, Rn, Rm, Ra, Rt and Rt2, and i those of an immediate.
/// Capitals are the manual's single bits, such as S, which sets the flags, and L, which loads. Where a row
/// has several mnemonics, x picks one. Other letters are further fields of the form. A more specific row
/// takes precedence, and an empty `Instruction` is an undefined one.
namespace decoder {
Instruction narrow(u32 address, u32 code);
Instruction wide(u32 address, u32 code);
Instruction floating_point(u32 address, u32 code);

constexpr u8 field(u32 code, unsigned high, unsigned low) { return static_cast<u8>(bits(code, high, low)); }
constexpr u32 literal_base(u32 address) { return (address + 4) & ~3U; }
/// The manual's DecodeImmShift, in which an amount of 0 has special meanings.
Instruction with_shift(Instruction in, u32 type, u32 amount);
/// Turns a load whose base is the PC into one from a fixed address.
Instruction with_pc_base(Instruction in, u32 address);
Instruction hint(u32 number);
/// LDM, STM, PUSH or POP.
Instruction multiple(bool load, u8 rn, u32 list, bool decrement, bool write_back);
}  // namespace decoder

}  // namespace beamsim
