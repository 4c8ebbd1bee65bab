#include "sim/media/card/folder/folder_scan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "sim/media/card/folder/fat_names.hpp"
#include "sim/media/card/history.hpp"

namespace beamsim::card {
namespace {

class Scanner {
 public:
  Scanner(const Path& root, const Notify& notify, const std::set<Path>& excluded)
      : root_(root), notify_(notify), excluded_(excluded) {}

  std::vector<Item> scan() {
    items_.push_back({.is_folder = true});
    for (size_t index = 0; index < items_.size(); ++index) {
      if (items_[index].is_folder) add_children(index);
    }
    return std::move(items_);
  }

 private:
  void check_limits() const {
    if (seen_ <= max_items && bytes_ <= max_folder_bytes) return;
    throw UserError(fmt::format("{}: too large for an SD card: the limits are {} files and {} GiB",
                                root_.string(), max_items, max_folder_bytes >> 30));
  }

  /// Pairs each name with its upper-case form, and sorts by that, since FAT ignores case.
  std::vector<std::pair<std::string, std::string>> names_in(const Path& folder) {
    std::vector<std::pair<std::string, std::string>> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      if (!is_history(name) && !excluded_.contains(entry.path())) names.emplace_back(upper_case(name), name);
      ++seen_;
      check_limits();
    }
    std::ranges::sort(names);
    return names;
  }

  /// Fills in the item's kind and stamp, or says why it cannot go on the card.
  std::optional<std::string_view> examine(Item& item) const {
    if (item.path.size() > max_path_bytes) return "its path is longer than 1024 bytes";
    const Path path = root_ / item.path;
    if (const auto stamp = stamp_of(path)) {
      item.stamp = *stamp;
    } else if (fs::is_symlink(path)) {
      return "FAT has no links, and they are not followed";
    } else if (fs::is_directory(path)) {
      item.is_folder = true;
    } else {
      return "it is neither a file nor a folder";
    }
    if (item.stamp.size > std::numeric_limits<u32>::max()) return "FAT files are smaller than 4 GiB";
    if (!is_readable(path)) return "it cannot be read";
    return std::nullopt;
  }

  void add_children(size_t parent) {
    const std::string folder = items_[parent].path;
    const auto names = names_in(root_ / folder);
    ShortNames short_names;
    for (const auto& [upper, name] : names) short_names.reserve(name);

    std::string_view previous;
    size_t entries = 2;  // The dot entries.
    for (const auto& [upper, name] : names) {
      Item item{.path = Path(folder) / name, .parent = parent};
      auto problem = name_problem(name);
      if (!problem) problem = examine(item);
      if (!problem && upper == previous) problem = "to FAT, which ignores case, another has the same name";
      if (!problem) {
        item.short_name = short_names.assign(name);
        if (to_text(item.short_name) != name) item.long_name = to_utf16(name).value_or(u"");
        if (entries + item.entries() > fat::max_folder_entries) problem = "a FAT folder has no more room";
      }
      if (problem) {
        notify_(fmt::format("{}: left off the card: {}", (root_ / item.path).string(), *problem));
        continue;
      }
      previous = upper;
      entries += item.entries();
      bytes_ += item.stamp.size;
      check_limits();
      items_.push_back(std::move(item));
    }
  }

  const Path& root_;
  const Notify& notify_;
  const std::set<Path>& excluded_;
  std::vector<Item> items_;
  size_t seen_ = 0;
  u64 bytes_ = 0;
};

}  // namespace

std::vector<Item> scan_folder(const Path& root, const Notify& notify, const std::set<Path>& excluded) {
  return Scanner(root, notify, excluded).scan();
}

bool is_history(const std::string& name) {
  static const std::string suffix = upper_case(std::string(history_suffix));
  return upper_case(name).ends_with(suffix);
}

}  // namespace beamsim::card
