find_package(GTest REQUIRED)
include(GoogleTest)
include_directories(${PROJECT_SOURCE_DIR})

# One test program for each folder, so that work on one part builds only that part's tests.
function(add_suite folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  string(REPLACE "/" "_" target "test_${folder}")
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE -O0)  # The time goes into compiling tests, not running them.
  target_link_libraries(${target} PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  if(NOT folder STREQUAL peripherals/samd21)  # Its files name the same registers of different devices.
    compile_by_folder(${target} ${sources})
  endif()
  if(NOT folder MATCHES "^peripherals")
    target_compile_definitions(${target} PRIVATE BEAMSIM_FIRMWARE="${FIRMWARE_DIR}" BEAMSIM_SOURCE="${PROJECT_SOURCE_DIR}"
                                                 BEAMSIM_TEST_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
    add_dependencies(${target} firmware)
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
endfunction()

# The test programs look for the uSVC's loader where an installed program would.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${FIRMWARE_DIR} ${PROJECT_BINARY_DIR}/share/beamsim SYMBOLIC)

add_suite(peripherals/core peripherals)
add_suite(peripherals/cortex_m peripherals)
add_suite(peripherals/stm32f4 peripherals)
add_suite(peripherals/samd21 peripherals)
add_suite(peripherals/devices peripherals)
add_suite(peripherals/rtl machine rtl)
add_suite(sim/machine session)
add_suite(sim/media media)
add_suite(sim/analysis analysis)
add_suite(sim/session debugging)
add_suite(sim/debug debugging PkgConfig::xxhash)
add_suite(sim/report report session)
add_suite(sim/testing testing)
add_firmware(steps sim/debug/steps.c OPTIONS -Og)
add_firmware(timed_game sim/debug/timed_game.c OPTIONS -O2)
add_firmware(low_steps BOOT_LOADER sim/debug/steps.c OPTIONS -Og)
add_firmware(values sim/debug/values.c OPTIONS -O2)
add_firmware(values_plain sim/debug/values.c OPTIONS -O0 -gdwarf-2)
pkg_check_modules(sdl REQUIRED IMPORTED_TARGET sdl2)
add_suite(debugger_ui debugger_ui PkgConfig::sdl)

add_subdirectory(firmware)
add_subdirectory(fuzz)

# The program as a user meets it: tests/FOLDER/test_NAME.py is the test FOLDER.NAME.
# Debian's modules are for Debian's interpreter, which need not be the first on the path.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
set(environment BEAMSIM=$<TARGET_FILE:beamsim> BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND}
                PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/app)
foreach(script ${scripts})
  cmake_path(GET script PARENT_PATH folder)
  cmake_path(GET script STEM module)
  string(REGEX REPLACE "^test_" "${folder}." name ${module})
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
