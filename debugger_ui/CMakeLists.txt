pkg_check_modules(window REQUIRED IMPORTED_TARGET imgui sdl2 gl)

add_layer(debugger_ui ABOVE report SPEED cold PRECOMPILE <debugger_ui/panels/panels.hpp> USES PkgConfig::window)
