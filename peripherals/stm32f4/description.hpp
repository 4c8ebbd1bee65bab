#pragma once

#include <span>
#include <string_view>

#include "peripherals/core/chip_outline.hpp"
#include "peripherals/stm32f4/timer/timer.hpp"

namespace beamsim::stm32f4 {

/// The outline of any chip of the family, given the sizes of its memories.
constexpr ChipOutline outline_with(MemoryMap::Layout memory) {
  memory.flash_base = 0x08000000;
  memory.factory_area = {0x1FFF0000, 0x10000};
  return {.processor = Processor::cortex_m4f,
          .interrupt_lines = 82,
          .priority_bits = 4,
          .systick_divider = 8,
          .systick_calibration = 0x4000493E,
          .flash_cache = FlashCache::accelerator,
          .memory = MemoryMap(memory)};
}

/// What differs from one chip of the family to another. Some tables are text, so that they can be held
/// against the manuals. A mention of a device that the chip lacks is ignored, so that chips can share tables.
struct Description {
  struct TimerBlock {
    unsigned number;
    u32 base;
    Timer::Kind kind;
    /// One line, or those for break, update, trigger and commutation, and compare.
    std::array<u8, 4> interrupts;
    /// The timers behind ITR0 to ITR3. 0 is none.
    std::array<u8, 4> masters;
    /// The alternate function number of its pins, and the pins of CH1 to CH4 and CH1N to CH3N: "A8 E9".
    unsigned function;
    std::array<std::string_view, 7> pins;
  };

  struct SerialBlock {
    std::string_view name;
    u32 base;
    u8 interrupt;
    /// The alternate function number, and the pins of RX and TX, or of MISO, MOSI, SCK and NSS.
    unsigned function;
    std::array<std::string_view, 4> pins;
  };

  struct UnmodelledBlock {
    std::string_view name;
    u32 base;
  };

  /// For each channel and stream, its requests: "TIM1_CH4 TIM1_TRIG".
  using RequestMap = std::array<std::array<std::string_view, 8>, 8>;

  ChipOutline outline;
  std::string_view ports;  ///< Their letters.
  std::span<const TimerBlock> timers;
  std::span<const SerialBlock> usarts;
  std::span<const SerialBlock> spis;
  std::array<RequestMap, 2> requests;
  std::span<const UnmodelledBlock> unmodelled;
  /// DMA's fastest pace has been measured on this chip, so a timer that asks for more is a hazard.
  bool dma_pace_measured = false;
  bool has_dac = false;
  bool has_rng = false;
  bool has_otg_hs = false;
};

}  // namespace beamsim::stm32f4
