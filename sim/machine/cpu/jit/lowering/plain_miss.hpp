#pragma once

#include "sim/machine/cpu/jit/emitter.hpp"

namespace beamsim::jit {

/// Emits a routine that does the work of `FlashAccelerator::fetch` for a plain miss, of which a game has
/// dozens in each scanline. It serves every line with the kind and the lead of `fetch`, whose own line is 0.
///
/// It takes the time in t1 and the line, which must not be 0, in t2. It returns the stall in t1, and keeps
/// t0. Any other fetch goes on to the thunk `general`, with the whole `LineFetch` in t2.
void emit_plain_miss(Emitter& e, LineFetch fetch, const u8* general);

}  // namespace beamsim::jit
