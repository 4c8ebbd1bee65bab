#include "peripherals/stm32f4/dma/dma_forecast.hpp"

#include "base/set_bits.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr size_t max_known_turns = 160;
/// If another stream cuts in sooner than this, a longer round that includes it serves better.
constexpr size_t min_repeated_turns = 40;

/// A bit for each request line of each stream.
u64 line_of(unsigned stream, unsigned request) { return u64{1} << (stream * 8 + request); }
u64 line_of(const DmaGrant& grant) { return line_of(grant.stream, grant.request); }

u64 lines_of(std::span<const DmaTurn> turns) {
  u64 lines = 0;
  for (const DmaTurn& turn : turns) lines |= line_of(turn.grant);
  return lines;
}

bool follows(const DmaGrant& grant, const DmaGrant& earlier, Cycle period) {
  return grant.start == earlier.start + period && grant.completion == earlier.completion + period &&
         line_of(grant) == line_of(earlier);
}

}  // namespace

void DmaForecast::make(Cycle now) {
  turns_.clear();
  lines_ = stream_mask_ = count_ = round_ = 0;
  const DmaGrant present = arbiter_.grant;
  if (present.completion <= now || present.completion >= now + max_cycles || !can_foresee_turn()) return;
  save();
  run_ahead(now + max_cycles);
  restore(present);
}

void DmaForecast::save() {
  saved_demands_.clear();
  for (const unsigned index : SetBits{arbiter_.enabled}) {
    saved_streams_[index] = {streams_[index].ready, streams_[index].transfer.done};
    for (DmaRequest* request : streams_[index].requests)
      saved_demands_.emplace_back(request, request->demand());
  }
}

void DmaForecast::restore(const DmaGrant& grant) {
  for (const unsigned index : SetBits{arbiter_.enabled}) {
    streams_[index].ready = saved_streams_[index].ready;
    streams_[index].transfer.done = saved_streams_[index].done;
  }
  for (const auto& [request, demand] : saved_demands_) request->demand() = demand;
  arbiter_.grant = grant;
  arbiter_.restore_grant();
}

void DmaForecast::run_ahead(Cycle end) {
  do {
    take_turn();
    if (!arbiter_.has_grant()) break;
    if (find_round(end)) return;
  } while (turns_.size() < max_known_turns && arbiter_.grant.completion < end && can_foresee_turn());
  count_ = turns_.size();
}

/// Its request must be a timer's or a copy's, and its items must be for memory, a port or the CRC unit.
inline bool DmaForecast::can_foresee_turn() const {
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  DmaRequest& request = arbiter_.granted_request();
  const Cycle period = request.demand().period;
  if (period == 0 || request.raised() || request.is_level || request.on_acknowledge || stream.stopping ||
      transfer.done + arbiter_.granted_items() * transfer.peripheral.size >
          stream.last_unnoticed(transfer.done)) {
    return false;
  }
  if (stream.block == nullptr) return true;
  // Pixels have findings of their own, and a quicker way while they have the controller to themselves.
  const bool is_too_fast = period < DmaRefill::fastest_period && stream.refill.timed() && !stream.copies();
  return stream.block->bus == Bus::ahb1 && stream.block->bulk_target != nullptr &&
         stream.refill.exposed_until() == 0 && !is_too_fast && !bulk_.may_take_items();
}

/// Does to the arbiter what `Dma::complete_grant` does.
inline void DmaForecast::take_turn() {
  const DmaGrant& grant = arbiter_.grant;
  DmaStream& stream = arbiter_.granted_stream();
  DmaTransfer& transfer = stream.transfer;
  const u32 bytes = arbiter_.granted_items() * transfer.peripheral.size;
  const u32 into_chunk = transfer.into_chunk(transfer.done);
  const bool has_read_all =
      transfer.outbound && transfer.done - into_chunk + transfer.capacity >= transfer.total;
  transfer.done += bytes;
  turns_.push_back({grant, &arbiter_.granted_request(), transfer.done, into_chunk,
                    into_chunk + bytes >= transfer.chunk && !has_read_all});
  stream_mask_ |= 1U << grant.stream;
  lines_ |= line_of(grant);
  stream.ready = grant.completion + grant.recovery;
  arbiter_.granted_request().demand().grant(grant.start);
  arbiter_.choose(grant.completion - 1);
}

/// Looks for a round that the arbiter's grant would begin again. Every round has a turn at the start of a
/// chunk, so it is enough to look there.
inline bool DmaForecast::find_round(Cycle end) {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  if (transfer.into_chunk(transfer.done) != 0) return false;
  const DmaGrant& last = turns_.back().grant;
  for (size_t first = turns_.size() - 1; first != 0; --first) {
    const Cycle period = last.completion - turns_[first - 1].grant.completion;
    if (turns_[first].into_chunk != 0 || !follows(arbiter_.grant, turns_[first].grant, period)) continue;
    if (arbiter_.ahb1.free_from > turns_[first].grant.start) break;
    const size_t length = turns_.size() - first;
    const u64 lines = lines_of(known().last(length));
    if (!repeats_earlier(length, lines, period)) continue;
    const Cycle competing = std::max(next_request_outside(lines), last.start + 1);
    const auto repeats =
        static_cast<u32>(std::min(competing - last.start - 1, end - last.completion) / period);
    if (repeats * length < min_repeated_turns) continue;
    round_ = length;
    period_ = period;
    count_ = turns_.size() + repeats * length;
    end_round_with_streams(lines);
    return true;
  }
  return false;
}

