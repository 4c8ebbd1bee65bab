#pragma once

namespace beamsim {

enum class Direction { forwards, backwards };

enum class Step {
  instruction,      ///< Taking an exception is a step too.
  own_instruction,  ///< This and the next three run through any interrupt that comes.
  source_line,      ///< Into calls. Without line numbers, an instruction.
  over,             ///< The same, through calls.
  out,              ///< To the caller, or out of a handler.
  scanline,         ///< To the first instruction after the leading edge of horizontal sync.
  video_frame,      ///< The same for vertical sync.
  game_frame,       ///< To where the main program leaves its wait.
};

}  // namespace beamsim
