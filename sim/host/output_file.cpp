#include "sim/host/output_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/user_error.hpp"
#include "sim/host/paths.hpp"

namespace beamsim {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  try {
    if (fs::exists(status) && (!fs::is_regular_file(status) || path_.starts_with("/dev/std"))) {
      stream_.emplace(path_, O_WRONLY | O_APPEND);
      return;
    }
    if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) throw_errno(path_);
    target_ = follow_links(path_, error);
    if (error) fail(error.message());
    draft_.emplace(target_.parent_path());
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code().message());
  }
  if (fs::exists(status)) fchmod(descriptor(), static_cast<mode_t>(status.permissions() & fs::perms::all));
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty() && failure_.empty()) {
    const ssize_t written = ::write(descriptor(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) spoil(std::strerror(errno));
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void OutputFile::spoil(std::string_view cause) {
  if (failure_.empty()) failure_ = cause;
  if (draft_) std::ignore = ftruncate(descriptor(), 0);
}

void OutputFile::commit() {
  if (!failure_.empty()) fail(failure_);
  try {
    if (draft_) draft_->commit(target_);
    if (stream_) stream_->close();
  } catch (const fs::filesystem_error& error) {
    fail(error.code().message());
  }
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
