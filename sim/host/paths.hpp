#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace beamsim {

/// Where the user's choices and state slots are kept, with a slash at its end. Empty without a home folder.
std::string settings_folder();
/// Makes the settings folder, and `inner` in it. A failure is ignored, since writing there will report it.
void make_settings_folder(std::string_view inner);

/// STEM + ENDING, or else STEM-2 + ENDING and so on: the first that names no file.
std::string unused_path(std::string_view stem, std::string_view ending);
/// Sixteen hexadecimal digits that stand for a path in another file's name.
std::string path_digest(std::string_view path);

struct FileUse {
  std::string_view by;  ///< "the image", "--report".
  std::string path;     ///< Empty if there is no such file.
};

/// The canonical path, with links followed even to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path, std::error_code& error);
/// True if both name one regular file, or would once it has been made.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);
/// Throws a `UserError` if an output is the same file as an input or as another output.
void refuse_overwriting(std::vector<FileUse> inputs, const std::vector<FileUse>& outputs);

}  // namespace beamsim
