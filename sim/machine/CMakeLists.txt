pkg_check_modules(unicorn REQUIRED IMPORTED_TARGET unicorn)

add_layer(machine ABOVE peripherals SPEED hot PRECOMPILE <sim/machine/cpu/core.hpp> USES PkgConfig::unicorn)

# Without asmjit, or on another kind of host, everything runs on Unicorn.
find_package(asmjit QUIET)
if(asmjit_FOUND AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(machine PRIVATE BEAMSIM_X64)
  target_link_libraries(machine PRIVATE asmjit::asmjit)
else()
  message(WARNING "The recompiler is left out, because it needs asmjit (libasmjit-dev) and an x86-64 host. "
                  "beamsim will give the same results, but much more slowly.")
  file(GLOB x64_sources cpu/jit/x64/*.cpp)
  set_source_files_properties(${x64_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
