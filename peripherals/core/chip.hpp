#pragma once

#include <optional>
#include <vector>

#include "peripherals/core/chip_outline.hpp"
#include "peripherals/core/device.hpp"
#include "peripherals/core/dma_observer.hpp"
#include "peripherals/core/pins.hpp"
#include "peripherals/core/register_routes.hpp"

namespace beamsim {

class Archive;
class Connector;
class Plug;
class UsbSocket;
namespace sd {
class Card;
}

/// The outcome of a CPU access to a register.
struct BusReply {
  u32 value = 0;
  u16 wait = 0;        ///< Cycles beyond those of a zero-wait access: bridges, and waiting for DMA.
  bool error = false;  ///< Nothing answers at that address: a bus fault.
};

/// A CPU store to the single-cycle I/O port of a Cortex-M0+.
struct PostedStore {
  static constexpr u32 port_base = 0x60000000;

  Cycle time = 0;
  u32 value = 0;   ///< The whole source register: bytes beyond `size` are to be ignored.
  u16 offset = 0;  ///< From `port_base`, aligned to `size`, and below 4 KiB.
  u16 size = 0;
};

/// How a card slot is wired to a chip.
struct CardWiring {
  unsigned controller = 0;      ///< Numbered as in the manual.
  Port* select_port = nullptr;  ///< For a slot on an SPI bus: where the card's select is. It is active low.
  unsigned select_pin = 0;
};

/// A pin that an ADC can measure.
struct AnalogInput {
  unsigned port = 0;
  unsigned pin = 0;
  unsigned millivolts = 0;
  bool in_use = false;  ///< Firmware has measured it since power-on.
};

/// A microcontroller's peripherals, without its core and memories. Accesses are of 1, 2 or 4 bytes, aligned,
/// to 0x40000000-0x5FFFFFFF with bit-banding already resolved, and happen at the scheduler's `now()`. Loads
/// from the I/O port come to `read` too, and must not wait or fail.
class Chip : NonCopyable {
 public:
  virtual ~Chip() = default;

  virtual BusReply read(u32 address, unsigned size) = 0;
  virtual BusReply write(u32 address, unsigned size, u32 value) = 0;
  /// The addresses behind a bridge. The CPU calls `cross_bridge` as it begins an access there, and `read` or
  /// `write` only after the cycles that this returns.
  virtual AddressRange bridged_registers() const { return {}; }
  virtual unsigned cross_bridge(u32 /*address*/) { return 0; }
  /// As `Device::is_quiet_write`, for an address behind a bridge.
  virtual bool is_quiet_write(u32 /*address*/, u32 /*value*/) const { return false; }
  /// A chip whose core has a write buffer may leave a route for an address, to be taken in place of those.
  RegisterRoutes routes;
  /// The CPU has waited at a barrier for its writes to take effect.
  virtual void barrier() {}
  /// The aligned word at `address`, without side effects; nothing where a read would fault.
  virtual std::optional<u32> peek(u32 address) const = 0;
  virtual std::vector<PlacedDevice> devices() const = 0;
  /// The CPU stored to flash. The flash interface decides what comes of it.
  virtual void store_to_flash(u32 offset, unsigned size, u32 value) = 0;

  /// Stores to the I/O port come late and in bulk, in order, before time is next advanced past the first. The
  /// chip advances the scheduler as far as it needs to keep them in order with its events. So they must do
  /// nothing that the CPU could notice without a register access.
  virtual void store_to_io_port(std::span<const PostedStore> /*stores*/) {}
  /// The aligned word at `address` in the factory area, or nothing if it is not modelled.
  virtual std::optional<u32> factory_word(u32 /*address*/) const { return {}; }
  /// Takes the part of an image that lies in the one-time programmable area, before the run.
  virtual void program_otp(u32 /*address*/, std::span<const u8> /*bytes*/) {}
  /// The CPU has accessed an address that is neither memory nor on a peripheral bus. True, with a note, if a
  /// block without a model answers there. Otherwise the access faults.
  virtual bool reaches_unmodelled(u32 /*address*/) { return false; }

  /// Port A is 0.
  virtual Port& port(unsigned index) = 0;
  /// The interrupt line of the timer whose output is routed to this pin, if there is one.
  virtual std::optional<unsigned> timer_interrupt_behind(unsigned port, unsigned pin) const = 0;

  /// The pins of a port that are plain outputs.
  virtual u16 output_pins(unsigned /*port*/) const { return 0; }
  /// The pins of a port that firmware has given to an SPI as its data output.
  virtual u16 spi_output_pins(unsigned /*port*/) const { return 0; }

  virtual std::vector<AnalogInput> analog_inputs() const { return {}; }
  /// False if no ADC can measure that pin.
  virtual bool set_voltage(unsigned /*port*/, unsigned /*pin*/, unsigned /*millivolts*/) { return false; }

  // What a board connects to, before the run. A chip overrides those that it has.
  virtual void connect_32khz_crystal() {}
  virtual void listen_to_dac(AnalogListener& /*listener*/) {}
  virtual UsbSocket* usb_socket(unsigned /*controller*/) { return nullptr; }
  /// The caller owns the card and saves its state.
  virtual void insert_card(sd::Card& /*card*/, const CardWiring& /*wiring*/) {}
  /// The board has no slot, so no finding may ask for a card.
  virtual void leave_out_card_slot() {}
  /// `listener` gets each byte that the serial port of that number sends.
  virtual void listen_to_serial(unsigned /*number*/, const std::function<void(u8)>& /*listener*/) {}
  /// Connects the only plug, which must outlive the run. The chip owns the connector.
  virtual Connector* connect(Plug& /*plug*/) { return nullptr; }

  // These let an analysis recognise what firmware is busy with.
  virtual AddressRange usb_registers(unsigned /*controller*/) const { return {}; }
  virtual AddressRange card_registers(unsigned /*controller*/) const { return {}; }
  /// Where in memory that item is of the buffer which DMA is sending to a port. Nothing if DMA feeds no port.
  virtual std::optional<u32> pixel_address(u32 /*item*/) const { return {}; }
  /// The registers through which the CPU would store pixels to those pins. It is empty if DMA is aimed at
  /// them.
  virtual AddressRange pixel_registers(unsigned /*port*/, u16 /*pins*/) const { return {}; }
  /// The interrupt lines that ask for more samples for the DAC.
  virtual std::span<const unsigned> sound_interrupts() const { return {}; }

  /// The observer is notified at once of which streams are enabled.
  virtual void observe_dma(DmaObserver& /*observer*/) {}
  /// Delivers, and reports, all that DMA has put off.
  virtual void settle() {}

  /// A watchdog calls this to reset the system. The machine sets it.
  std::function<void()> request_reset = [] {};
  /// A system reset. Power-on calls it too.
  virtual void reset() = 0;
  virtual void serialize(Archive& archive) = 0;
};

}  // namespace beamsim
