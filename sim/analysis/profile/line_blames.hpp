#pragma once

#include <map>

#include "sim/analysis/lines/line_timing.hpp"
#include "sim/analysis/profile/blame.hpp"

namespace beamsim {

struct LineAddress {
  u64 frame = 0;
  unsigned line = 0;
};

struct BlamedLine {
  LineWork work;
  Blame blame;
};

/// Keeps the blame of each line's worst frame, of each listed miss, and of the lines that are asked for.
/// Which line a call belongs to is known only when its frame ends, so it blames those that can turn out to
/// matter.
class LineBlames : CpuObserver, FrameObserver {
 public:
  LineBlames(Machine& machine, LineTiming& timing, u64 first_frame, std::vector<LineAddress> wanted);

  /// By line.
  const std::map<unsigned, BlamedLine>& worst() const { return worst_; }
  /// The ten picture lines with the least slack.
  std::vector<const BlamedLine*> tightest() const;
  /// Null unless it is one of those that are kept.
  const Blame* find(const LineWork& work) const;
  const BlamedLine* find(LineAddress wanted) const;

 private:
  void exception_returned(unsigned number, Cycle time) override;
  void frame_began() override;
  void line_timed(const LineWork& work);
  /// Counts line periods from the frame's first call.
  size_t slot_of(Cycle raised) const;

  Machine& machine_;
  LineTiming& timing_;
  Trace trace_;
  u64 first_frame_;
  std::vector<LineAddress> wanted_;

  bool counting_ = false;
  bool blaming_all_ = false;
  Cycle first_raised_ = never;
  Cycle line_cycles_ = 0;
  Cycle last_overrun_end_ = 0;
  std::vector<Cycle> to_beat_;         // By slot: the worst work of the line that it was in the last frame.
  std::map<Cycle, Blame> this_frame_;  // By the time of raising.

  std::map<unsigned, BlamedLine> worst_;
  std::map<Cycle, Blame> misses_;
  std::vector<BlamedLine> asked_;
};

}  // namespace beamsim
