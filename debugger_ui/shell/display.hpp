#pragma once

#include <SDL_rect.h>
#include <SDL_video.h>

#include <memory>
#include <string>

#include "base/types.hpp"

union SDL_Event;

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
  void end_frame();

  SDL_Point size() const;
  /// The window stays within the screen.
  void resize(SDL_Point size);
  void set_title(const std::string& title);
  bool full_screen() const;
  void set_full_screen(bool on);

  float text_scale = 0;  ///< With 0, the scale suits the screen.

 private:
  float screen_scale_ = 1;
  float theme_scale_ = 0;
  struct Library : NonCopyable {
    Library();
    ~Library();
  } library_;
  std::unique_ptr<SDL_Window, void (*)(SDL_Window*)> window_{nullptr, SDL_DestroyWindow};
  std::unique_ptr<void, void (*)(void*)> gl_{nullptr, SDL_GL_DeleteContext};
};

}  // namespace beamsim::ui
