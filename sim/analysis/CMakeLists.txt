add_layer(analysis ABOVE media SPEED hot PRECOMPILE <sim/machine/boards/console.hpp> <sim/media/image/image.hpp>
          USES PkgConfig::capstone PkgConfig::xxhash)
