add_layer(debugging ABOVE session SPEED warm USES PkgConfig::capstone PkgConfig::png PkgConfig::zstd PkgConfig::xxhash)
