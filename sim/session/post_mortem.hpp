#pragma once

#include "sim/session/session.hpp"

namespace beamsim {

/// Runs the session again, now that it is known where to watch closely, and adds to `result` the backtraces
/// of its hazards and the history of its crash. Call it before the card is saved. It has no other effect.
void add_post_mortem(RunResult& result, Session& session);

}  // namespace beamsim
