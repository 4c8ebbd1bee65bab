# Registers are named as in the manuals, where many a device has a CR, and each chip lists its own USARTs.
add_layer(peripherals ABOVE base SPEED hot FILE_BY_FILE cortex_m samd21/system stm32f4 stm32f4/system
          PRECOMPILE <peripherals/core/archive.hpp> <peripherals/core/device.hpp> USES PkgConfig::xxhash)

if(BEAMSIM_TESTS)
  add_subdirectory(rtl)
endif()
