#pragma once

#include <SDL_rect.h>

#include "debugger_ui/panels/panels.hpp"

struct ImGuiTextBuffer;

namespace beamsim::ui {

/// Divides the window into the screen and three docks of tabs, with splitters between them, above the frame
/// history. A tab can be dragged to another dock, or have a window of its own. All of it is remembered from
/// run to run.
class Layout : NonCopyable {
 public:
  explicit Layout(Workbench& bench);
  ~Layout();

  void draw(const Box& box);
  void draw_picture_only() { screen_->draw(bench_); }
  /// Draws the items of the Panels menu.
  void draw_menu();

 private:
  enum class Dock : u8 { beside, below_left, below_right, floating };
  struct Tab {
    const char* name;
    Dock home;
    std::unique_ptr<Panel> panel;
    Dock dock = home;
    bool in_front = false;
    bool coming_to_front = false;

    void move_to(Dock place);
  };
  /// Where the splitters are, as fractions of the width or the height.
  struct Splits {
    float upper = 0.565F;
    float lower = 0.6F;
    float middle = 0.66F;
  };

  bool has_tabs(Dock dock) const;
  void draw_row(const Box& box, float& split, const char* id, std::optional<Dock> left, Dock right);
  void draw_dock(Dock dock, const Box& box);
  void draw_tab(Tab& tab);
  void draw_floating(Tab& tab);
  void read_setting(const char* line);
  void write_settings(ImGuiTextBuffer& out);

  Workbench& bench_;
  std::unique_ptr<Panel> screen_ = make_screen_panel();
  std::unique_ptr<Panel> history_ = make_history_panel();
  std::vector<Tab> tabs_;
  Splits splits_;
  SDL_Point window_size_;
  std::string settings_path_;
};

void draw_menus(Workbench& bench, Layout& layout);

}  // namespace beamsim::ui
