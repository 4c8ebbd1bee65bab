find_package(GIF REQUIRED)

add_layer(report ABOVE debugging SPEED warm USES GIF::GIF PkgConfig::xxhash nlohmann_json::nlohmann_json)
