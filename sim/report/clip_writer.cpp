#include "sim/report/clip_writer.hpp"

#include "sim/host/input_file.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"
#include "sim/report/gif_writer.hpp"
#include "sim/report/video_writer.hpp"

namespace beamsim {

ClipFrame last_clip_frame(Machine& machine, PictureKind kind) {
  const Monitor& monitor = machine.console().monitor();
  const VideoFrame& frame = monitor.last_frame();
  const Clock& clock = machine.context().clock;
  return {[&monitor, kind] { return monitor.picture(kind); }, clock.seconds_at(frame.end),
          static_cast<double>(frame.mode.lines) * frame.mode.line_cycles / clock.hz()};
}

std::unique_ptr<ClipWriter> make_clip_writer(const std::string& path) {
  const std::string ending = ending_of(path);
  if (ending == ".mp4") return std::make_unique<VideoWriter>(path, VideoWriter::Format::mp4);
  if (ending == ".webm") return std::make_unique<VideoWriter>(path, VideoWriter::Format::webm);
  return std::make_unique<GifWriter>(path);
}

Picture fitted(Picture picture, unsigned width, unsigned height) {
  if (picture.width == width && picture.height == height) return picture;
  constexpr unsigned stray_lines = 8;  // An overrun can add a few.
  const bool same_mode = picture.height + stray_lines - height <= 2 * stray_lines;
  Picture result{width, height, std::vector<Rgb>(size_t{width} * height)};
  for (unsigned y = 0; y < height; ++y) {
    const unsigned row = same_mode ? y : y * picture.height / height;
    for (unsigned x = 0; x < width && row < picture.height; ++x)
      result.pixels[y * width + x] = picture.at(x * picture.width / width, row);
  }
  return result;
}

Picture black_picture() {
  Picture picture{640, 480};
  picture.pixels.resize(size_t{picture.width} * picture.height);
  return picture;
}

}  // namespace beamsim
