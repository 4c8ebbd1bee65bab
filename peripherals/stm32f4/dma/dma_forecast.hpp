#pragma once

#include <span>
#include <vector>

#include "peripherals/stm32f4/dma/dma_bulk_transfer.hpp"

namespace beamsim::stm32f4 {

/// A grant, and what it does to its stream.
struct DmaTurn {
  DmaGrant grant;
  DmaRequest* request = nullptr;
  u32 done = 0;        ///< The stream's position after it.
  u32 into_chunk = 0;  ///< Where it begins, which decides whether the memory port moves.
  bool reaches_memory = false;
};

/// The turns that will come unless the CPU disturbs them, up to one that it could notice. They are found by
/// running the arbiter ahead with no data. Once the streams stand as they stood some turns before, those
/// turns are a *round*, which repeats. Turns are numbered from the present grant on, through all the repeats.
class DmaForecast : NonCopyable {
 public:
  /// A longer lag would cost more to begin, and would keep the CPU from more memory.
  static constexpr u32 max_cycles = 7000;

  DmaForecast(DmaArbiter& arbiter, DmaStreams& streams, const DmaBulkTransfer& bulk)
      : arbiter_(arbiter), streams_(streams), bulk_(bulk) {}

  /// It needs a grant, and leaves the controller as it is.
  void make(Cycle now);
  /// Drops the turns from the one that takes the stream beyond `position`.
  void end_at(unsigned stream, u32 position) { count_ = turns_within(stream, position); }
  /// Takes the arbiter past that many turns, which must not be all. It moves no data.
  void skip(u32 turns);

  u32 count() const { return count_; }
  /// A bit for each stream that has a turn.
  u32 streams() const { return stream_mask_; }
  /// The turns that were found one by one, and the last of them that repeat, which may be none.
  std::span<const DmaTurn> known() const { return turns_; }
  std::span<const DmaTurn> round() const { return known().last(round_); }
  u32 period() const { return period_; }

  DmaTurn turn(u32 number) const;
  /// How often a turn of the round reaches memory, counting itself and its repeats.
  u32 slots_of(u32 number) const {
    return (std::min(count_, slots_end_[turns_[number].grant.stream]) - number - 1) / round_ + 1;
  }
  /// How many have completed by then.
  u32 turns_by(Cycle time) const;
  /// How many leave the stream at `position` or before it.
  u32 turns_within(unsigned stream, u32 position) const;
  /// Where that many leave the stream.
  u32 position_after(unsigned stream, u32 turns) const;

 private:
  struct SavedStream {
    Cycle ready;
    u32 done;
  };

  void save();
  void restore(const DmaGrant& grant);
  void run_ahead(Cycle end);
  bool can_foresee_turn() const;
  void take_turn();
  bool find_round(Cycle end);
  bool repeats_earlier(size_t length, u64 lines, Cycle period) const;
  Cycle next_request_outside(u64 lines) const;
  void end_round_with_streams(u64 lines);

  DmaArbiter& arbiter_;
  DmaStreams& streams_;
  const DmaBulkTransfer& bulk_;

  std::vector<DmaTurn> turns_;
  u32 stream_mask_ = 0;
  u64 lines_ = 0;  // A bit for each request line that has a turn.
  u32 count_ = 0;
  u32 round_ = 0;
  u32 period_ = 0;
  std::array<u32, dma::stream_count> round_bytes_{};
  std::array<u32, dma::stream_count> slots_end_{};  // The turns after which a stream reaches memory no more.

  std::array<SavedStream, dma::stream_count> saved_streams_{};
  std::vector<std::pair<DmaRequest*, Demand>> saved_demands_;
};

}  // namespace beamsim::stm32f4
