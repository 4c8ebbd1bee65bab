add_subdirectory(loader)

find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
set(FIRMWARE_CPU ${USVC_FIRMWARE_CPU})
file(GLOB sources CONFIGURE_DEPENDS kernel/*.c kernel/*.S)
compile_firmware(usvc_kernel usvc_kernel SOURCES ${sources} loader/connect.c ../kernel/format.c ../kernel/semihosting.c)
add_custom_target(firmware_usvc_kernel DEPENDS ${usvc_kernel})

# add_package(NAME SOURCE... [TITLE TEXT] [OPTIONS COMPILER_FLAG...]) builds NAME.elf and NAME.usc on the kernel.
function(add_package name)
  cmake_parse_arguments(ARG "" "TITLE" "OPTIONS" ${ARGN})
  compile_firmware(objects ${name} SOURCES ${ARG_UNPARSED_ARGUMENTS} OPTIONS ${ARG_OPTIONS})
  link_firmware(${name} SCRIPT kernel/package.ld INPUTS ${objects} ${usvc_kernel})
  add_dependencies(firmware_${name} firmware_usvc_kernel firmware_usvc_loader)
  if(NOT ARG_TITLE)
    set(ARG_TITLE ${name})
  endif()
  set(output ${FIRMWARE_DIR}/${name})
  add_custom_command(
    OUTPUT ${output}.usc
    COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/pack.py ${output}.bin ${output}.usc --title ${ARG_TITLE}
    DEPENDS ${output}.bin pack.py
    COMMENT "Packing firmware ${name}"
    VERBATIM)
  add_custom_target(package_${name} DEPENDS ${output}.usc)
  add_dependencies(package_${name} firmware_${name})
  add_dependencies(firmware package_${name})
endfunction()

add_package(shard shard/main.c shard/scene.c shard/music.c TITLE Shard)
install(FILES ${FIRMWARE_DIR}/shard.elf ${FIRMWARE_DIR}/shard.usc DESTINATION ${DEMO_DESTINATION})

if(NOT BEAMSIM_TESTS)
  return()
endif()

# Programs whose results are known by construction. README.md lists them.
add_package(usvc_pattern tests/pattern.c OPTIONS -DLATE=0)
add_package(usvc_late_line tests/pattern.c OPTIONS -DLATE=1)
add_package(usvc_tone tests/tone.c)
add_package(usvc_loader_input tests/loader_input.c)
add_package(usvc_loader_files tests/loader_files.c)
add_package(usvc_long_call tests/long_call.c)
add_package(usvc_watchdog tests/watchdog.c)
foreach(mistake late woken_late masked uneven colour_on borrowed_stack deep_stack null_pointer crash slow)
  add_package(usvc_mistake_${mistake} tests/mistakes.c OPTIONS -DMISTAKE=${mistake})
endforeach()
