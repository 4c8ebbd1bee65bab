#include "sim/debug/history/hit_search.hpp"

namespace beamsim {

class HitSearch::Finder : public Probe, CpuObserver {
 public:
  Finder(HitSearch& search, Machine& machine) : search_(search), machine_(machine) {
    for (const u32 address : search.breakpoints_) machine.add_breakpoint(address);
    for (const Watchpoint& watchpoint : search.watchpoints_) machine.add_watchpoint(watchpoint);
    machine.observe(*this);
  }
  ~Finder() override {
    for (const u32 address : search_.breakpoints_) machine_.remove_breakpoint(address);
    for (const Watchpoint& watchpoint : search_.watchpoints_) machine_.remove_watchpoint(watchpoint);
  }

  void begin(Moment end) override { rest_ = {end, end}; }
  bool is_full() const override { return rest_.start < rest_.end; }
  bool hand_over() override {
    if (!is_full() || rest_.end < search_.latest().end) return true;
    search_.latest_ = rest_;
    search_.skip_before(rest_.end);
    return true;
  }

 private:
  void breakpoint_reached(u32 /*address*/) override { note_hit(); }
  void watchpoint_reached(u32 /*address*/, u32 /*size*/, bool /*is_store*/) override { note_hit(); }
  void note_hit() { rest_.start = std::min(rest_.start, Moment::of(machine_)); }

  HitSearch& search_;
  Machine& machine_;
  Snapshots::Segment rest_;  // Of the segment, from its first hit on.
};

std::unique_ptr<HistoryScan::Probe> HitSearch::make_probe(Machine& machine) {
  return std::make_unique<Finder>(*this, machine);
}

}  // namespace beamsim
