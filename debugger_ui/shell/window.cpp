#include "debugger_ui/shell/window.hpp"

#include <fmt/core.h>

#include <cmath>
#include <thread>
#include <utility>

#include "debugger_ui/shell/actions.hpp"
#include "debugger_ui/shell/layout.hpp"
#include "sim/host/signals.hpp"

namespace beamsim {
namespace ui {
namespace {

using HostClock = std::chrono::steady_clock;

enum class Events { none, some, closing };

Events handle_events(Workbench& bench) {
  if (is_interrupted()) return Events::closing;
  Events events = Events::none;
  for (SDL_Event event; bench.display.poll(event); events = Events::some) {
    if (event.type == SDL_QUIT && bench.may_close()) return Events::closing;
    if (event.type != SDL_KEYDOWN || !take_key(bench, event.key)) {
      bench.input.suspended = bench.player.standing();
      bench.input.handle(event);
    }
    if (event.type == SDL_WINDOWEVENT && event.window.event == SDL_WINDOWEVENT_FOCUS_LOST &&
        bench.input.captured()) {
      bench.capture(false);
    }
    if (event.type == SDL_DROPFILE) {
      bench.open(event.drop.file);
      SDL_free(event.drop.file);
    }
    // ImGui would miss a key that went down and up within one frame.
    if (event.type == SDL_KEYDOWN && ImGui::GetIO().WantTextInput) return Events::some;
  }
  return events;
}

std::string state_for_title(Workbench& bench) {
  Session& session = bench.session();
  const u64 frames = session.monitor().frames();
  if (!bench.player.standing()) return "";
  const Stop::Reason reason = bench.debugger().last_stop().reason;
  if (reason == Stop::Reason::crashed) return " (crashed)";
  if (reason == Stop::Reason::exited) return " (exited)";
  const std::optional<BeamPosition> beam = bench.debugger().beam();
  if (!bench.focus.mid_frame() || !beam) return fmt::format(" (paused after frame {})", frames);
  return fmt::format(" (paused in frame {}, line {}, cycle {})", frames + 1, beam->line, beam->cycle);
}

void draw_action_items(Workbench& bench, std::string_view menu) {
  for (const Action& action : actions()) {
    if (action.menu != menu) continue;
    if (ImGui::MenuItem(action.label, action.shortcut.name().c_str(),
                        action.is_on != nullptr && action.is_on(bench)))
      action.perform(bench);
    tooltip(action.help);
  }
}

void draw_slot_menus(Workbench& bench) {
  for (const bool saves : {true, false}) {
    if (!ImGui::BeginMenu(saves ? "Save state" : "Load state")) continue;
    for (unsigned slot = 1; slot <= Workbench::state_slots; ++slot) {
      const bool used = !bench.run.saved_slot(slot).empty();
      if (!ImGui::MenuItem(fmt::format("Slot {}", slot).c_str(), used ? "" : "empty", false, saves || used))
        continue;
      if (saves) {
        bench.save_state(slot);
      } else {
        bench.load_state(slot);
      }
    }
    ImGui::EndMenu();
  }
}

void draw_text_size_menu(Display& display) {
  if (!ImGui::BeginMenu("Text size")) return;
  for (const float scale : {0.0F, 0.85F, 1.0F, 1.25F, 1.5F, 2.0F, 3.0F}) {
    const std::string label = scale == 0 ? "To suit the screen" : fmt::format("{:.0f}%", 100 * scale);
    if (ImGui::MenuItem(label.c_str(), nullptr, display.text_scale == scale)) display.text_scale = scale;
  }
  ImGui::EndMenu();
}

void draw_menus(Workbench& bench, Layout& layout) {
  if (!ImGui::BeginMenuBar()) return;
  for (const std::string menu : {"File", "Run", "Console", "View", "Panels", "Demos"}) {
    if (!ImGui::BeginMenu(menu.c_str())) continue;
    draw_action_items(bench, menu);
    if (menu == "File") draw_slot_menus(bench);
    if (menu == "View") draw_text_size_menu(bench.display);
    if (menu == "Panels") layout.draw_menu();
    if (menu == "Demos") draw_demo_items(bench);
    ImGui::EndMenu();
  }
  ImGui::EndMenuBar();
}

void draw_notice(const Workbench::Notice& notice) {
  if (ImGui::GetTime() >= notice.until) return;
  const ImVec2 room = ImGui::GetMainViewport()->Size;
  const float wrap = room.x - em(6);
  const ImVec2 size = ImGui::CalcTextSize(notice.text.c_str(), nullptr, false, wrap);
  const ImVec2 at{std::floor((room.x - size.x) / 2), room.y - size.y - em(3.5F)};
  ImDrawList& canvas = *ImGui::GetForegroundDrawList();
  canvas.AddRectFilled({at.x - em(1), at.y - em(0.5F)}, {at.x + size.x + em(1), at.y + size.y + em(0.5F)},
                       notice.is_error ? colour::was_bad : colour::control_hovered, em(0.4F));
  canvas.AddText(nullptr, 0, at, colour::text, notice.text.c_str(), nullptr, wrap + 1);
}

void draw_clip_progress(Workbench& bench) {
  bool goes_on = true;
  if (begin_dialog("Saving a clip", goes_on)) ImGui::ProgressBar(bench.clip->progress(), {em(20), 0});
  ImGui::End();
  if (!goes_on) bench.clip.reset();
}

void draw(Workbench& bench, Layout& layout, Panel& open_dialog) {
  const bool picture_only = bench.picture_only;
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetMainViewport()->Size);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, picture_only ? ImVec2() : ImVec2(em(0.3F), em(0.3F)));
  ImGui::Begin("beamsim", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground | ImGuiWindowFlags_NoMove |
                   ImGuiWindowFlags_NoBringToFrontOnFocus | ImGuiWindowFlags_NoScrollWithMouse |
                   ImGuiWindowFlags_NoSavedSettings | (picture_only ? 0 : ImGuiWindowFlags_MenuBar));
  ImGui::PopStyleVar();
  if (picture_only) {
    layout.draw_picture_only();
  } else {
    draw_menus(bench, layout);
    draw_toolbar(bench);
    Box box = room();
    box.to.y -= em(1.4F);
    layout.draw(box);
    ImGui::SetCursorScreenPos({box.from.x + em(0.5F), box.to.y + em(0.35F)});
    draw_status_bar(bench);
  }
  ImGui::End();
  if (bench.show_keys) draw_keys_panel(bench);
  if (bench.show_controls) draw_controls_panel(bench);
  if (bench.show_open) open_dialog.draw(bench);
  if (bench.clip) draw_clip_progress(bench);
  draw_banner(bench);
  draw_notice(bench.notice);
}

void run_until_closed(Workbench& bench) {
  using std::chrono::milliseconds;
  // The screen's refresh usually sets the pace of the loop. These do where it does not, or is very fast.
  constexpr milliseconds playing_period{8};
  constexpr milliseconds idle_period{25};
  constexpr milliseconds least_picture_period{12};
  Layout layout(bench);
  const std::unique_ptr<Panel> open_dialog = make_open_dialog();
  HostClock::time_point drawn_at;
  u64 drawn_frame = 0;
  for (Events events; (events = handle_events(bench)) != Events::closing;) {
    const HostClock::time_point start = HostClock::now();
    bench.advance();
    const u64 frame = bench.session().monitor().frames();
    if (events == Events::some ||
        start - drawn_at >= (frame != drawn_frame ? least_picture_period : idle_period)) {
      drawn_at = start;
      drawn_frame = frame;
      bench.focus.update();
      bench.display.set_title(fmt::format("{}{} - beamsim", bench.session().name(), state_for_title(bench)));
      bench.display.begin_frame();
      draw(bench, layout, *open_dialog);
      bench.display.end_frame();
    }
    const HostClock::time_point next = start + (bench.player.standing() ? idle_period : playing_period);
    if (bench.gdb && bench.player.standing()) {
      bench.gdb->poll(bench.debugger(),
                      std::chrono::ceil<milliseconds>(std::max(next - HostClock::now(), {})));
    } else {
      std::this_thread::sleep_until(next);
    }
  }
}

}  // namespace
}  // namespace ui

bool run_window(RunOptions options, std::optional<u16> gdb_port) {
  options.save_card = true;
  Run run(std::move(options));
  {
    ui::Workbench bench(run, gdb_port ? std::make_unique<GdbServer>(*gdb_port) : nullptr);
    run.begin();
    ui::run_until_closed(bench);
  }  // The debugger leaves the session at its present.
  return run.finish();
}

}  // namespace beamsim
