#pragma once

#include "peripherals/core/device.hpp"
#include "peripherals/devices/sd/card.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"

namespace beamsim::stm32f4 {

/// The SD card interface (RM0090, chapter 31, "Secure digital input/output interface"). The modes for MMC,
/// CE-ATA and I/O cards are left out, and the set-up of its pins is not checked.
///
/// Its command path is in sdio.cpp and its data path in sdio_data.cpp. Each is a state machine with one
/// event, which ends the phase that it is in.
class Sdio : public Device {
 public:
  /// `kernel_hz` gives SDIOCLK, which is the PLL's Q output, or 0 while that is off.
  Sdio(Context& context, Wire interrupt, std::function<double()> kernel_hz);

  /// Fills the slot, or empties it. The card's owner saves the card's state, and a reset leaves it alone.
  void insert(sd::Card* card) { card_ = card; }
  DmaRequest& dma_request() { return dma_request_; }

  void leave_out_slot() { has_slot_ = false; }

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 word, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr size_t fifo_depth = 32;

  enum class CommandPhase : u8 { idle, send, receive };
  enum class DataPhase : u8 {
    idle,
    wait_to_receive,
    receive,
    receive_crc,
    hold_end,  ///< See `end_received_block`.
    drain,     ///< All has arrived, and some is still in the FIFO.
    wait_to_send,
    send,
    send_crc,
    busy,
  };

  struct Timer {
    Scheduler::EventId event;
    u64 stalled_clocks = 0;  ///< What is left to wait once the card's clock runs.
  };

  Cycle cycles_of(u64 clocks) const;
  void wait(Timer& timer, u64 clocks);
  void stop(Timer& timer);
  u32 status() const;
  void update_interrupt();

  void check_clock();
  void start_command();
  void step_command();
  void take_response();

  bool receiving() const { return data_phase_ != DataPhase::idle && data_phase_ < DataPhase::wait_to_send; }
  bool sending() const { return data_phase_ >= DataPhase::wait_to_send; }
  unsigned bus_width() const;
  u32 block_size() const;
  bool has_wrong_bus_width() const;
  Cycle cycle_at(double seconds) const;
  void control_data();
  void step_data();
  void end_data();
  void fail_data(const Field& flag);
  void wait_for_card(DataPhase phase);
  void plan_card_wait();
  void move_bytes(u32 max_words);
  void begin_received_block();
  void receive_words();
  void end_received_block();
  void begin_sent_block();
  void send_words();
  void end_sent_block();
  void fifo_accessed();
  void update_dma_request();

  Wire interrupt_;
  std::function<double()> kernel_hz_;
  sd::Card* card_ = nullptr;
  bool has_slot_ = true;
  FindingPlace data_origin_{};  // The store that enabled the data path. It is not state.
  DmaRequest dma_request_;

  Timer command_timer_;
  CommandPhase command_phase_ = CommandPhase::idle;
  sd::Response response_;

  Timer data_timer_;
  DataPhase data_phase_ = DataPhase::idle;
  std::vector<u32> fifo_;
  std::vector<u8> block_;
  u32 block_done_ = 0;   // Bytes of the block that have crossed the bus.
  u32 in_flight_ = 0;    // Bytes that are crossing it.
  bool paused_ = false;  // The data path waits for the FIFO to be served.
  Cycle deadline_ = never;
};

}  // namespace beamsim::stm32f4
