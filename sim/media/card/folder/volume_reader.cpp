#include "sim/media/card/folder/volume_reader.hpp"

#include <algorithm>
#include <climits>

#include "sim/media/card/folder/fat_names.hpp"
#include "sim/media/card/folder/folder_scan.hpp"

namespace beamsim::card {

using fat::Entry;
using fat::Geometry;

namespace {

constexpr unsigned max_warnings = 20;  // A folder overwritten with noise has thousands of faults.

/// Collects the pieces of a long name.
class LongName {
 public:
  void add(std::span<const u8> piece) {
    const unsigned number = piece[0] & ~fat::piece::last;
    if ((piece[0] & fat::piece::last) != 0) {
      *this = {};
      checksum_ = piece[fat::piece::checksum_offset];
    } else if (number + 1 != number_ || checksum_ != piece[fat::piece::checksum_offset]) {
      *this = {};
      return;
    }
    number_ = number;
    std::u16string units;
    for (const u8 offset : fat::piece::unit_offsets) units += fat::load<char16_t>(piece, offset);
    units_.insert(0, units);
  }

  /// Returns an empty string unless all the pieces came, and belong to this entry.
  std::string of(const Entry& entry) const {
    if (number_ != 1 || checksum_ != fat::checksum(entry.name)) return "";
    return to_utf8(units_.substr(0, units_.find(u'\0')));
  }

 private:
  std::u16string units_;
  unsigned number_ = 0;
  u8 checksum_ = 0;
};

bool looks_like_noise(const Entry& entry) {
  constexpr unsigned char escaped_first_character = 0x05;
  const auto is_control = [](unsigned char c) { return c < ' ' && c != escaped_first_character; };
  return (entry.attributes & Entry::undefined) != 0 || std::ranges::any_of(entry.name, is_control);
}

}  // namespace

VolumeReader::VolumeReader(const sd::Overlay& contents, const Geometry& geometry, Notify notify)
    : contents_(contents),
      geometry_(geometry),
      notify_(std::move(notify)),
      claimed_(fat::root_cluster + geometry.clusters) {
  CardItem root{.is_folder = true};
  if (!claim(fat::root_cluster, root)) {
    report_damage("/", "its chain of clusters is broken");
    return;
  }
  read_folder("", root);
  while (!unread_folders_.empty()) {
    const std::string path = std::move(unread_folders_.back());
    unread_folders_.pop_back();
    read_folder(path, items_[path]);
  }
}

bool VolumeReader::is_lost(u32 cluster) {
  return geometry_.has(cluster) && !claimed_[cluster] && link_from(cluster) != fat::free_cluster;
}

u32 VolumeReader::link_from(u32 cluster) {
  const u32 index = Geometry::first_table_sector + cluster / fat::links_per_sector;
  if (index != table_index_) contents_.read(index, table_sector_);
  table_index_ = index;
  return fat::load<u32>(table_sector_, cluster % fat::links_per_sector * sizeof(u32)) & fat::link_mask;
}

/// Follows a folder's chain to its end, and a file's as far as its size needs: one still open may have more.
bool VolumeReader::claim(u32 first, CardItem& item) {
  const u32 max_clusters =
      Geometry::clusters_for(item.is_folder ? fat::max_folder_entries * sizeof(Entry) : item.size);
  for (u32 cluster = first; item.clusters.size() < max_clusters;) {
    if (!geometry_.has(cluster) || claimed_[cluster]) return false;
    claimed_[cluster] = true;
    item.clusters.push_back(cluster);
    cluster = link_from(cluster);
    if (cluster == fat::free_cluster) return false;
    if (item.is_folder && cluster >= fat::first_end_mark) break;
  }
  return true;
}

void VolumeReader::read_folder(const std::string& path, const CardItem& folder) {
  LongName long_name;
  sd::Sector sector;
  for (size_t offset = 0; offset < folder.clusters.size() * Geometry::cluster_bytes;
       offset += sizeof(Entry)) {
    const u32 index = geometry_.sector_of(folder.clusters[offset / Geometry::cluster_bytes]) +
                      offset % Geometry::cluster_bytes / sd::sector_size;
    if (offset % sd::sector_size == 0 && !contents_.read(index, sector)) {
      return report_damage(path + "/", "it cannot be read");
    }
    const auto bytes = std::span(sector).subspan(offset % sd::sector_size, sizeof(Entry));
    const auto entry = fat::load<Entry>(bytes, 0);
    if (entry.name[0] == Entry::end_of_folder) return;
    if (entry.name[0] == Entry::deleted) {
      long_name = {};
    } else if (entry.attributes == fat::piece::attributes) {
      long_name.add(bytes);
    } else {
      add(path, entry, long_name.of(entry));
      long_name = {};
    }
  }
}

void VolumeReader::add(const std::string& folder, const Entry& entry, const std::string& long_name) {
  if (looks_like_noise(entry)) return report_damage(folder + "/", "it holds something that is no entry");
  if ((entry.attributes & Entry::volume_label) != 0) return;
  if (entry.name == fat::dot_name(1) || entry.name == fat::dot_name(2)) return;

  const std::string wanted = long_name.empty() ? to_text(entry.name, entry.letter_case) : long_name;
  std::string name = safe_name(wanted) + (is_history(safe_name(wanted)) ? "_" : "");
  if (name.size() > NAME_MAX) name = safe_name(to_text(entry.name));
  const std::string path = Path(folder) / name;
  if (name != wanted)
    warn(path + ": saved under this name, since the firmware's (" + wanted + ") is not allowed");

  CardItem item{.is_folder = (entry.attributes & Entry::folder) != 0};
  item.size = item.is_folder ? 0 : entry.size;
  if (path.size() > max_path_bytes) return report_damage(path, "its path is longer than 1024 bytes");
  if (items_.size() >= max_items) return report_damage(path, "the card holds too many files");
  if (items_.contains(path)) return report_damage(path, "it is listed twice");
  if (!claim(u32{entry.cluster_high} << 16 | entry.cluster_low, item)) {
    return report_damage(path, "its chain of clusters is broken, circular or shared");
  }
  if (item.is_folder) unread_folders_.push_back(path);
  items_.emplace(path, std::move(item));
}

void VolumeReader::report_damage(const std::string& path, std::string_view damage) {
  damaged_ = true;
  warn(path + ": damaged on the card, so not saved: " + std::string(damage));
}

void VolumeReader::warn(const std::string& message) {
  ++warnings_;
  if (warnings_ <= max_warnings) notify_(message);
}

}  // namespace beamsim::card
