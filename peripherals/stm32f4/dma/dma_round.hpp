#pragma once

#include <optional>
#include <span>
#include <vector>

#include "peripherals/stm32f4/dma/dma_arbiter.hpp"

namespace beamsim::stm32f4 {

/// A grant that has been served.
struct DmaTurn {
  DmaGrant grant;
  DmaRequest* request = nullptr;
  u32 bytes = 0;
  u32 into_chunk = 0;   ///< Where it began, which decides whether the memory port moves.
  u32 slot_length = 0;  ///< 0 if that does not.
};

/// Turns that will come again and again, `period` cycles later each time, unless something disturbs them.
struct DmaRound {
  std::span<const DmaTurn> turns;
  u32 period = 0;
  u32 repeats = 0;  ///< Before another stream wants the port.

  Cycle end() const { return turns.back().grant.completion; }
};

/// Keeps the latest turns, and finds the round in which the arbitration repeats. It predicts nothing but what
/// it has seen: once the streams stand as they stood some turns ago, those turns follow again.
class DmaRoundFinder : NonCopyable {
 public:
  static constexpr u32 max_period = 2048;

  DmaRoundFinder(const DmaArbiter& arbiter, const DmaStreams& streams)
      : arbiter_(arbiter), streams_(streams) {}

  /// Call it as the granted items are about to move. Returns whether there may be a round now.
  bool note_turn();
  /// Something other than a turn has changed what comes next.
  void forget() { turns_.clear(); }
  /// The round holds until the next turn is noted.
  std::optional<DmaRound> find() const;

 private:
  bool repeats_earlier(size_t length, u64 lines, Cycle period) const;
  Cycle next_request_outside(u64 lines) const;

  const DmaArbiter& arbiter_;
  const DmaStreams& streams_;
  std::vector<DmaTurn> turns_;
};

}  // namespace beamsim::stm32f4
