#pragma once

#include "sim/media/card/folder/folder_scan.hpp"

namespace beamsim::card {

/// A folder as a partitioned card with one FAT32 volume. Every sector is worked out when it is read. Items
/// lie one after another in the order of the scan, with one date, so the same files always give the same
/// card.
class FolderVolume : public sd::Medium {
 public:
  FolderVolume(Path root, Notify notify, const std::set<Path>& excluded);

  u32 sector_count() const override;
  bool read(u32 index, sd::Sector& sector) override;

  const fat::Geometry& geometry() const { return geometry_; }
  const std::vector<Item>& items() const { return items_; }
  /// From now on the item's contents are read from `place`, where a save has kept them.
  void relocate(size_t index, const Path& place);

 private:
  void lay_out();
  void write_entries();
  Item* owner_of(u32 cluster);
  void make_system_sector(u32 index, sd::Sector& sector) const;
  void make_table_sector(u32 index, sd::Sector& sector);
  bool read_item(Item& item, u64 offset, sd::Sector& sector);
  bool read_file(const Item& item, u64 offset, std::span<u8> bytes);

  Path root_;
  Notify notify_;
  std::vector<Item> items_;
  fat::Geometry geometry_;
  u32 first_free_cluster_ = fat::root_cluster;
  u64 cached_bytes_ = 0;
  const Item* open_item_ = nullptr;
  std::optional<HostFile> open_file_;
};

}  // namespace beamsim::card
