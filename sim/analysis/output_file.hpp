#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "peripherals/devices/video_frame.hpp"

namespace beamsim {

/// A file that appears whole or not at all, even if the program is killed: it has no name until `commit`.
/// A device or a pipe is written directly. Every failure is a `UserError` that names the file.
class OutputFile : Pinned {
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

struct FileUse {
  std::string_view by;  ///< "the image", "--report".
  std::string path;     ///< Empty if there is no such file.
};

/// Writes text that may hold names from anywhere, without its control characters. It never throws, since a
/// terminal that has gone must not cost the user the files.
void print_text(std::FILE* stream, std::string_view text);
/// The reader of a pipe may leave early, but a file must get everything.
bool standard_output_has_failed();
/// Prints a line to standard error, after the name of the program.
void tell_user(std::string_view message);
/// Tells the user if `save` fails, and returns false then, so that one file does not cost the others.
bool try_saving(const std::function<void()>& save);

/// The canonical path, with links followed even to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path, std::error_code& error);
/// Both name one regular file, or would once it has been made.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);
/// Throws a `UserError` if an output is the same file as an input or as another output.
void refuse_overwriting(std::vector<FileUse> inputs, const std::vector<FileUse>& outputs);

std::string encode_png(const Picture& picture);

}  // namespace beamsim
