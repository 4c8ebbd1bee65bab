#include "debugger_ui/widgets/theme.hpp"

#include <unistd.h>

#include <cmath>

namespace beamsim::ui {
namespace {

/// The package only recommends the fonts, so ImGui's own stands in for one that is missing.
void load_font(const char* path, float scale) {
  constexpr float size = 15;
  constexpr float built_in_size = 13;
  ImFontAtlas& fonts = *ImGui::GetIO().Fonts;
  if (access(path, R_OK) == 0 && fonts.AddFontFromFileTTF(path, std::round(size * scale)) != nullptr) return;
  ImFontConfig config;
  config.SizePixels = built_in_size * std::round(scale);
  fonts.AddFontDefault(&config);
}

}  // namespace

void apply_theme(float scale) {
  ImGui::GetIO().Fonts->Clear();
  load_font(BEAMSIM_FONT_DIR "/DejaVuSans.ttf", scale);
  load_font(BEAMSIM_FONT_DIR "/DejaVuSansMono.ttf", scale);
  ImGuiStyle& style = ImGui::GetStyle() = {};
  style.WindowPadding = {8, 6};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {8, 5};
  style.CellPadding = {6, 1};
  style.ScrollbarSize = 12;
  style.IndentSpacing = 14;
  style.WindowBorderSize = style.ChildBorderSize = 0;
  style.FrameRounding = style.ChildRounding = style.PopupRounding = style.TabRounding = 4;
  style.ScaleAllSizes(scale);

  const auto paint = [&](ImU32 with, std::initializer_list<ImGuiCol> parts) {
    for (const ImGuiCol part : parts) style.Colors[part] = ImColor(with);
  };
  paint(colour::text, {ImGuiCol_Text});
  paint(colour::faint, {ImGuiCol_TextDisabled});
  paint(colour::background, {ImGuiCol_WindowBg});
  paint(0, {ImGuiCol_ChildBg, ImGuiCol_Tab, ImGuiCol_ScrollbarBg, ImGuiCol_TableHeaderBg});
  paint(colour::panel, {ImGuiCol_PopupBg, ImGuiCol_MenuBarBg});
  paint(colour::control,
        {ImGuiCol_Button, ImGuiCol_TabActive, ImGuiCol_Border, ImGuiCol_Separator, ImGuiCol_Header,
         ImGuiCol_FrameBg, ImGuiCol_TitleBg, ImGuiCol_TableBorderLight, ImGuiCol_TableBorderStrong});
  paint(colour::control_hovered,
        {ImGuiCol_ButtonHovered, ImGuiCol_TabHovered, ImGuiCol_HeaderHovered, ImGuiCol_HeaderActive,
         ImGuiCol_ScrollbarGrab, ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_TitleBgActive});
  paint(colour::accent,
        {ImGuiCol_ButtonActive, ImGuiCol_CheckMark, ImGuiCol_PlotHistogram, ImGuiCol_DragDropTarget});
  paint(with_alpha(colour::text, 8), {ImGuiCol_TableRowBgAlt});
}

bool begin_dialog(const char* title, bool& open) {
  ImGui::SetNextWindowPos(ImGui::GetMainViewport()->GetCenter(), ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::PushStyleColor(ImGuiCol_WindowBg, colour::panel);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 1);
  const bool visible =
      ImGui::Begin(title, &open,
                   ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoCollapse | ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  return visible;
}

void text(std::string_view words, ImU32 in) {
  ImGui::PushStyleColor(ImGuiCol_Text, in);
  ImGui::TextUnformatted(words.data(), words.data() + words.size());
  ImGui::PopStyleColor();
}

}  // namespace beamsim::ui
