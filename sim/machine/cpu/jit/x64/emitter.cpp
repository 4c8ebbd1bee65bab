#include "sim/machine/cpu/jit/x64/emitter.hpp"

#include <stdexcept>
#include <utility>

namespace beamsim::jit::x64 {

i32 Emitter::offset_of(const void* object) const {
  const auto distance = reinterpret_cast<intptr_t>(object) - reinterpret_cast<intptr_t>(&runtime_);
  if (!std::in_range<i32>(distance))
    throw std::logic_error("the machine's parts are too far apart for host code");
  return static_cast<i32>(distance);
}

Operand Emitter::home(u8 guest) const {
  for (const PinnedRegister& pinned : pinned_registers) {
    if (pinned.guest == guest) return pinned.host;
  }
  return field(state().regs.r[guest]);
}

Gp Emitter::result_register(u8 guest, const Gp& scratch) const {
  const Operand place = home(guest);
  return place.isReg() ? place.as<Gp>() : scratch;
}

Gp Emitter::value(u8 guest, const Gp& scratch) {
  const Gp reg = result_register(guest, scratch);
  load(reg, guest);
  return reg;
}

void Emitter::add_to_eax(u8 guest) {
  if (guest != no_register) emit(Inst::kIdAdd, eax, home(guest));
}

void Emitter::extend(const Gp& to, const Operand& from, bool is_signed) {
  if (is_signed) {
    emit(Inst::kIdMovsxd, to, from);
  } else {
    move(to.r32(), from);
  }
}

void Emitter::move(const Operand& to, const Operand& from) {
  if (to == from) return;
  const bool indirect = to.isMem() && from.isMem();
  if (indirect) emit(Inst::kIdMov, edx, from);
  emit(Inst::kIdMov, to, indirect ? edx : from);
}

}  // namespace beamsim::jit::x64
