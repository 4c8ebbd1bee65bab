#include <algorithm>
#include <filesystem>

#include "debugger_ui/control/reloader.hpp"
#include "debugger_ui/panels/panels.hpp"
#include "sim/media/demos/demos.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

namespace fs = std::filesystem;

class OpenDialog : public Panel {
 public:
  void draw(Workbench& bench) override {
    if (begin_dialog("Open an image", bench.show_open)) {
      if (ImGui::IsWindowAppearing()) {
        list(fs::path(bench.session().files_read().front().path).parent_path());
        ImGui::SetKeyboardFocusHere();
      }
      std::optional<fs::path> chosen;
      if (path_.draw("A folder or a file", em(36))) chosen = path_.words();
      if (ImGui::BeginChild("entries", {em(36), em(20)})) {
        for_visible_rows(names_.size(), [&](size_t row) {
          if (ImGui::Selectable("##entry")) chosen = folder_ / names_[row];
          draw_text(ImGui::GetItemRectMin() + ImVec2(em(0.3F), em(0.15F)),
                    names_[row].ends_with('/') ? colour::accent : colour::text, names_[row]);
        });
      }
      ImGui::EndChild();
      std::error_code ignored;
      if (chosen && fs::is_directory(*chosen, ignored)) {
        list(*chosen);
      } else if (chosen && bench.reloader.open(*chosen)) {
        bench.show_open = false;
      }
    }
    ImGui::End();
  }

 private:
  void list(const fs::path& folder) {
    constexpr size_t max_names = 10'000;
    std::error_code error;
    folder_ = fs::weakly_canonical(folder / ".", error) / "";
    if (folder.empty()) folder_ = fs::current_path(error) / "";
    path_.set(folder_.string());
    names_ = {"../"};
    for (fs::directory_iterator entry(folder_, error);
         !error && entry != end(entry) && names_.size() < max_names; entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (std::error_code ignored; entry->is_directory(ignored)) {
        if (!name.starts_with('.')) names_.push_back(name + '/');
      } else if (is_named_like_a_program(name)) {
        names_.push_back(name);
      }
    }
    std::ranges::sort(names_, {},
                      [](std::string_view name) { return std::pair(!name.ends_with('/'), name); });
  }

  Entry path_;
  fs::path folder_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Panel> make_open_dialog() { return std::make_unique<OpenDialog>(); }

}  // namespace beamsim::ui
