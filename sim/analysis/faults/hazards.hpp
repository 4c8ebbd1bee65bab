#pragma once

#include <map>
#include <tuple>

#include "sim/analysis/faults/vector_reads.hpp"
#include "sim/analysis/lines/line_timing.hpp"
#include "sim/machine/machine.hpp"
#include "sim/media/image/image.hpp"

namespace beamsim {

/// Where the main stack may grow.
struct StackRoom {
  NamedRange memory;
  u32 top = 0;
  u32 limit = 0;                      ///< The end of the variables below it, or the foot of its memory.
  const Symbol* neighbour = nullptr;  ///< The last of those variables.

  /// False for a stack that the firmware has moved to another memory.
  bool may_hold(u32 pointer) const { return memory.holds(pointer); }
};

/// Detects the hazards that no model of a device can see, and notes in which frame and line each finding
/// came.
class Hazards : CallFollower, public FrameObserver {
 public:
  Hazards(Machine& machine, const Image& image, const LineTiming& timing);

  const StackRoom& stack() const { return stack_; }
  /// Reports an overflow if `pointer` is beyond the limit. This class checks at each exception, at stores
  /// near the limit and at large frames. An observer that traces every instruction can check more often.
  void check_stack(u32 pointer, u32 place, Cycle time);
  /// When the finding with this index first occurred.
  FrameAndLine time_of(size_t finding) const;
  /// Whether that finding is only about what a late line did.
  bool follows_from_miss(size_t finding) const {
    return finding < seen_.size() && seen_[finding].follows_from_miss;
  }

 private:
  /// The code that kept the line interrupt from starting in time.
  struct Blocker {
    unsigned exception = 0;
    u32 pc = 0;           ///< It is 0 if nothing held the interrupt up.
    bool masked = false;  ///< It held the line interrupt off by masking, and not by its priority.
  };
  /// A call of the line interrupt that started late or overran.
  struct Delay : HandlerCall {
    Blocker blocker;
  };
  /// What was learnt of a finding as its frame ended.
  struct Circumstances {
    FrameAndLine when;
    bool follows_from_miss = false;
  };

  void watchpoint_reached(u32 address, u32 size, bool is_store) override;
  void accessed(const WatchedAccess& access) override;
  void frame_passed_stack_limit(u32 address) override;
  void call_started(const HandlerCall& call) override;
  void call_ended(const HandlerCall& call) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;
  void time_jumped() override;
  void frame_began() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;

  void watch_null_page();
  const std::string& null_message(const WatchedAccess& access);
  void check_for_lost_sync(const HandlerCall& call, const Blocker& blocker);
  bool is_after_overrun(Cycle time) const;
  void report_stack(u32 place, Cycle time);
  bool handler_starts_pixels(Cycle due, Cycle line_cycles) const;
  void explain_damage(const VideoFrame& frame, size_t index);
  u32 interrupted(unsigned stacked_word) const;

  Machine& machine_;
  Findings& findings_;
  const Symbols& symbols_;
  const LineTiming& timing_;
  StackRoom stack_;
  VectorReads vector_reads_;
  bool has_null_page_ = false;
  bool watching_null_page_ = false;
  // By instruction, whether it stores, and whether the symbols apply to it.
  std::map<std::tuple<u32, bool, bool>, std::string> null_messages_;
  std::vector<Circumstances> seen_;

  Burst usual_line_;
  u64 card_commands_ = 0;
  bool using_card_ = false;         // In the frame that has ended.
  std::optional<Blocker> blocker_;  // Of the line interrupt's open call.
  std::vector<Delay> delays_;
  std::vector<Cycle> line_calls_;  // When the line interrupt was raised in this frame.
  unsigned last_returned_ = 0;
  Cycle last_return_time_ = 0;
};

}  // namespace beamsim
