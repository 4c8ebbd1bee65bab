#pragma once

#include "sim/session/session.hpp"
#include "sim/testing/explore/main_program.hpp"
#include "sim/testing/explore/trial.hpp"
#include "sim/testing/packed_state.hpp"

namespace beamsim::explore {

/// Runs trials on a console of its own. Apart from fresh code, a result depends on the trial alone, and not
/// on those that came before it.
class Runner : CpuObserver, LineObserver {
 public:
  /// Without a `packer` to copy, the session's first state becomes the base of a new one.
  explicit Runner(SessionOptions options, const StatePacker* packer = nullptr);

  Session& session() { return session_; }
  StatePacker& packer() { return packer_; }
  PackedState save();

  TrialResult run(const Trial& trial);
  /// Goes on from the present, as one segment, until a frame ends with `is_done` true.
  TrialResult run_until(const std::function<bool()>& is_done);

 private:
  void first_executed(u32 address) override { segment_.fresh_code.push_back(address); }
  void line_timed(const LineWork& work) override;

  void begin();
  /// False if the firmware has ended, or has made no frame in time.
  bool run_frame(double timeout);
  void look_for_faults();
  void watch_picture(const std::vector<u64>& stops);
  void end_segment();
  void compare_memory();
  TrialResult finish(double timeout);
  void note(Sighting sighting);

  Session session_;
  StatePacker packer_;
  MainProgram main_program_;

  TrialResult result_;
  Segment segment_;
  double start_seconds_ = 0;
  bool lost_video_ = false;
  std::vector<u8> memory_;  // As the segment began.
  std::optional<MainProgram::Values> registers_;
  std::vector<u16> picture_;  // At the last stop at which it was watched.
  u64 card_commands_ = 0;
  // Of the frame in progress:
  Cycle line_work_ = 0;
  std::array<std::optional<LineWork>, 2> tightest_;  // In blanking, and in the picture.
};

}  // namespace beamsim::explore
