#include "debugger_ui/input/host_input.hpp"

#include <SDL.h>

#include <algorithm>

#include "peripherals/devices/usb/input_devices.hpp"

namespace beamsim::ui {
namespace {

using Target = InputEvent::Target;

constexpr std::array pads{Target::pad1, Target::pad2};

/// A trigger is an axis, and is given a button's number beyond SDL's.
constexpr int trigger_button(int axis) { return SDL_CONTROLLER_BUTTON_MAX + axis; }

// In the order of the devices' own codes.
constexpr std::array<int, KeyMap::button_count> controller_buttons{
    SDL_CONTROLLER_BUTTON_A,
    SDL_CONTROLLER_BUTTON_B,
    SDL_CONTROLLER_BUTTON_X,
    SDL_CONTROLLER_BUTTON_Y,
    SDL_CONTROLLER_BUTTON_LEFTSHOULDER,
    SDL_CONTROLLER_BUTTON_RIGHTSHOULDER,
    SDL_CONTROLLER_BUTTON_BACK,
    SDL_CONTROLLER_BUTTON_START,
    SDL_CONTROLLER_BUTTON_DPAD_UP,
    SDL_CONTROLLER_BUTTON_DPAD_DOWN,
    SDL_CONTROLLER_BUTTON_DPAD_LEFT,
    SDL_CONTROLLER_BUTTON_DPAD_RIGHT,
    trigger_button(SDL_CONTROLLER_AXIS_TRIGGERLEFT),
    trigger_button(SDL_CONTROLLER_AXIS_TRIGGERRIGHT)};
constexpr std::array<u8, 3> mouse_buttons{SDL_BUTTON_LEFT, SDL_BUTTON_RIGHT, SDL_BUTTON_MIDDLE};

/// Sticks rest off centre, and games take a quarter of the pad's travel for a direction.
int stick_position(int axis) {
  constexpr int dead_zone = 6000;
  const int travel = std::clamp(std::abs(axis) - dead_zone, 0, SDL_JOYSTICK_AXIS_MAX - dead_zone);
  return (axis < 0 ? -travel : travel) * UsbGamepad::stick_range / (SDL_JOYSTICK_AXIS_MAX - dead_zone);
}

template <class Value>
void set_member(std::set<Value>& set, Value value, bool member) {
  if (member) {
    set.insert(value);
  } else {
    set.erase(value);
  }
}

}  // namespace

// If this fails there are no controllers, and the keys still work.
HostInput::HostInput() { SDL_InitSubSystem(SDL_INIT_GAMECONTROLLER); }

HostInput::~HostInput() {
  controllers_ = {};
  SDL_QuitSubSystem(SDL_INIT_GAMECONTROLLER);
}

void HostInput::connect(const Controls& controls, InputTimeline& timeline) {
  controls_ = &controls;
  timeline_ = &timeline;
  sent_.clear();
  sent_sticks_ = {};
}

void HostInput::change_keys(const KeyMap& changed) {
  const KeyMap previous = keys;
  keys = changed;
  keys.save(KeyMap::usual_path(), previous);
}

void HostInput::set_captured(bool captured) {
  captured_ = captured;
  mouse_down_.clear();
}

void HostInput::handle(const SDL_Event& event) {
  switch (event.type) {
    case SDL_KEYDOWN:
    case SDL_KEYUP:
      if (event.key.keysym.scancode == SDL_SCANCODE_UNKNOWN || event.key.repeat != 0) return;
      set_member(keys_down_, event.key.keysym.scancode, event.type == SDL_KEYDOWN);
      break;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
      set_member(mouse_down_, event.button.button, captured_ && event.type == SDL_MOUSEBUTTONDOWN);
      break;
    case SDL_MOUSEMOTION:
      if (captured_ && controls_->has(Target::mouse)) {
        timeline_->send({Target::mouse, InputEvent::Action::move, 0, event.motion.xrel, event.motion.yrel});
      }
      return;
    case SDL_CONTROLLERDEVICEADDED: open_controllers(); break;
    case SDL_CONTROLLERDEVICEREMOVED:
    case SDL_CONTROLLERBUTTONDOWN:
    case SDL_CONTROLLERBUTTONUP:
    case SDL_CONTROLLERAXISMOTION: handle_controller(event); break;
    default: return;
  }
  update();
}

// A controller keeps its player until it is unplugged.
void HostInput::open_controllers() {
  for (int index = 0; index < SDL_NumJoysticks(); ++index) {
    const SDL_JoystickID id = SDL_JoystickGetDeviceInstanceID(index);
    auto* const vacant = std::ranges::find(controllers_, -1, &Controller::id);
    if (vacant == controllers_.end() || std::ranges::count(controllers_, id, &Controller::id) != 0) continue;
    vacant->handle.reset(SDL_GameControllerOpen(index));
    if (vacant->handle) vacant->id = id;
  }
}

void HostInput::handle_controller(const SDL_Event& event) {
  // Every kind of controller event has its `which` at the same place.
  auto* const controller = std::ranges::find(controllers_, event.cdevice.which, &Controller::id);
  if (controller == controllers_.end()) return;
  if (event.type == SDL_CONTROLLERDEVICEREMOVED) {
    *controller = {};
    open_controllers();
  } else if (event.type != SDL_CONTROLLERAXISMOTION) {
    set_member<int>(controller->buttons, event.cbutton.button, event.type == SDL_CONTROLLERBUTTONDOWN);
  } else if (event.caxis.axis <= SDL_CONTROLLER_AXIS_LEFTY) {
    controller->stick[event.caxis.axis] = stick_position(event.caxis.value);
  } else {
    set_member(controller->buttons, trigger_button(event.caxis.axis),
               event.caxis.value > SDL_JOYSTICK_AXIS_MAX / 2);
  }
}

// The first controller plays the first pad, whichever socket that is in.
const HostInput::Controller* HostInput::controller_for(unsigned socket) const {
  if (!controls_->has(pads[socket])) return nullptr;
  const Controller& controller = controllers_[controls_->has(Target::pad1) ? socket : 0];
  return controller.handle ? &controller : nullptr;
}

const char* HostInput::controller_name(unsigned socket) const {
  const Controller* controller = controller_for(socket);
  return controller == nullptr ? nullptr : SDL_GameControllerName(controller->handle.get());
}

HostInput::Held HostInput::held_on_console() const {
  Held held;
  const bool has_keyboard = controls_->has(Target::keyboard);
  for (const SDL_Scancode key : keys_down_) {
    if (key == user_button_key && !(captured_ && has_keyboard)) {
      held.emplace(Target::button, 0);
    } else if (key >= UsbKeyboard::first_key && key <= UsbKeyboard::last_key) {
      held.emplace(Target::keyboard, key);
    }
  }
  for (unsigned socket = 0; socket < pads.size(); ++socket) {
    const Controller* controller = controller_for(socket);
    // Typing must not set a second player going.
    const bool takes_keys = !has_keyboard || (socket == 0 && !captured_);
    for (unsigned button = 0; button < controls_->pad_buttons().size(); ++button) {
      if ((takes_keys && keys_down_.contains(keys.key(socket, button))) ||
          (controller != nullptr && controller->buttons.contains(controller_buttons[button]))) {
        held.emplace(pads[socket], button);
      }
    }
  }
  for (unsigned button = 0; button < mouse_buttons.size(); ++button) {
    if (mouse_down_.contains(mouse_buttons[button])) held.emplace(Target::mouse, button);
  }
  std::erase_if(held, [&](const auto& control) { return !controls_->has(control.first); });
  return held;
}

void HostInput::update() {
  if (suspended) return;
  const Held held = held_on_console();
  for (const auto& [target, code] : sent_) {
    if (held.contains({target, code}) || !controls_->has(target)) continue;
    timeline_->send(InputEvent::button(target, code, false));
  }
  for (const auto& [target, code] : held) {
    if (!sent_.contains({target, code})) timeline_->send(InputEvent::button(target, code, true));
  }
  sent_ = held;

  for (unsigned socket = 0; socket < pads.size(); ++socket) {
    const Controller* controller = controller_for(socket);
    const auto stick = controller == nullptr ? std::array{0, 0} : controller->stick;
    if (stick != sent_sticks_[socket] && controls_->has(pads[socket])) {
      timeline_->send({pads[socket], InputEvent::Action::stick, 0, stick[0], stick[1]});
    }
    sent_sticks_[socket] = stick;
  }
}

}  // namespace beamsim::ui
