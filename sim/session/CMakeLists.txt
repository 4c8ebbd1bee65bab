add_layer(session ABOVE analysis SPEED cold PRECOMPILE <sim/session/session.hpp>
          USES PkgConfig::zstd PkgConfig::xxhash)
