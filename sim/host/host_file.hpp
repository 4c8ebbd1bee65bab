#pragma once

#include <fcntl.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/types.hpp"

// Everything here reports a failure as std::filesystem does, by throwing `fs::filesystem_error`.
namespace beamsim {

namespace fs = std::filesystem;

/// Distinguishes one version of a file from another.
struct FileStamp {
  u64 inode = 0;
  u64 size = 0;
  i64 modified = 0;  ///< In nanoseconds.

  bool operator==(const FileStamp&) const = default;
};

// These five do not follow a symbolic link at the end of `path`.
/// Returns nothing unless `path` is a regular file.
std::optional<FileStamp> stamp_of(const fs::path& path);
/// Returns an empty string unless `path` is a regular file.
std::string contents_of(const fs::path& path);
inline bool path_exists(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }
inline bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }
bool is_write_protected(const fs::path& path);

bool is_readable(const fs::path& path);
/// True unless `relative` climbs out of `root`, or one of the folders on its way is a link or a file.
bool stays_inside(const fs::path& root, const fs::path& relative);
[[noreturn]] void throw_errno(const fs::path& path);

/// An open file or folder.
class HostFile : NonCopyable {
 public:
  // Flags for a path that may be anything: a link is refused, and a pipe cannot block.
  static constexpr int reading = O_RDONLY | O_NOFOLLOW | O_NONBLOCK;
  static constexpr int updating = O_RDWR | O_NOFOLLOW | O_NONBLOCK;
  static constexpr int creating = updating | O_CREAT;

  /// `flags` are those of open(2).
  explicit HostFile(fs::path path, int flags = reading);
  ~HostFile();

  const fs::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  FileStamp stamp() const;
  u64 allocated_bytes() const;
  /// Hashes the contents. Holes cost no time, and count as the zeros that they read as.
  u64 hash() const;

  /// Returns how many bytes the file had there. The rest are set to zero.
  size_t read(u64 offset, std::span<u8> bytes) const;
  void write(u64 offset, std::span<const u8> bytes);
  /// Adds all of `bytes`, or none.
  void append(std::string_view bytes);
  void resize(u64 size);
  /// Copies contents and permissions into an empty file. Holes stay holes.
  void copy_from(const HostFile& source);
  /// Waits until the contents are on the disk.
  void sync();
  /// Unlike the destructor, this reports a late failure to write, as a network drive may have.
  void close();

  /// Takes an exclusive lock until the file is closed, if the file system has locks.
  void lock();
  bool try_lock();

 private:
  /// Passes everything but the holes to `take`.
  void read_data(const std::function<void(u64 offset, std::span<const u8>)>& take) const;

  fs::path path_;
  int descriptor_;
};

}  // namespace beamsim
