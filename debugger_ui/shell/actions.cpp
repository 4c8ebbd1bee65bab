#include "debugger_ui/shell/actions.hpp"

#include <SDL_events.h>
#include <imgui.h>

#include <array>

#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/control/reloader.hpp"
#include "debugger_ui/control/saver.hpp"
#include "debugger_ui/input/host_input.hpp"
#include "debugger_ui/shell/display.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

constexpr bool shifted = true;

/// Function keys are always the window's. Others are not while a pad has them, or a game is being typed to.
bool is_free_for_shortcuts(Workbench& bench, SDL_Scancode key) {
  if (key >= SDL_SCANCODE_F1 && key <= SDL_SCANCODE_F11) return true;
  if (ImGui::GetIO().WantTextInput) return false;
  if (bench.player.playing() && bench.session().controls().has(InputEvent::Target::keyboard)) return false;
  for (unsigned pad = 0; pad < Controls::socket_count; ++pad) {
    for (unsigned button = 0; button < KeyMap::button_count; ++button) {
      if (bench.input.keys.key(pad, button) == key) return false;
    }
  }
  return true;
}

bool take_shortcut(Workbench& bench, Shortcut pressed, bool repeated) {
  if (pressed.key == SDL_SCANCODE_UNKNOWN || !is_free_for_shortcuts(bench, pressed.key)) return false;
  for (const Action& action : actions()) {
    if (action.shortcut != pressed) continue;
    if (!repeated) action.perform(bench);
    return true;
  }
  for (const StepKind& kind : step_kinds()) {
    if (kind.key != pressed.key) continue;
    if (!repeated || bench.player.halted())
      bench.player.step(kind.step, pressed.shift ? Direction::backwards : Direction::forwards);
    return true;
  }
  return false;
}

}  // namespace

std::string Shortcut::name() const { return std::string(shift ? "Shift+" : "") + SDL_GetScancodeName(key); }

std::span<const Action> actions() {
  // Letters, Ctrl, Space and Enter belong to the game.
  static constexpr std::array table{
      Action{"File",
             "Open...",
             {SDL_SCANCODE_F1, shifted},
             "Open an image; dropping one on the window does too",
             [](Workbench& w) { w.show_open = true; }},
      Action{"File",
             "Reload when files change",
             {},
             "Otherwise the window asks first, as it does while paused",
             [](Workbench& w) { w.reloader.reloads_unasked = !w.reloader.reloads_unasked; },
             [](Workbench& w) { return w.reloader.reloads_unasked; }},
      Action{"File",
             "Save screenshot",
             {SDL_SCANCODE_F9},
             "Save the picture in the working directory",
             [](Workbench& w) { w.saver.save_screenshot(); }},
      Action{"File",
             "Save the last 10 s as a clip",
             {SDL_SCANCODE_F9, shifted},
             "Save the last 10 s there, as a GIF",
             [](Workbench& w) { w.saver.begin_clip(); }},
      Action{"File",
             "Save the input as a script",
             {SDL_SCANCODE_F7, shifted},
             "Save all input so far there, as a script for --input",
             [](Workbench& w) { w.saver.save_input(); }},

      Action{"Run",
             "Pause or resume",
             {SDL_SCANCODE_F5},
             "Pause at the end of the frame, or resume",
             [](Workbench& w) { w.player.pause_or_resume(); }},
      Action{"Run",
             "Run backwards",
             {SDL_SCANCODE_F5, shifted},
             "Go back to the last breakpoint that was passed",
             [](Workbench& w) { w.player.resume(Direction::backwards); }},
      Action{"Run",
             "Return to the present",
             {SDL_SCANCODE_END},
             "Go to the end of the history",
             [](Workbench& w) { w.debugger().go_to_present(); }},
      Action{"Run",
             "Break on a miss",
             {SDL_SCANCODE_0},
             "Stop at the start of any line that will miss its deadline",
             [](Workbench& w) { w.toggle_breakpoint(Breakpoint::on_miss()); },
             [](Workbench& w) { return w.find_breakpoint(Breakpoint::on_miss()) != 0; }},

      Action{"Console",
             "Reset",
             {SDL_SCANCODE_F10},
             "Press the reset button: flash keeps what firmware has programmed",
             [](Workbench& w) {
               w.session().input().send({InputEvent::Target::reset});
               if (!w.player.playing()) w.notices.show("The console will be reset as it runs on.");
             }},
      Action{"Console",
             "Power cycle",
             {SDL_SCANCODE_F2},
             "Read the image and the SD card again, and start from power-on",
             [](Workbench& w) { w.reloader.reload(); }},
      Action{"Console",
             "Power cycle and replay the input",
             {SDL_SCANCODE_F2, shifted},
             "The same, then fast-forward to this frame with the input so far",
             [](Workbench& w) { w.reloader.reload_and_replay(); }},
      Action{"Console",
             "Controls...",
             {SDL_SCANCODE_F7},
             "Plug devices in, and choose the pads' keys",
             [](Workbench& w) { w.show_controls = !w.show_controls; }},
      Action{"Console",
             "Capture keyboard and mouse",
             {SDL_SCANCODE_F8},
             "Give every key and the mouse to the console, or take them back",
             [](Workbench& w) { w.capture(!w.input.captured()); }},
      Action{"Console",
             "Mute",
             {SDL_SCANCODE_F4},
             "Turn the sound off or on",
             [](Workbench& w) { w.player.muted = !w.player.muted; },
             [](Workbench& w) { return w.player.muted; }},

      Action{"View",
             "Picture only",
             {SDL_SCANCODE_F3},
             "Hide or show the panels",
             [](Workbench& w) {
               w.picture_only = !w.picture_only;
               if (w.picture_only) w.notices.show("F3 brings the panels back.");
             }},
      Action{"View",
             "Full screen",
             {SDL_SCANCODE_F11},
             "Fill the screen, or go back to a window",
             [](Workbench& w) { w.display.set_full_screen(!w.display.full_screen()); },
             [](Workbench& w) { return w.display.full_screen(); }},
      Action{"View",
             "Keys",
             {SDL_SCANCODE_F1},
             "Show or hide the keys",
             [](Workbench& w) { w.show_keys = !w.show_keys; }},
  };
  return table;
}

