#include "debugger_ui/panels/code_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"

namespace beamsim::ui {
namespace {

float dot_margin() { return em(1.2F); }
float cost_margin() { return em(5); }

}  // namespace

void CodeView::draw(Workbench& bench) {
  bench.focus.costs();  // The first survey chooses what to show.
  if (serial_ != bench.focus.code.serial) {
    serial_ = bench.focus.code.serial;
    focused_row_ = load(bench, bench.focus.code.address);
    reveals_ = true;
    counted_.reset();
    marked_.reset();
  }
  draw_header(bench);
  if (!focused_row_) return hint(caption);
  count_costs(bench);
  find_breakpoints(bench);
  const Monospaced font;
  ImGui::SetNextWindowContentSize({width_, 0});
  if (ImGui::BeginChild("listing", {}, false, ImGuiWindowFlags_HorizontalScrollbar)) draw_listing(bench);
  ImGui::EndChild();
}

void CodeView::draw_header(Workbench& bench) {
  Focus& focus = bench.focus;
  const Symbol* function = bench.symbols().function_at(focus.code.address);
  ImGui::SetNextItemWidth(em(13));
  ImGui::SetNextWindowSizeConstraints({em(24), 0}, {em(24), em(26)});
  if (ImGui::BeginCombo("##function", function != nullptr ? function->name.c_str() : "Go to")) {
    draw_function_list(bench);
    ImGui::EndCombo();
  }
  ImGui::SameLine();
  text("Cycles in", colour::faint);
  ImGui::SameLine();
  if (toggle("the frame", !focus.costs_of_line)) focus.costs_of_line = false;
  ImGui::SameLine(0, 1);
  if (toggle(fmt::format("line {}###line", focus.line_number()).c_str(), focus.costs_of_line))
    focus.costs_of_line = true;
  if (!focused_row_) return;
  ImGui::SameLine(0, em(1));
  text(caption, colour::faint);
}

/// The costliest function comes first, which makes the list a profile too.
void CodeView::draw_function_list(Workbench& bench) {
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  const bool entered = filter_.draw("A name or an address");
  std::map<const Symbol*, i64> cycles;
  for (const auto& [pc, cost] : bench.focus.costs()) cycles[bench.symbols().function_at(pc)] += cost.cycles;
  std::vector<const Symbol*> functions;
  for (const Symbol& function : bench.symbols().functions()) {
    if (filter_.admits(function.name)) functions.push_back(&function);
  }
  std::ranges::stable_sort(functions, std::greater(),
                           [&](const Symbol* function) { return cycles[function]; });
  for_visible_rows(functions.size(), [&](size_t row) {
    const ImVec2 at = ImGui::GetCursorScreenPos();
    if (ImGui::Selectable("##function")) bench.focus.code.show(functions[row]->address);
    const i64 spent = cycles[functions[row]];
    if (spent > 0)
      draw_text(at + ImVec2(em(4.5F) - width_of(with_separators(spent)), 0), colour::faint,
                with_separators(spent));
    draw_text(at + ImVec2(em(5.3F), 0), colour::text, functions[row]->name);
  });
  if (!entered) return;
  const bool is_exact = functions.empty() || bench.symbols().address_of(filter_.words());
  bench.notices.attempt([&] {
    bench.focus.code.show(is_exact ? parse_address(bench.symbols(), filter_.words()) : functions[0]->address);
  });
  ImGui::CloseCurrentPopup();
}

void CodeView::count_costs(Workbench& bench) {
  const FrameSurvey::Costs& all = bench.focus.costs();
  const std::pair wanted(bench.focus.revision(), bench.focus.costs_of_line);
  if (counted_ == wanted) return;
  counted_ = wanted;
  costs_.assign(rows(), {});
  max_cycles_ = 1;
  for (const auto& [pc, cost] : all) {
    const std::optional<size_t> row = row_of(bench, pc);
    if (!row) continue;
    Cost& sum = costs_[*row];
    sum = {std::max(sum.runs, cost.runs), sum.cycles + cost.cycles, sum.stalls + cost.stalls};
    max_cycles_ = std::max(max_cycles_, sum.cycles);
  }
}

void CodeView::find_breakpoints(Workbench& bench) {
  if (marked_ == bench.debugger().breakpoints()) return;
  marked_ = bench.debugger().breakpoints();
  breakpoint_ids_.clear();
  for (const auto& [id, breakpoint] : *marked_) {
    for (const u32 address : breakpoint.addresses(bench.symbols())) {
      if (const std::optional<size_t> row = row_of(bench, address)) breakpoint_ids_[*row] = id;
    }
  }
}

void CodeView::draw_listing(Workbench& bench) {
  const float height = em(1.15F);
  const bool is_new = ImGui::IsWindowAppearing() && ImGui::GetScrollY() == 0;
  if (reveals_ || is_new) reveal_row(*focused_row_, height);
  reveals_ = false;
  const std::optional<size_t> running =
      bench.player.playing() ? std::nullopt : row_of(bench, bench.machine().reg(15));
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {ImGui::GetStyle().ItemSpacing.x, 0});
  for_visible_rows(rows(), [&](size_t row) {
    const Box box = room(height);
    const bool hovered = box.claim("row");
    if (row == running) {
      box.fill(with_alpha(colour::beam, 38));
    } else if (hovered || row == focused_row_) {
      box.fill(with_alpha(colour::accent, row == focused_row_ ? 44 : 20));
    }
    draw_margin(row, box);
    const float indent = dot_margin() + cost_margin() + em(0.7F);
    width_ = std::max(width_, indent + draw_row(bench, row, box.from + ImVec2(indent, 1)));
    follow_pointer(bench, row, box);
  });
  ImGui::PopStyleVar();
}

