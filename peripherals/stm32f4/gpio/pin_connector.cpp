#include "peripherals/stm32f4/gpio/pin_connector.hpp"

#include <algorithm>

#include "peripherals/stm32f4/parts.hpp"

namespace beamsim::stm32f4 {

template <class Test>
u32 PinConnector::pins_where(Test test) const {
  u32 mask = 0;
  for (unsigned index = 0; index < pins_.size(); ++index) {
    if (test(*pins_[index].port, pins_[index].pin)) mask |= 1U << index;
  }
  return mask;
}

PinConnector::PinConnector(Parts& parts, Plug& plug) : plug_(plug) {
  for (const auto& [port, pin] : plug.pins()) {
    Gpio& gpio = parts.ports.at(port);
    gpio.plugged |= 1U << pin;
    gpio.notify_plug = [this] { notify(); };
    pins_.push_back({&gpio, pin});
  }
  connect_serial_ports(parts);
  parts.on_routed = [this] {
    for (const auto& serial : serial_) serial->drive();
    notify();
  };
}

void PinConnector::connect_serial_ports(Parts& parts) {
  Context& context = parts.context();
  const auto configured = [this] { plug_.pins_changed(); };
  for (auto [port, routes] : parts.serial_wiring) {
    for (std::vector<PinFunction>& pins : routes)
      std::erase_if(pins, [](const PinFunction& pin) { return !bit(pin.port->plugged, pin.pin); });
    if (std::ranges::all_of(routes, &std::vector<PinFunction>::empty)) continue;
    if (auto* spi = dynamic_cast<Spi*>(port)) {
      serial_.push_back(std::make_unique<SpiPins>(context, *spi, routes, configured));
    } else {
      serial_.push_back(
          std::make_unique<UsartPins>(context, dynamic_cast<Usart&>(*port), routes, configured));
    }
    port->wiring = serial_.back().get();
  }
}

void PinConnector::notify() {
  for (const auto& serial : serial_) serial->pins_changed();
  plug_.pins_changed();
}

u32 PinConnector::levels() const {
  return pins_where([](const Gpio& port, unsigned pin) { return bit(port.levels(), pin); });
}

u32 PinConnector::driven() const {
  return pins_where([](const Gpio& port, unsigned pin) { return bit(port.driven(), pin); });
}

u32 PinConnector::watched() const {
  return pins_where([this](const Gpio& port, unsigned pin) {
    return bit(port.sensed, pin) ||
           std::ranges::any_of(serial_, [&](const auto& serial) { return serial->listens_to(port, pin); });
  });
}

void PinConnector::serialize(Archive& archive) {
  for (const auto& serial : serial_) serial->serialize(archive);
}

}  // namespace beamsim::stm32f4
