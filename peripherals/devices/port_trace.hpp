#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

class Archive;

/// The writes to a port over a stretch of time. Evenly spaced writes are kept as one run, so a line of
/// pixels costs one copy. The runs depend only on the writes, not on how they were handed over.
class PortTrace {
 public:
  /// Writes beyond this many are dropped.
  static constexpr size_t capacity = size_t{1} << 21;

  struct Run {
    Cycle first = 0;
    u32 period = 0;
    u32 count = 0;
    u32 index = 0;  ///< Of its first write, in the whole trace.

    Cycle last() const { return first + Cycle{period} * (count - 1); }
    /// How many of its writes come before `time`.
    u32 count_before(Cycle time) const {
      if (time <= first) return 0;
      return time > last() ? count : static_cast<u32>((time - first - 1) / period) + 1;
    }
    /// The writes from `from` up to, but not including, `to`. There may be none.
    Run within(Cycle from, Cycle to) const {
      if (first >= from && last() < to) return *this;
      const u32 skipped = count_before(from);
      return {first + Cycle{period} * skipped, period, count_before(to) - skipped, index + skipped};
    }

    template <class A>
    void serialize(A& archive) {
      archive(first, period, count, index);
    }
  };

  /// The writes that DMA made from one buffer, and those that it was stopped before making.
  struct Transfer {
    u32 index = 0;
    u32 count = 0;
    std::vector<u16> unsent;

    template <class A>
    void serialize(A& archive) {
      archive(index, count, unsent);
    }
  };
  /// Transfers beyond this many are not noted.
  static constexpr size_t max_transfers = 4096;

  /// Discards all writes, and starts again with the port at `level`.
  void restart(u16 level);
  void append(Cycle first, u32 period, std::span<const u16> levels);
  /// The last `sent` writes were one transfer.
  void end_transfer(u32 sent, std::span<const u16> unsent);

  std::span<const Run> runs() const { return runs_; }
  std::span<const u16> levels() const { return levels_; }
  std::span<const Transfer> transfers() const { return transfers_; }
  /// The spacing of the longest run among those writes, or 0 if they are too few to have one.
  u32 usual_period(u32 index, u32 count) const;
  /// What the port shows at `first`, `first + step` and so on.
  void sample(double first, double step, std::span<u16> out) const;

  void serialize(Archive& archive);

 private:
  void append_run(Cycle first, u32 period, std::span<const u16> levels);
  void note_write(Cycle time, u32 index);

  u16 initial_level_ = 0;
  std::vector<Run> runs_;
  std::vector<u16> levels_;
  std::vector<Transfer> transfers_;
};

}  // namespace beamsim
