#include "sim/analysis/faults/vector_reads.hpp"

#include "sim/analysis/faults/instruction_at.hpp"

namespace beamsim {

void VectorReads::follow_vtor() {
  constexpr unsigned max_instructions = 64;
  constexpr u32 argument_registers = 0b1111;
  readers_.clear();
  escape_.reset();
  if (machine_.peek(vtor.address) != 0) return;

  Instruction in = instruction_at(machine_, machine_.reg(pc));
  u32 derived = register_bit(in.rd);  // The registers whose values come from VTOR.
  bool escapes = false;
  for (unsigned count = 0; count < max_instructions && derived != 0; ++count) {
    in = instruction_at(machine_, in.next());
    const bool is_source = (in.reads & derived) != 0;
    if (is_call(in)) {
      escapes |= (derived & argument_registers) != 0;
      derived &= ~argument_registers;
    } else if (in.may_branch() && !in.is_conditional_branch()) {
      escapes |= (derived & argument_registers) != 0;
      break;
    } else if (in.is_store()) {
      escapes |= is_source;
    } else if (in.accesses_memory()) {
      if (is_source) readers_.insert(in.address);
      const u32 stepped_base = in.step != 0 ? register_bit(in.rn) : 0;
      derived &= ~(in.writes & ~stepped_base);
    } else {
      derived = is_source ? derived | in.writes : derived & ~u32{in.writes};
    }
  }
  if (escapes && readers_.empty()) escape_ = Escape{machine_.instructions()};
}

bool VectorReads::take_load(const WatchedAccess& load) {
  constexpr u32 max_table_bytes = 512;
  constexpr u64 max_gap = 32;
  if (load.address >= max_table_bytes) return false;
  if (readers_.contains(load.pc)) return true;
  if (!escape_) return false;
  // A copy of the table goes on where it was, however long an interrupt has held it up.
  const bool continues = load.address != 0 && load.address == escape_->next_address;
  if (!continues && load.instructions - escape_->last_use > max_gap) return false;
  escape_ = Escape{load.instructions, load.address + load.size};
  return true;
}

}  // namespace beamsim
