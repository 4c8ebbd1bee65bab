#include "sim/media/card/image/image_format.hpp"

#include <fmt/core.h>

#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/sectors.hpp"

namespace beamsim::card {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::string_view name;
  u64 offset;
  std::string_view bytes;
  std::string_view cure;
};

constexpr std::string_view convert = "convert it with qemu-img convert -O raw";

constexpr Magic containers[] = {
    {"compressed with gzip", 0, "\x1F\x8B\x08", "unpack it with gunzip"},
    {"compressed with xz", 0, "\xFD\x37zXZ", "unpack it with unxz"},
    {"compressed with zstd", 0, "\x28\xB5\x2F\xFD", "unpack it with unzstd"},
    {"compressed with bzip2", 4, "1AY&SY", "unpack it with bunzip2"},
    {"a ZIP archive", 0, "PK\3\4", "unpack it with unzip"},
    {"a 7-Zip archive", 0, "7z\xBC\xAF", "unpack it with 7z x"},
    {"a tar archive", 257, "ustar", "unpack it with tar xf"},
    {"a QCOW disk", 0, "QFI\xFB", convert},
    {"a VMDK disk", 0, "KDMV", convert},
    {"a VHD disk", 0, "conectix", convert},
    {"a VHDX disk", 0, "vhdxfile", convert},
    {"a VDI disk", 64, "\x7F\x10\xDA\xBE", convert},
};

constexpr Magic file_systems[] = {
    {"exFAT", 3, "EXFAT   "},
    {"NTFS", 3, "NTFS    "},
    {"ext2, ext3 or ext4", 1080, "\x53\xEF"},
    {"F2FS", 1024, "\x10\x20\xF5\xF2"},
    {"Btrfs", 65600, "_BHRfS_M"},
    {"HFS+", 1024, "H+\0\4"sv},
    {"APFS", 32, "NXSB"},
    {"ISO 9660", 32769, "CD001"},
};

constexpr std::string_view use_fat =
    "give --sd a folder with its files, or copy them to an image made by mkfs.fat";

const Magic* find_magic(const File& image, u64 start, std::span<const Magic> table) {
  for (const Magic& magic : table) {
    std::string bytes(magic.bytes.size(), '\0');
    image.read(start + magic.offset, {reinterpret_cast<u8*>(bytes.data()), bytes.size()});
    if (bytes == magic.bytes) return &magic;
  }
  return nullptr;
}

bool has_signature(const sd::Sector& sector) {
  return fat::load<u16>(sector, fat::signature_offset) == fat::signature;
}

/// The fields of a FAT boot sector that tell whether it can be mounted.
struct [[gnu::packed]] BootSector {
  std::array<u8, 11> jump_and_maker;
  u16 sector_bytes;
  u8 cluster_sectors;
  u16 reserved_sectors;
  u8 tables;
  u16 root_entries;
  u16 short_sectors;
  std::array<u8, 11> medium_and_geometry;
  u32 long_sectors;
};

bool is_fat(const sd::Sector& sector) {
  const auto boot = fat::load<BootSector>(sector, 0);
  return has_signature(sector) && boot.sector_bytes >= sd::sector_size &&
         std::has_single_bit(u16{boot.sector_bytes}) && std::has_single_bit(boot.cluster_sectors) &&
         boot.reserved_sectors != 0 && (boot.tables == 1 || boot.tables == 2);
}

std::optional<std::string> objection_to_fat(const File& image, u32 start) {
  const auto boot = fat::load<BootSector>(sector_in(image, start), 0);
  if (boot.sector_bytes != sd::sector_size) {
    return fmt::format("its volume has sectors of {} bytes, where a card's have 512; {}",
                       u16{boot.sector_bytes}, use_fat);
  }
  const u64 needed =
      offset_of(start) + offset_of(boot.short_sectors != 0 ? boot.short_sectors : boot.long_sectors);
  if (needed <= image.stamp().size) return std::nullopt;
  return fmt::format(
      "it ends before its volume does, so files may be missing; copy it again, or lengthen it with truncate "
      "-s {}",
      needed);
}

struct Partition {
  static constexpr u8 unused = 0, protects_gpt = 0xEE;

  std::array<u8, 4> status_and_first_place;
  u8 type;
  std::array<u8, 3> last_place;
  u32 first_sector;
  u32 sectors;
};

std::vector<Partition> partitions_in(const sd::Sector& first) {
  std::vector<Partition> partitions;
  if (!has_signature(first)) return partitions;
  for (const Partition& partition : fat::load<std::array<Partition, 4>>(first, fat::partition_table_offset)) {
    if (partition.type != Partition::unused) partitions.push_back(partition);
  }
  return partitions;
}

}  // namespace

std::optional<std::string> objection_to_container(const File& image) {
  const Magic* container = find_magic(image, 0, containers);
  if (container == nullptr) return std::nullopt;
  return fmt::format("it is {}, not a card's plain sectors; {}", container->name, container->cure);
}

std::optional<std::string> objection_to_format(const File& image) {
  const sd::Sector first = sector_in(image, 0);
  if (is_fat(first)) return objection_to_fat(image, 0);
  const std::vector<Partition> partitions = partitions_in(first);
  for (const Partition& partition : partitions) {
    if (partition.type == Partition::protects_gpt) {
      return fmt::format("it has a GPT partition table, and the usual FAT drivers read only MBR ones; {}",
                         use_fat);
    }
    if (is_fat(sector_in(image, partition.first_sector)))
      return objection_to_fat(image, partition.first_sector);
  }
  if (auto objection = objection_to_container(image)) return objection;

  const Magic* found = nullptr;
  for (const Partition& partition : partitions) {
    if (found == nullptr) found = find_magic(image, offset_of(partition.first_sector), file_systems);
  }
  if (found == nullptr) found = find_magic(image, 0, file_systems);
  if (found != nullptr) {
    return fmt::format("it is formatted as {}, which the usual FAT drivers cannot mount; {}", found->name,
                       use_fat);
  }
  if (!partitions.empty())
    return fmt::format("none of its primary partitions holds a FAT volume; {}", use_fat);
  return "starts with neither a partition table nor a FAT volume; mkfs.fat formats it";
}

}  // namespace beamsim::card
