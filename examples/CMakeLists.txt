add_executable(draw_a_frame draw_a_frame.cpp)
target_link_libraries(draw_a_frame PRIVATE machine)
