# The fuzzer, with its own copy of the layers under ASan and UBSan. scripts/fuzz builds and runs it.

# These checks take a third of the compile time, and ASan sees what harm they would find.
set(costly vptr,null,alignment,pointer-overflow,object-size,nonnull-attribute)
add_library(sanitizers INTERFACE)
target_compile_options(sanitizers INTERFACE -Og -fsanitize=address,undefined -fno-sanitize=${costly}
                       -fno-sanitize-address-use-after-scope -fno-sanitize-recover=all
                       -Wno-maybe-uninitialized)
# A call for each of ASan's checks compiles sooner than the same check in line.
target_compile_options(sanitizers INTERFACE
                       $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
target_compile_definitions(sanitizers INTERFACE _GLIBCXX_ASSERTIONS)
target_link_options(sanitizers INTERFACE -fsanitize=address,undefined)

add_library(sanitized STATIC EXCLUDE_FROM_ALL)
get_property(layers GLOBAL PROPERTY LAYERS)
list(REMOVE_ITEM layers debugger_ui)
foreach(layer ${layers})
  get_target_property(folder ${layer} SOURCE_DIR)
  get_target_property(sources ${layer} SOURCES)
  foreach(source ${sources})
    get_source_file_property(by_folder ${source} DIRECTORY ${folder} UNITY_GROUP)
    get_source_file_property(left_out ${source} DIRECTORY ${folder} HEADER_FILE_ONLY)
    get_source_file_property(definitions ${source} DIRECTORY ${folder} COMPILE_DEFINITIONS)
    if(NOT left_out AND NOT source MATCHES "/app/(command_line|options|option_types).cpp$")
      target_sources(sanitized PRIVATE ${source})
      if(by_folder)
        compile_by_folder(sanitized ${source})
      endif()
    endif()
    if(definitions)
      set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS "${definitions}")
    endif()
  endforeach()
  target_compile_definitions(sanitized PRIVATE $<TARGET_PROPERTY:${layer},COMPILE_DEFINITIONS>)
  target_include_directories(sanitized SYSTEM PRIVATE $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
endforeach()
target_link_libraries(sanitized PRIVATE sanitizers)
target_precompile_headers(sanitized PRIVATE <algorithm> <cmath> <deque> <filesystem> <map> <set> <span>
                          <fmt/core.h> ${PROJECT_SOURCE_DIR}/peripherals/core/archive.hpp)
set_target_properties(sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Or each file is linted twice.

file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources})
compile_by_folder(fuzz ${fuzz_sources})
# The plain layers bring the system's libraries. All of their own code has been found in `sanitized` by then.
target_link_libraries(fuzz PRIVATE sanitizers sanitized testing PkgConfig::sndfile)
add_dependencies(fuzz firmware)
