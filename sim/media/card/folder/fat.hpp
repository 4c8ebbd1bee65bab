#pragma once

#include <bit>
#include <cstring>
#include <span>

#include "peripherals/devices/sd/medium.hpp"

/// The FAT format, as far as our volumes need it. The reference is Microsoft's FAT32 File System
/// Specification.
namespace beamsim::card::fat {

static_assert(std::endian::native == std::endian::little,
              "the structures below are copied to and from the card as they are");

template <class Value>
std::span<u8> bytes_of(Value& value) {
  return {reinterpret_cast<u8*>(&value), sizeof value};
}

template <class Value>
Value load(std::span<const u8> bytes, size_t offset) {
  Value value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

template <class Value>
void store(std::span<u8> bytes, size_t offset, const Value& value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

constexpr size_t partition_table_offset = 446;
constexpr size_t signature_offset = 510;
constexpr u16 signature = 0xAA55;

constexpr u32 root_cluster = 2;  ///< It is also the lowest cluster number.
constexpr u32 free_cluster = 0;
constexpr u32 link_mask = 0x0FFFFFFF;
constexpr u32 first_end_mark = 0x0FFFFFF8;
constexpr u32 links_per_sector = sd::sector_size / 4;

/// An entry of the partition table.
struct Partition {
  u8 status = 0;
  std::array<u8, 3> first_chs{0xFE, 0xFF, 0xFF};  // This value means that only the sector numbers count.
  u8 type = 0x0C;                                 // FAT32
  std::array<u8, 3> last_chs{0xFE, 0xFF, 0xFF};
  u32 first_sector = 0;
  u32 sectors = 0;
};
static_assert(sizeof(Partition) == 16);

constexpr u8 fixed_disk = 0xF8;

/// The start of a boot sector, which FAT12, FAT16 and FAT32 share.
struct [[gnu::packed]] BootParameters {
  std::array<u8, 3> jump{};
  std::array<char, 8> maker{};
  u16 sector_bytes = sd::sector_size;
  u8 cluster_sectors = 0;
  u16 reserved_sectors = 0;
  u8 tables = 0;
  u16 fat16_root_entries = 0;
  u16 fat16_sectors = 0;
  u8 medium = fixed_disk;
  u16 fat16_table_sectors = 0;
  u16 track_sectors = 0;
  u16 heads = 0;
  u32 hidden_sectors = 0;
  u32 sectors = 0;
};
static_assert(sizeof(BootParameters) == 36);

/// Where things lie on the card. The cluster size is the one that SDHC cards are sold with.
struct Geometry {
  static constexpr u32 boot_sector = 2048;
  static constexpr u32 reserved_sectors = 32;
  static constexpr u32 first_table_sector = boot_sector + reserved_sectors;
  static constexpr u32 tables = 2;
  static constexpr u32 cluster_sectors = 64;
  static constexpr u32 cluster_bytes = cluster_sectors * sd::sector_size;

  u32 clusters = 0;

  static u32 clusters_for(u64 bytes) { return (bytes + cluster_bytes - 1) / cluster_bytes; }
  bool has(u32 cluster) const { return cluster - root_cluster < clusters; }
  u32 table_sectors() const { return (root_cluster + clusters) / links_per_sector + 1; }
  u32 sector_of(u32 cluster) const {
    return first_table_sector + tables * table_sectors() + (cluster - root_cluster) * cluster_sectors;
  }
  u32 end_sector() const { return sector_of(root_cluster + clusters); }
};

/// Eight characters and three, padded with spaces.
using ShortName = std::array<char, 11>;

/// The name of a folder's entry for itself (one dot) or for its parent (two).
constexpr ShortName dot_name(unsigned dots) {
  return {'.', dots == 2 ? '.' : ' ', ' ', ' ', ' ', ' ', ' ', ' ', ' ', ' ', ' '};
}

struct Entry {
  static constexpr char end_of_folder = 0, deleted = '\xE5';  ///< Marks in the name's first character.
  static constexpr u8 volume_label = 0x08, folder = 0x10, archive = 0x20, undefined = 0xC0;
  static constexpr u8 lower_base = 0x08, lower_extension = 0x10;

  ShortName name;
  u8 attributes;
  u8 letter_case;
  u8 created_tenths;
  u16 created_time;
  u16 created_date;
  u16 accessed_date;
  u16 cluster_high;
  u16 written_time;
  u16 written_date;
  u16 cluster_low;
  u32 size;
};
static_assert(sizeof(Entry) == 32);

constexpr size_t max_folder_entries = 65536;

/// A long name lies in pieces before its entry, last piece first. Each takes the place of an entry.
namespace piece {
constexpr u8 attributes = 0x0F;
constexpr u8 last = 0x40;  ///< Added to its number, which counts from 1 in byte 0.
constexpr size_t checksum_offset = 13;
constexpr std::array<u8, 13> unit_offsets{1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30};
}  // namespace piece

inline u8 checksum(const ShortName& name) {
  u8 sum = 0;
  for (const char c : name) sum = std::rotr(sum, 1) + c;
  return sum;
}

}  // namespace beamsim::card::fat
