#pragma once

#include "sim/machine/cpu/decoder/decoder.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

/// Decodes what is in the machine's memory now.
inline Instruction instruction_at(const Machine& machine, u32 address) {
  return decode(address, machine.peek_part(address, 2), machine.peek_part(address + 2, 2));
}

inline bool is_call(const Instruction& in) { return in.may_branch() && in.rd == lr; }

}  // namespace beamsim
