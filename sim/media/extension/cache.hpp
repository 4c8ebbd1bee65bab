#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace beamsim::extension {

/// module.hpp and bridge.cpp.in.
extern const std::string_view bridge_text;

/// The user's folder of compiled modules, and a workshop inside it. Only one of these exists at a time among
/// all processes: the others wait. Every failure is a `UserError`.
class Cache : NonCopyable {
 public:
  struct Result {
    bool succeeded;
    std::string output;  ///< Both standard output and standard error.
  };

  /// The workshop starts empty.
  Cache();
  ~Cache();

  const std::filesystem::path& workshop() const { return workshop_; }
  void write(const char* name, std::string_view text) const;
  /// Runs a program in the workshop, with no shell. If there is no such program, the error ends with `cure`.
  Result run(const std::vector<std::string>& command, std::string_view cure) const;

  /// Where an entry is, or would be. One that exists counts as used.
  std::filesystem::path entry(const std::string& name) const;
  /// Makes a finished file of the workshop an entry. Those that were used longest ago make room.
  void keep(const char* file, const std::filesystem::path& entry) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path workshop_;
  int lock_ = -1;
};

}  // namespace beamsim::extension
