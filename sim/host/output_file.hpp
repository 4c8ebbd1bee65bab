#pragma once

#include "sim/host/atomic_file.hpp"

namespace beamsim {

/// A file that the user asked for. It is written as an `AtomicFile`, unless it is a device or a pipe. Every
/// failure is a `UserError` that names it.
class OutputFile : NonCopyable {
 public:
  /// Until `commit`, whatever was at `path` stays there.
  explicit OutputFile(std::string path);

  /// Throws if `path` could not be written, and changes nothing.
  static void require_writable(const std::string& path);

  int descriptor() const { return (draft_ ? draft_->file() : *stream_).descriptor(); }
  /// It may be called in the middle of an instruction, so a failure is kept for `commit` to throw.
  void write(std::string_view bytes);
  /// Gives up on the contents, and frees their room. `commit` will throw the first cause.
  void spoil(std::string_view cause);
  void commit();
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::string path_;
  fs::path target_;  // With symbolic links followed, so that they survive.
  std::optional<AtomicFile> draft_;
  std::optional<HostFile> stream_;  // A device or a pipe, which has no draft.
  std::string failure_;
};

/// Throws as `OutputFile` does.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace beamsim
