#pragma once

#include <string>
#include <string_view>

namespace beamsim {

/// Where the user's choices and state slots are kept, with a slash at its end. Empty without a home folder.
std::string settings_folder();
/// Makes it, and a folder in it. Whoever writes there learns of a failure.
void make_settings_folder(std::string_view inner);

/// STEM + ENDING, or else STEM-2 + ENDING and so on: the first that names no file.
std::string unused_path(std::string_view stem, std::string_view ending);
/// Sixteen hexadecimal digits that stand for a path in another file's name.
std::string path_digest(std::string_view path);

}  // namespace beamsim
