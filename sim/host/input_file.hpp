#pragma once

#include <vector>

#include "sim/host/host_file.hpp"

namespace beamsim {

/// A regular file, open for reading. Every failure is a `UserError` that names it.
class InputFile : NonCopyable {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  int descriptor() const { return file_->descriptor(); }
  u64 size() const { return size_; }

  std::vector<u8> read(u64 offset, u64 length) const;
  /// The first `length` bytes, or all of a shorter file.
  std::string head(u64 length) const;

  [[noreturn]] void refuse(std::string_view cause) const;
  /// Refuses a shorter file as truncated.
  void require_size(u64 size) const;
  /// `kind` completes "the limit for ...".
  void refuse_above(u64 limit, std::string_view kind) const;

 private:
  std::string path_;
  std::optional<HostFile> file_;
  u64 size_ = 0;
};

/// The extension of a file's name, in lower case: ".bmp".
std::string ending_of(const std::string& path);

}  // namespace beamsim
