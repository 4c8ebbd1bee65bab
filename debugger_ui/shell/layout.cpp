#include "debugger_ui/shell/layout.hpp"

#include <fmt/core.h>
#include <imgui_internal.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "debugger_ui/control/reloader.hpp"
#include "debugger_ui/shell/display.hpp"
#include "sim/debug/control/debugger.hpp"
#include "sim/host/paths.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

constexpr const char* settings_type = "Layout";
constexpr const char* dragged_tab = "tab";

float gap() { return em(0.3F); }
float clamp_split(float split) { return std::isfinite(split) ? std::clamp(split, 0.1F, 0.9F) : 0.5F; }

/// Cuts the box in two along `side`, with a bar between them that can be dragged.
std::pair<Box, Box> cut(const Box& box, float ImVec2::*side, float& split, const char* id) {
  const float length = box.to.*side - box.from.*side;
  Box first = box;
  Box bar = box;
  Box second = box;
  first.to.*side = bar.from.*side = std::floor(box.from.*side + split * length);
  second.from.*side = bar.to.*side = bar.from.*side + gap();
  if (bar.claim(id) || ImGui::IsItemActive()) {
    bar.fill(colour::accent);
    ImGui::SetMouseCursor(side == &ImVec2::x ? ImGuiMouseCursor_ResizeEW : ImGuiMouseCursor_ResizeNS);
  }
  if (ImGui::IsItemActive()) split = clamp_split((ImGui::GetMousePos().*side - box.from.*side) / length);
  return {first, second};
}

template <class Draw>
void draw_area(const char* id, const Box& box, Draw draw) {
  ImGui::SetCursorScreenPos(box.from);
  ImGui::PushStyleColor(ImGuiCol_ChildBg, colour::panel);
  const bool seen = ImGui::BeginChild(id, ImMax(box.to - box.from, {1, 1}), false,
                                      ImGuiWindowFlags_AlwaysUseWindowPadding | ImGuiWindowFlags_NoScrollbar |
                                          ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleColor();
  if (seen) draw();
  ImGui::EndChild();
}

/// The count that stands beside a tab's name, and its colour.
std::pair<u64, ImU32> badge_of(Workbench& bench, std::string_view tab) {
  Session& session = bench.session();
  if (tab == "Misses") return {session.timing().misses().count, colour::bad};
  if (tab == "Log") return {session.findings().size(), session.hazards() > 0 ? colour::bad : colour::accent};
  return {tab == "Breakpoints" ? bench.debugger().breakpoints().size() : 0, colour::text};
}

}  // namespace

Layout::Layout(Workbench& bench) : bench_(bench), window_size_(bench.display.size()) {
  const auto add = [&](const char* name, Dock home, std::unique_ptr<Panel> panel) {
    tabs_.push_back({name, home, std::move(panel)});
  };
  add("Scanline map", Dock::beside, make_map_panel());
  add("Source", Dock::beside, make_source_panel());
  add("Disassembly", Dock::beside, make_disassembly_panel());
  add("Memory", Dock::beside, make_memory_panel());
  add("Peripherals", Dock::beside, make_peripherals_panel());
  add("Line inspector", Dock::below_left, make_inspector_panel());
  add("Misses", Dock::below_left, make_misses_panel());
  add("Log", Dock::below_left, make_log_panel());
  add("Sound", Dock::below_left, make_sound_panel());
  add("USB and SD", Dock::below_left, make_activity_panel());
  add("Registers", Dock::below_right, make_registers_panel());
  add("Call stack", Dock::below_right, make_stack_panel());
  add("Globals", Dock::below_right, make_globals_panel());
  add("Breakpoints", Dock::below_right, make_breakpoints_panel());

  // ImGui's own file also keeps the places of floating windows.
  ImGuiSettingsHandler handler;
  handler.TypeName = settings_type;
  handler.TypeHash = ImHashStr(settings_type);
  handler.UserData = this;
  handler.ReadOpenFn = [](ImGuiContext*, ImGuiSettingsHandler* self, const char*) { return self->UserData; };
  handler.ReadLineFn = [](ImGuiContext*, ImGuiSettingsHandler*, void* layout, const char* line) {
    static_cast<Layout*>(layout)->read_setting(line);
  };
  handler.WriteAllFn = [](ImGuiContext*, ImGuiSettingsHandler* self, ImGuiTextBuffer* out) {
    static_cast<Layout*>(self->UserData)->write_settings(*out);
  };
  ImGui::GetCurrentContext()->SettingsHandlers.push_back(handler);
  if (settings_folder().empty()) return;
  settings_path_ = settings_folder() + "window.ini";
  ImGui::LoadIniSettingsFromDisk(settings_path_.c_str());
}

