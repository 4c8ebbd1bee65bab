#pragma once

#include <optional>

#include "peripherals/core/device.hpp"
#include "peripherals/core/pin_driver.hpp"
#include "peripherals/core/pins.hpp"
#include "peripherals/stm32f4/dma/bulk_target.hpp"
#include "peripherals/stm32f4/gpio/shifted_bits.hpp"

namespace beamsim::stm32f4 {

/// One port (RM0090, "General-purpose I/Os"). Locking and slew rates are left out. Of the alternate
/// functions, timers, I2C and the data output of SPI reach the pins, and the rest of the serial ports where
/// an extension is plugged in.
///
/// A pin's level comes from its output or alternate function, else from the board, else from its pull
/// resistor. A floating pin is low.
class Gpio final : public Device, public Port, public BulkTarget {
 public:
  /// Port A is 0.
  Gpio(Context& context, unsigned index);

  /// Called when the set of pins with an alternate function, or one of those functions, has changed.
  std::function<void()> on_functions_changed;
  /// The pins that ODR drives.
  u16 outputs() const { return outputs_; }
  std::optional<unsigned> alternate_function(unsigned pin) const;
  /// Drives the pin to `level`, or releases it if there is none.
  void drive_alternate(unsigned pin, std::optional<bool> level);
  /// The pin's alternate function sends `count` of `bits`, the lowest first, `period` cycles apart.
  void write_alternate_run(unsigned pin, Cycle first, u32 period, u32 bits, unsigned count);
  mutable ShiftedBits shifted_bits{*this};
  /// The pins of an I2C bus, which has its own pull-up resistors.
  u16 bus_pull_ups = 0;

  /// Called with the new levels when one of the `sensed` pins changes.
  std::function<void(u16 changed, u16 levels)> on_edge;
  u16 sensed = 0;
  /// Called whenever what the chip does to a pin may have changed, if any are `plugged`.
  std::function<void()> notify_plug;
  u16 plugged = 0;
  /// The pins that the chip holds high or low.
  u16 driven() const { return chip_driver(present_output()).driven; }
  /// The pins whose edges must come on time, as they may lead to an interrupt.
  u16 urgent() const { return sensed | plugged; }

  /// Whether a `write` comes from DMA, and not from the CPU.
  std::function<bool()> is_dma_writing;
  bool has_bulk_register(u32 offset) const override;
  bool accepts_bulk_writes(const DmaRequest& request) const override;
  /// Called when firmware has changed which of the `sensed` pins are outputs, and with that the answer above.
  std::function<void()> on_sensed_outputs_changed;
  /// Whether DMA may read that register late, as long as it is the `late_reader`. The port has that settle
  /// before anything changes.
  bool accepts_late_reads(u32 offset) const;
  BulkWriter* late_reader = nullptr;
  void settle_reader() const {
    if (late_reader != nullptr) late_reader->settle();
  }
  void write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) override;
  /// DMA has ended a buffer after `sent` such writes. It was stopped before the items in `unsent`.
  void end_transfer(u32 offset, unsigned size, u32 sent, std::span<const u8> unsent);
  /// Whether such writes can reach a pin that carries pixels.
  bool takes_pixels(u32 offset, unsigned size) const;

  void listen(u16 pins, PortListener& listener) override { listeners_.push_back({pins, &listener}); }
  void settle() override { catch_up(); }
  void drive(unsigned pin, bool level) override;
  void release(unsigned pin) override;
  u16 levels() const override;

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override { return peek(offset); }
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  using Driver = PinDriver<u16>;
  struct Listening {
    u16 pins;
    PortListener* listener;
  };

  void catch_up() const {
    settle_writer();
    settle_reader();
    if (shifted_bits.pending()) shifted_bits.deliver(now());
  }
  u16 output_register() const;
  u16 present_output() const;
  void write_output(u32 offset, u32 data, u32 lanes);
  /// `write_run` for items that are not yet the levels of the pins.
  void convert_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items);
  /// The same for BSRR.
  void set_and_reset(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items);
  /// The levels of the port after each of those writes to ODR.
  void levels_after(u32 offset, unsigned size, std::span<const u8> items, std::span<u16> levels) const;
  void write_setup(u32 offset, u32 data, u32 lanes);
  void decode_setup();
  void change_driver(Driver& driver, unsigned pin, std::optional<bool> level);
  Driver chip_driver(u16 output) const;
  u16 resolve(u16 output) const;
  void publish(u16 written = 0);
  void publish_run(Cycle first, u32 period, std::span<const u16> levels, u16 notified);

  std::vector<Listening> listeners_;
  u16 outputs_ = 0;
  u16 alternates_ = 0;
  u16 analog_ = 0;
  u16 pulled_up_ = 0;

  Driver board_;
  Driver function_;
  u16 levels_ = 0;
};

/// An alternate function of one pin.
struct PinFunction {
  Gpio* port;
  u8 pin;
  u8 function;

  bool operator==(const PinFunction&) const = default;
  bool selected() const { return port->alternate_function(pin) == function; }
};

}  // namespace beamsim::stm32f4
