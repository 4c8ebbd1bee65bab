#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "peripherals/core/chip_outline.hpp"
#include "peripherals/devices/usb/hid_device.hpp"
#include "sim/machine/boards/video_path.hpp"

namespace beamsim {

class Chip;
struct Context;
class InterruptLines;
class SystemMemory;

/// What is on a console's circuit board, and on which pins. `Console` is built from it.
struct Board {
  struct Microcontroller {
    const ChipOutline& (*outline)();
    std::unique_ptr<Chip> (*make)(Context&, InterruptLines&, SystemMemory&, double oscillator_hz);
  };
  /// Pins of one 16-pin `Port`. Port A is 0, and the upper half of a 32-pin port counts as the next.
  struct Pins {
    unsigned port;
    unsigned first;
    u16 mask;

    constexpr Pins(char letter, unsigned pin) : Pins(letter, pin, pin) {}
    constexpr Pins(char letter, unsigned low, unsigned high)
        : port(letter - 'A' + low / 16), first(low % 16), mask(low_bits(high - low + 1) << first) {}
    /// Adds higher pins of the same port.
    constexpr Pins operator|(Pins higher) const {
      Pins both = *this;
      both.mask |= higher.mask;
      return both;
    }
  };
  struct PortPin {
    std::string_view name;  ///< After the schematic's net.
    Pins pin;
  };
  enum class Sound : u8 { stereo_dac, mono_dac, pwm };

  std::string_view name;  ///< For `--board`.
  Microcontroller chip;
  double oscillator_hz;
  AddressRange loader;       ///< The flash of its boot loader. Programs start after it.
  std::string_view library;  ///< The file of our stand-in for that loader, if programs call into it.

  Pins hsync;
  Pins vsync;
  Pins colour;
  std::optional<Pins> colour_disable;  ///< While it is high, a buffer keeps the colour pins from the monitor.
  ColourMap resistor_dac;
  VideoPath video_path = dma_video_path;
  /// If it is set, a picture's width is a multiple of it. That suits kernels which end a line with more or
  /// fewer stores as it scrolls.
  unsigned width_step = 0;

  Sound sound;
  std::optional<Pins> pwm_pin;

  Pins led;
  std::optional<Pins> button;                  ///< It shorts its pin to ground.
  std::array<std::optional<unsigned>, 2> usb;  ///< The controllers of player one's socket and player two's.
  HidStyle usb_style = HidStyle::minimal;
  std::optional<Pins> snes_pad;       ///< Player one's pad: latch, data and clock.
  std::optional<unsigned> card_slot;  ///< The controller of the SD slot.
  std::optional<Pins> card_detect;
  std::optional<Pins> card_select;  ///< Only if that controller is an SPI port.
  std::optional<unsigned> usart;    ///< The serial port's number.
  std::span<const PortPin> extension_port;

  u32 program_start() const { return loader.base + loader.size; }
  const ChipOutline& outline() const { return chip.outline(); }
  const MemoryMap& memory() const { return outline().memory; }
};

namespace boards {

extern const Board bitbox;
extern const Board rev1;
extern const Board micro;
extern const Board usvc;
inline constexpr std::array all{&bitbox, &rev1, &micro, &usvc};

}  // namespace boards
}  // namespace beamsim
