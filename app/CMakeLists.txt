find_package(CLI11 REQUIRED)

add_layer(app ABOVE debugger_ui SPEED cold PRECOMPILE <app/commands.hpp> USES CLI11::CLI11)
target_compile_definitions(app PRIVATE BEAMSIM_VERSION="${PROJECT_VERSION}" BEAMSIM_SUMMARY="${PROJECT_DESCRIPTION}")
# Nothing here runs for each line, and CLI11 takes long to optimise.
target_compile_options(app PRIVATE -O0)

add_executable(beamsim main.cpp)
target_link_libraries(beamsim PRIVATE app)
add_dependencies(beamsim firmware)
install(TARGETS beamsim)

add_custom_command(TARGET beamsim POST_BUILD COMMAND beamsim describe man > beamsim.man VERBATIM)

# `beamsim describe` prints the completion scripts too.
foreach(shell bash zsh)
  set(script ${PROJECT_SOURCE_DIR}/packaging/completion.${shell})
  file(READ ${script} ${shell}_completion)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
endforeach()
configure_file(completions.hpp.in completions.hpp @ONLY)
target_include_directories(app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
