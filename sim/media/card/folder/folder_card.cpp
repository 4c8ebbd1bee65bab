#include "sim/media/card/folder/folder_card.hpp"

#include <fcntl.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/media/card/folder/folder_step.hpp"
#include "sim/media/card/folder/folder_volume.hpp"
#include "sim/media/card/folder/volume_reader.hpp"
#include "sim/media/card/messages.hpp"
#include "sim/media/card/sectors.hpp"

namespace beamsim::card {
namespace {

using fat::Geometry;
using Found = VolumeReader::Found;

class FolderCard : public HostCard {
 public:
  FolderCard(const Path& root, const Tell& tell, const std::set<Path>& left_off)
      : root_(root),
        messages_(tell),
        left_off_(left_off),
        history_(root, root / history_suffix),
        volume_(
            root, [this](const std::string& message) { messages_.tell(message); }, left_off) {
    if (history_.exists()) const History::Lock clear_away_drafts(history_);
  }

  u32 sector_count() const override { return volume_.sector_count(); }
  bool read(u32 index, sd::Sector& sector) override { return volume_.read(index, sector); }

  SaveResult save(const sd::Overlay& contents) override {
    if (contents.written().empty() && !listed_) return SaveResult::saved;
    result_ = SaveResult::saved;
    attempt([&] {
      const History::Lock lock(history_);
      if (has_our_layout(contents)) {
        save_files(contents);
      } else {
        set_sectors_aside(contents,
                          "not saved: the firmware has overwritten the volume's boot sector. To keep a card "
                          "that firmware formats, use an image");
      }
    });
    if (result_ != SaveResult::failed) messages_.clear_failures();
    return result_;
  }

 private:
  /// A host file or folder, as we last knew it.
  struct Known {
    bool is_folder = false;
    u32 first_cluster = 0;
    u64 signature = 0;
    std::optional<Stamp> stamp;      ///< Nothing if our version never got there.
    std::optional<size_t> original;  ///< The item of the volume that is still read from it.
  };

  /// The new version of a file, on its way to the folder.
  struct Staged {
    Known known;
    std::unique_ptr<DraftFile> draft;
  };

  void save_files(const sd::Overlay& contents) {
    if (!std::exchange(listed_, true)) list_originals();
    VolumeReader reader(contents, volume_.geometry(),
                        [&](const std::string& text) { messages_.tell(root_.string() + "/" + text); });
    if (reader.damaged()) attempt([&] { set_sectors_aside(contents, "the volume is damaged"); });

    // Every new file is complete before anything is touched, so that a file being renamed is never missing.
    std::map<std::string, Staged> staged;
    for (const auto& [path, item] : reader.items()) {
      if (!item.is_folder) attempt([&, &path = path, &item = item] { stage(path, item, contents, staged); });
    }
    FolderStep step(root_, history_);
    remove_vanished(reader, step);
    for (const auto& [path, item] : reader.items()) {
      attempt([&, &path = path, &item = item] {
        if (item.is_folder) make_folder(path, item, step);
        if (const auto found = staged.find(path); found != staged.end()) install(path, found->second, step);
      });
    }
    if (const auto summary = step.finish()) {
      messages_.tell(*summary);
      history_.prune();
    }
  }

  /// Runs one item's change, so that its failure does not stop the others.
  void attempt(const std::function<void()>& change) {
    try {
      change();
    } catch (const fs::filesystem_error& error) {
      messages_.tell_failure(root_.string() + ": not saved: " + error.code().message());
      result_ = SaveResult::failed;
    }
  }

  void set_sectors_aside(const sd::Overlay& contents, const std::string& reason) {
    const Path place = history_.set_aside(*draft_records(history_, contents.written()), "unsaved");
    messages_.tell(root_.string() + ": " + reason + "; the sectors meant for it are in " + place.string());
    result_ = std::max(result_, SaveResult::set_aside);
  }

  void leave_alone(const std::string& path, const std::string& reason) {
    messages_.tell((root_ / path).string() + ": left alone, since " + reason);
    result_ = std::max(result_, SaveResult::set_aside);
  }

