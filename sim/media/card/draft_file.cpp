#include "sim/media/card/draft_file.hpp"

#include <fcntl.h>

#include <utility>

namespace beamsim::card {

DraftFile::DraftFile(Path path, const Fill& fill) : path_(std::move(path)) {
  File file(path_, O_CREAT | O_EXCL | O_WRONLY);
  try {
    fill(file);
    file.flush();
  } catch (...) {
    discard();
    throw;
  }
}

void DraftFile::commit(const Path& target) {
  fs::rename(path_, target);
  path_.clear();
}

void DraftFile::discard() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace beamsim::card
