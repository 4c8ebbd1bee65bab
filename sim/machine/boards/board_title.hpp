#pragma once

#include <algorithm>
#include <string>

#include "sim/machine/boards/board.hpp"

namespace beamsim {

/// What a sentence calls it: `the bitbox`, but `the board "my"`, as the name of a user's file may be any
/// word.
inline std::string title_of(const Board& board) {
  const bool is_built_in = std::ranges::count(boards::names(), board.name) != 0;
  return is_built_in ? "the " + board.name : "the board \"" + board.name + '"';
}

}  // namespace beamsim
