#pragma once

#include <map>

#include "sim/testing/compare/free_play.hpp"

namespace beamsim {

/// When input comes, by the game's own time.
struct GameMoment {
  u64 game_frame = 0;
  u64 frames_later = 0;  ///< It is 0 unless the game goes for long without a game frame.

  auto operator<=>(const GameMoment&) const = default;
};

/// When to give each event in step, so that the game gets it as it did in that free run.
/// The input from before the first game frame keeps its times, and is left in `early`.
std::multimap<GameMoment, InputEvent> plan_input(const PlayLog& log, InputScript& early);

}  // namespace beamsim
