#include "sim/media/card/host_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace beamsim::card {
namespace {

Stamp stamp_from(const struct stat& status) {
  return {status.st_ino, static_cast<u64>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

struct stat status_of(int descriptor, const Path& path) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw_errno(path);
  return status;
}

}  // namespace

std::optional<Stamp> stamp_of(const Path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return stamp_from(status);
}

i64 date_of(const Path& path) { return File(path, O_RDONLY).stamp().modified; }

std::string text_in(const Path& path) {
  std::string text(stamp_of(path).value_or(Stamp{}).size, '\0');
  if (!text.empty()) File(path, O_RDONLY).read(0, {reinterpret_cast<u8*>(text.data()), text.size()});
  return text;
}

bool is_write_protected(const Path& path) {
  return (fs::symlink_status(path).permissions() & fs::perms::owner_write) == fs::perms::none;
}

bool stays_inside(const Path& root, const Path& relative) {
  if (relative.empty() || relative.is_absolute()) return false;
  Path reached = root;
  for (const Path& part : relative) {
    const fs::file_status status = fs::symlink_status(reached);
    if (part == ".." || part == "." || (fs::exists(status) && !fs::is_directory(status))) return false;
    reached /= part;
  }
  return true;
}

void throw_errno(const Path& path) {
  throw fs::filesystem_error("", path, std::error_code(errno, std::generic_category()));
}

std::string describe(const fs::filesystem_error& error) {
  return error.path1().string() + ": " + error.code().message();
}

// O_NONBLOCK, so that a file that has turned into a pipe cannot hang us.
File::File(Path path, int flags)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666)) {
  if (descriptor_ < 0) throw_errno(path_);
}

File::~File() { close(descriptor_); }

Stamp File::stamp() const { return stamp_from(status_of(descriptor_, path_)); }

u64 File::allocated_bytes() const { return status_of(descriptor_, path_).st_blocks * u64{S_BLKSIZE}; }

void File::read(u64 offset, std::span<u8> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) throw_errno(path_);
    if (count == 0) break;
    bytes = bytes.subspan(count);
    offset += count;
  }
  std::ranges::fill(bytes, 0);
}

void File::write(u64 offset, std::span<const u8> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) throw_errno(path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::resize(u64 size) {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_errno(path_);
}

void File::append(std::string_view text) {
  const u64 size = stamp().size;
  try {
    write(size, {reinterpret_cast<const u8*>(text.data()), text.size()});
  } catch (const fs::filesystem_error&) {
    resize(size);
    throw;
  }
}

void File::read_data(const std::function<void(u64 offset, std::span<const u8>)>& take) const {
  std::vector<u8> buffer;
  for (off_t at = 0; (at = lseek(descriptor_, at, SEEK_DATA)) >= 0;) {
    const off_t length = std::clamp<off_t>(lseek(descriptor_, at, SEEK_HOLE) - at, 1, 1 << 20);
    buffer.resize(length);
    read(at, buffer);
    take(at, buffer);
    at += length;
  }
  if (errno != ENXIO) throw_errno(path_);  // ENXIO means that no data is left.
}

u64 File::hash() const {
  static constexpr std::array<u8, 512> zeros{};  // A hole begins and ends at a multiple of this size.
  u64 hash = stamp().size;
  read_data([&](u64 offset, std::span<const u8> bytes) {
    for (size_t at = 0; at < bytes.size(); at += zeros.size()) {
      const size_t length = std::min(zeros.size(), bytes.size() - at);
      if (std::memcmp(&bytes[at], zeros.data(), length) == 0) continue;
      hash = XXH3_64bits_withSeed(&bytes[at], length, hash + offset + at);
    }
  });
  return hash;
}

void File::copy_from(const File& source) {
  const struct stat status = status_of(source.descriptor_, source.path_);
  source.read_data([&](u64 offset, std::span<const u8> bytes) { write(offset, bytes); });
  resize(status.st_size);
  fchmod(descriptor_, status.st_mode & ACCESSPERMS);  // Some file systems have no permissions to set.
}

void File::lock() {
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) continue;
}

bool File::try_lock() { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

void File::flush() {
  if (fsync(descriptor_) != 0) throw_errno(path_);
}

}  // namespace beamsim::card
