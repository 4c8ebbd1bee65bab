#pragma once

#include <optional>

#include "peripherals/devices/sd/spi_card.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"
#include "peripherals/stm32f4/system/peripheral_bus.hpp"

namespace beamsim::stm32f4 {

/// What a USART and an SPI have in common: a buffer in front of a shift register, and two DMA requests.
/// They move whole frames in the right time, and leave their pins to the `wiring`, if there is any.
class SerialPort : public Device {
 public:
  enum Request : u8 { receive_request, transmit_request };
  DmaRequest& request(Request which) { return requests_[which]; }
  const DmaRequest& request(Request which) const { return requests_[which]; }

  enum Signal : u8 { data_in, data_out, clock, select, signal_count };
  class Wiring : beamsim::NonCopyable {
   public:
    virtual ~Wiring() = default;
    /// A control register was written.
    virtual void configured() = 0;
    virtual void frame_began(u16 frame, Cycle length) = 0;
    /// Called when a frame ends, on time or cut short by a reset. For an SPI it returns the frame that came
    /// in.
    virtual u16 frame_ends() = 0;
  };
  Wiring* wiring = nullptr;

  void reset() override;
  void serialize(Archive& archive) override;

 protected:
  /// `divider` gives the CPU cycles in one clock of its bus.
  SerialPort(Context& context, std::string name, std::span<const Register> registers, Wire interrupt,
             std::function<unsigned()> divider);

  /// What a frame takes, or 0 while none can be sent.
  virtual Cycle frame_cycles() const = 0;
  virtual void frame_began(u16 /*frame*/, Cycle /*length*/) {}
  virtual void frame_sent(u16 frame) = 0;
  /// Called first when a frame's time is up.
  virtual void frame_due() {}
  /// Brings the status register up to date and calls `signal`.
  virtual void publish() = 0;

  void update();
  void update_after_write();
  unsigned divider() const { return divider_(); }
  /// The end of a frame is `quiet` if only a register access could tell the CPU of it.
  void signal(bool interrupt, bool receive_by_dma, bool transmit_by_dma, bool quiet = false);
  /// In place of `signal` while DMA keeps the frames back to back, and the CPU hears nothing of them.
  void forecast(bool interrupt, Cycle frame_length);

  std::optional<u16> waiting_frame;
  std::optional<u16> shifting_frame;
  Cycle frame_end = 0;  ///< Of the one that is shifting.

 private:
  Wire interrupt_;
  std::function<unsigned()> divider_;
  Scheduler::EventId sent_;
  std::array<DmaRequest, 2> requests_;
};

/// A USART or UART in asynchronous mode (RM0090, "Universal synchronous asynchronous receiver transmitter").
/// Idle detection, flow control, LIN, IrDA, and the smart card and synchronous modes are left out.
class Usart final : public SerialPort {
 public:
  Usart(Context& context, std::string name, Wire interrupt, std::function<unsigned()> divider);

  /// Called at the end of each frame's stop bit.
  std::function<void(u8 byte)> on_transmit;
  /// A frame from outside has just ended. A parity bit is the top one of its `bits`.
  void receive(u16 frame, bool stop_bit = true);

  struct Format {
    bool sends;
    bool receives;
    unsigned bits;  ///< Between start and stop, so with any parity bit.
    bool has_parity;
    bool odd_parity;
    Cycle bit_cycles;
  };
  Format format() const;

  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;

 private:
  u32 bit_clocks() const;
  Cycle frame_cycles() const override;
  void frame_sent(u16 frame) override;
  void publish() override;
};

/// An SPI or I2S as master (RM0090, "Serial peripheral interface"). Slave mode and CRC are left out. So are
/// the clocks of I2S on pins.
///
/// While it only sends by DMA, its requests are regular. DMA can then plan a line of pixels at once, and no
/// frame stops the CPU.
class Spi final : public SerialPort, public BulkTarget {
 public:
  /// `miso` gives the level of the input pin. Without `in_bulk` every request is made as it comes.
  Spi(Context& context, std::string name, Wire interrupt, std::function<unsigned()> divider,
      std::function<bool()> miso, std::function<double()> i2s_hz, bool in_bulk);

  /// The pins that carry the data output, other than those that the `wiring` drives. They follow from the
  /// ports' registers, so after a load they are `restored`, without effect.
  void route_output(std::vector<PinFunction> pins, bool restored);
  /// Puts a card on the bus. Its select is a pin of `select_port`.
  void insert(sd::Card& card, Port& select_port, unsigned select_pin);

  struct Format {
    bool enabled;
    bool sends;
    bool drives_select;
    bool idles_high;
    bool samples_late;  ///< On the second edge of each bit.
    bool lowest_bit_first;
    unsigned bits;
  };
  Format format() const;
  bool miso() const { return miso_(); }
  void clock_changed();

  bool has_bulk_register(u32 offset) const override;
  bool accepts_bulk_writes(const DmaRequest& asking) const override {
    return &asking == &request(transmit_request);
  }
  void write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) override;

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  bool is_i2s() const;
  bool is_master() const;
  unsigned frame_bits() const;
  unsigned clocked_bits() const;
  void drive_output();
  std::optional<u16> exchange_with_card(u16 frame);
  bool receives_only() const;
  Cycle frame_cycles() const override;
  void frame_began(u16 frame, Cycle length) override;
  void frame_due() override;
  bool is_unheard() const;
  bool streams() const;
  void frame_sent(u16 frame) override;
  void publish() override;

  std::function<bool()> miso_;
  std::function<double()> i2s_hz_;
  bool in_bulk_;
  std::vector<PinFunction> output_pins_;
  std::optional<sd::SpiCard> card_;
  Port* select_port_ = nullptr;
  unsigned select_pin_ = 0;
  ShiftedFrame output_;
  u8 i2s_frames_ = 0;  ///< Counts those sent, to tell which channel is next.
};

}  // namespace beamsim::stm32f4
