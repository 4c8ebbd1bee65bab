# add_layer(NAME [ABOVE LAYER...] [SPEED hot|warm|cold] [USES LIBRARY...])
#
# Makes a library of every source file under the current folder. It can include only its own headers and those of the
# layers below it, because its include path holds nothing but links to their folders.
#
# SPEED says how often the code runs, and so how much time the compiler may spend on it in a Release build:
#   hot    for each instruction or scanline of every run: optimised across files
#   warm   as often, but only while something is being watched
#   cold   a few times a frame at most
function(add_layer name)
  cmake_parse_arguments(ARG "" "SPEED" "ABOVE;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_ABOVE} PRIVATE ${ARG_USES})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${include_root})
  set_property(GLOBAL APPEND PROPERTY LAYERS ${name})
endfunction()
