#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

/// Returns an empty string if the variable is not set.
std::string environment_variable(const char* name);

/// Runs a program in `folder`, with no shell and no input, and returns whether it succeeded. Both its
/// outputs go to the file `log`. Throws `std::system_error` if it cannot be started.
bool run_process(std::vector<std::string> command, const std::filesystem::path& folder,
                 const std::filesystem::path& log);

class SharedLibrary : NonCopyable {
 public:
  /// Throws `std::runtime_error` if it cannot be loaded.
  explicit SharedLibrary(const std::filesystem::path& path);
  ~SharedLibrary();

  /// Throws `std::runtime_error` if there is no such symbol.
  void* symbol(const char* name) const;

 private:
  void* handle_;
};

}  // namespace beamsim
