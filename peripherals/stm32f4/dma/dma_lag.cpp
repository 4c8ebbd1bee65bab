// When the DMA controller lets the CPU run ahead of it, and how it catches up.
#include "peripherals/stm32f4/dma/dma.hpp"

namespace beamsim::stm32f4 {

void Dma::note_turn() {
  if (pause_left_ != 0) {
    --pause_left_;
  } else if (round_finder_.note_turn()) {
    ports_.memory.ready_to_lag = this;
  }
}

void Dma::lag(LateMemory& memory) {
  // An observer wants to hear of each item in its turn.
  if (is_lagging() || !context().dma_observers.empty()) return;
  const std::optional<DmaRound> round = round_finder_.find();
  if (!round) return;
  if (!late_rounds_.begin(*round, memory, *this)) return back_off();
  ports_.memory.lagging = this;
  arbiter_.ahb1.granted = late_rounds_.uses_ahb1();
  scheduler().schedule(completion_event_, late_rounds_.end());
}

void Dma::catch_up() {
  ports_.memory.lagging = nullptr;
  arbiter_.ahb1.granted = true;
  busy_ = true;
  const auto [until, turns] = late_rounds_.skip_towards(
      now(), [this](unsigned index, u32 done_before) { count_items(index, done_before); });
  busy_ = false;
  constexpr u32 worth_beginning = 16;
  if (turns < worth_beginning) {
    back_off();
  } else {
    pause_ = 0;
    round_finder_.forget();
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
  round_finder_.forget();
}

/// Firmware may poll the flags or SxNDTR, so those are worked out if they can be.
u32 Dma::peek_while_lagging(u32 offset) const {
  using namespace dma;
  const unsigned index = stream_at(offset);
  const bool is_flags = offset < SxCR.offset;
  if (is_flags ? late_rounds_.has_passed_half(now()) : offset == SxFCR.at(index)) {
    ports_.memory.catch_up_dma();
    return peek(offset);
  }
  const u32 behind = !is_flags && offset == SxNDTR.at(index) ? late_rounds_.bytes_behind(index, now()) : 0;
  return behind != 0 ? count_left(index, streams_[index].transfer.done + behind) : Device::peek(offset);
}

}  // namespace beamsim::stm32f4
