#pragma once

#include <array>
#include <optional>
#include <vector>

#include "peripherals/core/device.hpp"
#include "peripherals/core/usb.hpp"
#include "peripherals/stm32f4/usb/usb_otg_registers.hpp"

namespace beamsim::stm32f4 {

/// OTG_FS or OTG_HS as a host, on the internal full-speed PHY and with the CPU serving the FIFOs (RM0090,
/// "USB on-the-go full-speed" and "USB on-the-go high-speed"). Device mode, ULPI, hubs and the HS core's DMA
/// are left out.
///
/// usb_otg.cpp has the registers, the port and the frame counter; usb_otg_channels.cpp has the transfers.
class UsbOtg : public Device {
 public:
  enum class Variant { fs, hs };

  UsbOtg(Context& context, Variant variant, Wire interrupt);

  UsbSocket& socket() { return socket_; }

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr size_t queue_depth = 8;

  /// The last store that set up a channel. It is not state.
  FindingPlace origin_{};

  /// An entry of a request queue: one transaction to be made, with the packet if it goes out.
  struct Request {
    u8 channel = 0;
    std::vector<u8> data;

    template <class A>
    void serialize(A& archive) {
      archive(channel, data);
    }
  };

  struct Channel {
    std::vector<u8> packet;  ///< The OUT packet being written to the FIFO.
    u32 unqueued = 0;        ///< Bytes of the OUT transfer that are not yet in a request.
    bool finished = false;   ///< The transfer is over, and HCTSIZ has not been written since.
    bool halting = false;

    template <class A>
    void serialize(A& archive) {
      archive(packet, unqueued, finished, halting);
    }
  };

  // The core.
  u32 interrupt_status() const;
  void write_reset_control(u32 data);
  void soft_reset();
  /// Ends every change of state: starts what can start, plans the next event and sets the interrupt line.
  void update();
  Scheduler::EventId add_core_event(std::string_view name, void (UsbOtg::*action)());

  // The port.
  bool is_host() const;
  bool port_is_live() const;
  void write_port(u32 data, u32 lanes);
  void sense_device(double attach_seconds);
  void connect();
  void disconnect();
  void enable_port();
  void disable_port();
  UsbSpeed port_speed() const;
  UsbSpeed phy_speed() const;

  // Frames. They are counted from `frame_start_` when a register is accessed.
  bool frames_run() const;
  Cycle frames_passed() const;
  u32 frame_register() const;
  void count_frames();
  void time_frames();

  // Channels.
  bool is_in(unsigned channel) const;
  bool is_periodic(unsigned channel) const;
  u32 channel_interrupts() const;
  void write_channel(u32 offset, u32 data, u32 lanes);
  void enable_channel(unsigned channel);
  void post_request(unsigned channel, std::vector<u8> data);
  void drop_requests(unsigned channel);
  void finish_halts();
  void mark_halted(unsigned channel);
  void mark_complete(unsigned channel);

  // FIFOs.
  u32 fifo_words(u32 configured) const;
  u32 transmit_depth(bool periodic) const;
  u32 transmit_space(bool periodic) const;
  u32 transmit_status(bool periodic) const;
  bool transmit_fifo_is_empty(bool periodic) const;
  void push_transmit_word(unsigned channel, u32 word);
  void flush_transmit_fifo(bool periodic);
  bool receive_fifo_fits(size_t words) const;
  void push_status(unsigned channel, otg::PacketStatus status, u32 details = 0);
  u32 pop_receive_word();
  u32 pop_status();

  // The bus.
  Cycle start_next_transaction();
  void start_transaction(Request request);
  void end_transaction();
  void receive_packet(unsigned channel, const UsbTransaction& transaction);
  bool count_packet(unsigned channel, size_t bytes);

  Variant variant_;
  unsigned channel_count_;
  Wire interrupt_;
  UsbSocket socket_;
  Scheduler::EventId connect_event_;
  Scheduler::EventId enable_event_;
  Scheduler::EventId transaction_event_;
  Scheduler::EventId frame_event_;

  bool interrupt_level_ = false;
  Cycle frame_start_ = 0;
  Cycle frame_cycles_ = 1;
  u32 frame_phy_clocks_ = 0;
  std::array<Channel, otg::max_channels> channels_;
  std::array<std::vector<Request>, 2> requests_;  ///< Non-periodic, then periodic.
  std::vector<u32> receive_fifo_;                 ///< Status words, each followed by its data.
  std::optional<UsbTransaction> on_bus_;
  u8 bus_channel_ = 0;
};

}  // namespace beamsim::stm32f4
