#pragma once

#include <SDL_keycode.h>

#include <span>
#include <string>

#include "debugger_ui/shell/workbench.hpp"
#include "sim/debug/control/step.hpp"

struct SDL_KeyboardEvent;  // NOLINT(readability-identifier-naming): the name is SDL's.

namespace beamsim::ui {

struct Shortcut {
  SDL_Scancode key = SDL_SCANCODE_UNKNOWN;
  bool shift = false;

  /// "Shift+F5". Empty if there is no key.
  std::string name() const;
  bool operator==(const Shortcut&) const = default;
};

/// Something the user can ask for. The menus, the keyboard and the page of keys all read one table.
struct Action {
  std::string_view menu;
  const char* label;
  Shortcut shortcut;
  const char* help;
  void (*perform)(Workbench&);
  bool (*is_on)(Workbench&) = nullptr;
};

/// A size of step. With Shift, its key goes backwards.
struct StepKind {
  Step step;
  const char* label;
  SDL_Scancode key;
  const char* help;
};

std::span<const Action> actions();
std::span<const StepKind> step_kinds();
/// Returns whether the key is the window's, and so not the console's.
bool take_key(Workbench& bench, const SDL_KeyboardEvent& key);

constexpr SDL_Keycode capture_key = SDLK_F8;

}  // namespace beamsim::ui
