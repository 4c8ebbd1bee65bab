#pragma once

#include <memory>

#include "peripherals/core/chip.hpp"
#include "peripherals/core/context.hpp"
#include "peripherals/core/system_memory.hpp"

namespace beamsim::stm32f4 {

struct Block;
struct Description;
class Parts;
class Sdio;
class Usart;
class UsbOtg;

// The numbers of the controllers that a board connects to.
constexpr unsigned usb_otg_fs = 0;
constexpr unsigned usb_otg_hs = 1;
constexpr unsigned sdio_slot = 0;  ///< A slot on an SPI bus has the number of that SPI.

/// The peripherals of a chip of the family, wired together. docs/reference/chip.md says what is modelled.
class Stm32f4 : public Chip {
 public:
  /// Whether DMA and the timers take their shortcuts. It changes the speed and nothing else.
  enum class Shortcuts : u8 { on, off };

  /// Takes over `memory.before_watched_store`. Call `reset` before the first access.
  Stm32f4(const Description& description, Context& context, InterruptLines& interrupts, SystemMemory& memory,
          double crystal_hz, Shortcuts shortcuts);
  ~Stm32f4() override;

  BusReply read(u32 address, unsigned size) final;
  BusReply write(u32 address, unsigned size, u32 value) final;
  AddressRange bridged_registers() const final;
  unsigned cross_bridge(u32 address) final;
  bool is_quiet_write(u32 address, u32 value) const final;
  void barrier() final;
  std::optional<u32> peek(u32 address) const final;
  std::vector<PlacedDevice> devices() const final;
  void store_to_flash(u32 offset, unsigned size, u32 value) final;
  std::optional<u32> factory_word(u32 address) const final;
  void program_otp(u32 address, std::span<const u8> bytes) final;
  bool reaches_unmodelled(u32 address) final;
  Port& port(unsigned index) final;
  std::optional<unsigned> timer_interrupt_behind(unsigned port, unsigned pin) const final;
  u16 output_pins(unsigned port) const final;
  u16 spi_output_pins(unsigned port) const final;
  std::vector<AnalogInput> analog_inputs() const final;
  bool set_voltage(unsigned port, unsigned pin, unsigned millivolts) final;
  void connect_32khz_crystal() final;
  /// Channel 0 is PA4 and channel 1 is PA5.
  void listen_to_dac(AnalogListener& listener) final;
  UsbSocket* usb_socket(unsigned controller) final;
  void insert_card(sd::Card& card, const CardWiring& wiring) final;
  void leave_out_card_slot() final;
  void listen_to_serial(unsigned number, const std::function<void(u8)>& listener) final;
  Connector* connect(Plug& plug) final;
  AddressRange usb_registers(unsigned controller) const final;
  AddressRange card_registers(unsigned controller) const final;
  std::optional<u32> pixel_address(u32 item) const final;
  AddressRange pixel_registers(unsigned port, u16 pins) const final;
  std::span<const unsigned> sound_interrupts() const final;
  void observe_dma(DmaObserver& observer) final;
  void settle() final;
  void reset() final;
  void serialize(Archive& archive) final;

  // Asking for a part that the chip lacks throws.
  UsbOtg& otg_fs();
  UsbOtg& otg_hs();
  Sdio& sdio();
  /// Numbered as in the manual, UARTs included.
  Usart& usart(unsigned number);

 private:
  void begin_access(const Block& block, u32 address);

  std::unique_ptr<Parts> parts_;
  std::unique_ptr<Connector> connector_;
};

}  // namespace beamsim::stm32f4
