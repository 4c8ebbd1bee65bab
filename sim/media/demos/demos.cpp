#include "sim/media/demos/demos.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/media/pictures/bitmap.hpp"

namespace beamsim {

std::span<const Demo> demos() {
  static constexpr std::array table{
      Demo{"ember", "ember.bmp", "A game in one picture: a platformer, a runner and a shooter"},
      Demo{"tiles", "tiles.elf", "A tile engine. X adds sprites until lines miss"},
      Demo{"arena", "arena.elf", "A duel for two pads, written in C++"},
      Demo{"lighthouse", "lighthouse.elf", "A scene in 640x480 with little time to spare"},
      Demo{"shard", "shard.elf", "For the uSVC: a bat, a ball and bricks of glass", "usvc"},
  };
  return table;
}

const Demo& default_demo(std::string_view board) {
  const auto found = std::ranges::find(demos(), board, &Demo::board);
  return found != demos().end() ? *found : demos().front();
}

std::string demo_folder() {
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  const fs::path built = program / "firmware";
  return fs::exists(built / demos().front().file, ignored)
             ? built
             : (program / BEAMSIM_INSTALLED_DEMOS).lexically_normal();
}

std::string picture_engine() { return demo_folder() + "/picture.elf"; }

std::string list_demos() {
  std::string text;
  for (const Demo& demo : demos()) text += fmt::format("{:<12}{}\n", demo.name, demo.summary);
  return text + fmt::format(
                    "\nStart one with 'beamsim NAME' or 'beamsim run NAME'.\n"
                    "To paint a game of your own, copy blank.bmp or ember.bmp, and the GIMP palette "
                    "bitbox.gpl, from\n{}\n",
                    demo_folder());
}

bool is_named_like_a_program(const std::string& path) {
  constexpr std::array<std::string_view, 9> endings{".elf", ".axf", ".bin", ".hex", ".ihex",
                                                    ".ihx", ".usc", ".bmp", ".png"};
  return std::ranges::count(endings, ending_of(path)) != 0;
}

Program find_program(const std::string& wanted) {
  std::error_code ignored;
  const auto demo = std::ranges::find(demos(), wanted, &Demo::name);
  const bool bundled = demo != demos().end() && !fs::is_regular_file(wanted, ignored);
  const std::string path = bundled ? fmt::format("{}/{}", demo_folder(), demo->file) : wanted;
  if (!is_picture(path)) return {path};
  return {picture_engine(), path};
}

}  // namespace beamsim
