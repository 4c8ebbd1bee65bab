#pragma once

#include <optional>

#include "peripherals/devices/sd/spi_card.hpp"
#include "peripherals/samd21/peripheral.hpp"
#include "peripherals/samd21/port.hpp"

namespace beamsim::samd21 {

/// A serial port, as an SPI master or as a USART that transmits (SAM D21 data sheet, "SERCOM SPI" and "SERCOM
/// USART"). The other modes and USART reception are left out. It moves whole characters in the right time,
/// and its pins show only their idle levels.
class Sercom final : public Peripheral {
 public:
  static constexpr unsigned count = 4;

  /// `clock_hz` gives the rate of its generic clock.
  Sercom(Context& context, unsigned number, PortA& port, Wire interrupt, std::function<double()> clock_hz);

  /// Called at the end of each character that the USART sends.
  std::function<void(u8 byte)> on_transmit;
  /// Puts a card on the SPI bus. Its select is a pin of `select_port`.
  void insert(sd::Card& card, Port& select_port, unsigned select_pin);
  /// Call it when a pin's function or a clock has changed.
  void update();

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  bool runs_as(u32 mode) const;
  u32 pins_of(unsigned pad) const;
  u32 output_pins() const;
  u32 clock_pins() const;
  unsigned character_bits() const;
  double character_clocks() const;
  void write_control(u32 offset, u32 data, u32 lanes);
  void drive_pins();
  void shift_next();
  void end_character();
  u16 exchange(u16 character);

  unsigned number_;
  PortA& port_;
  std::function<double()> clock_hz_;
  Scheduler::EventId shifted_;
  std::optional<sd::SpiCard> card_;
  Port* select_port_ = nullptr;
  unsigned select_pin_ = 0;

  std::optional<u16> waiting_;
  std::optional<u16> shifting_;
  std::vector<u16> received_;  ///< Two at most.
};

}  // namespace beamsim::samd21
