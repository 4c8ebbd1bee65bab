#pragma once

#include <map>

#include "sim/testing/explore/tree.hpp"

namespace beamsim::explore {

/// The tightest segment that has been seen of some lines with about some slack.
struct Peak {
  using Key = std::pair<i64, unsigned>;  ///< The rounded slack, and the band.

  Key key;
  std::shared_ptr<Node> node;
  i64 slack = 0;
  unsigned climbs = 0;
  unsigned reach = 2;  ///< The most segments by which a climb goes back.
};

/// The tightest moments of a search, from which it climbs to tighter ones.
class Peaks {
 public:
  bool empty() const { return peaks_.empty(); }
  /// The tightest of all has hardly been climbed yet.
  bool has_new_top() const;
  void add(const std::shared_ptr<Node>& node, const Segment& segment);
  /// The one to climb next. One that has been tried often gives way to lower ones, which may lead higher, and
  /// does so sooner with more `fatigue`.
  const Peak& choose(double fatigue);
  /// Takes the last segment of a climb that has varied the way to that peak.
  void adjust_reach(Peak::Key key, const Segment& segment);

 private:
  std::map<Peak::Key, Peak> peaks_;
};

}  // namespace beamsim::explore
