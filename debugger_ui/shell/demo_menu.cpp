#include "debugger_ui/panels/panels.hpp"
#include "sim/media/demos/demos.hpp"

namespace beamsim::ui {

void draw_demo_items(Workbench& bench) {
  for (const Demo& demo : demos()) {
    const std::string name(demo.name), summary(demo.summary);
    if (ImGui::MenuItem(name.c_str(), summary.c_str(), bench.session().options().path == name))
      bench.open(name);
  }
}

}  // namespace beamsim::ui
