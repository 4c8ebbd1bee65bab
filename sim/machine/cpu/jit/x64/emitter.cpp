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
  for (const Resident& resident : residents) {
    if (resident.guest == guest) return resident.host;
  }
  return field(state().regs.r[guest]);
}

Gp Emitter::workspace(u8 guest, const Gp& spare) const {
  const Operand place = home(guest);
  return place.isReg() ? place.as<Gp>() : spare;
}

Gp Emitter::value(u8 guest, const Gp& spare) {
  const Gp reg = workspace(guest, spare);
  load(reg, guest);
  return reg;
}

void Emitter::move(const Operand& to, const Operand& from) {
  if (to == from) return;
  const bool indirect = to.isMem() && from.isMem();
  if (indirect) emit(Inst::kIdMov, edx, from);
  emit(Inst::kIdMov, to, indirect ? edx : from);
}

}  // namespace beamsim::jit::x64
