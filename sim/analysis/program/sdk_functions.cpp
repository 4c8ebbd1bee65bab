#include "sim/analysis/program/sdk_functions.hpp"

#include <set>
#include <vector>

#include "sim/analysis/faults/instruction_at.hpp"

namespace beamsim {
namespace {

/// What the code of a function, with all that it calls, may do.
struct Effects {
  bool returns = false;
  bool uses_pins = false;
  bool uses_more = false;  ///< Variables, other registers, or code that cannot be followed.
};

/// The constant that an instruction loads, of which only the upper half need be right.
std::optional<u32> constant_of(const Machine& machine, const Instruction& in) {
  if (in.op == Op::movt) return in.imm << 16;
  if (in.rn != no_register || in.rm != no_register) return std::nullopt;
  if (in.op == Op::mov) return in.imm;
  return in.op == Op::ldr ? machine.peek(in.imm) : std::nullopt;
}

void add_effects(const Machine& machine, const Instruction& in, Effects& effects) {
  constexpr AddressRange gpio_ports{0x40020000, 0x3000};
  constexpr u32 first_register = 0x40000000;
  constexpr AddressRange peripherals{first_register, 0x20000000};
  constexpr AddressRange core_registers{0xE0000000, 0x100000};
  effects.uses_more |= is_call(in) && in.op != Op::b;
  const u32 constant = constant_of(machine, in).value_or(0);
  if (gpio_ports.holds(constant)) {
    effects.uses_pins = true;
  } else if (machine.memory_map().is_ram(constant) || peripherals.holds(constant) ||
             core_registers.holds(constant)) {
    effects.uses_more = true;
  }
}

/// Follows every branch and call.
Effects effects_of(const Machine& machine, const Symbol& function) {
  constexpr size_t max_instructions = 1000;
  struct Path {
    u32 address;
    u8 it;
    bool in_callee;
  };
  Effects effects;
  std::set<u32> seen;
  std::vector<Path> paths{{function.address, 0, false}};
  while (!paths.empty() && !effects.returns && !effects.uses_more) {
    const auto [address, it, in_callee] = paths.back();
    paths.pop_back();
    if (!seen.insert(address).second) continue;
    const Instruction in = instruction_at(machine, address);
    add_effects(machine, in, effects);
    effects.uses_more |= seen.size() > max_instructions;

    const auto is_inside = [&](u32 target) { return in_callee || target - function.address < function.size; };
    const bool jumps = in.may_branch() && !is_call(in);
    const bool has_target = in.op == Op::b || in.op == Op::cbz;
    effects.returns |= jumps && !in_callee && !(has_target && is_inside(in.imm));
    if (has_target) paths.push_back({in.imm, 0, in_callee || is_call(in)});
    const bool goes_on = in.op != Op::undefined && (!jumps || it != 0 || in.is_conditional_branch());
    if (goes_on && is_inside(in.next()))
      paths.push_back({in.next(), in.op == Op::it ? static_cast<u8>(in.imm) : advance_it(it), in_callee});
  }
  return effects;
}

}  // namespace

bool only_blinks_for_ever(const Machine& machine, const Symbol& function) {
  const Effects effects = effects_of(machine, function);
  return !effects.returns && !effects.uses_more && effects.uses_pins;
}

bool is_empty_and_variadic(const Machine& machine, u32 address) {
  constexpr unsigned max_instructions = 12;  // Enough for one that is not optimised.
  // GCC opens a variadic function by pushing the argument registers, to lie next to the stacked arguments.
  constexpr u16 r1_to_r3 = 0b1110;
  Instruction in = instruction_at(machine, address);
  if (in.op != Op::stm || in.rn != sp || (in.list & ~1U) != r1_to_r3) return false;
  for (unsigned count = 0; count < max_instructions; ++count) {
    in = instruction_at(machine, in.next());
    if (in.may_branch()) return in.op == Op::bx && in.rm == lr && !is_call(in);
    if (in.is_store() && in.rn != sp) return false;
  }
  return false;
}

}  // namespace beamsim
