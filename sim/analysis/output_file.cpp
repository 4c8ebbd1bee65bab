#include "sim/analysis/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <png.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "peripherals/core/user_error.hpp"
#include "sim/analysis/wording.hpp"

namespace beamsim {

namespace fs = std::filesystem;

namespace {

std::string draft_beside(const fs::path& target) {
  static unsigned drafts = 0;
  return target.parent_path() / fmt::format(".beamsim-{}-{}.part", getpid(), drafts++);
}

std::string name_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

}  // namespace

fs::path follow_links(fs::path path, std::error_code& error) {
  constexpr int most_links = 40;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const fs::path resolved = follow_links(a, error);
  return !error && resolved == follow_links(b, error);
}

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

void print_text(std::FILE* stream, std::string_view text) {
  std::fputs(harmless(text).c_str(), stream);
  std::fflush(stream);
}

bool standard_output_has_failed() {
  std::fflush(stdout);
  return std::ferror(stdout) != 0 && lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
}

void tell_user(std::string_view message) { print_text(stderr, fmt::format("beamsim: {}\n", message)); }

bool try_saving(const std::function<void()>& save) {
  try {
    save();
    return true;
  } catch (const UserError& error) {
    tell_user(error.what());
    return false;
  }
}

void refuse_overwriting(std::vector<FileUse> inputs, const std::vector<FileUse>& outputs) {
  for (const FileUse& output : outputs) {
    if (output.path.empty()) continue;
    for (const FileUse& use : inputs) {
      if (!use.path.empty() && is_same_file(output.path, use.path))
        throw UserError(fmt::format("{}: {} would overwrite {}", output.path, output.by, use.by));
    }
    inputs.push_back(output);
  }
}

std::string encode_png(const Picture& picture) {
  static_assert(sizeof(Rgb) == 3);
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = picture.width,
                  .height = picture.height,
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, picture.pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(fmt::format("libpng: {}", image.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace beamsim
