#pragma once

#include <vector>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/host_card.hpp"
#include "sim/media/card/host_file.hpp"

namespace beamsim::card {

// What a folder served as a card may hold.
constexpr size_t max_items = 100'000;
constexpr u64 max_folder_bytes = u64{64} << 30;
constexpr size_t max_path_bytes = 1024;

/// A file or folder of the host that goes on the card.
struct Item {
  std::string path;  ///< From the card's root, whose own is empty.
  bool is_folder = false;
  Stamp stamp;
  size_t parent = 0;
  fat::ShortName short_name{};
  std::u16string long_name;  ///< Empty where the short name says it all.

  /// How many of its parent's entries it takes.
  size_t entries() const {
    return 1 + (long_name.size() + fat::piece::unit_offsets.size() - 1) / fat::piece::unit_offsets.size();
  }
};

/// The root and everything under it, level by level and in the order of their names. What FAT cannot hold is
/// left out with a message, and the paths in `left_off` without one. Throws `UserError` past the limits
/// above.
std::vector<Item> scan_folder(const Path& root, const Tell& tell, const std::set<Path>& left_off);

/// True for the history's own name, and for those of images, which firmware must neither see nor make.
bool is_history(const std::string& name);
std::string joined(const std::string& folder, const std::string& name);

}  // namespace beamsim::card
