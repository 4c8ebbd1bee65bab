#include <fmt/core.h>

#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "sim/debug/inspection/disassembly.hpp"

namespace beamsim::ui {
namespace {

class MemoryPanel : public Panel {
 public:
  void draw(Workbench& bench) override {
    Focus::Place& place = bench.focus.memory;
    const MemoryMap& memories = bench.machine().memory_map();
    if (place.serial == 0) place.show(memories.sram.base);
    if (address_.draw("A name or an address", em(12)))
      bench.notices.attempt([&] { place.show(parse_address(bench.symbols(), address_.words())); });
    for (const NamedRange& memory : memories.all()) {
      if (memory.size == 0) continue;
      ImGui::SameLine(0, em(0.3F));
      if (toggle(std::string(memory.name).c_str(), memory.holds(place.address))) place.show(memory.base);
    }
    ImGui::SameLine(0, em(0.3F));
    if (toggle("stack", false)) place.show(bench.machine().reg(13));
    ImGui::SameLine();
    for (const unsigned size : {1, 2, 4}) {
      ImGui::SameLine(0, size == 1 ? em(1) : 1);
      if (toggle(fmt::format("{} bit", 8 * size).c_str(), size == item_size_)) item_size_ = size;
    }
    const Monospaced font;
    if (ImGui::BeginChild("bytes")) draw_rows(bench);
    ImGui::EndChild();
  }

 private:
  void draw_rows(Workbench& bench) {
    constexpr u32 page = 0x1000;
    const Focus::Place& place = bench.focus.memory;
    const NamedRange elsewhere{{place.address & ~(page - 1), page}};
    const NamedRange memory = bench.machine().memory_map().holding(place.address).value_or(elsewhere);
    constexpr float letters_in_long_row = 70;
    const u32 row_bytes = ImGui::GetContentRegionAvail().x < width_of("0") * letters_in_long_row ? 8 : 16;
    if (serial_ != place.serial)
      reveal_row((place.address - memory.base) / row_bytes, ImGui::GetTextLineHeightWithSpacing());
    serial_ = place.serial;
    for_visible_rows(memory.size / row_bytes, [&](size_t row) {
      const u32 first = memory.base + static_cast<u32>(row) * row_bytes;
      text(fmt::format("{:08x}", first), colour::faint);
      std::string letters;
      for (u32 offset = 0; offset < row_bytes; offset += item_size_)
        draw_item(bench, first + offset, letters);
      ImGui::SameLine();
      text(letters, colour::faint);
    });
  }

  void draw_item(Workbench& bench, u32 address, std::string& letters) const {
    const std::optional<u64> value = peek_bytes(bench.machine(), address, item_size_);
    const bool sought = bench.focus.memory.address - address < item_size_;
    ImGui::SameLine(0, em(address % 4 == 0 ? 0.6F : 0.3F));
    text(value ? fmt::format("{:0{}x}", *value, 2 * item_size_) : std::string(size_t{2} * item_size_, '-'),
         sought                   ? colour::beam
         : value.value_or(0) == 0 ? with_alpha(colour::faint, 150)
                                  : colour::text);
    if (sought) Box{ImGui::GetItemRectMin(), ImGui::GetItemRectMax()}.fill(with_alpha(colour::beam, 40));
    if (ImGui::IsItemHovered())
      tooltip(fmt::format("{}\n{}", address_name(bench, address), value.value_or(0)));
    ImGui::PushID(static_cast<int>(address));
    offer_menu(bench, {address, item_size_});
    ImGui::PopID();
    for (unsigned index = 0; index < item_size_; ++index) {
      const auto byte = static_cast<u8>(value.value_or(0) >> (8 * index));
      letters += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    }
  }

  Entry address_;
  unsigned item_size_ = 1;
  u64 serial_ = 0;
};

}  // namespace

std::unique_ptr<Panel> make_memory_panel() { return std::make_unique<MemoryPanel>(); }

}  // namespace beamsim::ui
