#pragma once

#include "debugger_ui/panels/panels.hpp"
#include "sim/debug/inspection/frame_survey.hpp"

namespace beamsim::ui {

/// What the source and the disassembly share: they follow the focus, and have breakpoints and cycles in a
/// margin.
class CodeView : public Panel {
 public:
  void draw(Workbench& bench) final;

 protected:
  using Cost = FrameSurvey::Cost;

  /// Loads the code around `address`. Returns that address's row, or nothing if there is no listing.
  virtual std::optional<size_t> load(Workbench& bench, u32 address) = 0;
  virtual size_t rows() const = 0;
  virtual std::optional<size_t> row_of(Workbench& bench, u32 address) const = 0;
  virtual Breakpoint breakpoint_at(size_t row) const = 0;
  /// Draws the code of a row, and returns its width.
  virtual float draw_row(Workbench& bench, size_t row, ImVec2 at) = 0;

  std::string caption;  ///< The title of the listing, or why there is none.

 private:
  void draw_header(Workbench& bench);
  void draw_function_list(Workbench& bench);
  void count_costs(Workbench& bench);
  void find_breakpoints(Workbench& bench);
  void draw_listing(Workbench& bench);
  void draw_margin(size_t row, const Box& box) const;
  void follow_pointer(Workbench& bench, size_t row, const Box& box);

  u64 serial_ = 0;
  std::optional<size_t> focused_row_;
  bool reveals_ = false;
  float width_ = 0;
  Entry filter_;

  std::optional<std::pair<u64, bool>> counted_;  // The focus's revision and scope.
  std::vector<Cost> costs_;                      // By row.
  u32 max_cycles_ = 0;
  std::optional<std::map<unsigned, Breakpoint>> marked_;
  std::map<size_t, unsigned> breakpoint_ids_;  // By row.
};

}  // namespace beamsim::ui
