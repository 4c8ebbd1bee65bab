#include "sim/host/paths.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "base/user_error.hpp"
#include "sim/host/process.hpp"

namespace beamsim {

namespace fs = std::filesystem;

std::string settings_folder() {
  const std::string config = environment_variable("XDG_CONFIG_HOME");
  if (!config.empty()) return config + "/beamsim/";
  const std::string home = environment_variable("HOME");
  return home.empty() ? "" : home + "/.config/beamsim/";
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

fs::path follow_links(fs::path path, std::error_code& error) {
  constexpr int max_links = 40;
  for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const fs::path resolved = follow_links(a, error);
  return !error && resolved == follow_links(b, error);
}

void refuse_overwriting(std::vector<FileUse> inputs, const std::vector<FileUse>& outputs) {
  for (const FileUse& output : outputs) {
    if (output.path.empty()) continue;
    for (const FileUse& use : inputs) {
      if (!use.path.empty() && is_same_file(output.path, use.path))
        throw UserError(fmt::format("{}: {} would overwrite {}", output.path, output.by, use.by));
    }
    inputs.push_back(output);
  }
}

}  // namespace beamsim
