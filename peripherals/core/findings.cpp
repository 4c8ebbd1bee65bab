#include "peripherals/core/findings.hpp"

#include <algorithm>

namespace beamsim {

FindingPlace Findings::here() const {
  // While a handler returns, the PC holds a code in place of an address.
  constexpr u32 first_exception_return = 0xFFFFFFE0;
  FindingPlace place{};
  if (locate) locate(place);
  if (polling_ || place.pc >= first_exception_return) place.pc = 0;
  return place;
}

void Findings::hazard_from(const FindingPlace& origin, std::string_view kind, std::string_view message,
                           std::optional<u32> address) {
  hazard_at({.pc = origin.pc, .time = here().time, .address = address, .pc_time = origin.time}, kind,
            message);
}

void Findings::poll() {
  polling_ = true;
  for (const std::function<void()>& check : checks_) check();
  polling_ = false;
}

void Findings::discard_after(Cycle time) {
  for (std::vector<Checkpoint>& checkpoints : checkpoints_) {
    while (!checkpoints.empty() && checkpoints.back().reported >= time) checkpoints.pop_back();
  }
  for (size_t index = list_.size(); index-- > 0;) {
    if (!checkpoints_[index].empty()) {
      list_[index].count = checkpoints_[index].back().count;
      list_[index].last_time = checkpoints_[index].back().last_time;
    } else if (index + 1 == list_.size()) {
      index_.erase(list_.back().message);
      list_.pop_back();
      checkpoints_.pop_back();
    }
  }
  if (last_dropped_hazard_ >= time) last_dropped_hazard_.reset();
}

/// Memory is bounded by thinning the older checkpoints out. So after a long rewind, a count may be too low.
void Findings::add_checkpoint(size_t index, Cycle reported) {
  constexpr size_t max_checkpoints = 16384;
  std::vector<Checkpoint>& checkpoints = checkpoints_[index];
  if (checkpoints.size() == max_checkpoints) {
    for (size_t i = 0; i < max_checkpoints / 4; ++i) checkpoints[i] = checkpoints[2 * i];
    checkpoints.erase(checkpoints.begin() + max_checkpoints / 4, checkpoints.begin() + max_checkpoints / 2);
  }
  checkpoints.push_back({reported, list_[index].count, list_[index].last_time});
}

size_t Findings::hazards_since(Cycle time) const {
  const size_t listed = std::ranges::count_if(list_, [&](const Finding& finding) {
    return finding.severity == Finding::Severity::hazard && finding.last_time >= time;
  });
  return listed + (last_dropped_hazard_ >= time ? 1 : 0);
}

void Findings::add(Finding::Severity severity, std::string_view kind, std::string_view message,
                   const FindingPlace& place) {
  if (is_replaying && is_replaying()) return;
  const Cycle reported = std::max(here().time, place.time);
  if (const auto known = index_.find(message); known != index_.end()) {
    Finding& finding = list_[known->second];
    if (!polling_) ++finding.count;
    if (finding.pc == 0)
      finding.pc = place.pc;  // A poll may have found it before any instruction caused it again.
    finding.last_time = std::max(finding.last_time, place.time);
    if (severity == Finding::Severity::hazard) add_checkpoint(known->second, reported);
    return;
  }
  // Each severity has its own capacity, so that a flood of notes cannot hide a hazard.
  if (static_cast<size_t>(std::ranges::count(list_, severity, &Finding::severity)) >= capacity) {
    if (severity == Finding::Severity::hazard) last_dropped_hazard_ = place.time;
    return;
  }
  index_.emplace(message, list_.size());
  list_.push_back({severity, std::string(kind), std::string(message), place.pc, place.time, place.address, 1,
                   place.time, place.pc_time});
  checkpoints_.push_back({{reported, 1, place.time}});
}

}  // namespace beamsim
