#include "sim/debug/history/clip.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "base/user_error.hpp"
#include "sim/media/pictures/png.hpp"

namespace beamsim {
namespace {

constexpr size_t signature_bytes = 8;
constexpr u32 delay_units_a_second = 60'000;

std::string big_endian(std::initializer_list<u32> words) {
  std::string bytes;
  for (const u32 word : words) {
    for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

/// An overrun can make a frame a line taller, but all frames of the file have one size.
Picture cropped(const Picture& picture, const VideoMode& mode) {
  Picture result{mode.width(), mode.height};
  result.pixels.resize(size_t{result.width} * result.height);
  for (unsigned y = 0; y < std::min(picture.height, result.height); ++y) {
    std::copy_n(picture.pixels.data() + size_t{y} * picture.width, std::min(picture.width, result.width),
                result.pixels.data() + size_t{y} * result.width);
  }
  return result;
}

struct Camera : CpuObserver {
  Camera(Monitor& watched, u64 first) : monitor(watched), next(first) {}

  void exception_entered(unsigned /*number*/, Cycle /*raised*/, Cycle /*started*/) override { look(); }
  void look() {
    for (; next <= monitor.frames(); ++next) pictures.push_back(monitor.picture());
  }

  Monitor& monitor;
  u64 next;
  std::vector<Picture> pictures;
};

}  // namespace

Clip::Clip(Debugger& debugger, std::string path) : debugger_(debugger), path_(std::move(path)), file_(path_) {
  const FrameRecord* last = debugger.frame(debugger.session().monitor().frames());
  if (last == nullptr) throw UserError("There is no picture to save yet.");
  mode_ = last->mode;
  const double period = static_cast<double>(last->end - last->start) / debugger.session().cpu_hz();
  delay_ = std::min<u32>(std::lround(period * delay_units_a_second), delay_units_a_second);
  count_ = std::clamp<u64>(std::lround(max_seconds / period), 1,
                           last->number + 1 - debugger.frames().front().number);
  last_ = last->number;
  next_ = last_ + 1 - count_;
}

bool Clip::advance() {
  constexpr u64 frames_at_a_time = 6;
  const u64 end = std::min(next_ + frames_at_a_time, last_ + 1);
  std::vector<Picture> pictures;
  const FrameRecord* first = debugger_.frame(next_);
  if (const FrameRecord* last = debugger_.frame(end - 1);
      next_ < end && first != nullptr && last != nullptr) {
    debugger_.replay(first->end, last->end + 1, [&](Machine& machine, const auto& run) {
      Camera camera(machine.console().monitor(), next_);
      machine.observe(camera);
      run();
      camera.stop_observing();
      camera.look();
      pictures = std::move(camera.pictures);
    });
  }
  if (pictures.size() != end - next_) file_.fail("its frames are no longer in the history");
  next_ = end;

  // One batch is compressed while the next is run.
  for (std::future<std::string>& png : std::exchange(encoding_, {})) add_frame(png.get());
  for (const Picture& picture : pictures)
    encoding_.push_back(std::async(std::launch::async, encode_png, cropped(picture, mode_)));
  if (!encoding_.empty()) return true;
  add_chunk("IEND", "");
  file_.commit();
  return false;
}

void Clip::add_chunk(std::string_view type, std::string_view data) {
  const std::string body = std::string(type).append(data);
  const auto check = static_cast<u32>(crc32_z(0, reinterpret_cast<const u8*>(body.data()), body.size()));
  file_.write(big_endian({static_cast<u32>(data.size())}) + body + big_endian({check}));
}

void Clip::add_frame(std::string_view png) {
  const bool is_first = sequence_ == 0;
  if (is_first) file_.write(png.substr(0, signature_bytes));
  for (png.remove_prefix(signature_bytes); !png.empty();) {
    u32 length = 0;
    for (const u8 byte : png.substr(0, 4)) length = length << 8 | byte;
    const std::string_view type = png.substr(4, 4);
    const std::string_view data = png.substr(8, length);
    png.remove_prefix(length + 12);
    if (type == "IHDR") {
      if (is_first) {
        add_chunk(type, data);
        add_chunk("acTL", big_endian({count_, 0}));  // Played for ever.
      }
      // The whole picture, which replaces the last.
      add_chunk("fcTL", big_endian({sequence_++, mode_.width(), mode_.height, 0, 0,
                                    delay_ << 16 | delay_units_a_second})
                            .append(2, '\0'));
    } else if (type == "IDAT" && is_first) {
      add_chunk(type, data);
    } else if (type == "IDAT") {
      add_chunk("fdAT", big_endian({sequence_++}).append(data));
    }
  }
}

}  // namespace beamsim
