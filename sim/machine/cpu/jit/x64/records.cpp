// The `Executed` records that observers get while tracing. The cursor is moved only on leaving a translation.
#include <cstring>

#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {

Mem Translator::record(size_t offset, u32 size, const Gp& scratch) {
  a_.mov(scratch, a_.field(a_.runtime().probes.cursor));
  return x86::ptr(scratch, static_cast<i32>(instructions_ * sizeof(Executed) + offset), size);
}

/// Writes the four one-byte members of the record with one store.
void Translator::describe(Outcome outcome, unsigned cycles) {
  const Executed known = Probes::describe(in(), outcome, cycles);
  u32 four_bytes = 0;
  std::memcpy(&four_bytes, reinterpret_cast<const u8*>(&known) + offsetof(Executed, cycles),
              sizeof four_bytes);
  a_.mov(record(offsetof(Executed, cycles), 4, rcx), four_bytes);
}

void Translator::begin_record() {
  describe(step_->outcome, step_->timing.cycles);
  const auto member = [&](size_t offset, u32 size) {
    return x86::ptr(rcx, static_cast<i32>(instructions_ * sizeof(Executed) + offset), size);
  };
  // Each of these two stores is 8 bytes wide, so that it also clears the member that follows.
  a_.mov(member(offsetof(Executed, pc), 8), in().address);
  a_.mov(member(fetch_stall, 8), 0);
  a_.move(member(offsetof(Executed, sp), 4), a_.home(sp));
  if (step_->outcome.data.region == Region::none) return;
  if (target().address) {
    a_.mov(edx, *target().address);
  } else {
    a_.lea(edx, x86::ptr(rax, static_cast<i32>(target().base + step_->outcome.data.misalignment)));
  }
  a_.mov(member(offsetof(Executed, data_address), 4), edx);
}

void Translator::advance_record_cursor(unsigned count) {
  if (tracing() && count != 0) a_.add(a_.field(a_.runtime().probes.cursor), count * sizeof(Executed));
}

void Translator::stall(const Operand& cycles, size_t member) {
  a_.emit(Inst::kIdAdd, clock, cycles);
  if (tracing())
    a_.emit(Inst::kIdAdd, record(member, 4, rdx), cycles.isReg() ? Operand(cycles.as<Gp>().r32()) : cycles);
}

}  // namespace beamsim::jit::x64
