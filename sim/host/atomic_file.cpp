#include "sim/host/atomic_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace beamsim {

fs::path AtomicFile::draft_path(const fs::path& folder) {
  static unsigned drafts = 0;
  return folder / fmt::format(".beamsim-{}-{}{}", getpid(), drafts++, draft_ending);
}

AtomicFile::AtomicFile(fs::path folder) : folder_(std::move(folder)) {
  try {
    // A nameless file can be given a name only through /proc.
    if (fs::exists("/proc/self/fd")) file_.emplace(folder_, O_WRONLY | O_TMPFILE);
  } catch (const fs::filesystem_error&) {
    file_.reset();  // Not every file system has nameless files.
  }
  if (!file_) draft_ = file_.emplace(draft_path(folder_), O_WRONLY | O_CREAT | O_EXCL).path();
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

const fs::path& AtomicFile::close() {
  if (draft_.empty()) {
    const std::string nameless = fmt::format("/proc/self/fd/{}", file_->descriptor());
    const fs::path name = draft_path(folder_);
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) throw_errno(name);
    draft_ = name;
  }
  file_->close();
  return draft_;
}

void AtomicFile::commit(const fs::path& target) {
  fs::rename(close(), target);
  draft_.clear();
}

}  // namespace beamsim
