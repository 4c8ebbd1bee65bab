#include <fmt/core.h>

#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/image/image_file.hpp"
#include "sim/media/file_types.hpp"

namespace beamsim::card {
namespace {

constexpr std::string_view use_fat =
    "; give --sd a folder with its files, or copy them to an image made by mkfs.fat";

/// Returns the name of what starts at sector `start` if it is of that family, or else an empty string.
std::string_view name_at(const HostFile& image, u32 start, FileType::Family family) {
  std::array<char, 4 * size_t{sd::sector_size}> head{};
  image.read(offset_of(start), fat::bytes_of(head));
  const FileType* type = file_type_of({head.data(), head.size()});
  return type != nullptr && type->family == family ? type->name : "";
}

bool has_signature(const sd::Sector& sector) {
  return fat::load<u16>(sector, fat::signature_offset) == fat::signature;
}

bool is_fat(const sd::Sector& sector) {
  const auto boot = fat::load<fat::BootParameters>(sector, 0);
  return has_signature(sector) && boot.sector_bytes >= sd::sector_size &&
         std::has_single_bit(u16{boot.sector_bytes}) && std::has_single_bit(boot.cluster_sectors) &&
         boot.reserved_sectors != 0 && (boot.tables == 1 || boot.tables == 2);
}

std::optional<std::string> volume_problem(const HostFile& image, u32 start) {
  const auto boot = fat::load<fat::BootParameters>(sector_in(image, start), 0);
  if (boot.sector_bytes != sd::sector_size) {
    return fmt::format("its volume has sectors of {} bytes, where a card's have 512{}",
                       u16{boot.sector_bytes}, use_fat);
  }
  const u64 needed =
      offset_of(start) + offset_of(boot.fat16_sectors != 0 ? boot.fat16_sectors : boot.sectors);
  if (needed <= image.stamp().size) return std::nullopt;
  return "it ends before its volume does, so files may be missing; copy it again, or lengthen it with "
         "truncate -s " +
         std::to_string(needed);
}

}  // namespace

std::optional<std::string> archive_problem(const HostFile& image) {
  const std::string_view archive = name_at(image, 0, FileType::archive);
  if (archive.empty()) return std::nullopt;
  return fmt::format("it is {}, not a card's plain sectors; unpack it first", archive);
}

std::optional<std::string> format_problem(const HostFile& image) {
  constexpr u8 unused_type = 0, gpt_type = 0xEE;
  const sd::Sector first = sector_in(image, 0);
  if (is_fat(first)) return volume_problem(image, 0);

  std::string_view foreign = name_at(image, 0, FileType::foreign_volume);
  bool has_partitions = false;
  for (const auto& partition : fat::load<std::array<fat::Partition, 4>>(first, fat::partition_table_offset)) {
    if (!has_signature(first) || partition.type == unused_type) continue;
    if (partition.type == gpt_type)
      return fmt::format("it has a GPT partition table, and the usual FAT drivers read only MBR ones{}",
                         use_fat);
    if (is_fat(sector_in(image, partition.first_sector)))
      return volume_problem(image, partition.first_sector);
    if (foreign.empty()) foreign = name_at(image, partition.first_sector, FileType::foreign_volume);
    has_partitions = true;
  }
  if (!foreign.empty())
    return fmt::format("it holds {}, which the usual FAT drivers cannot mount{}", foreign, use_fat);
  if (has_partitions) return fmt::format("none of its primary partitions holds a FAT volume{}", use_fat);
  return archive_problem(image).value_or(
      "starts with neither a partition table nor a FAT volume; mkfs.fat formats it");
}

}  // namespace beamsim::card
