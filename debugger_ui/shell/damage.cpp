#include "debugger_ui/shell/damage.hpp"

#include <imgui_internal.h>

#include <algorithm>
#include <bit>

namespace beamsim::ui {
namespace {

constexpr float tile_size = 32;

size_t tile_at(float pixel) { return static_cast<size_t>(std::max(pixel, 0.0F) / tile_size); }

u64 mixed(u64 hash, u64 value) {
  constexpr u64 golden_ratio = 0x9E37'79B9'7F4A'7C15;
  return std::rotl((hash ^ value) * golden_ratio, 29);
}
u64 mixed(u64 hash, ImVec2 point) { return mixed(hash, std::bit_cast<u64>(point)); }

/// Each box costs a pass over the drawing, so a tile joins one that is near.
void cover(std::vector<Box>& boxes, const Box& tile) {
  const ImVec2 reach{2 * tile_size, 1};
  const auto near = std::ranges::find_if(boxes, [&](const Box& box) {
    return ImRect(box.from - reach, box.to + reach).Overlaps({tile.from, tile.to});
  });
  if (near == boxes.end()) return boxes.push_back(tile);
  *near = {ImMin(near->from, tile.from), ImMax(near->to, tile.to)};
}

}  // namespace

void Damage::add(const ImDrawList& list, const ImDrawCmd& command) {
  const ImRect clip(command.ClipRect);
  const u64 setting = mixed(mixed(Texture::revision_of(command.TextureId), clip.Min), clip.Max);
  const size_t rows = tiles_.size() / columns_;
  for (unsigned first = 0; first < command.ElemCount; first += 3) {
    u64 hash = setting;
    ImRect bounds(clip.Max, clip.Min);
    for (const ImDrawIdx index : std::span(list.IdxBuffer.Data + command.IdxOffset + first, 3)) {
      const ImDrawVert& corner = list.VtxBuffer.Data[command.VtxOffset + index];
      hash = mixed(mixed(mixed(hash, corner.pos), corner.uv), corner.col);
      bounds.Add(corner.pos);
    }
    bounds.ClipWithFull(clip);
    const size_t end_row = std::min(tile_at(bounds.Max.y) + 1, rows);
    const size_t end_column = std::min(tile_at(bounds.Max.x) + 1, columns_);
    for (size_t row = tile_at(bounds.Min.y); row < end_row; ++row) {
      for (size_t column = tile_at(bounds.Min.x); column < end_column; ++column) {
        u64& tile = tiles_[row * columns_ + column];
        tile = mixed(tile, hash);
      }
    }
  }
}

std::vector<Box> Damage::find(const ImDrawData& drawing) {
  columns_ = tile_at(drawing.DisplaySize.x) + 1;
  tiles_.assign(columns_ * (tile_at(drawing.DisplaySize.y) + 1), mixed(0, drawing.DisplaySize));
  for (const ImDrawList* list : std::span(drawing.CmdLists, drawing.CmdListsCount)) {
    for (const ImDrawCmd& command : list->CmdBuffer) add(*list, command);
  }
  std::vector<Box> boxes;
  for (size_t index = 0; index < tiles_.size(); ++index) {
    if (before_.size() == tiles_.size() && before_[index] == tiles_[index]) continue;
    const size_t row = index / columns_;
    const ImVec2 from{static_cast<float>(index % columns_) * tile_size, static_cast<float>(row) * tile_size};
    cover(boxes, {from, from + ImVec2(tile_size, tile_size)});
  }
  std::swap(before_, tiles_);
  return boxes;
}

}  // namespace beamsim::ui
