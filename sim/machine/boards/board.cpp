// The Bitbox, the micro and the uSVC follow their schematics; rev1 follows the kernel that was written for
// it.
#include "sim/machine/boards/board.hpp"

#include <cmath>

#include "peripherals/samd21/samd21.hpp"
#include "peripherals/stm32f4/description.hpp"
#include "peripherals/stm32f4/stm32f401.hpp"
#include "peripherals/stm32f4/stm32f405.hpp"

namespace beamsim::boards {
namespace {

using Pins = Board::Pins;
using enum Board::Sound;

template <const stm32f4::Description& (*Describe)()>
constexpr Board::Microcontroller stm32{[]() -> const ChipOutline& { return Describe().outline; },
                                       [](Context& context, InterruptLines& interrupts, SystemMemory& memory,
                                          double hz) -> std::unique_ptr<Chip> {
                                         using stm32f4::Stm32f4;
                                         return std::make_unique<Stm32f4>(Describe(), context, interrupts,
                                                                          memory, hz,
                                                                          Stm32f4::DmaPace::in_bulk);
                                       }};

constexpr AddressRange first_sector{0x0800'0000, 0x4000};

constexpr Board::Microcontroller samd21e18{[]() -> const ChipOutline& { return samd21::Samd21::outline; },
                                           [](Context& context, InterruptLines& interrupts,
                                              SystemMemory& memory, double hz) -> std::unique_ptr<Chip> {
                                             return std::make_unique<samd21::Samd21>(context, interrupts,
                                                                                     memory, hz);
                                           }};

/// The brightness that a ladder of resistors makes of `Width` pins: their bits, repeated to fill a byte.
template <unsigned Width>
u8 ladder(u32 value) {
  const u32 top = (value & low_bits(Width)) << (8 - Width);
  return static_cast<u8>(top | top >> Width | top >> (2 * Width));
}

Rgb rgb555(u16 pins) { return {ladder<5>(pins >> 10), ladder<5>(pins >> 5), ladder<5>(pins)}; }
Rgb bgr444(u16 pins) { return {ladder<4>(pins), ladder<4>(pins >> 4), ladder<4>(pins >> 8)}; }
/// The lowest pin is the lowest bit of both green and blue.
Rgb rrrggbbl(u16 pins) {
  return {ladder<3>(pins >> 5), ladder<3>(bits(pins, 4, 3) << 1 | bits(pins, 0, 0)), ladder<3>(pins)};
}

/// A bit of a pixel, and the resistor between its pin and one colour's wire.
struct Resistor {
  unsigned pixel_bit;
  double ohms;
};

/// The brightness that such resistors make of a pixel: their share of the conductance.
u8 mix(unsigned pixel, std::initializer_list<Resistor> resistors) {
  double high = 0;
  double all = 0;
  for (const Resistor& resistor : resistors) {
    all += 1 / resistor.ohms;
    if (bit(pixel, resistor.pixel_bit)) high += 1 / resistor.ohms;
  }
  return static_cast<u8>(std::lround(UINT8_MAX * high / all));
}

/// The bits of a pixel are on PA16 to PA23, but for bits 4 and 5, which are on PA30 and PA31.
Rgb scattered_332(u16 pins) {
  static const auto table = [] {
    std::array<Rgb, 256> colours;
    for (unsigned byte = 0; byte < colours.size(); ++byte) {
      colours[byte] = {mix(byte, {{0, 2200}, {2, 1000}, {1, 470}}),
                       mix(byte, {{4, 2200}, {6, 1000}, {7, 470}}), mix(byte, {{3, 820}, {5, 390}})};
    }
    return colours;
  }();
  return table[bits(pins, 7, 6) << 6 | bits(pins, 15, 14) << 4 | bits(pins, 3, 0)];
}

/// Pins 3 to 10 of the UEXT connector.
constexpr auto uext = std::to_array<Board::PortPin>({{"tx", {'D', 8}},
                                                     {"rx", {'D', 9}},
                                                     {"scl", {'B', 6}},
                                                     {"sda", {'B', 7}},
                                                     {"miso", {'C', 2}},
                                                     {"mosi", {'C', 3}},
                                                     {"sck", {'B', 10}},
                                                     {"nss", {'B', 9}}});
constexpr auto micro_header = std::to_array<Board::PortPin>({{"tx", {'B', 6}}, {"rx", {'B', 7}}});

}  // namespace

constexpr Board bitbox{
    .name = "bitbox",
    .chip = stm32<stm32f4::stm32f405>,
    .oscillator_hz = 8e6,
    .loader = first_sector,
    .hsync = {'A', 1},
    .vsync = {'A', 0},
    .colour = {'E', 0, 14},
    .resistor_dac = rgb555,
    .sound = stereo_dac,
    .led = {'A', 2},
    .button = Pins{'E', 15},
    .usb = {stm32f4::usb_otg_hs, stm32f4::usb_otg_fs},
    .card_slot = stm32f4::sdio_slot,
    .card_detect = Pins{'C', 7},
    .usart = 3,
    .extension_port = uext,
};

constexpr Board rev1{
    .name = "rev1",
    .chip = stm32<stm32f4::stm32f405>,
    .oscillator_hz = 8e6,
    .loader = first_sector,
    .hsync = {'A', 1},
    .vsync = {'C', 11},
    .colour = {'B', 0, 11},
    .resistor_dac = bgr444,
    .sound = mono_dac,
    .led = {'A', 8},
    .snes_pad = Pins{'A', 10, 12},
};

constexpr Board micro{
    .name = "micro",
    .chip = stm32<stm32f4::stm32f401>,
    .oscillator_hz = 8e6,
    .loader = first_sector,
    .hsync = {'B', 1},
    .vsync = {'B', 15},
    .colour = {'A', 0, 7},
    .resistor_dac = rrrggbbl,
    .sound = pwm,
    .pwm_pin = Pins{'B', 10},
    .led = {'B', 0},
    .usb = {stm32f4::usb_otg_fs},
    .usart = 1,
    .extension_port = micro_header,
};

constexpr Board usvc{
    .name = "usvc",
    .chip = samd21e18,
    .oscillator_hz = 16e6,
    .loader = {0x2000, 0x4000},
    .library = "usvc_loader.bin",
    .hsync = {'A', 8},
    .vsync = {'A', 4},
    .colour = Pins{'A', 16, 19} | Pins{'A', 22, 23} | Pins{'A', 30, 31},
    .colour_disable = Pins{'A', 10},
    .resistor_dac = scattered_332,
    .video_path = {.pixel_registers = {PostedStore::port_base, 4 * kib},
                   .work_ends_at_wfi = true,
                   .timer_makes_vsync = true,
                   .handler_borrows_sp = true},
    .width_step = 16,
    .sound = mono_dac,
    .led = {'A', 7},
    .usb = {0},
    .usb_style = HidStyle::generic,
    .card_slot = 1,
    .card_select = Pins{'A', 9},
};

}  // namespace beamsim::boards