Layout::~Layout() {
  // A layout that cannot be saved is not worth a complaint.
  if (!settings_path_.empty()) {
    make_settings_folder("");
    ImGui::SaveIniSettingsToDisk(settings_path_.c_str());
  }
  ImGui::GetCurrentContext()->SettingsHandlers.pop_back();
}

void Layout::write_settings(ImGuiTextBuffer& out) {
  // Fractions are written as whole thousandths, so that no locale changes their decimal point.
  const auto thousandths = [](float part) { return static_cast<int>(std::lround(part * 1000)); };
  out.appendf("[%s][beamsim]\nSize=%d,%d\nSplits=%d,%d,%d\nText=%d\nReload=%d\n", settings_type,
              window_size_.x, window_size_.y, thousandths(splits_.upper), thousandths(splits_.lower),
              thousandths(splits_.middle), thousandths(bench_.display.text_scale),
              static_cast<int>(bench_.reloader.reloads_unasked));
  for (const Tab& tab : tabs_)
    out.appendf("%s=%d,%d\n", tab.name, static_cast<int>(tab.dock), static_cast<int>(tab.in_front));
}

void Layout::read_setting(const char* line) {
  const std::string_view name(line, std::strcspn(line, "="));
  std::array<int, 3> numbers{};
  std::array<float, 3> parts{};
  const char* rest = line + name.size();
  for (size_t index = 0; index < numbers.size() && *rest != '\0'; ++index) {
    char* end = nullptr;
    numbers[index] = static_cast<int>(std::clamp(std::strtol(rest + 1, &end, 10), 0L, 100'000L));
    parts[index] = static_cast<float>(numbers[index]) / 1000;
    rest = end;
  }
  if (name == "Size") bench_.display.resize({numbers[0], numbers[1]});
  if (name == "Splits") splits_ = {clamp_split(parts[0]), clamp_split(parts[1]), clamp_split(parts[2])};
  if (name == "Text" && numbers[0] != 0) bench_.display.text_scale = std::clamp(parts[0], 0.75F, 3.0F);
  if (name == "Reload") bench_.reloader.reloads_unasked = numbers[0] != 0;
  for (Tab& tab : tabs_) {
    if (name != tab.name) continue;
    tab.dock = static_cast<Dock>(std::min(numbers[0], static_cast<int>(Dock::floating)));
    tab.coming_to_front = numbers[1] != 0;
  }
}

bool Layout::has_tabs(Dock dock) const { return std::ranges::count(tabs_, dock, &Tab::dock) != 0; }

void Layout::draw(const Box& box) {
  if (!bench_.display.full_screen()) window_size_ = bench_.display.size();
  for (Tab& tab : tabs_) tab.coming_to_front |= tab.name == bench_.wanted_panel;
  bench_.wanted_panel = {};

  const Box history{{box.from.x, box.to.y - em(4)}, box.to};
  Box upper{box.from, {box.to.x, history.from.y - gap()}};
  if (has_tabs(Dock::below_left) || has_tabs(Dock::below_right)) {
    Box lower;
    std::tie(upper, lower) = cut(upper, &ImVec2::y, splits_.middle, "middle");
    draw_row(lower, splits_.lower, "lower", Dock::below_left, Dock::below_right);
  }
  draw_row(upper, splits_.upper, "upper", std::nullopt, Dock::beside);
  draw_area("history", history, [&] { history_->draw(bench_); });
  for (Tab& tab : tabs_) {
    if (tab.dock == Dock::floating) draw_floating(tab);
  }
}

void Layout::draw_row(const Box& box, float& split, const char* id, std::optional<Dock> left, Dock right) {
  const bool has_left = !left || has_tabs(*left);
  const auto [first, second] =
      has_left && has_tabs(right) ? cut(box, &ImVec2::x, split, id) : std::pair(box, box);
  if (!left) {
    draw_area("screen", first, [&] { screen_->draw(bench_); });
  } else if (has_left) {
    draw_dock(*left, first);
  }
  if (has_tabs(right)) draw_dock(right, second);
}

void Layout::draw_dock(Dock dock, const Box& box) {
  const std::string id = fmt::format("dock {}", static_cast<int>(dock));
  draw_area(id.c_str(), box, [&] {
    if (!ImGui::BeginTabBar("tabs", ImGuiTabBarFlags_FittingPolicyScroll)) return;
    for (Tab& tab : tabs_) {
      if (tab.dock == dock) draw_tab(tab);
    }
    ImGui::EndTabBar();
  });
  if (!ImGui::BeginDragDropTargetCustom({box.from, box.to}, ImGui::GetID(id.c_str()))) return;
  if (const ImGuiPayload* tab = ImGui::AcceptDragDropPayload(dragged_tab))
    tabs_.at(*static_cast<const size_t*>(tab->Data)).move_to(dock);
  ImGui::EndDragDropTarget();
}

void Layout::draw_tab(Tab& tab) {
  const auto [count, urgency] = badge_of(bench_, tab.name);
  // What follows ### identifies the tab while its count changes.
  const std::string label =
      fmt::format("{0}{1}###{0}", tab.name, count > 0 ? "  " + with_separators(static_cast<i64>(count)) : "");
  ImGui::PushStyleColor(ImGuiCol_Text, count > 0 ? urgency : tab.in_front ? colour::text : colour::faint);
  tab.in_front =
      ImGui::BeginTabItem(label.c_str(), nullptr, tab.coming_to_front ? ImGuiTabItemFlags_SetSelected : 0);
  tab.coming_to_front = false;
  ImGui::PopStyleColor();
  if (ImGui::BeginDragDropSource(ImGuiDragDropFlags_SourceNoHoldToOpenOthers)) {
    const size_t index = &tab - tabs_.data();
    ImGui::SetDragDropPayload(dragged_tab, &index, sizeof index);
    text(tab.name);
    ImGui::EndDragDropSource();
  } else if (ImGui::BeginPopupContextItem()) {
    int dock = 0;
    for (const char* place :
         {"Beside the screen", "Below, on the left", "Below, on the right", "In a window of its own"}) {
      if (ImGui::MenuItem(place, nullptr, tab.dock == static_cast<Dock>(dock)))
        tab.move_to(static_cast<Dock>(dock));
      ++dock;
    }
    ImGui::EndPopup();
  }
  if (!tab.in_front) return;
  if (ImGui::BeginChild("panel")) tab.panel->draw(bench_);
  ImGui::EndChild();
  ImGui::EndTabItem();
}

void Layout::draw_floating(Tab& tab) {
  bool open = true;
  ImGui::SetNextWindowSize({em(40), em(22)}, ImGuiCond_FirstUseEver);
  if (tab.coming_to_front) ImGui::SetNextWindowFocus();
  tab.coming_to_front = false;
  ImGui::PushStyleColor(ImGuiCol_WindowBg, colour::panel);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 1);
  const bool seen = ImGui::Begin(tab.name, &open);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  if (seen) tab.panel->draw(bench_);
  ImGui::End();
  if (!open) tab.dock = tab.home;
}

void Layout::Tab::move_to(Dock place) {
  dock = place;
  coming_to_front = true;
}

void Layout::draw_menu() {
  for (Tab& tab : tabs_)
    tab.coming_to_front |= ImGui::MenuItem(tab.name, nullptr, tab.in_front || tab.dock == Dock::floating);
  ImGui::Separator();
  if (!ImGui::MenuItem("Usual layout")) return;
  splits_ = {};
  for (Tab& tab : tabs_) tab.dock = tab.home;
}

}  // namespace beamsim::ui
