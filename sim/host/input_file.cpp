#include "sim/host/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/user_error.hpp"

namespace beamsim {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Opening a pipe can block and opening a device can set it going, so look first.
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) refuse(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) refuse("is a folder, not a file");
  if (!S_ISREG(status.st_mode)) refuse("is a pipe, socket or device, not a regular file");
  size_ = status.st_size;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) refuse(std::strerror(errno));
}

InputFile::~InputFile() { close(descriptor_); }

std::vector<u8> InputFile::read(u64 offset, u64 length) const {
  require_size(offset + length);
  std::vector<u8> bytes(length);
  for (u64 done = 0; done < length;) {
    const ssize_t count = pread(descriptor_, &bytes[done], length - done, static_cast<off_t>(offset + done));
    if (count < 0) refuse(std::strerror(errno));
    if (count == 0) refuse("shrank while it was being read");
    done += count;
  }
  return bytes;
}

std::string InputFile::head(u64 length) const {
  const std::vector<u8> bytes = read(0, std::min(length, size_));
  return {bytes.begin(), bytes.end()};
}

void InputFile::refuse(std::string_view cause) const { throw UserError(fmt::format("{}: {}", path_, cause)); }

void InputFile::require_size(u64 size) const {
  if (size_ < size) refuse(fmt::format("is truncated: it has {} bytes and needs at least {}", size_, size));
}

void InputFile::refuse_above(u64 limit, std::string_view kind) const {
  if (size_ <= limit) return;
  refuse(
      fmt::format("is too large: it has {} bytes, and the limit for {} is {} MiB", size_, kind, limit / mib));
}

std::string ending_of(const std::string& path) {
  std::string ending = std::filesystem::path(path).extension();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<u8>(letter)));
  return ending;
}

}  // namespace beamsim