/// A request's last turn decides how it stands. So that turn must repeat, for each of the round's `lines`.
bool DmaForecast::repeats_earlier(size_t length, u64 lines, Cycle period) const {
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

Cycle DmaForecast::next_request_outside(u64 lines) const {
  Cycle due = never;
  for (const unsigned index : SetBits{arbiter_.enabled}) {
    const std::span<DmaRequest* const> requests = streams_[index].requests;
    for (unsigned line = 0; line < requests.size(); ++line) {
      if ((lines & line_of(index, line)) == 0) due = std::min(due, requests[line]->demand().due());
    }
  }
  return due;
}

/// A round ceases to repeat before an interrupt, and its slots once the memory port has read all.
void DmaForecast::end_round_with_streams(u64 lines) {
  for (const unsigned index : SetBits{stream_mask_}) {
    const DmaTransfer& transfer = streams_[index].transfer;
    round_bytes_[index] = transfer.done - position_after(index, turns_.size() - round_);
    end_at(index, streams_[index].last_unnoticed(transfer.done));
    const u32 read_later =
        transfer.total - std::min(transfer.total - 1, transfer.outbound ? transfer.capacity : 0);
    const u32 all_read = transfer.chunks_in(read_later + transfer.chunk - 1) * transfer.chunk;
    slots_end_[index] = turns_within(index, all_read - 1) + 1;
  }
  // Catching up goes back to the last turn of each request, which must not be far.
  if (lines != lines_ && count_ >= turns_.size() + min_repeated_turns) count_ = 0;
}

void DmaForecast::skip(u32 turns) {
  // A stream and a request stand as their last turn has left them.
  u64 unseen = lines_;
  for (u32 number = turns; number != 0 && unseen != 0; --number) {
    const DmaTurn last = turn(number - 1);
    if ((unseen & line_of(last.grant)) == 0) continue;
    unseen &= ~line_of(last.grant);
    last.request->demand().grant(last.grant.start);
    Cycle& ready = streams_[last.grant.stream].ready;
    ready = std::max(ready, last.grant.completion + last.grant.recovery);
  }
  arbiter_.grant = turn(turns).grant;
  arbiter_.restore_grant();
}

DmaTurn DmaForecast::turn(u32 number) const {
  if (number < turns_.size()) return turns_[number];
  const u32 repeats = (number - static_cast<u32>(turns_.size())) / round_ + 1;
  DmaTurn turn = turns_[number - repeats * round_];
  turn.grant.start += Cycle{repeats} * period_;
  turn.grant.completion += Cycle{repeats} * period_;
  turn.done += repeats * round_bytes_[turn.grant.stream];
  turn.reaches_memory &= number < slots_end_[turn.grant.stream];
  return turn;
}

u32 DmaForecast::turns_by(Cycle time) const {
  const Cycle last = turns_.back().grant.completion;
  const u32 repeats = time > last && round_ != 0 ? static_cast<u32>(time - last - 1) / period_ + 1 : 0;
  const auto later = std::ranges::upper_bound(turns_, time - Cycle{repeats} * period_, {},
                                              [](const DmaTurn& turn) { return turn.grant.completion; });
  return static_cast<u32>(later - turns_.begin()) + repeats * round_;
}

u32 DmaForecast::turns_within(unsigned stream, u32 position) const {
  const u32 reached = position_after(stream, turns_.size());
  if (position >= reached && (round_ == 0 || round_bytes_[stream] == 0)) return count_;
  const u32 repeats = position >= reached ? (position - reached) / round_bytes_[stream] + 1 : 0;
  position -= repeats * round_bytes_[stream];
  const auto beyond = std::ranges::find_if(
      turns_, [&](const DmaTurn& turn) { return turn.grant.stream == stream && turn.done > position; });
  return std::min<u64>(count_, beyond - turns_.begin() + u64{repeats} * round_);
}

u32 DmaForecast::position_after(unsigned stream, u32 turns) const {
  const u32 repeats = turns > turns_.size() ? (turns - static_cast<u32>(turns_.size()) - 1) / round_ + 1 : 0;
  u32 at = turns - repeats * round_;
  while (at != 0 && turns_[at - 1].grant.stream != stream) --at;
  return (at != 0 ? turns_[at - 1].done : saved_streams_[stream].done) + repeats * round_bytes_[stream];
}

}  // namespace beamsim::stm32f4
