find_package(GIF REQUIRED)

add_layer(report ABOVE analysis SPEED warm USES GIF::GIF PkgConfig::sndfile nlohmann_json::nlohmann_json)
# These run once, and take long to optimise.
set_source_files_properties(compare.cpp from_json.cpp html_page.cpp profile_summary.cpp summary.cpp to_json.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
