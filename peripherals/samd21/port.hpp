#pragma once

#include <array>
#include <optional>

#include "peripherals/core/chip.hpp"
#include "peripherals/core/pin_driver.hpp"

namespace beamsim::samd21 {

/// The columns of the data sheet's multiplexing table.
enum class PinFunction : u8 { a, b, c, d, e, f, g, h };

/// PORT, which on this chip is port A alone (SAM D21 data sheet, "I/O Pin Controller"). Drive strength and
/// the sampling delay are left out.
///
/// Pins are given as masks, PA00 in bit 0. A pin's level comes from its peripheral function or else its
/// output, then from the board, then from its pull resistor. A floating pin is low.
class PortA final : public Device {
 public:
  explicit PortA(Context& context);

  /// PA00 to PA15, or PA16 to PA31.
  Port& half(unsigned index) { return halves_.at(index); }
  u32 levels() const { return levels_; }
  /// The pins that OUT drives.
  u32 outputs() const { return outputs_; }

  /// The pins that are given to a function.
  u32 pins_with(PinFunction function) const { return selected_[static_cast<u8>(function)]; }
  /// Called when that has changed. The pins concerned have been released, for their new owners to drive.
  std::function<void()> on_functions_changed;
  /// A peripheral drives pins that it has been given to `level`, or releases them if there is none.
  void drive_function(u32 pins, std::optional<bool> level);

  /// Stores through the IOBUS. No event may be due before the last.
  void store_in_bulk(std::span<const PostedStore> stores);

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override { return peek(offset); }
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  class Half final : public Port {
   public:
    Half(PortA& port, unsigned first_pin) : port_(port), first_pin_(first_pin) {}

    void listen(u16 pins, PortListener& listener) override;
    void settle() override {}
    void drive(unsigned pin, bool level) override { port_.drive_from_board(first_pin_ + pin, level); }
    void release(unsigned pin) override { port_.drive_from_board(first_pin_ + pin, {}); }
    u16 levels() const override { return static_cast<u16>(port_.levels_ >> first_pin_); }

    /// Notifies the listeners of any of the pins in `notified`, which is a mask of the whole port.
    void publish(Cycle first, u32 period, std::span<const u16> levels, u32 notified) const;

   private:
    PortA& port_;
    unsigned first_pin_;
    std::vector<std::pair<u16, PortListener*>> listeners_;
  };

  size_t store_pixels(std::span<const PostedStore> stores);
  void configure_many(u32 data);
  void reconfigure();
  void decode_setup();
  void drive_from_board(unsigned pin, std::optional<bool> level);
  u32 resolve(u32 out) const;
  void publish(u32 written = 0);

  std::array<Half, 2> halves_{{{*this, 0}, {*this, 16}}};
  u32 listened_ = 0;

  // What the registers say.
  std::array<u32, 8> selected_{};
  u32 muxed_ = 0;
  u32 outputs_ = 0;
  u32 pulled_ = 0;
  u32 sampled_ = 0;

  PinDriver<u32> board_;
  PinDriver<u32> function_;
  u32 levels_ = 0;
};

}  // namespace beamsim::samd21
