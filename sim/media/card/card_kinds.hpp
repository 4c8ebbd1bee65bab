#pragma once

#include "base/text.hpp"
#include "sim/media/card/host_card.hpp"

/// The two kinds of card behind `HostCard::open` and `restore`. Paths are canonical.
namespace beamsim::card {

/// A folder is served as a FAT volume, and saved to file by file.
std::unique_ptr<HostCard> open_folder(const Path& folder, const Notify& notify,
                                      const std::set<Path>& excluded);
/// Undoes saves file by file. A file that something else has written since is kept.
void restore_folder(const Path& folder, std::optional<unsigned> first, const Notify& notify);

/// An image is served sector for sector, so it can hold any partitions and file systems, or none.
std::unique_ptr<HostCard> open_image(const Path& image, const Notify& notify);
/// Undoes saves only if nothing else has changed the image since the first of them. Checking only their own
/// sectors would not do: a table can stay the same while its clusters go to another file, and the reverse.
void restore_image(const Path& path, std::optional<unsigned> first, const Notify& notify);

/// Passes each message on only once, since firmware repeats a read and the window repeats a save. Messages
/// are sanitised, since the names in them come from firmware and from other people's folders.
class OnceOnly {
 public:
  explicit OnceOnly(Notify notify) : notify_(std::move(notify)) {}

  void operator()(const std::string& message) {
    if (shown_.insert(message).second) notify_(sanitise(message));
  }
  void reset() { shown_.clear(); }

 private:
  Notify notify_;
  std::set<std::string> shown_;
};

}  // namespace beamsim::card
