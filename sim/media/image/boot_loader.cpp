#include "sim/media/image/boot_loader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "sim/machine/boards/board_title.hpp"

namespace beamsim {
namespace {

Image read_loader(const SharedBoard& board, const std::string& path) {
  const AddressRange room = board->loader;
  Image loader = load_image(path, {.board = board});
  const auto fits = [&](const Image::Segment& part) { return room.holds(part.address, part.bytes.size()); };
  if (loader.vector_table != room.base || !std::ranges::all_of(loader.segments, fits)) {
    throw UserError(fmt::format("{}: is no boot loader: it must start at {:#010x} and fit in {} KiB", path,
                                room.base, room.size / kib));
  }
  return loader;
}

bool leaves_room_for_loader(const Image& image) {
  const NamedRange flash = image.memory_map().flash;
  const auto is_beneath = [&](const Image::Segment& part) {
    return flash.holds(part.address) && part.address < image.board->program_start();
  };
  return flash.holds(image.vector_table) && std::ranges::none_of(image.segments, is_beneath);
}

}  // namespace

void add_boot_loader(Image& image, const std::string& path) {
  if (image.board->loader.size == 0)
    throw UserError(fmt::format("{} has no boot loader: give it a [loader], or leave out --bootloader",
                                title_of(*image.board)));
  const Image loader = read_loader(image.board, path);
  if (!leaves_room_for_loader(image)) {
    throw UserError(
        fmt::format("{}: a boot loader needs an image in flash from {:#010x} on, and this one is at {:#010x}",
                    path, image.board->program_start(), image.vector_table));
  }
  image.segments.insert(image.segments.begin(), loader.segments.begin(), loader.segments.end());
  image.gaps.insert(image.gaps.begin(), loader.gaps.begin(), loader.gaps.end());
  image.vector_table = image.board->loader.base;
}

bool needs_library(const Image& image) {
  return !image.board->library.empty() && leaves_room_for_loader(image);
}

void add_library(Image& image, const std::string& folder) {
  if (!needs_library(image)) return;
  try {
    image.library = read_loader(image.board, fmt::format("{}/{}", folder, image.board->library)).segments;
  } catch (const UserError& error) {
    throw UserError(
        fmt::format("{}. Programs for the {} call that library: install beamsim again, or give a "
                    "loader with --bootloader",
                    error.what(), image.board->name));
  }
}

}  // namespace beamsim
