#pragma once

#include <imgui.h>

#include <string_view>

#include "base/types.hpp"

namespace beamsim::ui {

namespace colour {
constexpr ImU32 background = IM_COL32(15, 17, 22, 255);
constexpr ImU32 panel = IM_COL32(25, 28, 36, 255);
constexpr ImU32 well = IM_COL32(19, 21, 28, 255);  ///< Behind charts.
constexpr ImU32 control = IM_COL32(44, 49, 62, 255);
constexpr ImU32 control_hovered = IM_COL32(60, 68, 86, 255);
constexpr ImU32 text = IM_COL32(222, 226, 234, 255);
constexpr ImU32 faint = IM_COL32(138, 146, 163, 255);
constexpr ImU32 accent = IM_COL32(88, 156, 245, 255);
constexpr ImU32 good = IM_COL32(72, 187, 140, 255);
constexpr ImU32 tight = IM_COL32(236, 184, 72, 255);
constexpr ImU32 bad = IM_COL32(248, 81, 81, 255);
constexpr ImU32 was_bad = IM_COL32(140, 56, 62, 255);
constexpr ImU32 violet = IM_COL32(178, 132, 240, 255);
constexpr ImU32 orange = IM_COL32(240, 140, 76, 255);
constexpr ImU32 cyan = IM_COL32(86, 204, 226, 255);
constexpr ImU32 pink = IM_COL32(232, 120, 180, 255);
constexpr ImU32 beam = IM_COL32(255, 244, 170, 255);  ///< Marks the moment at which the machine has halted.
}  // namespace colour

constexpr ImU32 with_alpha(ImU32 rgb, u8 alpha) {
  return merge_bits(rgb, IM_COL32(0, 0, 0, alpha), IM_COL32_A_MASK);
}
/// `part` is from 0, for all of `from`, to 256.
constexpr ImU32 blend(ImU32 from, ImU32 to, u32 part) {
  const auto lanes = [&](u32 mask) {
    return (((from & mask) * (256 - part) + (to & mask) * part) >> 8) & mask;
  };
  return lanes(0xFF00FF) | lanes(0x00FF00) | IM_COL32_A_MASK;
}
/// Red for a miss, and amber with less than a tenth of the budget to spare.
constexpr ImU32 colour_of_work(Cycle work, Cycle budget, bool missed, ImU32 otherwise = colour::good) {
  return missed ? colour::bad : work > budget - budget / 10 ? colour::tight : otherwise;
}

inline ImVec2 operator+(ImVec2 a, ImVec2 b) { return {a.x + b.x, a.y + b.y}; }
inline ImVec2 operator-(ImVec2 a, ImVec2 b) { return {a.x - b.x, a.y - b.y}; }

/// Sets the fonts and the style, between frames. `scale` is 1 on an ordinary screen.
void apply_theme(float scale);

/// Sizes are given in heights of the font, so that they follow the screen's scale.
inline float em(float count) { return static_cast<float>(static_cast<int>(count * ImGui::GetFontSize())); }

/// Text is of fixed width while one of these lives.
struct Monospaced : NonCopyable {
  Monospaced() { ImGui::PushFont(ImGui::GetIO().Fonts->Fonts.back()); }
  ~Monospaced() { ImGui::PopFont(); }
};

/// `ImGui::Begin` for a small window in the middle of the others.
bool begin_dialog(const char* title, bool& open);

/// Shows the words as they are: they may come from firmware, so they are never taken for a format.
void text(std::string_view words, ImU32 in = colour::text);

}  // namespace beamsim::ui
