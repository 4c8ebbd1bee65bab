#pragma once

#include "sim/analysis/faults/hazards.hpp"
#include "sim/analysis/profile/cost_table.hpp"
#include "sim/analysis/profile/game_frames.hpp"
#include "sim/analysis/profile/profile.hpp"

namespace beamsim {

/// Makes a `Profile`. It traces every instruction, in memory that does not grow with the run.
class Profiler : CpuObserver, FrameObserver, LineObserver {
 public:
  Profiler(Machine& machine, LineTiming& timing, Hazards& hazards, u64 first_frame,
           std::vector<LineAddress> wanted);

  Profile profile(const Symbols& symbols) const;
  const Profile::Game& game() const { return game_; }
  const std::vector<GameFrames::Wait>& waits() const { return game_frames_.waits(); }

 private:
  struct SoundCall {
    Cycle raised = never;
    Cycle ended = 0;
    Cycle period = 0;
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void slept(Cycle from, Cycle to) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override { sound_calls_.clear(); }
  void frame_began() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;
  void line_timed(const LineWork& work) override;

  Blame instructions() const;
  u64 frames() const { return frame_lengths_.count; }
  void begin_frames(Cycle time);
  CostTable& cost_table();
  bool is_loading_through(u32 address) const;
  bool loads(const Passes& passes) const;
  bool may_go_deeper(const Passes& passes) const;
  bool may_borrow_sp() const;
  bool is_new_depth(u32 pointer) const;
  /// The stack pointer that the instruction shows, if the stack has never been so deep.
  std::optional<u32> new_depth(const Executed& record, bool may_borrow) const;
  void note_stack(Cycle start, std::span<const Executed> instructions);
  void note_sound(SoundCall& last, Cycle raised);
  void game_frame_ended(GameFrame frame);
  void keep_if_worst(const VideoFrame& frame);

  Machine& machine_;
  const LineTiming& timing_;
  Hazards& hazards_;
  u64 first_frame_;
  BlameCollector lines_;
  HeatMap heat_;
  std::vector<LineWork> frame_lines_;
  std::optional<Profile::WorstFrame> worst_frame_;  // Its picture is made at the end, from `worst_video_`.
  VideoFrame worst_video_;
  GameFrames game_frames_;

  Cycle created_;
  Cycle start_;  // When counting begins.
  unsigned line_exception_ = 0;
  CostTable in_lines_;
  CostTable elsewhere_;
  Cycle frames_start_ = never;
  bool start_up_is_open_ = false;  // The last instructions of start-up may not have been reported yet.
  Blame start_up_;
  Blame start_up_in_lines_;
  WorkStatistics frame_lengths_;
  Cycle asleep_ = 0;
  u32 lowest_sp_;
  bool handler_borrows_sp_;
  std::array<AddressRange, 3> loading_registers_;  // They rule most addresses out quickly.

  Profile::Game game_;
  Cycle free_ = 0;  // In this video frame.
  Cycle last_loading_ = 0;
  Profile::Sound sound_;
  std::map<unsigned, SoundCall> sound_calls_;
};

}  // namespace beamsim
