#pragma once

#include "sim/analysis/memory_moves.hpp"
#include "sim/session/session.hpp"

namespace beamsim {

struct LineToShorten {
  LineWork work;
  std::string state;  ///< A snapshot of the session's run from before the line.
};

/// Finds the moves between memories that would shorten each line. It runs the line's frame once to see what
/// the line waits for, and then again with each likely move. It has a machine of its own, so the session
/// never changes. `made` are the moves that the session is timing already. If the user interrupts it, the
/// result is empty.
std::vector<MoveAdvice> try_moves(Session& session, std::vector<LineToShorten> lines,
                                  std::vector<MemoryMove> made = {});

}  // namespace beamsim
