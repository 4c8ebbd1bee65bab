#pragma once

#include <string>
#include <string_view>
#include "base/types.hpp"

namespace beamsim {

/// A file that appears whole or not at all, even if the program is killed: it has no name until `commit`.
/// A device or a pipe is written directly. Every failure is a `UserError` that names the file.
class OutputFile : NonCopyable {
 public:
  explicit OutputFile(std::string path);
  /// Without `commit`, leaves whatever was there before.
  ~OutputFile();

  /// Throws if `path` could not be written, and changes nothing.
  static void require_writable(const std::string& path);

  int descriptor() const { return descriptor_; }
  /// It may be called in the middle of an instruction, so a failure is kept for `commit` to throw.
  void write(std::string_view bytes);
  /// Gives up on the contents, and frees their room. `commit` will throw the first cause.
  void spoil(std::string_view cause);
  void commit();
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::string path_;
  std::string target_;  // With symbolic links followed, so that they survive.
  std::string draft_;   // Its name on the way there. Empty while it has none.
  std::string failure_;
  int descriptor_ = -1;
};

/// Throws as `OutputFile` does.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace beamsim
