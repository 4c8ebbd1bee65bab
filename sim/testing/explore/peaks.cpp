#include "sim/testing/explore/peaks.hpp"

#include <algorithm>

namespace beamsim::explore {

bool Peaks::has_new_top() const {
  constexpr unsigned first_climbs = 3;
  return std::ranges::min_element(peaks_, {}, [](const auto& entry) {
           return entry.second.slack;
         })->second.climbs < first_climbs;
}

void Peaks::add(const std::shared_ptr<Node>& node, const Segment& segment) {
  constexpr size_t max_peaks = 64;
  constexpr int rounding = 5;  // In bits.
  const auto* least = std::ranges::min_element(segment.slack);
  if (*least == INT64_MAX) return;
  const Peak::Key key{*least >> rounding, least - segment.slack.begin()};
  const auto [entry, is_new] = peaks_.try_emplace(key);
  Peak& peak = entry->second;
  if (is_new || *least < peak.slack) peak = {key, node, *least, peak.climbs / 2, peak.reach};
  // Another way to the same slack may have a way on that the first has not.
  if (*least == peak.slack) peak.node = node;
  if (peaks_.size() > max_peaks) peaks_.erase(std::prev(peaks_.end()));
}

const Peak& Peaks::choose(double fatigue) {
  Peak& peak = std::ranges::min_element(peaks_, {}, [&](const auto& entry) {
                 const Peak& one = entry.second;
                 return static_cast<double>(one.slack) + fatigue * one.climbs * one.climbs;
               })->second;
  ++peak.climbs;
  return peak;
}

// If other presses have left the peak just as it was, its cause lies further back.
void Peaks::adjust_reach(Peak::Key key, const Segment& segment) {
  constexpr unsigned max_reach = 16;
  const auto found = peaks_.find(key);
  if (found == peaks_.end()) return;
  Peak& peak = found->second;
  const bool is_same = segment.slack[key.second] == peak.slack;
  peak.reach = std::clamp(is_same ? peak.reach + 1 : peak.reach - 1, 1U, max_reach);
}

}  // namespace beamsim::explore
