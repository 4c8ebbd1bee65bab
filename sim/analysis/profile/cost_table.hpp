#pragma once

#include <map>
#include <unordered_map>

#include "sim/analysis/profile/blame.hpp"
#include "sim/machine/cpu/passes.hpp"

namespace beamsim {

/// How often every instruction has run and what it has cost. Its size depends on the code alone.
class CostTable {
 public:
  struct Entry {
    u64 runs = 0;  ///< Without those in which its condition failed.
    Costs costs;
  };

  void add(std::span<const Executed> instructions);
  /// It returns the words of each pass that moves the stack or uses a device, which saves the caller a
  /// second walk. They are valid until the next call.
  std::span<const u32* const> add(const Passes& passes);

  /// By address.
  std::map<u32, Entry> entries() const;
  Blame blame() const;

 private:
  using Entries = std::unordered_map<u32, Entry>;
  /// The passes along one path are summed word by word, whatever the words mean, and in whole blocks, so
  /// that the length of most needs no branch. Only the sums of cycles are ever used.
  static constexpr unsigned block_words = Passes::slack_words;
  struct PathSums {
    static constexpr u32 unplaced = ~0U;

    u32 passes = 0;
    u32 first_word = unplaced;  ///< In `words_`.
    bool is_listed = false;     ///< `add` returns its passes.
  };

  void prepare_for(const Passes& passes);
  /// Lists passes from `listed` on, and returns the new end of that list.
  template <class Times>
  const u32** add_stretch(std::span<const u32> words, Times times, const u32** listed);
  void place(PathSums& sums, const Path& path);
  void add_sums_to(Entries& entries) const;

  Entries entries_;
  std::shared_ptr<const PathTable> table_;
  std::vector<PathSums> sums_;  // By path. They are not yet in `entries_`.
  std::vector<u32> words_;
  Cycle summed_cycles_ = 0;
  std::vector<const u32*> listed_;
};

}  // namespace beamsim
