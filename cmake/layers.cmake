set(COMMON_HEADERS <algorithm> <array> <cmath> <functional> <map> <memory> <optional> <span> <string> <vector> <fmt/core.h>)

# Compiles the sources of each folder as one unit, because most of a file's time goes into the headers that it shares
# with its neighbours. So the private names within one folder must differ.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    # Clang's analyser looks into the included sources only if the unit has this word in its name.
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${group})
  endforeach()
endfunction()

# add_layer(NAME [ABOVE LAYER...] SPEED hot|warm|cold [FILE_BY_FILE FOLDER...] [PRECOMPILE HEADER...]
#           [USES LIBRARY...])
#
# Makes a library of every source file under the current folder. It can include only its own headers and those of the
# layers below it, because its include path holds nothing but links to their folders.
#
# SPEED says how often the code runs, and so how hard a Release build optimises it:
#   hot    for each instruction or scanline of every run
#   warm   as often, but only in a debugger
#   cold   a few times a frame at most
# FILE_BY_FILE names folders whose files must keep the same private names.
# PRECOMPILE names headers that most of the layer's files include. Each file still includes what it uses.
function(add_layer name)
  cmake_parse_arguments(ARG "" "SPEED" "ABOVE;FILE_BY_FILE;PRECOMPILE;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_ABOVE} PRIVATE ${ARG_USES})
  foreach(folder ${ARG_FILE_BY_FILE})
    list(FILTER sources EXCLUDE REGEX "/${folder}/[^/]+$")
  endforeach()
  compile_by_folder(${name} ${sources})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${include_root})
  set_property(GLOBAL APPEND PROPERTY LAYERS ${name})

  if(ARG_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE ${COMMON_HEADERS} ${ARG_PRECOMPILE})
  endif()
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    return()
  elseif(ARG_SPEED STREQUAL cold)
    target_compile_options(${name} PRIVATE -Og)
  elseif(ARG_SPEED STREQUAL warm)
    target_compile_options(${name} PRIVATE -O1)
  elseif(BEAMSIM_LTO AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # A scanline passes through dozens of small files, so their code is generated as the program is linked. Test
    # programs would each do that again, so for them the objects hold plain code too.
    target_compile_options(${name} PRIVATE -flto $<$<BOOL:${BEAMSIM_TESTS}>:-ffat-lto-objects>)
    target_link_options(${name} INTERFACE $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,beamsim>,-flto=auto,-fno-lto>)
  endif()
endfunction()
