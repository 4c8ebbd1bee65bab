#pragma once

#include <list>

#include "peripherals/core/pins.hpp"

namespace beamsim {

class Archive;

/// A three-state buffer, such as a 74245, between a port and a load to ground. While its `disable` pin is
/// high its outputs are low, and writes to the port do not get through.
class BusBuffer final : public Port {
 public:
  BusBuffer(Port& inputs, Port& control, unsigned disable);

  void listen(u16 pins, PortListener& listener) override;
  void settle() override { inputs_.settle(); }
  // The buffer passes nothing back to its inputs.
  void drive(unsigned /*pin*/, bool /*level*/) override {}
  void release(unsigned /*pin*/) override {}
  u16 levels() const override { return disabled_ ? 0 : inputs_.levels(); }

  void serialize(Archive& archive);

 private:
  struct Output final : PortListener {
    Output(const BusBuffer& owner, u16 wired, PortListener& to) : buffer(owner), pins(wired), load(to) {}
    void port_written(Cycle first, u32 period, std::span<const u16> levels) override {
      if (!buffer.disabled_) load.port_written(first, period, levels);
    }
    void transfer_ended(u32 sent, std::span<const u16> unsent) override {
      if (!buffer.disabled_) load.transfer_ended(sent, unsent);
    }
    bool takes_pixels() const override { return load.takes_pixels(); }

    const BusBuffer& buffer;
    u16 pins;
    PortListener& load;
  };
  struct Control final : PortListener {
    Control(BusBuffer& owner, unsigned number) : buffer(owner), pin(number) {}
    void port_written(Cycle first, u32 period, std::span<const u16> levels) override;

    BusBuffer& buffer;
    unsigned pin;
  };

  void switch_over(Cycle time);

  Port& inputs_;
  Control control_;
  std::list<Output> outputs_;
  bool disabled_ = false;
};

}  // namespace beamsim
