#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "sim/machine/boards/console.hpp"
#include "sim/media/card/host_card.hpp"
#include "sim/media/card/read_log.hpp"

namespace beamsim {

struct SessionOptions;

/// The SD card of a session, if it has one, and the saving of the firmware's writes. The card on the host
/// follows the present, even while a debugger has put the machine into its past.
class SessionCard : NonCopyable {
 public:
  /// Opens the card that the options name, or makes one for a game in a `picture`, and puts it in the slot.
  /// Without either it does nothing.
  void insert(Console& console, const SessionOptions& options, const std::string& picture);
  /// Gives a replay machine the same card. What that machine writes stays in its own memory.
  void share_with(Console& console) const;
  /// Call it while the machine is at the present.
  void set_replaying(bool replaying);

  /// Null without a card.
  card::ReadLog* reads() { return reads_ ? &*reads_ : nullptr; }
  /// Changes with the firmware's writes.
  u64 digest() const;
  bool is_unsaved() const { return digest() != saved_digest_; }
  /// Puts the firmware's writes into the image or folder.
  card::SaveResult save();
  /// Saves what a replay machine has on the card, in place of that.
  card::SaveResult save_from(const Console& console);
  bool is_as_saved(const fs::path& file) const { return host_ && host_->is_as_saved(file); }
  /// See `HostCard::copy_unsaved_files`.
  bool copy_unsaved_files(const std::string& folder) { return host_->copy_unsaved_files(*contents_, folder); }
  /// Lets the writes so far count as saved, as the user has chosen to do without them.
  void abandon_writes() { saved_digest_ = digest(); }
  /// The latest of the card's messages, all of which go to standard error. It is empty once taken.
  std::string take_message() { return std::exchange(message_, {}); }

 private:
  /// The card at the present, kept while the machine is in the past.
  struct Present {
    u64 digest = 0;
    std::optional<sd::Overlay> unsaved;
  };

  card::SaveResult save(const sd::Overlay& contents);

  std::unique_ptr<card::HostCard> host_;
  std::optional<card::ReadLog> reads_;
  const sd::Overlay* contents_ = nullptr;
  std::optional<u64> saved_digest_ = 0;  // Nothing after a save that failed half-way.
  std::optional<Present> present_;
  std::string message_;
};

}  // namespace beamsim