void CodeView::draw_margin(size_t row, const Box& box) const {
  if (const auto id = breakpoint_ids_.find(row); id != breakpoint_ids_.end()) {
    ImGui::GetWindowDrawList()->AddCircleFilled(
        box.from + ImVec2(dot_margin() / 2, box.height() / 2), em(0.35F),
        marked_->at(id->second).enabled ? colour::bad : colour::was_bad);
  }
  const Cost& cost = costs_[row];
  if (cost.runs == 0) return;
  const float right = box.from.x + dot_margin() + cost_margin();
  const auto bar = [&](u32 cycles, ImU32 in) {
    const float width = cost_margin() * static_cast<float>(cycles) / static_cast<float>(max_cycles_);
    Box{{right - width, box.from.y + 1}, {right, box.to.y}}.fill(blend(colour::panel, in, 120));
  };
  bar(cost.cycles, colour::good);
  bar(cost.stalls, colour::orange);
  draw_text({right - width_of(with_separators(cost.cycles)) - 2, box.from.y + 1}, colour::text,
            with_separators(cost.cycles));
}

void CodeView::follow_pointer(Workbench& bench, size_t row, const Box& box) {
  const auto toggle_breakpoint = [&] {
    const auto id = breakpoint_ids_.find(row);
    if (id != breakpoint_ids_.end()) {
      bench.debugger().remove_breakpoint(id->second);
    } else {
      bench.toggle_breakpoint(breakpoint_at(row));
    }
  };
  const float x = ImGui::GetMousePos().x - box.from.x;
  if (const Cost& cost = costs_[row];
      ImGui::IsItemHovered() && x < dot_margin() + cost_margin() && cost.runs > 0) {
    tooltip(fmt::format("{}, {} of them stalls\n{}, {:.1f} cycles each", counted(cost.cycles, "cycle"),
                        with_separators(cost.stalls), counted(cost.runs, "run"),
                        static_cast<double>(cost.cycles) / cost.runs));
  }
  if (ImGui::IsItemClicked() && x < dot_margin() + cost_margin()) toggle_breakpoint();
  if (!ImGui::BeginPopupContextItem()) return;
  if (ImGui::MenuItem("Run to here"))
    bench.notices.attempt([&] { bench.debugger().run_to(breakpoint_at(row)); });
  if (ImGui::MenuItem("Breakpoint", nullptr, breakpoint_ids_.contains(row))) toggle_breakpoint();
  ImGui::EndPopup();
}

}  // namespace beamsim::ui
