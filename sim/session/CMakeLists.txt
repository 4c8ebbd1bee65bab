add_layer(session ABOVE analysis SPEED cold USES PkgConfig::zstd PkgConfig::xxhash)
