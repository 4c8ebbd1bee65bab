#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "sim/analysis/wording.hpp"

namespace beamsim::ui {
namespace {

Cycle worst_work(const FrameRecord& frame) { return frame.budget - frame.worst_slack; }
ImU32 colour_of(const FrameRecord& frame) {
  return colour_of_work(worst_work(frame), frame.budget, frame.misses > 0);
}

/// A bar for each frame, as high as the work of its tightest line.
class HistoryPanel : public Panel {
 public:
  void draw(Workbench& bench) override {
    constexpr double min_frames = 600;
    constexpr float range = 1.25F;  // In budgets.
    const std::deque<FrameRecord>& frames = bench.debugger().frames();
    Box box = room();
    draw_caption(bench, box.from);
    box.from.x += em(8.5F);
    box.fill(colour::well);
    const bool hovered = box.claim("frames");
    axis_.place(0, std::max(min_frames, static_cast<double>(frames.size())), box.from.x, box.to.x);
    axis_.follow_pointer(&ImVec2::x, em(1));

    const Clipped clipped(box);
    for (int column = 0; column < static_cast<int>(box.width()); ++column) {
      const float x = box.from.x + static_cast<float>(column);
      const FrameRecord* frame = worst(frames, x, x + 1);
      if (frame == nullptr) break;
      const float budgets =
          static_cast<float>(worst_work(*frame)) / static_cast<float>(std::max(frame->budget, 1U));
      const float top = std::round(box.to.y - std::min(budgets / range, 1.0F) * box.height());
      Box{{x, top}, {x + 1, box.to.y}}.fill(frame->misses > 0 ? colour::bad
                                                              : blend(colour::well, colour_of(*frame), 90));
      Box{{x, top}, {x + 1, top + 1}}.fill(colour_of(*frame));
    }
    const float budget = std::round(box.to.y - box.height() / range);
    Box{{box.from.x, budget}, {box.to.x, budget + 1}}.fill(with_alpha(colour::text, 110));
    if (!bench.player.playing()) {
      const auto past =
          std::ranges::upper_bound(frames, bench.machine().now(), {}, &FrameRecord::end) - frames.begin();
      const float x = std::min(axis_.pixel(static_cast<double>(past)), box.to.x - 2);
      Box{{x, box.from.y}, {x + 2, box.to.y}}.fill(colour::beam);
    }
    if (hovered) follow_pointer(bench, frames);
  }

 private:
  static void draw_caption(Workbench& bench, ImVec2 at) {
    draw_text(at + ImVec2(0, em(0.4F)), colour::faint, "Worst slack");
    if (const FrameRecord* frame = bench.focus.record())
      draw_text(at + ImVec2(0, em(1.7F)), colour_of(*frame), with_separators(frame->worst_slack) + " cycles");
  }

  const FrameRecord* worst(const std::deque<FrameRecord>& frames, float from_x, float to_x) const {
    const auto first = static_cast<std::ptrdiff_t>(std::max(axis_.value(from_x), 0.0));
    if (first >= std::ssize(frames)) return nullptr;
    const auto end =
        std::clamp(static_cast<std::ptrdiff_t>(axis_.value(to_x)), first + 1, std::ssize(frames));
    const auto rank = [](const FrameRecord& frame) {
      return std::pair(frame.misses == 0, frame.worst_slack);
    };
    return &*std::ranges::min_element(frames.begin() + first, frames.begin() + end, {}, rank);
  }

  void follow_pointer(Workbench& bench, const std::deque<FrameRecord>& frames) const {
    // The pointer snaps to the worst frame nearby, since a bar may be only one pixel wide.
    const float reach = axis_.pixels_a_unit() < 4 ? 4 : 0;
    const FrameRecord* frame =
        worst(frames, ImGui::GetMousePos().x - reach, ImGui::GetMousePos().x + reach + 1);
    if (frame == nullptr) return;
    ImGui::BeginTooltip();
    text(fmt::format("frame {}, {}", frame->number, line_name(bench, frame->worst_line)));
    text(describe_work(worst_work(*frame), frame->budget), colour_of(*frame));
    if (frame->misses > 0) text(counted(frame->misses, "missed line"), colour::bad);
    text("Click to go there.", colour::faint);
    ImGui::EndTooltip();
    if (clicked_in_place()) bench.go_to_line(frame->number, frame->worst_line);
  }

  Axis axis_;
};

}  // namespace

std::unique_ptr<Panel> make_history_panel() { return std::make_unique<HistoryPanel>(); }

}  // namespace beamsim::ui
