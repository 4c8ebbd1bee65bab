#include "sim/debug/inspection/disassembly.hpp"

#include <capstone/capstone.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace beamsim {
namespace {

class Disassembler : NonCopyable {
 public:
  Disassembler(const Machine& machine, const Symbols& symbols) : machine_(machine), symbols_(symbols) {
    if (cs_open(CS_ARCH_ARM, static_cast<cs_mode>(CS_MODE_THUMB | CS_MODE_MCLASS), &handle_) != CS_ERR_OK)
      throw std::runtime_error("Capstone cannot disassemble for Arm");
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(handle_, CS_OPT_SYNTAX, CS_OPT_SYNTAX_NOREGNAME);
    instruction_ = cs_malloc(handle_);
  }
  ~Disassembler() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  /// No line reaches past `end`.
  void add_lines(u32 address, u32 end, std::vector<DisassembledLine>& lines) {
    while (address < end) {
      const std::optional<u64> word = peek_bytes(machine_, address, 4);
      const std::optional<u64> half = peek_bytes(machine_, address, 2);
      const auto bytes = std::bit_cast<std::array<u8, 4>>(static_cast<u32>(word.value_or(half.value_or(0))));
      const u8* code = bytes.data();
      size_t room = std::min<size_t>(end - address, bytes.size());
      u64 next = address;
      if (word && room == bytes.size() && constants_.contains(address)) {
        lines.push_back({address, ".word", fmt::format("{:#010x}", *word), symbol_name(symbols_, *word)});
        address += bytes.size();
      } else if (half && cs_disasm_iter(handle_, &code, &room, &next, instruction_)) {
        lines.push_back(describe(address));
        address += instruction_->size;
      } else {
        if (half) lines.push_back({address, ".short", fmt::format("{:#06x}", *half)});
        address += 2;
      }
    }
  }

 private:
  DisassembledLine describe(u32 address) {
    DisassembledLine line{address, instruction_->mnemonic, instruction_->op_str};
    const cs_arm& detail = instruction_->detail->arm;
    if (detail.op_count == 0) return line;
    const cs_arm_op& last = detail.operands[detail.op_count - 1];
    const bool branches = cs_insn_group(handle_, instruction_, ARM_GRP_JUMP) ||
                          cs_insn_group(handle_, instruction_, ARM_GRP_CALL);
    if (last.type == ARM_OP_IMM && branches) {
      line.target = last.imm;
      line.remark = symbol_name(symbols_, last.imm);
    } else if (last.type == ARM_OP_MEM && last.mem.base == ARM_REG_PC && last.mem.index == ARM_REG_INVALID) {
      const u32 constant = (address & ~3U) + 4 + last.mem.disp;
      constants_.insert(constant);
      if (const std::optional<u64> value = peek_bytes(machine_, constant, 4)) {
        const std::string name = symbol_name(symbols_, *value);
        line.remark = name.empty() ? fmt::format("{:#x}", *value) : name;
      }
    }
    return line;
  }

  const Machine& machine_;
  const Symbols& symbols_;
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
  std::set<u32> constants_;
};

}  // namespace

std::vector<DisassembledLine> disassemble_around(const Machine& machine, const Symbols& symbols,
                                                 u32 address) {
  constexpr u32 reach = 256;
  constexpr u32 reach_in_function = 16384;
  address = std::min(address & ~1U, ~0U - 2 * reach_in_function - 1);
  u32 first = address - std::min(address, reach);
  u32 end = address + reach;
  if (const Symbol* function = symbols.function_at(address)) {
    first = address - std::min(address - function->address, reach_in_function);
    end = address + std::min(function->size - (address - function->address), reach_in_function);
  }
  std::vector<DisassembledLine> lines;
  Disassembler disassembler(machine, symbols);
  disassembler.add_lines(first, address, lines);
  disassembler.add_lines(address, end, lines);
  return lines;
}

std::string symbol_name(const Symbols& symbols, u32 address) {
  const Symbol* symbol = symbols.object_at(address);
  if (symbol == nullptr) {
    address &= ~1U;  // A pointer to a function has the Thumb bit set.
    symbol = symbols.function_at(address);
  }
  if (symbol == nullptr) return "";
  return address == symbol->address ? symbol->name
                                    : fmt::format("{}+{:#x}", symbol->name, address - symbol->address);
}

std::optional<u64> peek_bytes(const Machine& machine, u32 address, unsigned size) {
  u64 value = 0;
  for (unsigned index = 0; index < size; ++index, ++address) {
    const std::optional<u32> word = machine.peek(address & ~3U);
    if (!word) return std::nullopt;
    value |= u64{static_cast<u8>(*word >> (8 * (address % 4)))} << (8 * index);
  }
  return value;
}

}  // namespace beamsim
