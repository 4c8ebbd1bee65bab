#pragma once

#include <memory>

#include "peripherals/core/connector.hpp"
#include "peripherals/stm32f4/serial/serial_pins.hpp"

namespace beamsim::stm32f4 {

class Parts;

/// Shows a plug its pins, and puts on them the signals of the SPIs and USARTs that can reach them.
class PinConnector final : public Connector {
 public:
  PinConnector(Parts& parts, Plug& plug);

  u32 levels() const override;
  u32 driven() const override;
  u32 watched() const override;
  void serialize(Archive& archive) override;

 private:
  struct Pin {
    Gpio* port;
    unsigned pin;
  };

  template <class Test>
  u32 pins_where(Test test) const;
  void connect_serial_ports(Parts& parts);
  void notify();

  Plug& plug_;
  std::vector<Pin> pins_;
  std::vector<std::unique_ptr<SerialPins>> serial_;
};

}  // namespace beamsim::stm32f4