std::span<const StepKind> step_kinds() {
  static constexpr std::array table{
      StepKind{Step::instruction, "Instruction", SDL_SCANCODE_1,
               "Step one instruction, or into an interrupt"},
      StepKind{Step::source_line, "Source line", SDL_SCANCODE_2, "Step one source line, into calls"},
      StepKind{Step::over, "Over", SDL_SCANCODE_3, "Step one source line, over calls"},
      StepKind{Step::out, "Out", SDL_SCANCODE_4, "Step out of the function or handler"},
      StepKind{Step::scanline, "Scanline", SDL_SCANCODE_5, "Step to the edge of horizontal sync"},
      StepKind{Step::video_frame, "Frame", SDL_SCANCODE_F6, "Step to the edge of vertical sync"},
      StepKind{Step::game_frame, "Game frame", SDL_SCANCODE_6,
               "Step to where the main program leaves its wait"},
  };
  return table;
}

bool take_key(Workbench& bench, const SDL_KeyboardEvent& key) {
  const SDL_Keycode code = key.keysym.sym;
  const Shortcut pressed{key.keysym.scancode, (key.keysym.mod & KMOD_SHIFT) != 0};
  if (bench.input.captured()) {
    if (code != capture_key || pressed.shift) return false;
    if (key.repeat == 0) bench.capture(false);
    return true;
  }
  const bool is_function_key = code >= SDLK_F1 && code <= SDLK_F12;
  const std::optional<Workbench::PadButton> awaiting = bench.awaiting_key;
  bench.awaiting_key.reset();
  if (awaiting && bench.show_controls && !is_function_key) {
    KeyMap keys = bench.input.keys;
    keys.bind(awaiting->pad, awaiting->button, pressed.key);
    if (code != SDLK_ESCAPE) bench.notices.attempt([&] { bench.input.change_keys(keys); });
    return true;
  }
  if (take_shortcut(bench, pressed, key.repeat != 0)) return true;
  if (code == SDLK_ESCAPE &&
      (bench.show_keys || bench.show_controls || bench.show_open || bench.saver.clip_progress())) {
    bench.close_dialogs();
    bench.saver.cancel_clip();
    return true;
  }
  return ImGui::GetIO().WantTextInput;
}

}  // namespace beamsim::ui
