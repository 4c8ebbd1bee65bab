#pragma once

#include "peripherals/stm32f4/stm32f4.hpp"

namespace beamsim::stm32f4 {

/// The STM32F405xG, as its manual RM0090 describes it.
const Description& stm32f405();

class Stm32f405 final : public Stm32f4 {
 public:
  Stm32f405(Context& context, InterruptLines& interrupts, SystemMemory& memory, double crystal_hz,
            DmaPace pace = DmaPace::in_bulk);
};

}  // namespace beamsim::stm32f4
