#pragma once

#include <span>
#include <string>
#include <string_view>

namespace beamsim {

struct Demo {
  std::string_view name, file, summary;
  std::string_view board = "bitbox";
};

std::span<const Demo> demos();
/// Returns the first demo for that board, or else the first of all.
const Demo& default_demo(std::string_view board);
/// The demos are beside the program in its build folder, or where `cmake --install` put them.
std::string demo_folder();
/// The image that plays the pictures in a card's folder `levels`.
std::string picture_engine();
/// A table of the demos, and where the files for making a picture game are.
std::string list_demos();

/// What to put in the console.
struct Program {
  std::string image;
  std::string picture;  ///< A game for the SD card, if `image` is the engine that plays it.
};

/// True if its ending is a usual one for an image or a picture.
bool is_named_like_a_program(const std::string& path);

/// `wanted` is the path of an image or a picture, or a demo's name if no file has it. Reads no more than the
/// file's first bytes, and leaves any complaint about it to whoever loads it.
Program find_program(const std::string& wanted);

}  // namespace beamsim
