#pragma once

#include <map>

#include "sim/session/session.hpp"

namespace beamsim {

/// What is learnt by running a session again with a closer look, now that it is known where to look.
struct PostMortem {
  /// No more than this is replayed.
  static constexpr double max_seconds = 60;

  /// Where a jump to a bad address came from, who put that address there, and the usual cure.
  std::vector<std::string> crash_history;
  /// Of the first occurrence of hazards, by their index among the findings.
  std::map<size_t, std::vector<StackFrame>> backtraces;
};

/// Call it before the card is saved. It has no effect outside its result.
PostMortem examine(Session& session);

}  // namespace beamsim
