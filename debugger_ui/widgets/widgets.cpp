#include "debugger_ui/widgets/widgets.hpp"

#include <SDL_opengl.h>
#include <imgui_internal.h>

#include <algorithm>
#include <cmath>

namespace beamsim::ui {

bool Box::claim(const char* id) const {
  ImGui::SetCursorScreenPos(from);
  ImGui::InvisibleButton(id, {std::max(width(), 1.0F), std::max(height(), 1.0F)});
  return ImGui::IsItemHovered();
}

Box room(float height) {
  const ImVec2 from = ImFloor(ImGui::GetCursorScreenPos());
  const ImVec2 size = ImGui::GetContentRegionAvail();
  return {from, from + ImFloor(ImMax({size.x, height > 0 ? height : size.y}, {1, 1}))};
}

Texture::Texture() { glGenTextures(1, &name_); }

Texture::~Texture() { glDeleteTextures(1, &name_); }

void Texture::upload(unsigned width, std::span<const ImU32> texels) {
  const size_t height = texels.size() / std::max(width, 1U);
  size_ = {static_cast<float>(width), static_cast<float>(height)};
  glBindTexture(GL_TEXTURE_2D, name_);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, static_cast<GLsizei>(width), static_cast<GLsizei>(height), 0,
               GL_RGBA, GL_UNSIGNED_BYTE, texels.data());
}

// A software renderer is much quicker with one filter for both directions, and without blending.
void Texture::draw(const Box& box) const {
  const GLint filter = size_.x > box.width() + 1 || size_.y > box.height() + 1 ? GL_LINEAR : GL_NEAREST;
  glBindTexture(GL_TEXTURE_2D, name_);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.AddCallback([](const ImDrawList*, const ImDrawCmd*) { glDisable(GL_BLEND); }, nullptr);
  canvas.AddImage(reinterpret_cast<ImTextureID>(std::uintptr_t{name_}), box.from, box.to);
  canvas.AddCallback([](const ImDrawList*, const ImDrawCmd*) { glEnable(GL_BLEND); }, nullptr);
}

void Axis::place(double low, double high, float from, float to) {
  low_ = low;
  range_ = std::max(high - low, 1.0);
  from_ = from;
  to_ = std::max(to, from + 1);
}

float Axis::pixel(double value) const {
  // What is far outside is kept near, where single precision is exact.
  constexpr double overhang = 4096;
  return static_cast<float>(
      std::floor(std::clamp(from_ + (value - first()) * pixels_a_unit(), from_ - overhang, to_ + overhang)));
}

std::vector<i64> Axis::ticks(float spacing) const {
  i64 step = 1;
  for (unsigned round = 0; static_cast<double>(step) * pixels_a_unit() < spacing; ++round)
    step = round % 3 == 1 ? step / 2 * 5 : step * 2;
  std::vector<i64> values;
  for (i64 at = std::llround(std::ceil(first() / static_cast<double>(step))) * step;
       static_cast<double>(at) <= value(to_); at += step)
    values.push_back(at);
  return values;
}

void Axis::follow_pointer(float ImVec2::*side, double max_pixels_a_unit) {
  const ImGuiIO& io = ImGui::GetIO();
  const double length = to_ - from_;
  ImGui::SetItemUsingMouseWheel();
  if (ImGui::IsItemHovered() && io.MouseWheel != 0) {
    constexpr double a_notch = 0.7;
    const double size = std::min(
        std::max(size_ * std::pow(a_notch, io.MouseWheel), size_ * pixels_a_unit() / max_pixels_a_unit), 1.0);
    start_ += (io.MousePos.*side - from_) / length * (size_ - size);
    size_ = size;
  }
  if (ImGui::IsItemActive() && ImGui::IsMouseDragging(ImGuiMouseButton_Left))
    start_ -= io.MouseDelta.*side / length * size_;
  start_ = std::clamp(start_, 0.0, 1 - size_);
}

bool clicked_in_place() {
  return ImGui::IsItemDeactivated() && ImGui::IsItemHovered() &&
         !ImGui::IsMouseDragPastThreshold(ImGuiMouseButton_Left);
}

void draw_text(ImVec2 at, ImU32 in, std::string_view words) {
  if (!words.empty())
    ImGui::GetWindowDrawList()->AddText(ImFloor(at), in, words.data(), words.data() + words.size());
}

