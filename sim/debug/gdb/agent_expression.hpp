#pragma once

#include <string_view>

#include "sim/debug/inspection/core_registers.hpp"

namespace beamsim {

/// Evaluates an expression that GDB has compiled for a target, such as a breakpoint's condition. The bytecode
/// is in the appendix "Agent Expressions" of GDB's manual. It gives nothing if the code is damaged, does not
/// end, divides by zero, reads where there is no memory, or uses an operation that is meant for tracepoints.
std::optional<u64> evaluate_agent_expression(std::string_view bytecode, Machine& machine,
                                             std::span<const CoreRegister> registers);

}  // namespace beamsim
