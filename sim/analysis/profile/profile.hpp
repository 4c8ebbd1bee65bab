#pragma once

#include "sim/analysis/profile/game_frame_splitter.hpp"
#include "sim/analysis/profile/heat_map.hpp"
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
    ++count;
    if (count <= capacity) first.push_back(item);
  }
};

struct FunctionCost {
  Share share;
  Cycle in_lines = 0;    ///< The cycles that ran under the line interrupt.
  double per_frame = 0;  ///< Its mean cycles in a frame, without start-up.
};

/// Where the time of a run went. Start-up lasts until the first complete frame begins.
struct Profile {
  struct Game {
    WorkStatistics free;   ///< In each video frame, the cycles that handlers leave to the main program.
    WorkStatistics logic;  ///< In each game frame but those of loading, the cycles that it uses.
    Sample<GameFrame> overruns;
    Sample<GameFrame> loading;  ///< Overruns during USB enumeration or card access.

    void add(const GameFrame& frame) {
      if (frame.overran && frame.loading) return loading.add(frame);
      logic.add_sample(frame.logic);
      if (frame.overran) overruns.add(frame);
    }
    u64 frames() const { return logic.count + loading.count; }
  };
  /// The frame whose tightest line had the least slack.
  struct WorstFrame {
    LineWork tightest;
    std::vector<LineWork> lines;
    Picture picture;
  };
  struct Sound {
    u64 buffers = 0;                  ///< Calls of the interrupt that asks for more.
    Sample<u64> underruns;            ///< The frames in which one was not done when the next was due.
    u64 underruns_while_loading = 0;  ///< Not among those.
  };

  /// The time since counting began: instructions, sleep, and entering and leaving exceptions.
  Cycle cycles = 0;
  Cycle asleep = 0;
  Cycle cycles_in_frames = 0;  ///< The part of `cycles` after start-up.
  /// The complete frames that count. Reports of 0.2.0 and before lack it, and `FunctionCost::per_frame` too.
  std::optional<u64> frames;
  Blame instructions;                             ///< All that have run. It lists no flash reads.
  std::vector<FunctionCost> functions;            ///< The costliest first.
  std::vector<FunctionCost> functions_in_frames;  ///< The same without start-up.
  LineBlames lines;
  HeatMap heat;
  std::optional<WorstFrame> worst_frame;
  Game game;
  Sound sound;
  bool has_sound_interrupts = false;
  u32 stack_used = 0;  ///< The most that the main stack has held since power-on, in bytes.
};

}  // namespace beamsim
