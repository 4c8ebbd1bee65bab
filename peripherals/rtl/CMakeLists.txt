# The reference is only for tests.
find_package(verilator REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.sv)
add_library(rtl STATIC EXCLUDE_FROM_ALL)
verilate(rtl SOURCES ${sources} TOP_MODULE video_path PREFIX VideoPath)
# Generated code is not held to our warnings.
target_compile_options(rtl PRIVATE -w -O1)
set_target_properties(rtl PROPERTIES SYSTEM ON)
