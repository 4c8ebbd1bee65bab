#pragma once

#include <memory>
#include <set>

#include "peripherals/devices/sd/overlay.hpp"
#include "sim/host/host_file.hpp"
#include "sim/host/terminal.hpp"

namespace beamsim::card {

using Path = fs::path;

/// From the best to the worst. The user has been told the cause of each but the first.
enum class SaveResult {
  saved,
  /// Not everything reached its place, and trying again would not help. The firmware's version is safe on the
  /// host, and the user has been told where.
  set_aside,
  /// Some writes exist only in memory, as when the disk is full. The next `save` tries again.
  failed,
};

/// A card image, or a folder served as a FAT volume. As a medium it keeps the contents that it had when it
/// was opened, whatever is saved to it or edited in it later. Nothing on the host changes until `save`.
class HostCard : public sd::Medium {
 public:
  /// Throws `UserError`. `notify` gets each message once, sanitised. `excluded` holds the canonical paths of
  /// files in a folder that are no part of the card: firmware does not see them, and no save replaces them.
  static std::unique_ptr<HostCard> open(const std::string& path, const Notify& notify,
                                        const std::set<Path>& excluded = {});

  /// Makes the host's files match `contents`, an overlay of this card, as a numbered step that `restore` can
  /// undo. `contents` may hold fewer or older writes than it did at the last save.
  virtual SaveResult save(const sd::Overlay& contents) = 0;
  /// Whether the host's file at this canonical path, or its absence, is just as this card's last save left
  /// it.
  virtual bool is_as_saved(const Path& /*file*/) const { return false; }
  /// After a failed save, writes the files that did not reach a folder into another one. Returns false if
  /// there are none, as on an image. Throws `UserError`.
  virtual bool copy_unsaved_files(const sd::Overlay& /*contents*/, const Path& /*folder*/) { return false; }
};

/// Puts an image or folder back as it was before `step`, by default the latest save that is not yet undone.
/// That is itself a step, so it too can be undone. Throws `UserError`.
void restore(const std::string& path, std::optional<unsigned> step, const Notify& notify);

}  // namespace beamsim::card
