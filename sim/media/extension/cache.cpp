#include "sim/media/extension/cache.hpp"

#include <fmt/core.h>

#include <map>

#include "base/user_error.hpp"
#include "sim/host/process.hpp"

namespace beamsim::extension {

Cache::Cache() : folder_(environment_variable("XDG_CACHE_HOME")) {
  // The XDG specification says to ignore a relative path.
  if (folder_.is_relative()) folder_ = fs::path(environment_variable("HOME")) / ".cache";
  if (folder_.is_relative()) throw UserError("there is no folder to build it in: set HOME or XDG_CACHE_HOME");
  folder_ /= "beamsim/extensions";
  try {
    fs::create_directories(folder_);
    lock_.emplace(fs::canonical(folder_)).lock();
    fs::remove_all(build_folder());  // An interrupted run may have left one.
    fs::create_directory(build_folder());
  } catch (const fs::filesystem_error& error) {
    throw UserError(fmt::format("it cannot be built in {}: {}. XDG_CACHE_HOME chooses another folder",
                                folder_.string(), error.code().message()));
  }
}

Cache::~Cache() {
  std::error_code ignored;
  fs::remove_all(build_folder(), ignored);
}

fs::path Cache::entry(const std::string& name) const {
  std::error_code ignored;
  fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  return folder_ / name;
}

void Cache::insert(const char* file, const fs::path& entry) const {
  constexpr size_t max_entries = 100;
  fs::rename(build_folder() / file, entry);
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path> by_age;
  for (const fs::directory_entry& other : fs::directory_iterator(folder_, ignored)) {
    if (other.is_regular_file(ignored)) by_age.emplace(other.last_write_time(ignored), other);
  }
  while (by_age.size() > max_entries) fs::remove(by_age.extract(by_age.begin()).mapped(), ignored);
}

}  // namespace beamsim::extension
