#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

/// What can be inferred about a program from its bare bytes, which start with its vector table.
namespace beamsim::vector_table {

bool is_at_start_of(std::span<const u8> bytes);

/// Where the reset handler is, without the Thumb bit.
u32 reset_handler(std::span<const u8> bytes);

/// The handlers in the same memory as a program linked at `base`, without their Thumb bits.
std::vector<u32> handlers(std::span<const u8> bytes, u32 base);

/// Grows with the number of the program's pointers that point at a function if it is linked at `base`.
unsigned evidence_for(std::span<const u8> bytes, u32 base);

/// The constants that the first instructions of the reset handler load, such as the address of the variables'
/// initial values.
std::vector<u32> start_up_constants(std::span<const u8> bytes, u32 base);

}  // namespace beamsim::vector_table
