// The questions that can be left unanswered while the game goes on.

#include <fmt/core.h>

#include "debugger_ui/panels/panels.hpp"
#include "sim/session/lost_video.hpp"

namespace beamsim::ui {
namespace {

bool choice(const char* label) {
  ImGui::SameLine();
  return ImGui::Button(label);
}

void ask_about_unsaved_card(Workbench& bench) {
  text(bench.close_refused ? "The game's saves are not on the card yet. Close again to leave all the same."
                           : "The game's saves could not be written to the card. beamsim keeps trying.");
  if (choice("Try now")) bench.run.save_card();
  if (choice("Do without them")) bench.session().card().abandon_writes();
}

void offer_reload(Workbench& bench) {
  if (bench.reload_offered) {
    text("The image or the card has changed.");
    if (choice("Reload (F2)")) bench.reload();
  } else {
    text(fmt::format("The last run had input, up to frame {}.", bench.offered_replay->frames));
  }
  if (choice("Replay the input on the new build (Shift+F2)")) bench.reload_and_replay();
  if (choice("Not now")) {
    bench.reload_offered = false;
    bench.offered_replay.reset();
  }
}

void offer_empty_sockets(Workbench& bench) {
  text(usb_attach_explanation);
  if (choice("Start with empty sockets")) bench.reload_with_empty_sockets();
  if (choice("Not now")) bench.empty_sockets_offered = false;
}

using Question = void (*)(Workbench&);

Question most_urgent(Workbench& bench) {
  if (bench.run.card_is_failing()) return ask_about_unsaved_card;
  if (bench.reload_offered || bench.offered_replay) return offer_reload;
  return bench.empty_sockets_offered ? offer_empty_sockets : nullptr;
}

}  // namespace

void draw_banner(Workbench& bench) {
  const Question question = most_urgent(bench);
  if (question == nullptr) return;
  ImGui::SetNextWindowPos({ImGui::GetMainViewport()->GetCenter().x, em(6.5F)}, ImGuiCond_Always, {0.5F, 0});
  ImGui::PushStyleColor(ImGuiCol_WindowBg,
                        blend(colour::panel, bench.run.card_is_failing() ? colour::bad : colour::accent, 60));
  ImGui::Begin(
      "banner", nullptr,
      ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoSavedSettings);
  ImGui::PopStyleColor();
  ImGui::AlignTextToFramePadding();
  question(bench);
  ImGui::End();
}

}  // namespace beamsim::ui
