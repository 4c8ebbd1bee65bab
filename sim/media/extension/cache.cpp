#include "sim/media/extension/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "base/user_error.hpp"
#include "sim/host/input_file.hpp"
#include "sim/host/output_file.hpp"

namespace beamsim::extension {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_entries = 100;
constexpr size_t max_output = 65536;

fs::path cache_folder() {
  // The XDG specification has a relative path ignored.
  for (const auto& [name, rest] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", "/.cache"}}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value == '/') return fmt::format("{}{}/beamsim/extensions", value, rest);
  }
  throw UserError("there is no folder to build it in: set HOME or XDG_CACHE_HOME");
}

[[noreturn]] void refuse(const fs::path& folder, std::string_view cause) {
  throw UserError(fmt::format("it cannot be built in {}: {}. XDG_CACHE_HOME chooses another folder",
                              folder.string(), cause));
}

}  // namespace

Cache::Cache() : folder_(cache_folder()), workshop_(folder_ / "workshop") {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) refuse(folder_, error.message());
  lock_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock_ < 0 || flock(lock_, LOCK_EX) != 0) error.assign(errno, std::generic_category());
  if (!error) fs::remove_all(workshop_, error);  // What an interrupted run has left.
  if (!error) fs::create_directory(workshop_, error);
  if (!error) return;
  close(lock_);
  refuse(folder_, error.message());
}

Cache::~Cache() {
  std::error_code ignored;
  fs::remove_all(workshop_, ignored);
  close(lock_);
}

void Cache::write(const char* name, std::string_view text) const {
  OutputFile file(workshop_ / name);
  file.write(text);
  file.commit();
}

Cache::Result Cache::run(const std::vector<std::string>& command, std::string_view cure) const {
  const fs::path log = workshop_ / "beamsim-log";
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, workshop_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw UserError(fmt::format("{} cannot be started: {}. {}", command[0], std::strerror(error), cure));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return {status == 0, InputFile(log).head(max_output)};
}

fs::path Cache::entry(const std::string& name) const {
  std::error_code ignored;
  fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  return folder_ / name;
}

void Cache::keep(const char* file, const fs::path& entry) const {
  std::error_code error;
  fs::rename(workshop_ / file, entry, error);
  if (error) refuse(folder_, error.message());

  std::multimap<fs::file_time_type, fs::path> by_age;
  for (const fs::directory_entry& other : fs::directory_iterator(folder_, error)) {
    if (other.is_regular_file(error)) by_age.emplace(other.last_write_time(error), other);
  }
  for (; by_age.size() > max_entries; by_age.erase(by_age.begin())) fs::remove(by_age.begin()->second, error);
}

}  // namespace beamsim::extension
