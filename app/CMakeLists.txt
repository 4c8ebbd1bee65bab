find_package(CLI11 REQUIRED)

add_layer(app ABOVE debugger_ui SPEED cold PRECOMPILE <app/commands.hpp>
          USES nlohmann_json::nlohmann_json PkgConfig::sndfile PkgConfig::xxhash CLI11::CLI11)
target_compile_definitions(app PRIVATE BEAMSIM_VERSION="${PROJECT_VERSION}" BEAMSIM_SUMMARY="${PROJECT_DESCRIPTION}")
# Nothing here runs for each line, and the two header libraries take long to optimise.
target_compile_options(app PRIVATE -O0)

add_executable(beamsim main.cpp)
target_link_libraries(beamsim PRIVATE app)
add_dependencies(beamsim firmware)
install(TARGETS beamsim)

foreach(format man bash zsh)
  add_custom_command(TARGET beamsim POST_BUILD COMMAND beamsim describe ${format} > beamsim.${format} VERBATIM)
endforeach()
