add_layer(host ABOVE base SPEED cold USES PkgConfig::xxhash)
