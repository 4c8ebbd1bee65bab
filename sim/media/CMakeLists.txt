pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(bmp REQUIRED sdl2)

add_layer(media ABOVE machine host SPEED cold PRECOMPILE <filesystem> <set> <sstream>
          USES PkgConfig::elfutils PkgConfig::png PkgConfig::zstd PkgConfig::xxhash PkgConfig::pugixml
               nlohmann_json::nlohmann_json ${bmp_LINK_LIBRARIES})

# The program carries the text that it compiles with a user's Verilog.
file(READ extension/module.hpp module_text)
file(READ extension/bridge.cpp.in bridge_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS extension/module.hpp extension/bridge.cpp.in)
configure_file(extension/bridge_text.cpp.in bridge_text.cpp @ONLY)
target_sources(media PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bridge_text.cpp)

file(RELATIVE_PATH installed_demos ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/beamsim)
set_source_files_properties(demos/demos.cpp PROPERTIES COMPILE_DEFINITIONS BEAMSIM_INSTALLED_DEMOS="${installed_demos}")
