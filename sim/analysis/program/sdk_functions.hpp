#pragma once

#include "sim/machine/machine.hpp"
#include "sim/media/image/symbols.hpp"

/// Tells the Bitbox SDK's `die` and `message` from a game's own functions of those names, by their code.
namespace beamsim {

/// The function never returns and uses no variable. It writes to pins, or else does nothing at all.
bool only_blinks_for_ever(const Machine& machine, const Symbol& function);

/// The function takes `...` and does nothing.
bool is_empty_and_variadic(const Machine& machine, u32 address);

}  // namespace beamsim
