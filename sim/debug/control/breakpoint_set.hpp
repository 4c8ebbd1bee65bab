#pragma once

#include <functional>
#include <map>

#include "sim/debug/control/breakpoint.hpp"
#include "sim/debug/history/journal.hpp"
#include "sim/debug/history/moment.hpp"

namespace beamsim {

/// The breakpoints of a session. The machine reports those on code and memory as it runs. The timed ones are
/// looked up in the journal and the monitor.
class BreakpointSet : CpuObserver {
 public:
  /// The id of the place that is being run to.
  static constexpr unsigned goal = 0;

  struct Hit {
    unsigned id = 0;
    Moment at;  ///< For a timed breakpoint, only the cycle counts.
    u32 data_address = 0;
  };

  BreakpointSet(Session& session, const Journal& journal);
  ~BreakpointSet() override;

  unsigned add(const Breakpoint& breakpoint);
  void remove(unsigned id);
  void enable(unsigned id, bool enabled);
  void set_goal(const std::optional<Breakpoint>& place);
  const std::map<unsigned, Breakpoint>& all() const { return all_; }
  const Breakpoint& at(unsigned id) const { return id == goal ? *goal_ : all_.at(id); }

  /// Applies the changes to the machine. That invalidates translated code, and GDB removes and adds all its
  /// breakpoints at every stop, so it is left until the machine is about to run.
  void arm();
  bool any_armed() const { return !addresses_.empty() || !watchpoints_.empty(); }
  /// If it is set, it is called for each hit on code or memory.
  std::function<void(const Hit&)> on_hit;

  /// The first hit of a timed breakpoint after `time`. Misses and hazards become known late, so for them it
  /// is the first after `reported_until`. A hit that lies ahead of the machine may be a forecast.
  std::optional<Hit> time_after(Cycle time, Cycle reported_until) const;
  std::optional<Hit> time_before(Cycle time) const;

 private:
  bool hears_replays() const override { return true; }
  void breakpoint_reached(u32 address) override;
  void watchpoint_reached(u32 address, u32 size, bool is_store) override;
  const Marks& marks(const Breakpoint& breakpoint) const;
  BeamPasses passes(const Breakpoint& breakpoint) const;

  Session& session_;
  const Journal& journal_;
  std::map<unsigned, Breakpoint> all_;
  std::optional<Breakpoint> goal_;
  unsigned last_id_ = 0;

  bool changed_ = false;
  std::map<u32, unsigned> addresses_;
  std::vector<std::pair<Watchpoint, unsigned>> watchpoints_;
  std::vector<std::pair<Breakpoint, unsigned>> times_;
};

}  // namespace beamsim
