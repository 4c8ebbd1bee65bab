#pragma once

#include "debugger_ui/widgets/widgets.hpp"

namespace beamsim::ui {

/// Finds the parts of the window that look different from one drawing to the next. Without a graphics card,
/// drawing the rest again would cost more than the console does.
class Damage {
 public:
  /// Boxes that cover all that differs from the drawing before. They may overlap.
  std::vector<Box> find(const ImDrawData& drawing);
  /// What was drawn is lost, so the next drawing differs everywhere.
  void forget() { before_.clear(); }

 private:
  void add(const ImDrawList& list, const ImDrawCmd& command);

  size_t columns_ = 0;
  // For each tile, row by row, a hash of the triangles that may touch it.
  std::vector<u64> tiles_;
  std::vector<u64> before_;
};

}  // namespace beamsim::ui
