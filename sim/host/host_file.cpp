#include "sim/host/host_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace beamsim {
namespace {

FileStamp stamp_from(const struct stat& status) {
  return {status.st_ino, static_cast<u64>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

struct stat status_of(int descriptor, const fs::path& path) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw_errno(path);
  return status;
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return stamp_from(status);
}

std::string contents_of(const fs::path& path) {
  std::string text(stamp_of(path).value_or(FileStamp{}).size, '\0');
  if (!text.empty()) HostFile(path).read(0, {reinterpret_cast<u8*>(text.data()), text.size()});
  return text;
}

bool is_write_protected(const fs::path& path) {
  return (fs::symlink_status(path).permissions() & fs::perms::owner_write) == fs::perms::none;
}

bool is_readable(const fs::path& path) {
  return access(path.c_str(), fs::is_directory(path) ? R_OK | X_OK : R_OK) == 0;
}

bool stays_inside(const fs::path& root, const fs::path& relative) {
  if (relative.empty() || relative.is_absolute()) return false;
  fs::path reached = root;
  for (const fs::path& part : relative) {
    const fs::file_status status = fs::symlink_status(reached);
    if (part == ".." || part == "." || (fs::exists(status) && !fs::is_directory(status))) return false;
    reached /= part;
  }
  return true;
}

void throw_errno(const fs::path& path) {
  throw fs::filesystem_error("", path, std::error_code(errno, std::generic_category()));
}

HostFile::HostFile(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, DEFFILEMODE)) {
  if (descriptor_ < 0) throw_errno(path_);
}

HostFile::~HostFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void HostFile::close() {
  if (descriptor_ < 0) return;
  const int result = ::close(descriptor_);
  descriptor_ = -1;
  if (result != 0) throw_errno(path_);
}

FileStamp HostFile::stamp() const { return stamp_from(status_of(descriptor_, path_)); }

u64 HostFile::allocated_bytes() const { return status_of(descriptor_, path_).st_blocks * u64{S_BLKSIZE}; }

size_t HostFile::read(u64 offset, std::span<u8> bytes) const {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_errno(path_);
    if (count == 0) break;
    done += count;
  }
  std::ranges::fill(bytes.subspan(done), 0);
  return done;
}

void HostFile::write(u64 offset, std::span<const u8> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) throw_errno(path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void HostFile::resize(u64 size) {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_errno(path_);
}

void HostFile::append(std::string_view bytes) {
  const u64 size = stamp().size;
  try {
    write(size, {reinterpret_cast<const u8*>(bytes.data()), bytes.size()});
  } catch (const fs::filesystem_error&) {
    resize(size);
    throw;
  }
}

void HostFile::read_data(const std::function<void(u64 offset, std::span<const u8>)>& take) const {
  std::vector<u8> buffer;
  for (off_t at = lseek(descriptor_, 0, SEEK_DATA); at >= 0;
       at = lseek(descriptor_, at + std::ssize(buffer), SEEK_DATA)) {
    buffer.resize(std::clamp<off_t>(lseek(descriptor_, at, SEEK_HOLE) - at, 1, mib));
    read(at, buffer);
    take(at, buffer);
  }
  if (errno != ENXIO) throw_errno(path_);  // ENXIO means that no data is left.
}

u64 HostFile::hash() const {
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

void HostFile::copy_from(const HostFile& source) {
  const struct stat status = status_of(source.descriptor_, source.path_);
  source.read_data([&](u64 offset, std::span<const u8> bytes) { write(offset, bytes); });
  resize(status.st_size);
  fchmod(descriptor_, status.st_mode & ACCESSPERMS);  // Some file systems have no permissions to set.
}

void HostFile::lock() {
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) continue;
}

bool HostFile::try_lock() { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

void HostFile::sync() {
  if (fsync(descriptor_) != 0) throw_errno(path_);
}

}  // namespace beamsim
