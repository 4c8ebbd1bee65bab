find_package(cereal REQUIRED)

add_layer(peripherals ABOVE base SPEED hot PRECOMPILE <peripherals/core/archive.hpp> <peripherals/core/device.hpp>
          USES PkgConfig::xxhash)
target_link_libraries(peripherals PUBLIC cereal::cereal)

if(BEAMSIM_TESTS)
  add_subdirectory(rtl)
endif()
