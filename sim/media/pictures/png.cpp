#include "sim/media/pictures/png.hpp"

#include <fmt/core.h>
#include <png.h>

#include <stdexcept>

namespace beamsim {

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
