#pragma once

#include "sim/analysis/faults/hazards.hpp"
#include "sim/analysis/profile/cost_table.hpp"
#include "sim/analysis/profile/game_frames.hpp"
#include "sim/analysis/profile/line_blames.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

/// The first few of something, and how many there were.
template <class Item>
struct Sample {
  static constexpr size_t capacity = 100;

  u64 count = 0;
  std::vector<Item> first;

  void add(const Item& item) {
    if (++count <= capacity) first.push_back(item);
  }
};

struct FunctionCost {
  Share share;
  Cycle in_lines = 0;  ///< Under the line interrupt.
};

/// Where all the time of a run goes. It traces every instruction, in memory that does not grow with the run.
class Profile : CpuObserver, FrameObserver {
 public:
  struct Game {
    WorkStatistics free;   ///< In each video frame, the cycles that handlers leave to the main program.
    WorkStatistics logic;  ///< In each game frame but those of loading, the cycles that it uses.
    Sample<GameFrame> overruns;
    Sample<GameFrame> loading;  ///< Overruns during USB enumeration or card access.
  };
  struct Sound {
    u64 buffers = 0;                  ///< Calls of the interrupt that asks for more.
    Sample<u64> underruns;            ///< The frames in which one was not done when the next was due.
    u64 underruns_while_loading = 0;  ///< Not among those.
  };

  Profile(Machine& machine, LineTiming& timing, Hazards& hazards, u64 first_frame,
          std::vector<LineAddress> wanted);

  const LineBlames& lines() const { return lines_; }
  /// Every instruction that has run, without flash reads.
  Blame instructions() const;
  /// The costliest first.
  std::vector<FunctionCost> functions(const Symbols& symbols) const;
  /// The same without start-up, which lasts until the first complete frame begins. Empty without such a
  /// frame.
  std::vector<FunctionCost> functions_in_frames(const Symbols& symbols) const;
  /// The time that those share.
  Cycle cycles_in_frames() const { return machine_.now() - std::min(frames_start_, machine_.now()); }
  /// What `cycles` of that time come to in a frame. A part of a frame counts as a part.
  double per_frame(Cycle cycles) const;
  /// The complete frames that count.
  u64 frames() const { return frame_lengths_.count; }
  Cycle asleep() const { return asleep_; }
  /// Since counting began: instructions, sleep, and entering and leaving exceptions.
  Cycle cycles() const { return machine_.now() - std::min(start_, machine_.now()); }
  const Game& game() const { return game_; }
  const Sound& sound() const { return sound_; }
  /// The most that the main stack has held since power-on, in bytes.
  u32 stack_used() const { return hazards_.stack().top - lowest_sp_; }

 private:
  struct SoundCall {
    Cycle raised = never;
    Cycle ended = 0;
    Cycle period = 0;
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void slept(Cycle from, Cycle to) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override { sound_calls_.clear(); }
  void frame_began() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;

  void begin_frames(Cycle time);
  void note_stack(Cycle start, std::span<const Executed> instructions);
  void note_sound(SoundCall& last, Cycle raised);
  void game_frame_ended(const GameFrame& frame);

  Machine& machine_;
  Hazards& hazards_;
  u64 first_frame_;
  LineBlames lines_;
  GameFrames game_frames_;

  Cycle created_;
  Cycle start_;  // Of counting.
  unsigned line_exception_ = 0;
  CostTable in_lines_;
  CostTable elsewhere_;
  CostTable uncounted_;
  Cycle frames_start_ = never;
  bool start_up_is_open_ = false;  // Its last instructions may not have been heard of yet.
  Blame start_up_;
  Blame start_up_in_lines_;
  WorkStatistics frame_lengths_;
  Cycle asleep_ = 0;
  u32 lowest_sp_;

  Game game_;
  Cycle free_ = 0;  // In this video frame.
  Cycle last_loading_ = 0;
  Sound sound_;
  std::map<unsigned, SoundCall> sound_calls_;
};

}  // namespace beamsim
