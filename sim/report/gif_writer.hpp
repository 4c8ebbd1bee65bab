#pragma once

#include <optional>
#include <string>

#include "peripherals/devices/video_frame.hpp"
#include "sim/host/output_file.hpp"

struct GifFileType;

namespace beamsim {

/// Writes an animated GIF that loops. Viewers slow down a GIF of 60 pictures a second, so it keeps every
/// second picture. Every failure is a `UserError` that names the file.
class GifWriter {
 public:
  explicit GifWriter(const std::string& path);
  /// Without `finish`, no file appears.
  ~GifWriter();

  /// Takes the picture of each frame in turn. `seconds` is the simulated time at which it was complete.
  void add(const Picture& picture, double seconds);
  /// Completes the file. A clip without any picture gets a black one.
  void finish();

 private:
  void open(const Picture& picture);
  void write_pending(double end_seconds);
  void write_picture(const Picture& picture, int hundredths);
  void check(int result) const;

  OutputFile file_;
  GifFileType* gif_ = nullptr;
  std::string bytes_;  // Encoded, but not yet in the file.
  Picture shown_;
  // A picture is written when the next one comes, since its delay is unknown until then.
  std::optional<Picture> pending_;
  u64 pictures_ = 0;
  double first_seconds_ = 0;
  // These count from the first picture.
  double pending_seconds_ = 0;
  double latest_seconds_ = 0;
  double frame_seconds_ = 1.0 / 60;
};

/// What stands in for the picture of a run that had no frame.
Picture black_picture();

}  // namespace beamsim
