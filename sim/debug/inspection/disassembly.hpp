#pragma once

#include <string>
#include <vector>

#include "sim/machine/machine.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

struct DisassembledLine {
  u32 address = 0;
  std::string mnemonic;  ///< ".word" for a constant that the code loads, ".short" for other data.
  std::string operands;
  std::string remark;         ///< What a branch leads to, or the value of a constant.
  std::optional<u32> target;  ///< Of a branch.
};

/// The function that holds `address`; without one, or in a very long one, the code around it. One line always
/// starts at `address`, unless there is no memory.
std::vector<DisassembledLine> disassemble_around(const Machine& machine, const Symbols& symbols, u32 address);

/// "palette+0x8" or "graph_line" for a pointer into either, and otherwise empty.
std::string symbol_name(const Symbols& symbols, u32 address);
/// Up to 8 bytes at any alignment, without side effects.
std::optional<u64> peek_bytes(const Machine& machine, u32 address, unsigned size);

}  // namespace beamsim
