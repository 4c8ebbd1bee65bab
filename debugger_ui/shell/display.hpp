#pragma once

#include <SDL.h>

#include <memory>
#include <string>

#include "debugger_ui/shell/damage.hpp"

namespace beamsim::ui {

/// The host's window, with OpenGL and ImGui set up in it.
class Display : NonCopyable {
 public:
  /// Throws `UserError` where no window can be opened.
  Display();
  ~Display();

  /// Takes the next event, after ImGui has seen it.
  bool poll(SDL_Event& event);
  void begin_frame();
  /// Shows the frame, if it differs from the last.
  void end_frame();

  SDL_Point size() const;
  /// It stays within the screen.
  void resize(SDL_Point size);
  void set_title(const std::string& title);
  bool full_screen() const;
  void set_full_screen(bool on);

  float text_scale = 0;  ///< 0 follows the screen.

 private:
  float screen_scale_ = 1;
  float theme_scale_ = 0;
  Damage damage_;
  bool keeps_drawings_ = false;
  struct Library : NonCopyable {
    Library();
    ~Library() { SDL_Quit(); }
  } library_;
  std::unique_ptr<SDL_Window, void (*)(SDL_Window*)> window_{nullptr, SDL_DestroyWindow};
  std::unique_ptr<void, void (*)(void*)> gl_{nullptr, SDL_GL_DeleteContext};
};

}  // namespace beamsim::ui
