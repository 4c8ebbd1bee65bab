#pragma once

namespace beamsim::stm32f4 {

struct Description;

/// The STM32F401xE, as its manual RM0368 describes it.
const Description& stm32f401();

}  // namespace beamsim::stm32f4
