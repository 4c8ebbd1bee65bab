#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/media/card/draft_file.hpp"

namespace beamsim::card {

/// Ends the name of the folder that holds a card's history.
constexpr std::string_view history_suffix = ".beamsim-undo";

/// What saves to one card have replaced. It is a folder, made on first use on the card's own file system, so
/// that a finished file can be renamed from it into place. Other names than these are left alone:
///
///     N/          a step, numbered from 1: see `FolderStep` and `ImageFile` for what undoes it
///     N/undoes    in a restore, the step that it went back to before
///     N/new/      firmware's files that were set aside
///     N/unsaved   firmware's sectors that were set aside
///     draft-*     files on their way in or out, during a `Lock`
///     run-*/      the originals that a run still reads, locked for as long as it lives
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
    File folder_;
  };

  History(Path card, Path root) : card_(std::move(card)), root_(std::move(root)) {}
  ~History();

  const Path& root() const { return root_; }
  bool exists() const { return fs::is_directory(fs::symlink_status(root_)); }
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
  /// Makes the present step a restore, which has undone `first` and all later steps.
  void mark_as_restore(unsigned first);
  /// Removes what undoes a step. What it set aside stays.
  void discard(unsigned step);
  /// Discards the oldest steps beyond the limits, but never the latest.
  void prune();

  std::unique_ptr<DraftFile> draft(const DraftFile::Fill& fill);
  void write_text(const Path& path, std::string_view text);
  /// Gives `target` the present contents and date of `file`, without a copy where the file system has links.
  void keep(const Path& file, const Path& target);
  /// Keeps `file` for as long as this object lives, whatever is pruned. Returns where.
  Path hold(const Path& file);
  /// Puts a draft at `name` in a step, and returns where. One run uses one step, so that a later version
  /// replaces an earlier one.
  Path set_aside(DraftFile& draft, const Path& name);

 private:
  std::vector<unsigned> numbered_folders() const;
  bool can_undo(unsigned step) const;
  void make_root() const;
  Path draft_path();
  void tidy() noexcept;

  Path card_;
  Path root_;
  std::optional<unsigned> step_;
  std::optional<unsigned> aside_step_;
  std::optional<File> run_folder_;
  u64 names_used_ = 0;
};

}  // namespace beamsim::card
