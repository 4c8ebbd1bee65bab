add_layer(host ABOVE base SPEED cold PRECOMPILE <filesystem> USES PkgConfig::xxhash ${CMAKE_DL_LIBS})
