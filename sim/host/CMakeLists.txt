add_layer(host ABOVE base SPEED cold USES PkgConfig::xxhash ${CMAKE_DL_LIBS})
