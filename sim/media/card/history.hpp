#pragma once

#include <map>
#include <vector>

#include "sim/host/atomic_file.hpp"
#include "sim/media/card/host_card.hpp"

namespace beamsim::card {

/// Ends the name of the folder that holds a card's history.
constexpr std::string_view history_suffix = ".beamsim-undo";

using Sectors = std::map<u32, sd::Sector>;

/// The history stores sectors as records of a little-endian 32-bit sector number and the sector's bytes.
std::string encode_sectors(const Sectors& sectors);
/// Returns none if there is no such file.
Sectors read_sectors(const Path& path);
/// Reads the step number that a small file holds.
std::optional<unsigned> number_in(const Path& path);

/// What saves to one card have replaced. It is a folder, made on first use on the card's own file system, so
/// that a finished file can be renamed from it into place. Other names than these are left alone:
///
///     N/          a step, numbered from 1: see `FolderStep` and `ImageFile` for what undoes it
///     N/undoes    in a restore, the step that it went back to before
///     N/new/      firmware's files that were set aside
///     N/unsaved   firmware's sectors that were set aside
///     *.part      files on their way in or out, during a `Lock`
///     *.run/      the originals that a run still reads, locked for as long as it lives
class History : NonCopyable {
 public:
  // What `prune` keeps.
  static constexpr size_t max_steps = 200;
  static constexpr u64 max_bytes = 64 << 20;

  /// Waits until no other process is changing the card, and clears away what a killed one left. Every change
  /// is made during a lock, and those of one lock are one step.
  class Lock : NonCopyable {
   public:
    explicit Lock(History& history);
    ~Lock();

   private:
    History& history_;
    HostFile folder_;
  };

  History(Path card, Path root) : card_(std::move(card)), root_(std::move(root)) {}
  ~History();

  const Path& root() const { return root_; }
  bool exists() const { return is_real_folder(root_); }
  Path folder_of(unsigned step) const { return root_ / std::to_string(step); }
  /// The steps that can be undone, the latest first.
  std::vector<unsigned> steps() const;
  /// The steps from the latest back to `first`, which by default is the latest save that no restore has
  /// undone. Throws `UserError` if there is no such step.
  std::vector<unsigned> steps_back_to(std::optional<unsigned> first) const;
  /// "beamsim restore CARD STEP".
  std::string undo_command(unsigned step) const;

  /// The step of the present lock, which is begun on first use.
  unsigned step();
  Path step_folder() { return folder_of(step()); }
  /// Makes the present step a restore, which has undone `first` and all later steps.
  void mark_as_restore(unsigned first);
  /// Removes what undoes a step. What it set aside stays.
  void discard(unsigned step);
  /// Discards the oldest steps beyond the limits, but never the latest.
  void prune();

  /// Makes a draft, which `fill` writes. It is on the disk when this returns.
  std::unique_ptr<AtomicFile> draft(const std::function<void(HostFile&)>& fill) const;
  std::unique_ptr<AtomicFile> draft_of(std::string_view bytes) const;
  std::unique_ptr<AtomicFile> draft_copy(const Path& file) const;
  /// Gives `target` the present contents and date of `file`, without a copy where the file system has links.
  void back_up(const Path& file, const Path& target) const;
  /// Backs `file` up for as long as this object lives, whatever is pruned. Returns where.
  Path retain(const Path& file);
  /// Puts a draft at `name` in a step, and returns where. One run uses one step, so that a later version
  /// replaces an earlier one.
  Path set_aside(AtomicFile& draft, const Path& name);
  /// Sets aside sectors that have no place to go, and returns the end of a message that says where.
  std::string set_aside(const Sectors& sectors);

 private:
  std::vector<unsigned> numbered_folders() const;
  bool can_undo(unsigned step) const;
  void make_root() const;
  void remove_leftovers() noexcept;

  Path card_;
  Path root_;
  std::optional<unsigned> step_;
  std::optional<unsigned> aside_step_;
  std::optional<HostFile> run_folder_;
};

}  // namespace beamsim::card
