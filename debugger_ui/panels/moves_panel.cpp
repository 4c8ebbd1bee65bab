#include <fmt/core.h>

#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/report/move_summary.hpp"
#include "sim/testing/advice/move_trials.hpp"

namespace beamsim::ui {
namespace {

/// What moving a variable or function to another memory would save on the line in view.
class MovesPanel : public Panel {
 public:
  void draw(Workbench& bench) override {
    if (bench.symbols().empty())
      return hint("With symbols, this tries variables and functions in other memories.");
    // The trials take a few tenths of a second, which would be felt in play.
    if (!bench.debugger().moving()) follow_focus(bench);
    const std::optional<LineWork> tightest = bench.session().timing().tightest();
    ImGui::BeginDisabled(!tightest || bench.debugger().frame(tightest->frame) == nullptr);
    if (ImGui::SmallButton("Go to the tightest line")) bench.go_to_line(tightest->frame, tightest->name.line);
    ImGui::EndDisabled();
    ImGui::SameLine();
    if (!advice_) return text("Pause to try moves to other memories on the line in view.", colour::faint);
    text(describe(advice_->line), colour::faint);

    ImGui::PushTextWrapPos();
    if (advice_->measured.empty()) text("No move that fits would make this line much quicker.");
    for (const MeasuredMoves& measured : advice_->measured) draw_trial(measured);
    ImGui::PopTextWrapPos();
  }

 private:
  static void draw_trial(const MeasuredMoves& measured) {
    text(describe(measured));
    if (measured.moves.size() != 1) return;
    const std::string code = line_of_c(measured.moves.front());
    ImGui::PushID(&measured);
    if (ImGui::SmallButton("Copy")) ImGui::SetClipboardText(code.c_str());
    ImGui::PopID();
    ImGui::SameLine();
    text(code, colour::accent);
  }

  void follow_focus(Workbench& bench) {
    const LineSurvey* line = bench.focus.line();
    const unsigned number = bench.focus.line_number();
    const LineTiming& timing = bench.session().timing();
    if (line == nullptr || !line->call || line->call->ended == never || number >= timing.lines().size())
      return advice_.reset();
    const FrameSurvey& frame = *bench.focus.frame();
    const LineWork work{frame.video.number, timing.name_of(number), line->call->work(),
                        line->call->budget(frame.video.mode.line_cycles), line->call->raised};
    if (advice_ && advice_->line.raised == work.raised && advice_->line.cycles == work.cycles) return;

    advice_.reset();
    bench.debugger().replay(
        frame.start, frame.start + 1, [&](Machine& machine, const std::function<void()>& /*run*/) {
          const std::vector<MoveAdvice> found = try_moves(bench.session(), {{work, save_state(machine)}});
          if (!found.empty()) advice_ = found.front();
        });
  }

  std::optional<MoveAdvice> advice_;
};

}  // namespace

std::unique_ptr<Panel> make_moves_panel() { return std::make_unique<MovesPanel>(); }

}  // namespace beamsim::ui
