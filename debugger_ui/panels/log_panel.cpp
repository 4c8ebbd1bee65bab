#include "debugger_ui/control/player.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

void draw_finding(Workbench& bench, const Finding& finding) {
  text(severity_name(finding.severity),
       finding.severity == Finding::Severity::hazard ? colour::bad : colour::accent);
  ImGui::SameLine(em(3.7F));
  ImGui::BeginGroup();
  ImGui::PushTextWrapPos();
  text(finding.message);
  ImGui::PopTextWrapPos();
  if (finding.pc == 0) {
    text("No instruction is known", colour::faint);
  } else if (link(bench.symbols().describe(finding.pc))) {
    bench.show_code(finding.pc);
  }
  if (finding.time >= bench.debugger().oldest().cycle && finding.time <= bench.debugger().present().cycle) {
    ImGui::SameLine(0, em(1));
    if (link("Go to that moment")) bench.player.go_to(finding.time);
  }
  ImGui::EndGroup();
}

/// The findings, and below them what the firmware has printed.
class LogPanel : public Panel {
 public:
  void draw(Workbench& bench) override {
    const bool follows = ImGui::GetScrollY() >= ImGui::GetScrollMaxY();
    for (const Finding& finding : bench.session().findings()) draw_finding(bench, finding);
    if (bench.session().findings().empty()) hint("No hazards, and no use of hardware that is not modelled.");
    ImGui::Separator();
    const std::deque<std::string>& output = bench.player.recent_output();
    if (output.empty()) return hint("Text from semihosting and the serial port appears here.");
    const Monospaced font;
    for_visible_rows(output.size(), [&](size_t row) { text(output[row]); });
    if (follows) ImGui::SetScrollHereY(1);
  }
};

}  // namespace

std::unique_ptr<Panel> make_log_panel() { return std::make_unique<LogPanel>(); }

}  // namespace beamsim::ui
