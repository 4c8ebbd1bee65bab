#include "peripherals/devices/bus_buffer.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim {

BusBuffer::BusBuffer(Port& inputs, Port& control, unsigned disable)
    : inputs_(inputs), control_(*this, disable) {
  control.listen(1U << disable, control_);
}

void BusBuffer::listen(u16 pins, PortListener& listener) {
  inputs_.listen(pins, outputs_.emplace_back(*this, pins, listener));
}

void BusBuffer::Control::port_written(Cycle first, u32 period, std::span<const u16> levels) {
  for (const u16 word : levels) {
    if (bit(word, pin) != buffer.disabled_) buffer.switch_over(first);
    first += period;
  }
}

void BusBuffer::switch_over(Cycle time) {
  inputs_.settle();
  disabled_ = !disabled_;
  const u16 word = levels();
  for (const Output& output : outputs_) {
    // Switching is not a write, so listeners are notified only if it changes a level.
    if ((inputs_.levels() & output.pins) != 0) output.load.port_written(time, 0, {&word, 1});
  }
}

void BusBuffer::serialize(Archive& archive) { archive(disabled_); }

}  // namespace beamsim
