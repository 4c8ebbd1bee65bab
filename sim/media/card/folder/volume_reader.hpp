#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/host_card.hpp"

namespace beamsim::card {

/// Lists the files of a folder's volume after firmware has written to it. Nothing in it is trusted: every
/// cluster is visited at most once, and every path is safe to append to a host folder.
class VolumeReader {
 public:
  struct Found {
    bool is_folder = false;
    u32 size = 0;
    std::vector<u32> clusters;
  };

  /// `tell` hears of each damaged item and each name that had to be changed, by its path on the card.
  VolumeReader(const sd::Overlay& contents, const fat::Geometry& geometry, Tell tell);

  /// By path, so a folder comes before what it holds. Damaged items are left out.
  const std::map<std::string, Found>& items() const { return items_; }
  bool damaged() const { return damaged_; }
  /// True if the cluster is marked as used although no item holds it.
  bool is_lost(u32 cluster);

 private:
  u32 link_from(u32 cluster);
  bool claim(u32 first, Found& item);
  void read_folder(const std::string& path, const Found& folder);
  void add(const std::string& folder, const fat::Entry& entry, const std::string& long_name);
  void report_damage(const std::string& path, std::string_view damage);

  const sd::Overlay& contents_;
  fat::Geometry geometry_;
  Tell tell_;
  std::map<std::string, Found> items_;
  std::vector<std::string> unread_folders_;
  std::vector<bool> claimed_;
  unsigned complaints_ = 0;
  bool damaged_ = false;
  u32 table_index_ = 0;
  sd::Sector table_sector_{};
};

}  // namespace beamsim::card
