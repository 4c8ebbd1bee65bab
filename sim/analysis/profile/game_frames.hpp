#pragma once

#include <array>
#include <map>
#include <vector>

#include "peripherals/devices/monitor.hpp"
#include "sim/analysis/profile/game_frame_splitter.hpp"
#include "sim/machine/cpu/passes.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

/// Finds the main program's wait by behaviour: a loop that reads a word which counts video frames, or else
/// lines, and takes another way once that has changed. Finding such words takes two frames and next to no
/// time. All else happens only while somebody has the machine trace instructions.
class GameFrames : public GameFrameSplitter, CpuObserver, FrameObserver {
 public:
  explicit GameFrames(Machine& machine);

  /// Discards the frame in progress, but not the waits. A jump in time or a pause in tracing does so too.
  void restart();
  /// Takes that word for a count of frames from now on, even if it stands still at times.
  void keep_counter(u32 address) { kept_counters_.push_back(address); }
  /// The main program has read a word that counts frames or lines.
  bool has_seen_poll() const { return !polls_.empty(); }

 private:
  static constexpr size_t path_length = 32;
  using Counters = std::map<u32, u32>;  ///< Values by address.

  /// A load that reads a counter, and the instructions that last followed it, up to a call.
  struct Poll {
    u32 value = 0;
    unsigned repeats = 0;  ///< Of the same path on the same value.
    std::array<u32, path_length> path{};
  };
  /// The latest read of a counter, by any poll.
  struct Reading {
    u32 pc = 0;
    u32 counter = 0;
    u32 value = 0;
    bool changed = false;  ///< Since the reading before.
    size_t followed = path_length;
    Cycle at = 0;  ///< By `own_cycles_`.
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;

  std::vector<u32> read_ram() const;
  /// The words that are one or two more than in `before`.
  Counters risen_since(std::span<const u32> before) const;
  void find_counters();
  void drop_unneeded_counters();
  /// Notes that so many more instructions have run, and returns whether they need to be looked at.
  bool begin_batch(u64 instructions);
  bool may_matter(const Passes& passes);
  void add_own_cycles(Cycle cycles);
  /// These two return the time at which the instructions end.
  Cycle follow(Cycle start, std::span<const Executed> instructions);
  Cycle follow(Cycle start, const Stretch& stretch);
  void follow_poll(const Executed& record);
  void note_load(const Executed& record, Cycle time);
  u8& mark(u32 address) { return marks_[address / 2 % marks_.size()]; }
  void renew_marks();

  Machine& machine_;
  std::vector<u32> snapshot_;  // Of all RAM, a frame ago, while counters are sought.
  Counters counters_;
  std::vector<u32> kept_counters_;
  std::vector<u32> line_snapshot_;  // Likewise, a line ago.
  Counters line_counters_;
  unsigned lines_seen_ = 0;  // Since the search began.
  u64 frames_without_wait_ = 0;
  u64 next_search_ = 0;

  std::array<u8, 65536> marks_{};  // Addresses that may be an exit or a counter, hashed.
  PathFilter exit_paths_;
  std::map<u32, Poll> polls_;  // By address. An unrolled loop has several.
  Reading reading_;
  std::vector<Executed> records_;  // Of the stretch that is being followed.
  u64 instructions_seen_ = 0;      // The instruction count after the last batch.
  Cycle own_cycles_ = 0;           // The main program's cycles, without those that were skipped in a wait.
};

}  // namespace beamsim
