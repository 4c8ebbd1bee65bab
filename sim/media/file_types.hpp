#pragma once

#include <string_view>

namespace beamsim {

/// A kind of file that people give to beamsim in place of an image, a card or a picture.
struct FileType {
  enum Family { picture, archive, foreign_volume, other };

  Family family;
  std::string_view magic;
  std::string_view name;    ///< "a gzip archive".
  std::string_view advice;  ///< For someone who took it for firmware. It may be empty.
  size_t offset = 0;        ///< Where `magic` is in the file.
};

/// Recognises a file by its first bytes, or returns null.
const FileType* file_type_of(std::string_view head);

}  // namespace beamsim
