#include "sim/host/paths.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>

namespace beamsim {

namespace fs = std::filesystem;

std::string settings_folder() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  if (config != nullptr && *config != '\0') return fmt::format("{}/beamsim/", config);
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : fmt::format("{}/.config/beamsim/", home);
}

void make_settings_folder(std::string_view inner) {
  std::error_code ignored;
  fs::create_directories(settings_folder().append(inner), ignored);
}

std::string unused_path(std::string_view stem, std::string_view ending) {
  std::string path = fmt::format("{}{}", stem, ending);
  std::error_code ignored;
  for (unsigned copy = 2; fs::exists(fs::symlink_status(path, ignored)); ++copy)
    path = fmt::format("{}-{}{}", stem, copy, ending);
  return path;
}

std::string path_digest(std::string_view path) {
  return fmt::format("{:016x}", XXH3_64bits(path.data(), path.size()));
}

}  // namespace beamsim
