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
  void add(const Passes& passes);

  /// By address.
  std::map<u32, Entry> entries() const;
  Blame blame() const;

 private:
  using Entries = std::unordered_map<u32, Entry>;
  /// A sum has parts that take turns, so that an addition seldom waits for the one before.
  static constexpr size_t lanes = 4;
  using Sum = std::array<u64, lanes>;

  void add_sums_to(Entries& entries) const;

  Entries entries_;
  std::shared_ptr<const PathTable> table_;
  std::vector<Sum> sums_;  // Of the values that have been logged, by path. They are not yet in `entries_`.
};

}  // namespace beamsim
