#pragma once

#include <functional>
#include <string>

#include "peripherals/core/chip_outline.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

/// One of the core's registers, as a debugger shows and changes it.
struct CoreRegister {
  enum class Group : u8 { general, system, floating_point };

  std::string name;
  Group group;
  std::function<u64(Machine&)> read;
  /// Bits that the register does not have are ignored.
  std::function<void(Machine&, u64)> write;
  unsigned size = 4;  ///< In bytes. The FPU's registers come in pairs, d0 to d15.
};

/// The registers that the processor has, group by group. GDB's numbers are indexes into it.
std::span<const CoreRegister> core_registers(Processor processor);
/// The XML target description, from which GDB learns the registers.
std::string describe_for_gdb(std::span<const CoreRegister> registers);

}  // namespace beamsim
