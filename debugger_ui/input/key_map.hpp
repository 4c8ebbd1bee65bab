#pragma once

#include <SDL_scancode.h>

#include <array>
#include <string>

#include "sim/machine/input/controls.hpp"

namespace beamsim::ui {

/// Which of the host's keys press which pad buttons. Keys go by their place, whatever the layout prints on
/// them.
class KeyMap {
 public:
  static constexpr unsigned button_count = 14;

  /// Player one has the keys of the Bitbox SDK's desktop build.
  KeyMap();
  /// Where the user's choices are kept. Empty if there is no home folder.
  static std::string usual_path();

  SDL_Scancode key(unsigned pad, unsigned button) const { return keys_[pad][button]; }
  /// The key loses any other button that it had.
  void bind(unsigned pad, unsigned button, SDL_Scancode key);

  /// A missing file changes nothing. Both throw `UserError`.
  void load(const std::string& path);
  /// Writes what has changed since `previous` into the file, and keeps its comments. It leaves alone a file
  /// that it cannot read.
  void save(const std::string& path, const KeyMap& previous) const;

  bool operator==(const KeyMap&) const = default;

 private:
  std::array<std::array<SDL_Scancode, button_count>, Controls::socket_count> keys_{};
};

}  // namespace beamsim::ui
