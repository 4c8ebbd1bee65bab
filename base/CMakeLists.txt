find_package(fmt REQUIRED)

add_layer(base SPEED warm)
target_link_libraries(base PUBLIC fmt::fmt)
