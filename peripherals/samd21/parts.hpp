#pragma once

#include <deque>
#include <memory>

#include "peripherals/core/access_watch.hpp"
#include "peripherals/samd21/sercom.hpp"
#include "peripherals/samd21/system/nvmctrl.hpp"
#include "peripherals/samd21/system/small_devices.hpp"
#include "peripherals/samd21/timer/timer.hpp"
#include "peripherals/samd21/usb/usb_host.hpp"

namespace beamsim::samd21 {

/// The chip's devices, built, placed on its three APB bridges and connected.
class Parts : NonCopyable {
  Context& context_;
  InterruptLines& lines_;

 public:
  static constexpr u32 first_address = 0x40000000;
  static constexpr u32 bridge_stride = 0x01000000;
  static constexpr u32 bridge_size = 0x8000;
  static constexpr unsigned bridge_count = 3;
  static constexpr u32 port_base = 0x41004400;
  static constexpr u32 usb_base = 0x41005000;
  static constexpr u32 sercom_base(unsigned number) { return 0x42000800 + number * AccessWatch::block_size; }

  struct Block : GatedDevice {
    unsigned gate = 0;  ///< Its bit in PM's mask for the bridge.
  };

  Parts(Context& context, InterruptLines& lines, SystemMemory& memory, Gclk::Input clock_input);

  /// The bridge that an address belongs to. Where there is none, an access faults.
  static constexpr std::optional<unsigned> bridge_at(u32 address) {
    const u32 bridge = (address - first_address) / bridge_stride;
    return bridge < bridge_count && address % bridge_stride < bridge_size ? std::optional(bridge)
                                                                          : std::nullopt;
  }
  const Block* find(u32 address) const { return bridge_at(address) ? slots_[slot(address)] : nullptr; }

  void reset();
  /// Has every part plan again from the present clocks and pin functions. After a load the parts have their
  /// plans, and only need to be `restored`.
  void rewire(bool restored = false);

  std::function<void()> request_reset;
  std::deque<Block> blocks;
  /// What a CPU access through each bridge takes beyond one to SRAM.
  std::array<u16, bridge_count> bridge_cycles{};
  AccessWatch watch;

  PortA port;
  Pm pm;
  Sysctrl sysctrl;
  Gclk gclk;
  Wdt wdt;
  Nvmctrl nvmctrl;
  Evsys evsys;
  Dac dac;
  Device bus_matrix;
  Device dmac;
  UsbHost usb;
  std::deque<Sercom> sercoms;
  std::vector<std::unique_ptr<Timer>> timers;

 private:
  static constexpr size_t slots_per_bridge = bridge_size / AccessWatch::block_size;
  static constexpr size_t slot(u32 address) {
    return (address - first_address) / bridge_stride * slots_per_bridge +
           address % bridge_size / AccessWatch::block_size;
  }

  void add(Device& device, u32 base, std::optional<unsigned> gate = {});
  void add_timers();
  AccessWatch::Gate gate_at(u32 address) const;
  void settle_clocks();
  /// The CPU's frequency. It reports a hazard if the CPU has no clock.
  double checked_cpu_hz();
  void rewire_timers();

  std::array<const Block*, bridge_count * slots_per_bridge> slots_{};
  bool resetting_ = false;
};

}  // namespace beamsim::samd21
