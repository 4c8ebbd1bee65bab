#include "sim/debug/inspection/core_registers.hpp"

#include <fmt/core.h>

#include <utility>

#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

using Group = CoreRegister::Group;

struct List {
  /// Adds a 32-bit register that is read and written through `Registers` alone.
  template <class Read, class Write>
  void add(std::string name, Read read, Write write) {
    all.push_back({std::move(name), group, [=](Machine& machine) { return u64{read(machine.registers())}; },
                   [=](Machine& machine, u64 value) {
                     write(machine.registers_to_change(), static_cast<u32>(value));
                   }});
  }
  template <class Field>
  void add_field(std::string name, Field Registers::*field, u32 kept_bits) {
    add(
        std::move(name), [=](const Registers& regs) { return regs.*field; },
        [=](Registers& regs, u32 value) { regs.*field = static_cast<Field>(value & kept_bits); });
  }

  void add_general() {
    for (unsigned index = 0; index < pc; ++index) {
      add(
          index < sp    ? fmt::format("r{}", index)
          : index == sp ? "sp"
                        : "lr",
          [=](const Registers& regs) { return regs.r[index]; },
          [=](Registers& regs, u32 value) { regs.r[index] = index == sp ? value & ~3U : value; });
    }
    add(
        "pc", [](const Registers& regs) { return regs.r[pc]; },
        [](Registers& regs, u32 value) {
          // A jump ends an IT block or a split LDM, or their state would apply to the code at the new
          // address.
          if (regs.r[pc] != (value & ~1U)) regs.it = regs.continuation = 0;
          regs.r[pc] = value & ~1U;
        });
    const u32 kept_bits = is_m4 ? ~0U : Registers::armv6m_status_bits;
    all.push_back(
        {"xpsr", group,
         [](Machine& machine) { return machine.registers().program_status() | machine.active_exception(); },
         [=](Machine& machine, u64 value) {
           machine.registers_to_change().set_program_status(value & kept_bits);
         }});
  }

  void add_system() {
    constexpr u32 priority_bits = 0xF0;
    group = Group::system;
    for (const bool process : {false, true}) {
      add(
          process ? "psp" : "msp", [=](const Registers& regs) { return regs.stack_pointer(process); },
          [=](Registers& regs, u32 value) { regs.stack_pointer(process) = value & ~3U; });
    }
    add_field("primask", &Registers::primask, 1);
    if (is_m4) {
      add_field("basepri", &Registers::basepri, priority_bits);
      add_field("faultmask", &Registers::faultmask, 1);
    }
    all.push_back({"control", group,
                   [](Machine& machine) {
                     const Registers& regs = machine.registers();
                     return u32{regs.unprivileged} | u32{regs.process_stack} << 1 | u32{regs.fp_context} << 2;
                   },
                   [is_m4 = is_m4](Machine& machine, u64 value) {
                     Registers& regs = machine.registers_to_change();
                     regs.unprivileged = is_m4 && bit(value, 0);
                     if (machine.active_exception() == 0) regs.select_stack(bit(value, 1));
                     regs.fp_context = is_m4 && bit(value, 2);
                   }});
  }

  void add_floating_point() {
    group = Group::floating_point;
    for (size_t low = 0; low < Registers().s.size(); low += 2) {
      all.push_back({fmt::format("d{}", low / 2), group,
                     [=](Machine& machine) {
                       return machine.registers().s[low] | u64{machine.registers().s[low + 1]} << 32;
                     },
                     [=](Machine& machine, u64 value) {
                       machine.registers_to_change().s[low] = static_cast<u32>(value);
                       machine.registers_to_change().s[low + 1] = static_cast<u32>(value >> 32);
                     },
                     sizeof(u64)});
    }
    add_field("fpscr", &Registers::fpscr, Registers::fpscr_bits);
  }

  explicit List(Processor processor) : is_m4(processor == Processor::cortex_m4f) {
    add_general();
    add_system();
    if (is_m4) add_floating_point();
  }

  bool is_m4;
  Group group = Group::general;
  std::vector<CoreRegister> all;
};

}  // namespace

std::span<const CoreRegister> core_registers(Processor processor) {
  static const List m4(Processor::cortex_m4f);
  static const List m0(Processor::cortex_m0_plus);
  return (processor == Processor::cortex_m4f ? m4 : m0).all;
}

std::string describe_for_gdb(std::span<const CoreRegister> registers) {
  constexpr std::array features{"m-profile", "m-system", "vfp"};
  std::string text =
      R"(<?xml version="1.0"?><target version="1.0"><architecture>arm</architecture><osabi>none</osabi>)";
  for (size_t number = 0; number < registers.size(); ++number) {
    const CoreRegister& reg = registers[number];
    if (number == 0 || reg.group != registers[number - 1].group) {
      text += fmt::format(R"({}<feature name="org.gnu.gdb.arm.{}">)", number == 0 ? "" : "</feature>",
                          features.at(static_cast<size_t>(reg.group)));
    }
    const char* type = reg.size == sizeof(u64) ? "ieee_double" : "int";
    if (reg.name.ends_with("sp")) type = "data_ptr";
    if (number == pc) type = "code_ptr";
    text += fmt::format(R"(<reg name="{}" bitsize="{}" regnum="{}" type="{}"{}/>)", reg.name, 8 * reg.size,
                        number, type, reg.name == "fpscr" ? R"( group="float")" : "");
  }
  return text + "</feature></target>";
}

}  // namespace beamsim
