#pragma once

#include <functional>
#include <map>
#include <set>

#include "sim/debug/control/breakpoint_rule.hpp"
#include "sim/debug/control/step.hpp"
#include "sim/debug/history/journal.hpp"
#include "sim/debug/history/moment.hpp"

namespace beamsim {

class HitSearch;

/// What a log point has said.
struct LoggedMessage {
  Moment at;
  unsigned breakpoint = 0;
  u64 frame = 0;
  std::optional<BeamPosition> beam;
  u32 pc = 0;
  std::string text;
};

/// The breakpoints of a session. The machine reports those on code and memory as it runs. The timed ones are
/// looked up in the journal and the monitor.
class BreakpointSet : CpuObserver {
 public:
  /// The id of the place that is being run to.
  static constexpr unsigned goal = 0;
  /// The id of every BKPT instruction in the firmware.
  static constexpr unsigned instruction = ~0U;
  static constexpr size_t max_logged = 10'000;

  struct Hit {
    unsigned id = 0;
    Moment at;  ///< For a timed breakpoint, only the cycle counts.
    u32 data_address = 0;
    std::vector<Change> changes;  ///< What a store is about to do to the watched bytes.
    std::optional<AddressRange> loaded;
    std::string problem;  ///< Why the condition had no value.
  };

  BreakpointSet(Session& session, const Journal& journal);
  ~BreakpointSet() override;

  /// These two throw `UserError` if the image lacks the place, or a name in the condition or the message.
  unsigned add(const Breakpoint& breakpoint);
  void replace(unsigned id, const Breakpoint& breakpoint);
  void remove(unsigned id);
  void enable(unsigned id, bool enabled);
  void set_goal(const std::optional<Breakpoint>& place);
  const std::map<unsigned, Breakpoint>& all() const { return all_; }
  const Breakpoint& at(unsigned id) const;
  /// How often it has been passed with its condition true. Replaying a pass does not count again.
  u64 passes_of(unsigned id) const { return progress_.at(id).passes; }
  /// In order of time.
  const std::deque<LoggedMessage>& log() const { return log_; }
  void clear_log() { log_.clear(); }

  /// Gives the machine the breakpoints that it lacks. That invalidates translated code, and GDB removes and
  /// adds all its breakpoints at every stop, so it is left until the machine is about to run. Returns
  /// whether any has changed.
  bool arm();
  /// Takes off the machine those that the last `arm` no longer wanted. Until then they only slow it down.
  void disarm_unwanted();
  bool any_armed() const { return !addresses_.empty() || !watchpoints_.empty() || has_met_instruction_; }
  /// For those that are armed, whatever their conditions.
  std::shared_ptr<HitSearch> make_search() const;
  /// If it is set, it is called for each hit on code or memory.
  std::function<void(const Hit&)> on_hit;
  /// With the machine at the hit, this applies the condition and returns whether to stop. Going forwards, it
  /// counts the pass and logs the message too.
  bool judge(Hit& hit, Direction direction);
  /// "a store to sprites[3].x: 12 becomes 13". The machine must be at the hit.
  std::string describe(const Hit& hit) const;

  /// The first hit of a timed breakpoint after `time`. Misses and hazards become known late, so for them it
  /// is the first after `reported_until`. A hit that lies ahead of the machine may be a forecast.
  std::optional<Hit> time_after(Cycle time, Cycle reported_until) const;
  std::optional<Hit> time_before(Cycle time) const;

 private:
  struct Progress {
    std::map<u32, BreakpointRule> rules;  ///< By address, or one at 0 for a breakpoint that is not on code.
    u64 passes = 0;
    std::optional<Moment> last_pass;
    std::optional<Moment> stops_from;
  };

  Breakpoint with_memory_placed(Breakpoint breakpoint) const;
  void add_to_log(const Hit& hit, std::string text);
  void time_jumped() override;
  bool hears_replays() const override { return true; }
  void breakpoint_reached(u32 address) override;
  void watchpoint_reached(u32 address, u32 size, bool is_store) override;
  const Marks& marks(const Breakpoint& breakpoint) const;
  BeamPasses passes(const Breakpoint& breakpoint) const;

  Session& session_;
  const Journal& journal_;
  std::map<unsigned, Breakpoint> all_;
  std::map<unsigned, Progress> progress_;
  std::deque<LoggedMessage> log_;
  bool has_met_instruction_ = false;
  std::optional<Breakpoint> goal_;
  unsigned last_id_ = 0;

  bool changed_ = false;
  std::multimap<u32, unsigned> addresses_;
  std::vector<std::pair<Watchpoint, unsigned>> watchpoints_;
  std::vector<std::pair<Breakpoint, unsigned>> times_;
  // What the machine has.
  std::set<u32> armed_addresses_;
  std::vector<Watchpoint> armed_watchpoints_;
  bool may_have_unwanted_ = false;
};

}  // namespace beamsim
