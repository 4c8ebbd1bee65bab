#include "sim/report/gif_writer.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace beamsim {
namespace {

constexpr int palette_size = 256;
constexpr int palette_bits = 8;

struct Box {
  unsigned left = ~0U;
  unsigned top = ~0U;
  unsigned right = 0;
  unsigned bottom = 0;
};

struct Indexed {
  std::array<GifColorType, palette_size> palette{};
  std::vector<GifByteType> pixels;
};

/// The colours are exact if they fit in the palette, and quantised otherwise.
Indexed index_colours(const std::vector<Rgb>& pixels) {
  Indexed result{.pixels = std::vector<GifByteType>(pixels.size())};
  struct Slot {
    u32 colour = ~0U;
    u8 index = 0;
  };
  constexpr unsigned slot_bits = 12;
  std::vector<Slot> slots(1 << slot_bits);  // A hash table. The standard one takes several times as long.
  int used = 0;
  GifByteType* out = result.pixels.data();
  for (const auto [red, green, blue] : pixels) {
    const u32 colour = red << 16 | green << 8 | blue;
    u32 place = colour * 0x9E3779B9 >> (32 - slot_bits);
    while (slots[place].colour != colour && slots[place].colour != ~0U) place = (place + 1) % slots.size();
    if (slots[place].colour != colour) {
      if (++used > palette_size) break;
      slots[place] = {colour, static_cast<u8>(used - 1)};
      result.palette[used - 1] = {red, green, blue};
    }
    *out++ = slots[place].index;
  }
  if (used <= palette_size) return result;

  std::array<std::vector<GifByteType>, 3> planes;
  for (const auto [red, green, blue] : pixels) {
    planes[0].push_back(red);
    planes[1].push_back(green);
    planes[2].push_back(blue);
  }
  int size = palette_size;
  GifQuantizeBuffer(pixels.size(), 1, &size, planes[0].data(), planes[1].data(), planes[2].data(),
                    result.pixels.data(), result.palette.data());
  return result;
}

/// The box holds at least one pixel, as a GIF has no empty pictures.
Box changed_part(const Picture& before, const Picture& after) {
  if (before.pixels.empty()) return {0, 0, after.width, after.height};
  Box box;
  for (unsigned y = 0; y < after.height; ++y) {
    const Rgb* const old_row = &before.pixels[size_t{y} * after.width];
    const Rgb* const row = &after.pixels[size_t{y} * after.width];
    if (std::memcmp(old_row, row, after.width * sizeof(Rgb)) == 0) continue;
    unsigned left = 0;
    unsigned right = after.width;
    while (left < box.left && old_row[left] == row[left]) ++left;
    while (right > box.right && old_row[right - 1] == row[right - 1]) --right;
    box = {left, std::min(box.top, y), right, y + 1};
  }
  return box.right == 0 ? Box{0, 0, 1, 1} : box;
}

}  // namespace

GifWriter::GifWriter(const std::string& path) : file_(path) {}

GifWriter::~GifWriter() { EGifCloseFile(gif_, nullptr); }

void GifWriter::check(int result) const {
  if (result != GIF_OK) file_.fail("giflib refuses the picture");
}

void GifWriter::add_frame(const ClipFrame& frame) {
  if (pictures_++ % 2 == 0) {
    if (pending_) write_pending(seconds_);
    pending_ = frame.picture();
    pending_seconds_ = seconds_;
  }
  frame_seconds_ = frame.period;
  seconds_ += frame.period;
}

void GifWriter::write_pending(double end_seconds) {
  // Delays are whole hundredths of a second, and viewers slow down those of less than two.
  const long hundredths = std::lround(100 * end_seconds) - std::lround(100 * pending_seconds_);
  write_picture(std::move(*pending_), std::clamp<long>(hundredths, 2, UINT16_MAX));
}

void GifWriter::open(const Picture& picture) {
  const auto collect = [](GifFileType* gif, const GifByteType* bytes, int size) {
    static_cast<std::string*>(gif->UserData)->append(reinterpret_cast<const char*>(bytes), size);
    return size;
  };
  gif_ = EGifOpen(&bytes_, collect, nullptr);
  check(gif_ != nullptr ? GIF_OK : GIF_ERROR);
  EGifSetGifVersion(gif_, true);
  check(EGifPutScreenDesc(gif_, picture.width, picture.height, palette_bits, 0, nullptr));
  constexpr std::string_view looping = "NETSCAPE2.0";
  constexpr std::array<u8, 3> for_ever{1, 0, 0};
  check(EGifPutExtensionLeader(gif_, APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(gif_, looping.size(), looping.data()));
  check(EGifPutExtensionBlock(gif_, for_ever.size(), for_ever.data()));
  check(EGifPutExtensionTrailer(gif_));
}

void GifWriter::write_picture(Picture picture, int hundredths) {
  if (gif_ == nullptr) open(picture);
  Picture next = fitted(std::move(picture), gif_->SWidth, gif_->SHeight);
  const Box box = changed_part(shown_, next);
  shown_ = std::move(next);
  const size_t width = box.right - box.left;
  std::vector<Rgb> pixels(width * (box.bottom - box.top));
  for (size_t y = box.top; y < box.bottom; ++y)
    std::copy_n(&shown_.pixels[y * shown_.width + box.left], width, &pixels[(y - box.top) * width]);
  Indexed indexed = index_colours(pixels);

  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths, NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  check(EGifPutExtension(gif_, GRAPHICS_EXT_FUNC_CODE, EGifGCBToExtension(&control, extension.data()),
                         extension.data()));
  const ColorMapObject colours{palette_size, palette_bits, false, indexed.palette.data()};
  check(
      EGifPutImageDesc(gif_, box.left, box.top, box.right - box.left, box.bottom - box.top, false, &colours));
  check(EGifPutLine(gif_, indexed.pixels.data(), indexed.pixels.size()));
  file_.write(std::exchange(bytes_, {}));
}

void GifWriter::finish() {
  if (pending_) {
    write_pending(pending_seconds_ + 2 * frame_seconds_);
  } else {
    write_picture(black_picture(), 0);
  }
  check(EGifCloseFile(std::exchange(gif_, nullptr), nullptr));
  file_.write(bytes_);
  file_.commit();
}

}  // namespace beamsim
