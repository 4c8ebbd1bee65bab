add_layer(analysis ABOVE media SPEED warm USES PkgConfig::capstone PkgConfig::xxhash)
