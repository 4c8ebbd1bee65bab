#pragma once

#include <vector>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/host_card.hpp"

namespace beamsim::card {

// What a folder served as a card may hold.
constexpr size_t max_items = 100'000;
constexpr u64 max_folder_bytes = u64{64} << 30;
constexpr size_t max_path_bytes = 1024;

/// A file or folder of the host that goes on the card.
struct Item {
  std::string path;  ///< Relative to the card. The root's is empty.
  bool is_folder = false;
  FileStamp stamp;
  size_t parent = 0;
  fat::ShortName short_name{};
  std::u16string long_name;  ///< Empty where the short name says it all.

  // `FolderVolume` fills these in.
  u32 first_cluster = 0;  ///< For an empty file, where it would begin.
  u32 clusters = 0;
  std::vector<u8> bytes;  ///< A folder's entries, or a small file once it has been read.
  Path moved_to;          ///< Where the original is, once a save has replaced it.

  /// How many of its parent's entries it takes.
  size_t entries() const {
    return 1 + (long_name.size() + fat::piece::unit_offsets.size() - 1) / fat::piece::unit_offsets.size();
  }
};

/// The root and everything under it, level by level and in the order of their names. What FAT cannot hold is
/// left out with a message, and the paths in `excluded` without one. Throws `UserError` past the limits
/// above.
std::vector<Item> scan_folder(const Path& root, const Notify& notify, const std::set<Path>& excluded);

/// True for the history's own name, and for those of images, which firmware must neither see nor make.
bool is_history(const std::string& name);

}  // namespace beamsim::card
