#pragma once

#include <map>
#include <vector>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/host_card.hpp"

namespace beamsim::card {

/// A file or folder as the firmware has left it on the volume.
struct CardItem {
  bool is_folder = false;
  u32 size = 0;
  std::vector<u32> clusters;
};

/// Lists the files of a folder's volume after firmware has written to it. Nothing in it is trusted: every
/// cluster is visited at most once, and every path is safe to append to a host folder.
class VolumeReader {
 public:
  /// `notify` gets a message for each damaged item and each name that had to be changed, by its path on the
  /// card.
  VolumeReader(const sd::Overlay& contents, const fat::Geometry& geometry, Notify notify);

  /// By path, so a folder comes before what it holds. Damaged items are left out.
  const std::map<std::string, CardItem>& items() const { return items_; }
  bool damaged() const { return damaged_; }
  /// True if the cluster is marked as used although no item holds it.
  bool is_lost(u32 cluster);

 private:
  u32 link_from(u32 cluster);
  bool claim(u32 first, CardItem& item);
  void read_folder(const std::string& path, const CardItem& folder);
  void add(const std::string& folder, const fat::Entry& entry, const std::string& long_name);
  void warn(const std::string& message);
  void report_damage(const std::string& path, std::string_view damage);

  const sd::Overlay& contents_;
  fat::Geometry geometry_;
  Notify notify_;
  std::map<std::string, CardItem> items_;
  std::vector<std::string> unread_folders_;
  std::vector<bool> claimed_;
  unsigned warnings_ = 0;
  bool damaged_ = false;
  u32 table_index_ = 0;
  sd::Sector table_sector_{};
};

}  // namespace beamsim::card
