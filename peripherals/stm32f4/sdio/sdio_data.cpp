
#include <cstring>

#include "peripherals/stm32f4/sdio/sdio.hpp"
#include "peripherals/stm32f4/sdio/sdio_registers.hpp"

namespace beamsim::stm32f4 {

using namespace sdio;

namespace {

// In periods of the card's clock.
constexpr u64 start_clocks = 2 + 1;  // The least gap before a block, and its start bit.
constexpr u64 crc_clocks = 16 + 1;
constexpr u64 crc_status_clocks = 2 + 5;  // The card's verdict on a block that it was sent.

constexpr u32 burst_words = 4;
/// Firmware that polls sees every word arrive. With DMA, words move in groups to save events.
constexpr u32 dma_step_words = 8;

constexpr u32 held_end_bytes = 8;
constexpr double held_end_time = 1e-3;

constexpr u32 words_in(u32 bytes) { return (bytes + 3) / 4; }

}  // namespace

unsigned Sdio::bus_width() const { return std::max(1U, 4 * get(CLKCR["WIDBUS"])); }

u32 Sdio::block_size() const { return 1U << get(DCTRL["DBLOCKSIZE"]); }

/// True if the two ends disagree on the number of data lines, so that no CRC can match.
bool Sdio::has_wrong_bus_width() const { return card_ && card_->bus_width() != bus_width(); }

Cycle Sdio::cycle_at(double seconds) const {
  return now() + context().clock.cycles_in(std::max(0.0, seconds - context().seconds()));
}

void Sdio::control_data() {
  if (!get(DCTRL["DTEN"])) {
    end_data();
  } else if (data_phase_ == DataPhase::idle && value(DLEN) != 0) {
    if (get(DCTRL["DTMODE"]) || get(DCTRL["RWSTART"])) {
      context().findings.note("unmodelled", "SDIO.DCTRL: stream mode and read wait are ignored");
    }
    data_origin_ = context().findings.here();
    value(DCOUNT) = value(DLEN);
    value(FIFOCNT) = words_in(value(DLEN));
    if (!get(DCTRL["DTDIR"])) {
      data_phase_ = DataPhase::wait_to_send;
      paused_ = true;
    } else {
      if (const auto due = card_ ? card_->block_due() : std::nullopt; due && *due < context().seconds()) {
        card_->send_block();
        context().findings.hazard(
            "sd-data",
            "the SD card sent a block before SDIO.DCTRL was ready for it, so it is lost: "
            "enable the data path before sending the read command");
      }
      wait_for_card(DataPhase::wait_to_receive);
    }
  }
  update_dma_request();
}

void Sdio::step_data() {
  switch (data_phase_) {
    case DataPhase::wait_to_receive: return begin_received_block();
    case DataPhase::receive: return receive_words();
    case DataPhase::receive_crc:
    case DataPhase::hold_end: return end_received_block();
    case DataPhase::wait_to_send:
    case DataPhase::busy: return begin_sent_block();
    case DataPhase::send: return send_words();
    case DataPhase::send_crc: return end_sent_block();
    case DataPhase::idle:
    case DataPhase::drain: return;
  }
}

void Sdio::end_data() {
  stop(data_timer_);
  data_phase_ = DataPhase::idle;
  paused_ = false;
  fifo_.clear();
}

void Sdio::fail_data(const Field& flag) {
  set(flag, 1);
  end_data();
}

/// Enters one of the two phases that DTIMER bounds.
void Sdio::wait_for_card(DataPhase phase) {
  data_phase_ = phase;
  const Cycle timeout = cycles_of(value(DTIMER));
  deadline_ = timeout == never ? never : now() + timeout;
  plan_card_wait();
}

void Sdio::plan_card_wait() {
  std::optional<double> ready;
  if (card_) ready = data_phase_ == DataPhase::busy ? card_->busy_until() : card_->block_due();
  scheduler().schedule(data_timer_.event, std::min(deadline_, ready ? cycle_at(*ready) : never));
}

/// Puts the next words of the block on the bus, and waits until they are across.
void Sdio::move_bytes(u32 max_words) {
  const u32 words = std::min(max_words, get(DCTRL["DMAEN"]) ? dma_step_words : 1);
  in_flight_ = std::min({4 * words, static_cast<u32>(block_.size()) - block_done_, value(DCOUNT)});
  wait(data_timer_, (block_done_ == 0 ? start_clocks : 0) + in_flight_ * 8 / bus_width());
}

void Sdio::begin_received_block() {
  if (now() >= deadline_) return fail_data(STA["DTIMEOUT"]);
  block_ = card_ ? card_->send_block() : std::vector<u8>{};
  if (block_.empty()) return plan_card_wait();
  if (has_wrong_bus_width() || block_.size() != block_size()) return fail_data(STA["DCRCFAIL"]);
  data_phase_ = DataPhase::receive;
  block_done_ = 0;
  move_bytes(fifo_depth);
}

void Sdio::receive_words() {
  if (fifo_.size() + words_in(in_flight_) > fifo_depth) {
    paused_ = get(CLKCR["HWFC_EN"]);
    if (paused_) return;
    context().findings.hazard_from(
        data_origin_, "sd-data",
        "SDIO's FIFO overran, so a read from the SD card is lost: start DMA sooner, to "
        "a buffer outside CCM, or poll with interrupts off");
    return fail_data(STA["RXOVERR"]);
  }
  const size_t held = fifo_.size();
  fifo_.resize(held + words_in(in_flight_));
  std::memcpy(fifo_.data() + held, block_.data() + block_done_, in_flight_);
  block_done_ += in_flight_;
  value(DCOUNT) -= in_flight_;
  value(FIFOCNT) = words_in(value(DCOUNT));
  if (block_done_ < block_.size() && value(DCOUNT) != 0) return move_bytes(fifo_depth);
  data_phase_ = DataPhase::receive_crc;
  wait(data_timer_, crc_clocks);
}

/// ST's driver stops reading the card's 8-byte configuration as soon as it sees DBCKEND, so on the chip a
/// long interrupt at that moment fails the mount. A run would repeat such bad luck for ever. We depart from
/// the chip here: the end of so short a transfer is held back until it has been read, or for a millisecond.
void Sdio::end_received_block() {
  if (data_phase_ == DataPhase::receive_crc && value(DLEN) <= held_end_bytes && !fifo_.empty()) {
    data_phase_ = DataPhase::hold_end;
    return scheduler().schedule(data_timer_.event, now() + context().clock.cycles_in(held_end_time));
  }
  if (block_done_ < block_.size()) return fail_data(STA["DCRCFAIL"]);  // DLEN ended inside a block.
  set(STA["DBCKEND"], 1);
  if (value(DCOUNT) != 0) return wait_for_card(DataPhase::wait_to_receive);
  set(STA["DATAEND"], 1);
  data_phase_ = DataPhase::drain;
  if (fifo_.empty()) end_data();
}

void Sdio::begin_sent_block() {
  if (data_phase_ == DataPhase::busy && now() >= deadline_) return fail_data(STA["DTIMEOUT"]);
  if (value(DCOUNT) == 0) {
    set(STA["DATAEND"], 1);
    return end_data();
  }
  paused_ = fifo_.empty();
  data_phase_ = paused_ ? DataPhase::wait_to_send : DataPhase::send;
  if (paused_) return;
  block_.assign(std::min(block_size(), value(DCOUNT)), 0);
  block_done_ = 0;
  send_words();
}

void Sdio::send_words() {
  if (block_done_ == block_.size()) {
    data_phase_ = DataPhase::send_crc;
    return wait(data_timer_, crc_clocks + crc_status_clocks);
  }
  if (fifo_.empty()) {
    paused_ = get(CLKCR["HWFC_EN"]);
    if (paused_) return;
    context().findings.hazard_from(
        data_origin_, "sd-data",
        "SDIO's FIFO ran dry, so a write to the SD card is lost: use DMA, from a buffer "
        "outside CCM, or fill it with interrupts off");
    return fail_data(STA["TXUNDERR"]);
  }
  move_bytes(fifo_.size());
  std::memcpy(block_.data() + block_done_, fifo_.data(), in_flight_);
  block_done_ += in_flight_;
  fifo_.erase(fifo_.begin(), fifo_.begin() + words_in(in_flight_));
  value(DCOUNT) -= in_flight_;
}

void Sdio::end_sent_block() {
  if (has_wrong_bus_width()) block_.clear();
  if (!card_ || !card_->receive_block(block_)) return fail_data(STA["DCRCFAIL"]);
  set(STA["DBCKEND"], 1);
  wait_for_card(DataPhase::busy);
}

void Sdio::fifo_accessed() {
  if (paused_) wait(data_timer_, 1);
  paused_ = false;
  if (fifo_.empty() && data_phase_ == DataPhase::hold_end) end_received_block();
  if (fifo_.empty() && data_phase_ == DataPhase::drain) end_data();
  if (!dma_request_.raised()) update_dma_request();  // A raised request is renewed when it is acknowledged.
  update_interrupt();
}

/// Asks for bursts, then for single words when less than a burst is left, and marks the last request.
void Sdio::update_dma_request() {
  const auto held = static_cast<u32>(fifo_.size());
  const u32 left = value(FIFOCNT) + (receiving() ? held : 0);
  const u32 words = left >= burst_words ? burst_words : 1;
  const bool possible = receiving() ? held >= words : sending() && held + words <= fifo_depth;
  if (!get(DCTRL["DMAEN"]) || left == 0 || !possible) return dma_request_.lower();
  dma_request_.raise(words == 1 ? DmaRequest::Size::single : DmaRequest::Size::burst, left == words);
}

}  // namespace beamsim::stm32f4
