#pragma once

#include "sim/machine/cpu/decoder/instruction.hpp"

namespace beamsim {

constexpr bool starts_wide_instruction(u16 first) { return first >= 0xE800; }

/// Decodes ARMv7E-M with the single-precision FPU, or the part of it that is ARMv6-M. `second` is ignored for
/// a 16-bit instruction.
Instruction decode(u32 address, u16 first, u16 second, Processor processor = Processor::cortex_m4f);

/// The three encoding spaces, laid out as in chapters A5 and A6 of the architecture manual.
namespace decoder {
Instruction narrow(u32 address, u32 code);
Instruction wide(u32 address, u32 code);
Instruction floating_point(u32 address, u32 code);

constexpr u8 field(u32 code, unsigned high, unsigned low) { return static_cast<u8>(bits(code, high, low)); }
constexpr u32 literal_base(u32 address) { return (address + 4) & ~3U; }
/// Sets the shift of operand rm from its encoding, in which an amount of 0 has special meanings.
Instruction with_shift(Instruction in, u32 type, u32 amount);
Instruction hint(u32 number);
Instruction multiple(bool load, u8 rn, u32 list, bool decrement, bool write_back);
}  // namespace decoder

}  // namespace beamsim
