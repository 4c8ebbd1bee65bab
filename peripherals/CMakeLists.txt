add_layer(peripherals ABOVE base SPEED hot PRECOMPILE <peripherals/core/archive.hpp> <peripherals/core/device.hpp>
          USES PkgConfig::xxhash)

if(BEAMSIM_TESTS)
  add_subdirectory(rtl)
endif()
