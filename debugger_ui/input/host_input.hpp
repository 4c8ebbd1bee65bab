#pragma once

#include <SDL_events.h>
#include <SDL_gamecontroller.h>

#include <memory>
#include <set>

#include "debugger_ui/input/key_map.hpp"
#include "sim/machine/input/input_timeline.hpp"

namespace beamsim::ui {

/// Plays the console's controls from the host's keyboard, mouse and game controllers.
///
/// It keeps what the user holds, works out what that holds on the console, and sends the difference. So a key
/// and a controller can share a button, and a device that is plugged in learns what is already held.
class HostInput : NonCopyable {
 public:
  static constexpr SDL_Scancode user_button_key = SDL_SCANCODE_F12;

  HostInput();
  ~HostInput();

  /// Starts on a console in which nothing is held. Both must stay valid until the next call.
  void connect(const Controls& controls, InputTimeline& timeline);
  /// Takes any event that the window has no use for, and every release.
  void handle(const SDL_Event& event);
  /// Follows changes in what is plugged in. Call it before running the console.
  void update();

  /// Uses these keys from now on, and saves them for later runs. Throws `UserError` if it cannot save them.
  void change_keys(const KeyMap& changed);

  /// While captured, the mouse and F12 go to the console's mouse and keyboard.
  bool captured() const { return captured_; }
  void set_captured(bool captured);
  /// The game controller that plays the pad in that socket, or null.
  const char* controller_name(unsigned socket) const;

  KeyMap keys;
  /// Holds changes back, so that keys pressed while the console is halted do nothing unless they are still
  /// down.
  bool suspended = false;

 private:
  struct Controller {
    std::unique_ptr<SDL_GameController, void (*)(SDL_GameController*)> handle{nullptr,
                                                                              SDL_GameControllerClose};
    SDL_JoystickID id = -1;
    std::set<int> buttons;
    std::array<int, 2> stick{};
  };
  using Held = std::set<std::pair<InputEvent::Target, u8>>;

  void open_controllers();
  void handle_controller(const SDL_Event& event);
  const Controller* controller_for(unsigned socket) const;
  Held held_on_console() const;

  const Controls* controls_ = nullptr;
  InputTimeline* timeline_ = nullptr;
  bool captured_ = false;

  std::set<SDL_Scancode> keys_down_;
  std::set<u8> mouse_down_;
  std::array<Controller, Controls::socket_count> controllers_;

  Held sent_;
  std::array<std::array<int, 2>, Controls::socket_count> sent_sticks_{};
};

}  // namespace beamsim::ui
