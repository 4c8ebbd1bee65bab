find_package(cereal REQUIRED)

add_layer(peripherals ABOVE base SPEED hot USES PkgConfig::xxhash)
target_link_libraries(peripherals PUBLIC cereal::cereal)

if(BEAMSIM_TESTS)
  add_subdirectory(rtl)
endif()
