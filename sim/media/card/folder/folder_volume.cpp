#include "sim/media/card/folder/folder_volume.hpp"

#include <algorithm>

namespace beamsim::card {

using fat::Entry;
using fat::Geometry;
using sd::Sector;
using sd::sector_size;

namespace {

constexpr u32 free_clusters = 65536;  // 2 GiB, which also makes any volume large enough to be FAT32.
constexpr u16 fixed_date = (2015 - 1980) << 9 | 1 << 5 | 1;
constexpr u32 info_sector = 1;
constexpr u32 backup_boot_sector = 6;

// A small file is cached from its first read on, so that a game can go on reading it while it is being
// edited.
constexpr u64 max_cached_file = 1 << 20;
constexpr u64 max_cached_bytes = 32 << 20;

fat::BootParameters boot_parameters(u32 sectors) {
  return {.jump = {0xEB, 0x58, 0x90},
          .maker = {'B', 'E', 'A', 'M', 'S', 'I', 'M', ' '},
          .cluster_sectors = Geometry::cluster_sectors,
          .reserved_sectors = Geometry::reserved_sectors,
          .tables = Geometry::tables,
          .track_sectors = 63,
          .heads = 255,
          .hidden_sectors = Geometry::boot_sector,
          .sectors = sectors};
}

/// What follows the `BootParameters` in a FAT32 boot sector.
struct [[gnu::packed]] Fat32Parameters {
  u32 table_sectors = 0;
  u32 flags_and_version = 0;
  u32 root_cluster = fat::root_cluster;
  u16 info = info_sector;
  u16 backup = backup_boot_sector;
  std::array<u8, 12> reserved{};
  u16 drive = 0x80;
  u8 extended_signature = 0x29;
  u32 serial_number = 0xBEA35133;
  fat::ShortName label{'N', 'O', ' ', 'N', 'A', 'M', 'E', ' ', ' ', ' ', ' '};
  std::array<char, 8> type{'F', 'A', 'T', '3', '2', ' ', ' ', ' '};
};
static_assert(sizeof(Fat32Parameters) == 54);

struct InfoSector {
  u32 first_signature = 0x41615252;
  std::array<u8, 480> reserved{};
  u32 second_signature = 0x61417272;
  u32 free = free_clusters;
  u32 last_taken = 0;
};

void append_entry(std::vector<u8>& bytes, const fat::ShortName& name, const Item& item) {
  // An entry names cluster 0 for an empty file, and for the root as a parent.
  const u32 cluster = item.clusters == 0 || item.path.empty() ? 0 : item.first_cluster;
  Entry entry{.name = name,
              .attributes = item.is_folder ? Entry::folder : Entry::archive,
              .created_date = fixed_date,
              .accessed_date = fixed_date,
              .cluster_high = static_cast<u16>(cluster >> 16),
              .written_date = fixed_date,
              .cluster_low = static_cast<u16>(cluster),
              .size = static_cast<u32>(item.stamp.size)};
  std::ranges::copy(fat::bytes_of(entry), std::back_inserter(bytes));
}

void append_long_name(std::vector<u8>& bytes, const Item& item) {
  const size_t pieces = item.entries() - 1;
  std::u16string units = item.long_name + u'\0';
  units.resize(pieces * fat::piece::unit_offsets.size(), 0xFFFF);
  for (size_t number = pieces; number > 0; --number) {
    std::array<u8, sizeof(Entry)> piece{};
    piece[0] = number | (number == pieces ? fat::piece::last : 0);
    piece[offsetof(Entry, attributes)] = fat::piece::attributes;
    piece[fat::piece::checksum_offset] = fat::checksum(item.short_name);
    size_t next = (number - 1) * fat::piece::unit_offsets.size();
    for (const u8 offset : fat::piece::unit_offsets) fat::store(piece, offset, units[next++]);
    std::ranges::copy(piece, std::back_inserter(bytes));
  }
}

}  // namespace

FolderVolume::FolderVolume(Path root, Notify notify, const std::set<Path>& excluded)
    : root_(std::move(root)), notify_(std::move(notify)), items_(scan_folder(root_, notify_, excluded)) {
  lay_out();
  write_entries();
}

void FolderVolume::lay_out() {
  std::vector<size_t> entries(items_.size(), 2);
  for (const Item& item : std::span(items_).subspan(1)) entries[item.parent] += item.entries();
  for (size_t index = 0; index < items_.size(); ++index) {
    Item& item = items_[index];
    item.first_cluster = first_free_cluster_;
    item.clusters = Geometry::clusters_for(item.is_folder ? entries[index] * sizeof(Entry) : item.stamp.size);
    first_free_cluster_ += item.clusters;
  }
  geometry_.clusters = first_free_cluster_ - fat::root_cluster + free_clusters;
}

void FolderVolume::write_entries() {
  for (Item& item : std::span(items_).subspan(1)) {
    Item& parent = items_[item.parent];
    append_long_name(parent.bytes, item);
    append_entry(parent.bytes, item.short_name, item);
    if (!item.is_folder) continue;
    append_entry(item.bytes, fat::dot_name(1), item);
    append_entry(item.bytes, fat::dot_name(2), parent);
  }
}

u32 FolderVolume::sector_count() const {
  constexpr u32 unit = 1024;  // A high-capacity card states its size in units of this many sectors.
  return (geometry_.end_sector() + unit - 1) / unit * unit;
}

bool FolderVolume::read(u32 index, Sector& sector) {
  sector.fill(0);
  const u32 first_data_sector = geometry_.sector_of(fat::root_cluster);
  if (index < Geometry::first_table_sector) {
    make_system_sector(index, sector);
  } else if (index < first_data_sector) {
    make_table_sector((index - Geometry::first_table_sector) % geometry_.table_sectors(), sector);
  } else if (Item* item =
                 owner_of(fat::root_cluster + (index - first_data_sector) / Geometry::cluster_sectors)) {
    return read_item(*item, u64{index - geometry_.sector_of(item->first_cluster)} * sector_size, sector);
  }
  return true;
}

Item* FolderVolume::owner_of(u32 cluster) {
  if (cluster >= first_free_cluster_) return nullptr;
  return &*std::prev(std::ranges::upper_bound(items_, cluster, {}, &Item::first_cluster));
}

void FolderVolume::make_system_sector(u32 index, Sector& sector) const {
  const u32 sectors = geometry_.end_sector() - Geometry::boot_sector;
  switch (index) {
    case 0:
      fat::store(sector, fat::partition_table_offset,
                 fat::Partition{.first_sector = Geometry::boot_sector, .sectors = sectors});
      break;
    case Geometry::boot_sector:
    case Geometry::boot_sector + backup_boot_sector:
      fat::store(sector, 0, boot_parameters(sectors));
      fat::store(sector, sizeof(fat::BootParameters),
                 Fat32Parameters{.table_sectors = geometry_.table_sectors()});
      break;
    case Geometry::boot_sector + info_sector:
    case Geometry::boot_sector + backup_boot_sector + info_sector:
      fat::store(sector, 0, InfoSector{.last_taken = first_free_cluster_ - 1});
      break;
    default: return;
  }
  fat::store(sector, fat::signature_offset, fat::signature);
}

void FolderVolume::make_table_sector(u32 index, Sector& sector) {
  constexpr u32 end_mark = fat::link_mask;
  for (size_t i = 0; i < fat::links_per_sector; ++i) {
    const u32 cluster = index * fat::links_per_sector + i;
    u32 link = fat::free_cluster;
    if (cluster < fat::root_cluster) {
      link = cluster == 0 ? merge_bits(end_mark, fat::fixed_disk, low_bits(8)) : end_mark;
    } else if (const Item* item = owner_of(cluster)) {
      link = cluster + 1 == item->first_cluster + item->clusters ? end_mark : cluster + 1;
    }
    fat::store(sector, i * sizeof link, link);
  }
}

bool FolderVolume::read_item(Item& item, u64 offset, Sector& sector) {
  const u64 size = item.is_folder ? item.bytes.size() : item.stamp.size;
  if (offset >= size) return true;
  if (item.bytes.empty()) {
    if (size > max_cached_file || cached_bytes_ + size > max_cached_bytes)
      return read_file(item, offset, sector);
    std::vector<u8> whole(size);
    if (!read_file(item, 0, whole)) return false;
    item.bytes = std::move(whole);
    cached_bytes_ += size;
  }
  std::copy_n(&item.bytes[offset], std::min<u64>(sector_size, size - offset), sector.begin());
  return true;
}

bool FolderVolume::read_file(const Item& item, u64 offset, std::span<u8> bytes) {
  std::string cause = "changed during the run";
  try {
    if (open_item_ != &item) {
      open_item_ = nullptr;
      open_file_.emplace(item.moved_to.empty() ? root_ / item.path : item.moved_to);
      open_item_ = &item;
    }
    open_file_->read(offset, bytes);
    if (open_file_->stamp() == item.stamp) return true;  // Checked afterwards, to catch an edit meanwhile.
  } catch (const fs::filesystem_error& error) {
    cause = error.code().message();
  }
  notify_((root_ / item.path).string() + ": " + cause + ", so reading it now fails; start again to use it");
  return false;
}

void FolderVolume::relocate(size_t index, const Path& place) {
  const auto stamp = stamp_of(place);
  if (!stamp) return;
  items_[index].moved_to = place;
  items_[index].stamp = *stamp;
  open_item_ = nullptr;
}

}  // namespace beamsim::card
