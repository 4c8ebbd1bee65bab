#include "sim/testing/explore/cases.hpp"

#include <algorithm>

namespace beamsim::explore {
namespace {

/// Other play shifts the work a little. That does not matter to a miss or an overrun, but the slack of a line
/// that fits must stay as found.
i64 least_severity_for(const Sighting& worst) {
  constexpr i64 jitter = 64;
  if (worst.is_miss()) return std::max<i64>(worst.severity - jitter, 1);
  return worst.severity - (worst.kind == Sighting::Kind::overrun ? worst.severity / 16 : 0);
}

}  // namespace

void Cases::add(const Sighting& sighting, const Presses& presses, const std::shared_ptr<Node>& node) {
  constexpr std::ptrdiff_t max_of_a_kind = 4;
  auto group =
      std::ranges::find_if(groups_, [&](const auto& one) { return one.front().sighting.is_like(sighting); });
  if (group == groups_.end()) {
    if (std::ranges::count(worst(), sighting.kind, &Sighting::kind) == max_of_a_kind) return;
    group = groups_.emplace(group);
  }
  const auto outdoes = [](const Sighting& one, const Sighting& other) {
    return one.severity >= other.severity && one.frame <= other.frame;
  };
  if (std::ranges::any_of(*group, [&](const Case& one) { return outdoes(one.sighting, sighting); })) return;
  std::erase_if(*group, [&](const Case& one) { return outdoes(sighting, one.sighting); });
  const auto later =
      std::ranges::find_if(*group, [&](const Case& one) { return one.sighting.frame > sighting.frame; });
  group->insert(later, tree_.make_case(sighting, presses, node));
  const i64 least = least_severity_for(group->back().sighting);
  std::erase_if(*group, [&](const Case& one) { return one.sighting.severity < least; });
}

std::vector<Sighting> Cases::worst() const {
  std::vector<Sighting> list;
  list.reserve(groups_.size());
  for (const std::vector<Case>& group : groups_) list.push_back(group.back().sighting);
  return list;
}

std::vector<Case> Cases::soonest() const {
  std::vector<Case> list;
  list.reserve(groups_.size());
  for (const std::vector<Case>& group : groups_)
    list.emplace_back(group.front()).least_severity = least_severity_for(group.back().sighting);
  return list;
}

}  // namespace beamsim::explore
