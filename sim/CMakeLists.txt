pkg_check_modules(unicorn REQUIRED IMPORTED_TARGET unicorn)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(png REQUIRED IMPORTED_TARGET libpng zlib)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(packing REQUIRED IMPORTED_TARGET libzstd libxxhash)
pkg_check_modules(bmp REQUIRED sdl2)
find_package(GIF REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)

add_layer(sim)
target_link_libraries(sim PUBLIC peripherals PRIVATE PkgConfig::unicorn PkgConfig::elfutils PkgConfig::png
                      PkgConfig::capstone PkgConfig::packing GIF::GIF PkgConfig::pugixml
                      nlohmann_json::nlohmann_json ${bmp_LINK_LIBRARIES} ${CMAKE_DL_LIBS})

# It runs once, and the JSON library takes long to optimise.
set_source_files_properties(extension/outline.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The program carries the text that it compiles with a user's Verilog.
file(READ extension/module.hpp module_text)
file(READ extension/bridge.cpp.in bridge_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS extension/module.hpp extension/bridge.cpp.in)
configure_file(extension/bridge_text.cpp.in bridge_text.cpp @ONLY)
target_sources(sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bridge_text.cpp)

file(RELATIVE_PATH installed_demos ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/beamsim)
set_source_files_properties(demos/demos.cpp PROPERTIES COMPILE_DEFINITIONS BEAMSIM_INSTALLED_DEMOS="${installed_demos}")

# Without asmjit, or on another kind of host, everything runs on Unicorn.
find_package(asmjit QUIET)
if(asmjit_FOUND AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(sim PRIVATE BEAMSIM_X64)
  target_link_libraries(sim PRIVATE asmjit::asmjit)
else()
  file(GLOB x64_sources cpu/jit/x64/*.cpp)
  set_source_files_properties(${x64_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
