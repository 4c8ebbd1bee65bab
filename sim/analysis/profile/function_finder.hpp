#pragma once

#include "sim/analysis/profile/call_tree.hpp"
#include "sim/machine/cpu/passes.hpp"

namespace beamsim {

/// Recovers the functions of a program without symbols, from a machine that traces instructions.
class FunctionFinder : CpuObserver {
 public:
  explicit FunctionFinder(Machine& machine);

  std::vector<Symbol> functions() const { return tree_.functions(); }

 private:
  /// A path that has been followed in a call before shows nothing new there, and leads to the same place.
  struct Shortcut {
    u32 path = ~0U;
    u32 from = 0;  ///< These two are as `context_of` gives them.
    u32 to = 0;
    CallTree::Cursor end;
  };

  /// A number for all about a cursor that decides which call the next instruction is in.
  u32 context_of(unsigned exception, CallTree::Cursor cursor) const;
  /// The path of each pass, without the repeats of a wait loop, which end where they began.
  std::span<const u32> paths_of(const Passes& passes);
  void make_shortcut(Shortcut& shortcut, unsigned exception, CallTree::Cursor from, u32 path);

  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void system_reset() override { cursors_[0] = {}; }
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;

  CallTree tree_;
  std::map<unsigned, CallTree::Cursor> cursors_;  // By exception.
  std::shared_ptr<const PathTable> table_;
  std::vector<Shortcut> shortcuts_;  // A cache for the paths of `table_`.
  std::vector<u32> taken_;
};

}  // namespace beamsim
