#pragma once

#include "sim/testing/explore/tree.hpp"

namespace beamsim::explore {

/// Keeps the worst sighting of each kind, and of each hazard and crash. One that comes sooner and is nearly
/// as bad stands in for it, since its script is quicker to shorten and to follow.
class Cases {
 public:
  explicit Cases(const Tree& tree) : tree_(tree) {}

  /// `node` is the last of the trial that `presses` made.
  void add(const Sighting& sighting, const Presses& presses, const std::shared_ptr<Node>& node);
  std::vector<Sighting> worst() const;
  std::vector<Case> soonest() const;

 private:
  const Tree& tree_;
  /// Each group holds like cases, of which each is later and worse than the one before.
  std::vector<std::vector<Case>> groups_;
};

}  // namespace beamsim::explore