  bool has_our_layout(const sd::Overlay& contents) {
    constexpr size_t layout_bytes = 64;  // Flags and the label come after these.
    sd::Sector ours;
    sd::Sector present;
    return volume_.read(Geometry::boot_sector, ours) && contents.read(Geometry::boot_sector, present) &&
           std::equal(ours.begin(), ours.begin() + layout_bytes, present.begin());
  }

  void list_originals() {
    const sd::Overlay untouched(volume_);
    for (size_t index = 1; index < volume_.items().size(); ++index) {
      const FolderVolume::Placed& placed = volume_.items()[index];
      Found item{placed.is_folder, static_cast<u32>(placed.stamp.size), std::vector<u32>(placed.clusters)};
      std::iota(item.clusters.begin(), item.clusters.end(), placed.first_cluster);
      Known& known = on_host_[placed.path] = describe_item(item, untouched);
      known.stamp = placed.stamp;
      known.original = index;
    }
  }

  /// The signature changes whenever a file's bytes may have, and costs no reading of the host's files.
  Known describe_item(const Found& item, const sd::Overlay& contents) const {
    Known known{item.is_folder, item.clusters.empty() ? 0 : item.clusters.front(), item.size};
    const auto mix = [&](u64 value) {
      known.signature = XXH3_64bits_withSeed(&value, sizeof value, known.signature);
    };
    for (const u32 cluster : item.clusters) {
      mix(cluster);
      const u32 first = volume_.geometry().sector_of(cluster);
      const auto end = contents.written().lower_bound(first + Geometry::cluster_sectors);
      for (auto written = contents.written().lower_bound(first); written != end; ++written) {
        mix(written->first);
        mix(sd::hash_of(written->second));
      }
    }
    return known;
  }

  /// Passes the file's bytes to `take` a cluster at a time, until it returns false. True if it never did.
  bool read_through(const std::string& path, const Found& item, const sd::Overlay& contents,
                    const std::function<bool(u64 offset, std::span<const u8>)>& take) const {
    u64 offset = 0;
    for (const u32 cluster : item.clusters) {
      const size_t length = std::min<u64>(Geometry::cluster_bytes, item.size - offset);
      std::vector<u8> bytes;
      sd::Sector sector;
      for (u32 index = volume_.geometry().sector_of(cluster); bytes.size() < length; ++index) {
        if (!contents.read(index, sector)) {
          throw fs::filesystem_error("", root_ / path, make_error_code(std::errc::io_error));
        }
        bytes.insert(bytes.end(), sector.begin(), sector.end());
      }
      if (!take(offset, std::span(bytes).first(length))) return false;
      offset += length;
    }
    return true;
  }

  /// True if the host's file is the one we know, and nobody else has edited it.
  bool is_ours(const std::string& path) const {
    const auto known = on_host_.find(path);
    return known != on_host_.end() && known->second.stamp && known->second.stamp == stamp_of(root_ / path);
  }

  bool host_has_same_bytes(const std::string& path, const Found& item, const sd::Overlay& contents) const {
    if (!is_ours(path) || on_host_.at(path).stamp.value_or(Stamp{}).size != item.size) return false;
    const File file(root_ / path, O_RDONLY);
    return read_through(path, item, contents, [&](u64 offset, std::span<const u8> bytes) {
      std::vector<u8> present(bytes.size());
      file.read(offset, present);
      return std::ranges::equal(bytes, present);
    });
  }

  void stage(const std::string& path, const Found& item, const sd::Overlay& contents,
             std::map<std::string, Staged>& staged) {
    const Known wanted = describe_item(item, contents);
    if (const auto known = on_host_.find(path); known != on_host_.end() && !known->second.is_folder) {
      if (known->second.signature == wanted.signature || host_has_same_bytes(path, item, contents)) {
        known->second.signature = wanted.signature;
        known->second.first_cluster = wanted.first_cluster;
        return;
      }
    }
    auto draft = history_.draft([&](File& file) {
      read_through(path, item, contents, [&](u64 offset, std::span<const u8> bytes) {
        if (std::ranges::any_of(bytes, std::identity{})) file.write(offset, bytes);  // Zeros take no room.
        return true;
      });
      file.resize(item.size);
    });
    staged.emplace(path, Staged{wanted, std::move(draft)});
  }

