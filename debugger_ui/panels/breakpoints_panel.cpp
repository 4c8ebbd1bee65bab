#include <fmt/core.h>

#include <algorithm>

#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/panels/panels.hpp"

namespace beamsim::ui {
namespace {

enum class Form { code, store, load, access, beam };

Breakpoint parse(Form form, const Symbols& symbols, std::string_view words) {
  const size_t mark = words.find_last_of(form == Form::code ? ':' : ',');
  const bool is_pair = mark != std::string_view::npos && !words.substr(0, mark).ends_with(':');
  const std::string_view first = is_pair ? words.substr(0, mark) : words;
  const u32 second = is_pair ? parse_address(symbols, words.substr(mark + 1)) : 0;
  if (form == Form::code && is_pair) return Breakpoint::at(SourceLine{std::string(first), second});
  if (form == Form::code && !first.starts_with('0') && first.find('+') == std::string_view::npos)
    return Breakpoint::in(std::string(first));

  const u32 number = parse_address(symbols, first);
  if (form == Form::code) return Breakpoint::at(number);
  if (form == Form::beam) return Breakpoint::at(BeamPosition{number, second});
  const Symbol* variable = symbols.object_at(number);
  const u32 size = second != 0                                          ? second
                   : variable != nullptr && variable->address == number ? variable->size
                                                                        : 1;
  return Breakpoint::on({number, size, form != Form::store, form != Form::load});
}

class BreakpointsPanel : public Panel {
 public:
  void draw(Workbench& bench) override {
    draw_form(bench);
    Debugger& debugger = bench.debugger();
    for (const Breakpoint& kind : {Breakpoint::on_miss(), Breakpoint::on_hazard()}) {
      if (toggle(("Break on " + kind.describe(bench.symbols())).c_str(), bench.find_breakpoint(kind) != 0,
                 colour::bad))
        bench.toggle_breakpoint(kind);
      ImGui::SameLine();
    }
    ImGui::NewLine();
    if (debugger.breakpoints().empty())
      return hint("A click in the margin of the source or the disassembly sets one too.");
    const Stop& stop = debugger.last_stop();
    ImGui::BeginChild("list");
    for (auto [id, breakpoint] : std::map(debugger.breakpoints())) {
      ImGui::PushID(static_cast<int>(id));
      if (ImGui::Checkbox("##enabled", &breakpoint.enabled))
        debugger.enable_breakpoint(id, breakpoint.enabled);
      ImGui::SameLine();
      if (ImGui::Button("Remove")) debugger.remove_breakpoint(id);
      ImGui::SameLine();
      const bool hit =
          bench.player.halted() && stop.reason == Stop::Reason::breakpoint && stop.breakpoint == id;
      const std::string words = breakpoint.describe(bench.symbols());
      if (breakpoint.kind > Breakpoint::Kind::source_line) {
        text(words, hit ? colour::beam : colour::text);
      } else if (link(words, hit ? colour::beam : colour::accent)) {
        bench.show_code(breakpoint.addresses(bench.symbols()).front());
      }
      ImGui::PopID();
    }
    ImGui::EndChild();
  }

 private:
  void draw_form(Workbench& bench) {
    static constexpr std::array names{"Code", "Store", "Load", "Access", "Beam"};
    ImGui::SetNextItemWidth(em(6));
    ImGui::Combo("##form", &form_, names.data(), names.size());
    const auto form = static_cast<Form>(form_);
    ImGui::SameLine();
    const char* prompt = form == Form::code   ? "function, file.c:42 or 0x08004000"
                         : form == Form::beam ? "line, or line,cycle"
                                              : "variable, or address,bytes";
    const bool entered = place_.draw(prompt, -em(3.7F));
    ImGui::SameLine();
    if ((!ImGui::Button("Add") && !entered) || place_.words().empty()) return;
    if (bench.notices.attempt(
            [&] { bench.debugger().add_breakpoint(parse(form, bench.symbols(), place_.words())); }))
      place_.set("");
  }

  int form_ = 0;
  Entry place_;
};

}  // namespace

std::unique_ptr<Panel> make_breakpoints_panel() { return std::make_unique<BreakpointsPanel>(); }

}  // namespace beamsim::ui
