#pragma once

#include <string>

#include "sim/analysis/profile/trace.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

/// A stretch of time in a handler or a function. Each span lies within a span that is one less deep.
struct FlameSpan {
  enum class Kind : u8 { handler, function, inlined, sleep };

  std::string name;
  Kind kind = Kind::function;
  unsigned depth = 0;
  unsigned exception = 0;  ///< 0 in the main program.
  u32 pc = 0;              ///< Of its first instruction.
  Cycle start = 0;
  Cycle end = 0;
};

/// The calls between two moments of a trace, in order of starting. Depth 0 is the main program or a handler,
/// whichever has the core. Callers that were entered before `from` are not known.
std::vector<FlameSpan> flame_chart(const Trace& trace, Cycle from, Cycle to, const Symbols& symbols,
                                   bool with_inlined = true);

}  // namespace beamsim