float width_of(std::string_view words) {
  return words.empty() ? 0 : ImGui::CalcTextSize(words.data(), words.data() + words.size()).x;
}

void flow(float width, float gap) {
  ImGui::SameLine(0, gap);
  if (ImGui::GetContentRegionAvail().x < width) ImGui::NewLine();
}

void legend(ImU32 in, std::string_view words, bool flows) {
  if (flows) flow(em(1) + width_of(words), em(0.8F));
  const ImVec2 at = ImGui::GetCursorScreenPos();
  ImGui::GetWindowDrawList()->AddRectFilled(at + ImVec2(0, em(0.2F)), at + ImVec2(em(0.7F), em(0.9F)), in, 2);
  draw_text(at + ImVec2(em(1), 0), colour::faint, words);
  ImGui::Dummy({em(1) + width_of(words), em(1)});
}

void hint(std::string_view words) {
  ImGui::PushTextWrapPos();
  text(words, colour::faint);
  ImGui::PopTextWrapPos();
}

void tooltip(std::string_view words) {
  if (!ImGui::IsItemHovered()) return;
  ImGui::BeginTooltip();
  text(words);
  ImGui::EndTooltip();
}

bool link(std::string_view words, ImU32 in) {
  text(words, in);
  if (!ImGui::IsItemHovered()) return false;
  const ImVec2 end = ImGui::GetItemRectMax();
  Box{{ImGui::GetItemRectMin().x, end.y - 1}, end}.fill(in);
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  return ImGui::IsItemClicked();
}

bool toggle(const char* label, bool on, ImU32 in) {
  ImGui::PushStyleColor(ImGuiCol_Button,
                        on ? blend(colour::control, in, 70) : blend(colour::panel, colour::control, 150));
  ImGui::PushStyleColor(ImGuiCol_Text, on ? blend(in, colour::text, 110) : colour::faint);
  const bool pressed = ImGui::SmallButton(label);
  ImGui::PopStyleColor(2);
  return pressed;
}

bool begin_table(const char* id, std::initializer_list<std::pair<const char*, float>> columns) {
  if (!ImGui::BeginTable(id, static_cast<int>(columns.size()),
                         ImGuiTableFlags_ScrollY | ImGuiTableFlags_RowBg | ImGuiTableFlags_Resizable |
                             ImGuiTableFlags_NoBordersInBody | ImGuiTableFlags_NoSavedSettings |
                             ImGuiTableFlags_PadOuterX)) {
    return false;
  }
  for (const auto& [heading, width] : columns)
    ImGui::TableSetupColumn(heading,
                            width > 0 ? ImGuiTableColumnFlags_WidthFixed : ImGuiTableColumnFlags_WidthStretch,
                            em(width));
  ImGui::TableSetupScrollFreeze(0, 1);
  ImGui::TableNextRow();
  ImGui::TableSetBgColor(ImGuiTableBgTarget_RowBg0, colour::panel);
  for (const auto& [heading, width] : columns) cell(heading, colour::faint);
  return true;
}

void cell(std::string_view words, ImU32 in) {
  ImGui::TableNextColumn();
  text(words, in);
}

void reveal_row(size_t row, float height) {
  const float top = static_cast<float>(row) * height;
  const float seen = ImGui::GetWindowHeight();
  if (top < ImGui::GetScrollY() + height || top > ImGui::GetScrollY() + seen - 3 * height)
    ImGui::SetScrollY(std::max(top - std::floor(seen / 3 / height) * height, 0.0F));
}

bool Entry::draw(const char* prompt, float width) {
  ImGui::PushID(this);
  ImGui::SetNextItemWidth(width != 0 ? width : -1);
  const bool entered = ImGui::InputTextWithHint("", prompt, letters.data(), letters.size(),
                                                ImGuiInputTextFlags_EnterReturnsTrue);
  // While it is being typed in, no other item would open its menu.
  if (ImGui::IsItemActive() && ImGui::IsMouseClicked(ImGuiMouseButton_Right)) ImGui::ClearActiveID();
  ImGui::PopID();
  return entered;
}

void Entry::set(std::string_view to) { letters[to.copy(letters.data(), letters.size() - 1)] = '\0'; }

bool Entry::admits(std::string_view name) const {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return words().empty() || !std::ranges::search(name, words(), {}, lower, lower).empty();
}

}  // namespace beamsim::ui
