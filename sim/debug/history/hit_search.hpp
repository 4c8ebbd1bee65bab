#pragma once

#include "sim/debug/history/history_scan.hpp"

namespace beamsim {

/// Narrows down where the run last reached any of some breakpoints and watchpoints.
class HitSearch : public HistoryScan {
 public:
  HitSearch(std::vector<u32> breakpoints, std::vector<Watchpoint> watchpoints)
      : breakpoints_(std::move(breakpoints)), watchpoints_(std::move(watchpoints)) {}

  /// Once it is complete, there is no hit after this segment. If there is any at all, one lies at its start.
  Snapshots::Segment latest() const { return latest_.value_or(Snapshots::Segment{first(), first()}); }

 private:
  class Finder;

  std::unique_ptr<Probe> make_probe(Machine& machine) override;

  std::vector<u32> breakpoints_;
  std::vector<Watchpoint> watchpoints_;
  std::optional<Snapshots::Segment> latest_;
};

}  // namespace beamsim
