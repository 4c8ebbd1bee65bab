add_layer(debugging ABOVE session SPEED warm PRECOMPILE <sim/debug/control/debugger.hpp>
          USES PkgConfig::capstone PkgConfig::zstd PkgConfig::xxhash)
