#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/types.hpp"

/// The host's files, as the cards need them. Failures throw `fs::filesystem_error`.
namespace beamsim::card {

namespace fs = std::filesystem;
using Path = fs::path;

/// Tells one version of a file from another.
struct Stamp {
  u64 inode = 0;
  u64 size = 0;
  i64 modified = 0;

  bool operator==(const Stamp&) const = default;
};

/// Nothing unless `path` is a regular file. A link is not followed.
std::optional<Stamp> stamp_of(const Path& path);
/// When a file or folder was last modified, as in a `Stamp`.
i64 date_of(const Path& path);
/// The contents of a regular file, or else nothing.
std::string text_in(const Path& path);
bool is_write_protected(const Path& path);
/// True unless one of the folders between `root` and `root / relative` is a link or a file.
bool stays_inside(const Path& root, const Path& relative);

[[noreturn]] void throw_errno(const Path& path);
/// "path: cause".
std::string describe(const fs::filesystem_error& error);

/// An open file. It is never reached through a link in its last component.
class File : NonCopyable {
 public:
  File(Path path, int flags);
  ~File();

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  Stamp stamp() const;
  u64 allocated_bytes() const;
  /// Of the contents. Holes cost no time, and count as the zeros that they read as.
  u64 hash() const;

  /// Whatever lies past the end reads as zeros.
  void read(u64 offset, std::span<u8> bytes) const;
  void write(u64 offset, std::span<const u8> bytes);
  /// Adds all of `text`, or none.
  void append(std::string_view text);
  void resize(u64 size);
  /// Copies contents and permissions into an empty file. Holes stay holes.
  void copy_from(const File& source);
  void flush();

  /// An exclusive lock, which lasts until the file is closed. A file system without locks gives none.
  void lock();
  bool try_lock();

 private:
  /// Passes everything but the holes to `take`.
  void read_data(const std::function<void(u64 offset, std::span<const u8>)>& take) const;

  Path path_;
  int descriptor_;
};

}  // namespace beamsim::card
