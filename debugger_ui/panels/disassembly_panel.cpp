#include <fmt/core.h>

#include <algorithm>

#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/panels/code_view.hpp"
#include "sim/debug/inspection/disassembly.hpp"

namespace beamsim::ui {
namespace {

class DisassemblyPanel : public CodeView {
  std::optional<size_t> load(Workbench& bench, u32 address) override {
    lines_ = disassemble_around(bench.machine(), bench.symbols(), address);
    std::string last_source;
    for (DisassembledLine& line : lines_) {
      const std::optional<SourceLine> source = bench.symbols().line_at(line.address);
      if (!source || !line.remark.empty() || source->brief() == last_source) continue;
      last_source = source->brief();
      line.remark = last_source;
    }
    const std::optional<size_t> row = row_of(bench, address & ~1U);
    caption = row ? "" : fmt::format("There is no memory at {:#010x}.", address);
    return row;
  }

  size_t rows() const override { return lines_.size(); }

  std::optional<size_t> row_of(Workbench& /*bench*/, u32 address) const override {
    const auto line = std::ranges::lower_bound(lines_, address, {}, &DisassembledLine::address);
    return line != lines_.end() && line->address == address ? std::optional(line - lines_.begin())
                                                            : std::nullopt;
  }

  Breakpoint breakpoint_at(size_t row) const override { return Breakpoint::at(lines_[row].address); }

  float draw_row(Workbench& bench, size_t row, ImVec2 at) override {
    const DisassembledLine& line = lines_[row];
    float width = 0;
    const auto field = [&](const std::string& words, ImU32 in) {
      draw_text(at + ImVec2(width, 0), in, words);
      width += width_of(words);
    };
    field(fmt::format("{:08x}  ", line.address), with_alpha(colour::faint, 150));
    field(fmt::format("{:8} ", line.mnemonic), line.mnemonic.starts_with('.') ? colour::faint : colour::cyan);
    field(fmt::format("{:20} ", line.operands), line.target ? colour::accent : colour::text);
    field(line.remark, colour::faint);
    if (line.target && ImGui::IsItemClicked() && ImGui::GetMousePos().x > at.x)
      bench.focus.code.show(*line.target);
    return width;
  }

  std::vector<DisassembledLine> lines_;
};

}  // namespace

std::unique_ptr<Panel> make_disassembly_panel() { return std::make_unique<DisassemblyPanel>(); }

}  // namespace beamsim::ui
