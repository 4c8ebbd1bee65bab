#include "peripherals/stm32f4/dma/dma_round.hpp"

#include "base/set_bits.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr size_t max_turns = 160;
/// If another stream cuts in sooner than this, a longer round that includes it serves better.
constexpr size_t min_turns_ahead = 40;

/// A bit for each request line of each stream.
u64 line_of(unsigned stream, unsigned request) { return u64{1} << (stream * 8 + request); }
u64 line_of(const DmaGrant& grant) { return line_of(grant.stream, grant.request); }

bool follows(const DmaGrant& grant, const DmaGrant& earlier, Cycle period) {
  return line_of(grant) == line_of(earlier) && grant.start == earlier.start + period &&
         grant.completion == earlier.completion + period;
}

}  // namespace

bool DmaRoundFinder::note_turn() {
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  DmaRequest& request = arbiter_.granted_request();
  const bool is_regular = request.demand().period != 0 && !request.raised() && !request.is_level &&
                          !request.on_acknowledge && stream.refill.exposed_until() == 0;
  if (!is_regular || turns_.size() == max_turns) forget();
  if (!is_regular) return false;
  const u32 bytes = arbiter_.granted_items() * transfer.peripheral.size;
  const bool reaches_memory = transfer.memory_position(transfer.done + bytes) > transfer.memory_done;
  turns_.push_back({arbiter_.grant, &request, bytes, transfer.into_chunk(transfer.done),
                    reaches_memory ? transfer.beats_in(transfer.chunk) : 0});
  return turns_.size() > 1;
}

std::optional<DmaRound> DmaRoundFinder::find() const {
  if (!arbiter_.has_grant()) return {};
  u64 lines = 0;
  bool uses_ahb1 = false;
  for (size_t length = 1; length < turns_.size(); ++length) {
    const std::span<const DmaTurn> turns = std::span(turns_).last(length);
    const DmaGrant& first = turns.front().grant;
    const DmaGrant& last = turns.back().grant;
    const Cycle period = last.completion - turns_[turns_.size() - length - 1].grant.completion;
    lines |= line_of(first);
    uses_ahb1 |= first.uses_ahb1;
    if (period > max_period || (uses_ahb1 && arbiter_.ahb1.free_from > first.start)) break;
    if (!follows(arbiter_.grant, first, period) || !repeats_earlier(length, lines, period)) continue;
    const Cycle competing = std::max(next_request_outside(lines), last.start + 1);
    const Cycle repeats = std::min<Cycle>((competing - last.start - 1) / period, UINT16_MAX);
    if (repeats * length >= min_turns_ahead)
      return DmaRound{turns, static_cast<u32>(period), static_cast<u32>(repeats)};
  }
  return {};
}

/// A request's last turn decides how it stands. So that turn must repeat, for each of the round's `lines`.
bool DmaRoundFinder::repeats_earlier(size_t length, u64 lines, Cycle period) const {
  for (size_t at = turns_.size() - 1; lines != 0; --at) {
    if (at < length) return false;
    const DmaTurn& turn = turns_[at];
    const DmaTurn& earlier = turns_[at - length];
    if (turn.into_chunk != earlier.into_chunk || !follows(turn.grant, earlier.grant, period) ||
        period % turn.request->demand().period != 0) {
      return false;
    }
    lines &= ~line_of(turn.grant);
  }
  return true;
}

Cycle DmaRoundFinder::next_request_outside(u64 lines) const {
  Cycle due = never;
  for (const unsigned index : SetBits{arbiter_.enabled}) {
    const std::span<DmaRequest* const> requests = streams_[index].requests;
    for (unsigned line = 0; line < requests.size(); ++line) {
      if ((lines & line_of(index, line)) == 0) due = std::min(due, requests[line]->demand().due());
    }
  }
  return due;
}

}  // namespace beamsim::stm32f4
