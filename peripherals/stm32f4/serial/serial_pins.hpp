#pragma once

#include "peripherals/stm32f4/gpio/gpio.hpp"
#include "peripherals/stm32f4/serial/serial.hpp"

namespace beamsim::stm32f4 {

/// Makes a serial port's frames into levels on pins, and back. That takes an event for each edge, so there is
/// one of these only where something is plugged in to see them.
class SerialPins : public SerialPort::Wiring {
 public:
  /// For each `SerialPort::Signal`, the pins that can carry it.
  using Routes = std::array<std::vector<PinFunction>, SerialPort::signal_count>;

  /// Drives the pins that firmware has given to the port.
  void drive() const;
  virtual void pins_changed() {}
  /// Whether the serial port would act on an edge of that pin.
  virtual bool listens_to(const Gpio& /*port*/, unsigned /*pin*/) const { return false; }
  virtual void serialize(Archive& archive) = 0;

 protected:
  /// `on_configured` is called when `listens_to` may have changed.
  SerialPins(Context& context, Routes routes, std::function<void()> on_configured);

  /// The level to drive the signal to, or none to release its pin.
  virtual std::optional<bool> level(SerialPort::Signal signal) const = 0;
  virtual void next_step() = 0;
  void drive(SerialPort::Signal signal) const;
  /// The input pin, or null while firmware has given the port none.
  const PinFunction* input() const;
  void configured() override;

  Scheduler& scheduler;
  Scheduler::EventId step_event;

 private:
  Routes routes_;
  std::function<void()> on_configured_;
};

class SpiPins final : public SerialPins {
 public:
  SpiPins(Context& context, Spi& spi, Routes routes, std::function<void()> on_configured)
      : SerialPins(context, std::move(routes), std::move(on_configured)), spi_(spi) {}

  void serialize(Archive& archive) override;

 private:
  std::optional<bool> level(SerialPort::Signal signal) const override;
  void frame_began(u16 frame, Cycle length) override;
  u16 frame_ends() override;
  void next_step() override;
  void put_out_bit();
  unsigned place_of_bit() const;

  Spi& spi_;
  u16 sending_ = 0;
  u16 received_ = 0;
  u32 half_period_ = 0;
  u8 edges_left_ = 0;  // Of SCK, two a bit.
  bool mosi_ = false;
};

class UsartPins final : public SerialPins {
 public:
  UsartPins(Context& context, Usart& usart, Routes routes, std::function<void()> on_configured);

  void pins_changed() override;
  bool listens_to(const Gpio& port, unsigned pin) const override;
  void serialize(Archive& archive) override;

 private:
  static constexpr u16 idle = UINT16_MAX;

  std::optional<bool> level(SerialPort::Signal signal) const override;
  void frame_began(u16 frame, Cycle length) override;
  u16 frame_ends() override;
  void next_step() override;
  void sample();
  bool rx() const;

  Usart& usart_;
  Scheduler::EventId sample_event_;
  u16 sending_ = idle;  // The levels of TX, the present one lowest.
  u16 received_ = 0;    // Those of RX, from the start bit on.
  u8 samples_ = 0;
  bool last_rx_ = true;
};

}  // namespace beamsim::stm32f4
