// When the DMA controller lets the CPU run ahead of it, and how it catches up.
#include "base/set_bits.hpp"
#include "peripherals/stm32f4/dma/dma.hpp"

namespace beamsim::stm32f4 {

void Dma::offer_to_lag() {
  if (pause_left_ != 0) {
    --pause_left_;
  } else {
    ports_.memory.ready_to_lag = this;
  }
}

void Dma::lag(LateMemory& memory) {
  // An observer wants to hear of each item in its turn.
  if (is_lagging() || !context().dma_observers.empty()) return;
  if (!arbiter_.has_grant() || memory_port_.watched_stream() != dma::no_stream) return;
  if (const u32 turns = late_turns_.look_ahead(now()); turns < DmaLateTurns::min_turns) {
    pause_left_ = turns;
    return;
  }
  if (!late_turns_.begin(now(), memory, *this)) return back_off();
  ports_.memory.lagging = this;
  arbiter_.ahb1.granted = late_turns_.uses_ahb1();
  scheduler().schedule(completion_event_, late_turns_.end());
}

void Dma::catch_up() {
  ports_.memory.lagging = nullptr;
  arbiter_.ahb1.granted = true;
  busy_ = true;
  const auto [until, turns] = late_turns_.skip_towards(
      now(), [this](unsigned index, u32 done_before) { count_items(index, done_before); });
  busy_ = false;
  constexpr u32 worth_beginning = 8;
  if (turns < worth_beginning) {
    back_off();
  } else {
    pause_ = 0;
  }
  scheduler().run_late(completion_event_, until, [this, has_skipped = turns != 0] {
    if (has_skipped) return plan();
    scheduler().schedule(completion_event_, arbiter_.grant.completion);
  });
}

void Dma::back_off() {
  constexpr u32 max_pause = 64;
  pause_left_ = pause_;
  pause_ = std::min(2 * pause_ + 8, max_pause);
}

/// Firmware may poll the flags or SxNDTR, so those are worked out if they can be.
u32 Dma::peek_while_lagging(u32 offset) const {
  using namespace dma;
  const unsigned index = stream_at(offset);
  if (offset < LIFCR.offset) {
    u32 flags = Device::peek(offset);
    for (const unsigned stream : SetBits{late_turns_.past_half(now())})
      flags |= LISR.at(stream / 4) == offset ? half_transfer << flags_shift[stream] : 0;
    return flags;
  }
  if (index < stream_count && offset == SxFCR.at(index)) {
    ports_.memory.catch_up_dma();
    return peek(offset);
  }
  if (index >= stream_count || offset != SxNDTR.at(index)) return Device::peek(offset);
  const u32 done = late_turns_.position_at(index, now());
  return done != streams_[index].transfer.done ? count_left(index, done) : Device::peek(offset);
}

}  // namespace beamsim::stm32f4
