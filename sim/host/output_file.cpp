#include "sim/host/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/user_error.hpp"
#include "sim/host/paths.hpp"

namespace beamsim {

namespace fs = std::filesystem;

namespace {

std::string draft_beside(const fs::path& target) {
  static unsigned drafts = 0;
  return target.parent_path() / fmt::format(".beamsim-{}-{}.part", getpid(), drafts++);
}

std::string name_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  constexpr mode_t everybody = 0666;  // Less the user's umask.
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::exists(status) && (!fs::is_regular_file(status) || path_.starts_with("/dev/std"))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail(std::strerror(errno));
    return;
  }
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) fail(std::strerror(errno));
  const fs::path target = follow_links(path_, error);
  if (error) fail(error.message());
  target_ = target;
  if (fs::exists(name_of(STDERR_FILENO), error)) {
    descriptor_ = open(target.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, everybody);
  }
  if (descriptor_ < 0) {  // Not every system has files without a name.
    draft_ = draft_beside(target);
    descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, everybody);
  }
  if (descriptor_ < 0) fail(std::strerror(errno));
  if (fs::exists(status)) fchmod(descriptor_, static_cast<mode_t>(status.permissions() & fs::perms::all));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty() && failure_.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) spoil(std::strerror(errno));
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void OutputFile::spoil(std::string_view cause) {
  if (failure_.empty()) failure_ = cause;
  if (!target_.empty()) std::ignore = ftruncate(descriptor_, 0);
}

void OutputFile::commit() {
  if (!failure_.empty()) fail(failure_);
  if (!target_.empty() && draft_.empty()) {
    const std::string draft = draft_beside(target_);
    if (linkat(AT_FDCWD, name_of(descriptor_).c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail(std::strerror(errno));
    draft_ = draft;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail(std::strerror(errno));
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail(std::strerror(errno));
  draft_.clear();
}

void OutputFile::fail(std::string_view cause) const {
  throw UserError(fmt::format("{}: cannot be written: {}", path_, cause));
}

void OutputFile::require_writable(const std::string& path) {
  // Opening a pipe and closing it again would end its reader.
  if (std::error_code ignored; !fs::is_fifo(path, ignored)) const OutputFile draft(path);
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace beamsim
