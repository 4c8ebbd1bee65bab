#include "debugger_ui/input/host_input.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "debugger_ui/shell/actions.hpp"
#include "sim/machine/input/input_names.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {

void draw_keys_panel(Workbench& bench) {
  const auto row = [](std::string_view key, std::string_view meaning) {
    text(key, colour::accent);
    ImGui::SameLine(em(5.5F));
    text(meaning);
  };
  if (begin_dialog("Keys", bench.show_keys)) {
    ImGui::BeginGroup();
    text("The simulator", colour::faint);
    for (const Action& action : actions()) {
      if (action.shortcut != Shortcut{}) row(action.shortcut.name(), action.help);
    }
    text("Steps. With Shift they go backwards", colour::faint);
    for (const StepKind& kind : step_kinds()) row(Shortcut{kind.key}.name(), kind.help);
    ImGui::EndGroup();

    ImGui::SameLine(0, em(2));
    ImGui::BeginGroup();
    text("The console", colour::faint);
    for (const NameTable::Entry& button : bench.session().controls().pad_buttons()) {
      const SDL_Scancode key = bench.input.keys.key(0, button.value);
      row(SDL_GetKeyName(SDL_GetKeyFromScancode(key)), "Player one: " + std::string(button.name));
    }
    row(SDL_GetScancodeName(HostInput::user_button_key), "The user button");
    text("Charts", colour::faint);
    row("Wheel", "Zoom");
    row("Drag", "Move");
    row("Click", "Go to that cycle");
    ImGui::EndGroup();
  }
  ImGui::End();
}

}  // namespace beamsim::ui
