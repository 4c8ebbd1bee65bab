#include "sim/machine/boards/file/chips.hpp"

#include <algorithm>

#include "peripherals/samd21/samd21.hpp"
#include "peripherals/stm32f4/description.hpp"
#include "peripherals/stm32f4/stm32f401.hpp"
#include "peripherals/stm32f4/stm32f405.hpp"
#include "peripherals/stm32f4/stm32f407.hpp"
#include "peripherals/stm32f4/stm32f411.hpp"

namespace beamsim {
namespace {

template <const stm32f4::Description& (*Describe)()>
ChipChoice stm32(std::string_view name) {
  using stm32f4::Stm32f4;
  const auto make = [](Context& context, InterruptLines& interrupts, SystemMemory& memory,
                       double hz) -> std::unique_ptr<Chip> {
    return std::make_unique<Stm32f4>(Describe(), context, interrupts, memory, hz, Stm32f4::Shortcuts::on);
  };
  const stm32f4::Description& description = Describe();
  ChipChoice chip{.microcontroller = {name, description.outline, make},
                  .ports = description.ports,
                  .dac_channels = description.has_dac ? 2U : 0U,
                  .takes_extension = true,
                  .usb = {{"OTG_FS", stm32f4::usb_otg_fs}},
                  .card = {{"SDIO", stm32f4::sdio_slot}}};
  if (description.has_otg_hs) chip.usb.push_back({"OTG_HS", stm32f4::usb_otg_hs});
  const auto number_of = [](std::string_view block) -> unsigned { return block.back() - '0'; };
  for (const auto& spi : description.spis)
    chip.card.push_back({std::string(spi.name), number_of(spi.name), true});
  for (const auto& usart : description.usarts)
    chip.serial.push_back({std::string(usart.name), number_of(usart.name)});
  return chip;
}

ChipChoice samd21e18() {
  using samd21::Samd21;
  const auto make = [](Context& context, InterruptLines& interrupts, SystemMemory& memory,
                       double hz) -> std::unique_ptr<Chip> {
    return std::make_unique<Samd21>(context, interrupts, memory, hz);
  };
  ChipChoice chip{.microcontroller = {"ATSAMD21E18A", Samd21::outline, make},
                  .ports = "A",
                  .pins_per_port = 32,
                  .dac_channels = 1,
                  .usb = {{"USB", 0}}};
  constexpr unsigned sercoms = 4;
  for (unsigned number = 0; number < sercoms; ++number)
    chip.card.push_back({"SERCOM" + std::to_string(number), number, true});
  chip.serial = chip.card;
  return chip;
}

}  // namespace

const std::vector<ChipChoice>& chip_choices() {
  static const std::vector<ChipChoice> all{
      stm32<stm32f4::stm32f401>("STM32F401"), stm32<stm32f4::stm32f405>("STM32F405"),
      stm32<stm32f4::stm32f407>("STM32F407"), stm32<stm32f4::stm32f411>("STM32F411"), samd21e18()};
  return all;
}

const ChipChoice& chip_named(std::string_view name) {
  return *std::ranges::find(chip_choices(), name,
                            [](const ChipChoice& chip) { return chip.microcontroller.name; });
}

}  // namespace beamsim