  /// Why the host's file must stay as it is, if it must.
  std::optional<std::string> protection_of(const std::string& path) const {
    if (!stays_inside(root_, path)) return "the way to it passes through a link or a file";
    if (left_off_.contains(root_ / path)) return "it is one of beamsim's own outputs";
    if (!fs::exists(fs::symlink_status(root_ / path))) return std::nullopt;
    if (!is_ours(path)) return "it is not the file that was on the card when the run began";
    if (is_write_protected(root_ / path)) return "it is read-only";
    return std::nullopt;
  }

  /// The volume still reads a file's original contents, so those must outlive a change to the file.
  void hold_original(const std::string& path) {
    Known& known = on_host_[path];
    if (known.original && is_ours(path)) volume_.relocate(*known.original, history_.hold(root_ / path));
    known.original.reset();
  }

  void install(const std::string& path, const Staged& staged, FolderStep& step) {
    if (const auto reason = protection_of(path)) {
      const Path place = history_.set_aside(*staged.draft, Path("new") / path);
      leave_alone(path, *reason + "; the firmware's version is " + place.string());
    } else {
      hold_original(path);
      step.install(path, *staged.draft);
      on_host_[path].stamp = stamp_of(root_ / path);
    }
    Known& known = on_host_[path];
    known.is_folder = false;
    known.first_cluster = staged.known.first_cluster;
    known.signature = staged.known.signature;
  }

  void make_folder(const std::string& path, const Found& item, FolderStep& step) {
    const auto known = on_host_.find(path);
    if (known != on_host_.end() && known->second.is_folder) return;
    const fs::file_status present = fs::symlink_status(root_ / path);
    if (!stays_inside(root_, path) || (fs::exists(present) && !fs::is_directory(present)))
      return leave_alone(path, "a link or a file stands where the firmware has made a folder");
    step.make_folder(path);
    on_host_[path] = {.is_folder = true, .first_cluster = item.clusters.front()};
  }

  void remove_vanished(VolumeReader& reader, FolderStep& step) {
    std::vector<std::string> vanished;
    bool orderly = result_ == SaveResult::saved;
    for (const auto& [path, known] : on_host_) {
      const auto found = reader.items().find(path);
      if (found != reader.items().end() && found->second.is_folder == known.is_folder) continue;
      vanished.push_back(path);
      orderly = orderly && !reader.is_lost(known.first_cluster);  // Deleting a file frees its clusters.
    }
    if (!orderly && !vanished.empty()) {
      return leave_alone(vanished.front(), "the card is damaged or not fully saved; nothing is deleted");
    }
    std::ranges::reverse(vanished);  // What a folder holds goes first.
    for (const std::string& path : vanished) {
      attempt([&] {
        const Known& known = on_host_[path];
        if (const auto reason = known.is_folder ? std::nullopt : protection_of(path)) {
          return leave_alone(path, *reason);
        }
        if (!known.is_folder) hold_original(path);
        if (!known.is_folder || fs::is_directory(fs::symlink_status(root_ / path))) step.remove(path);
        on_host_.erase(path);
      });
    }
  }

  Path root_;
  Messages messages_;
  std::set<Path> left_off_;
  History history_;
  FolderVolume volume_;
  std::map<std::string, Known> on_host_;
  bool listed_ = false;  // `on_host_` is filled in at the first save, since most runs have none.
  SaveResult result_ = SaveResult::saved;  // Of the save under way.
};

}  // namespace

std::unique_ptr<HostCard> open_folder(const Path& folder, const Tell& tell, const std::set<Path>& left_off) {
  return std::make_unique<FolderCard>(folder, tell, left_off);
}

}  // namespace beamsim::card
