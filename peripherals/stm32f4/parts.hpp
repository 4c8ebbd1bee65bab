#pragma once

#include <map>

#include "peripherals/stm32f4/analog/adc.hpp"
#include "peripherals/stm32f4/analog/analog_pins.hpp"
#include "peripherals/stm32f4/backup/rtc.hpp"
#include "peripherals/stm32f4/dac.hpp"
#include "peripherals/stm32f4/description.hpp"
#include "peripherals/stm32f4/dma/dma.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"
#include "peripherals/stm32f4/i2c/i2c.hpp"
#include "peripherals/stm32f4/sdio/sdio.hpp"
#include "peripherals/stm32f4/serial/serial_pins.hpp"
#include "peripherals/stm32f4/system/clock_start_watch.hpp"
#include "peripherals/stm32f4/system/factory_area.hpp"
#include "peripherals/stm32f4/system/flash_interface.hpp"
#include "peripherals/stm32f4/system/system_devices.hpp"
#include "peripherals/stm32f4/system/watchdogs.hpp"
#include "peripherals/stm32f4/usb/usb_otg.hpp"

namespace beamsim::stm32f4 {

/// The devices of a chip, built and connected as its description has it.
class Parts : NonCopyable {
  Context& context_;
  InterruptLines& lines_;
  RegisterRoutes& routes_;
  std::array<u8, 96> sources_{};  ///< How many share each interrupt line.

 public:
  static constexpr AddressRange sdio_registers{0x40012C00, 0x400};
  static constexpr AddressRange otg_hs_registers{0x40040000, 0x40000};
  static constexpr AddressRange otg_fs_registers{0x50000000, 0x40000};

  struct SerialWiring {
    SerialPort* port;
    SerialPins::Routes routes;
  };
  struct SpiWiring {
    Spi* spi;
    u32 base;
    std::vector<PinFunction> outputs;
  };
  struct TimerWiring {
    Timer* timer;
    const Block* block;
    unsigned interrupt;  ///< That of the update.
    std::vector<std::pair<u8, PinFunction>> outputs;
    std::vector<std::pair<u8, PinFunction>> inputs;
    /// Of the inputs, those that firmware has both routed and put to use.
    std::vector<std::pair<u8, PinFunction>> sensed;

    u8 input_levels() const;
  };

  /// The description must outlive it.
  Parts(const Description& description, Context& context, InterruptLines& lines, SystemMemory& memory,
        RegisterRoutes& routes, double crystal_hz, bool in_bulk);

  Context& context() { return context_; }
  /// Has every part plan again from the present clocks and pin functions.
  void rewire();
  /// After a load the parts have their plans, and only need to be `restored`.
  void route_pins(bool restored);

  PeripheralBus bus;
  /// For each interrupt line, a bit for each of the sources that hold it up.
  std::array<u8, 96> raised{};
  // The port that carries pixels is DMA2's. It is made first, so that its items complete before whatever else
  // happens in the same cycle, as those of a bulk transfer do.
  Dma dma2;
  Dma dma1;
  ClockStartWatch clock_starts{context_, bus};
  Rcc rcc;
  FlashInterface flash;
  Syscfg syscfg;
  Exti exti;
  Pwr pwr;
  Crc crc;
  Sdio sdio;
  UsbOtg otg_fs;
  Iwdg iwdg;
  Wwdg wwdg;
  Rtc rtc;
  AdcCommon adc_common;
  AnalogPins analog_pins;
  FactoryArea factory_area;
  std::optional<BackupSram> backup_sram;
  std::optional<UsbOtg> otg_hs;
  std::optional<Dac> dac;
  std::optional<Rng> rng;
  std::map<unsigned, Gpio> ports;
  std::map<unsigned, TimerWiring> timers;
  std::map<unsigned, Usart> usarts;
  std::vector<SerialWiring> serial_wiring;
  std::vector<SpiWiring> spis;  ///< SPI1 is first.
  /// A watchdog calls this.
  std::function<void()> request_reset;
  /// Called after pins were given to other functions, or to EXTI.
  std::function<void()> on_routed;

 private:
  Wire interrupt(unsigned irq);
  Wire exti_line(unsigned line);
  Reconfigure reconfigure();
  std::function<void()> reset_by(Rcc::Watchdog watchdog);
  std::function<unsigned()> divider_at(u32 base);
  std::function<u32()> dma_items_left(const Description& description, std::string_view request);
  u32 measure_inside(const Description& description, unsigned channel) const;
  Block& add_apb(Device& device, u32 base);
  std::vector<PinFunction> pins(std::string_view names, unsigned function);
  void add_common();
  void add_ports(std::string_view letters);
  void add_timer(const Description::TimerBlock& block, bool in_bulk);
  void add_dac(bool in_bulk);
  void add_adc(const Description& description, unsigned index);
  void add_i2c(const Description& description, const Description::SerialBlock& block);
  void add_slow_devices(const Description& description);
  Block& add_serial(SerialPort& port, const Description::SerialBlock& block);
  void connect_requests(Dma& dma, const Description::RequestMap& map);

  // In pin_routing.cpp.
  void on_edge(unsigned port, u16 changed, u16 levels);
  void route_timer_inputs(TimerWiring& wiring, bool restored);
  void route_i2cs(bool restored);

  std::deque<Timer> timer_devices_;
  std::deque<Spi> spi_devices_;
  std::deque<Adc> adc_devices_;
  std::deque<I2c> i2c_devices_;
  std::vector<I2cLines::Routes> i2c_pins_;
  std::array<u16, 9> exti_pins_{};  ///< For each port, the pins that an armed line listens to.
  std::map<std::string, DmaRequest*, std::less<>> requests_;
  std::array<std::pair<Dma*, const Block*>, 2> dma_blocks_{};
};

}  // namespace beamsim::stm32f4
