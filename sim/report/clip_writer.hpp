#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "peripherals/devices/video_frame.hpp"

namespace beamsim {

class Machine;

struct ClipFrame {
  std::function<Picture()> picture;  ///< It is made only if it is wanted.
  double end_seconds = 0;            ///< Since power-on.
  double period = 0;
};

/// The last complete frame. It is valid until the machine runs on.
ClipFrame last_clip_frame(Machine& machine, PictureKind kind);

/// Writes a file of moving pictures. It may be given them in the middle of an instruction, so a failure is
/// kept for `finish`. Every failure is a `UserError` that names the file.
class ClipWriter : NonCopyable {
 public:
  /// Without `finish`, no file appears.
  virtual ~ClipWriter() = default;

  virtual double max_seconds() const = 0;
  virtual bool has_sound() const { return false; }
  /// Takes each frame in turn.
  virtual void add_frame(const ClipFrame& frame) = 0;
  /// Takes all of a `Speaker`'s samples in turn, from before the first frame on. These reach to
  /// `end_seconds`.
  virtual void add_sound(std::span<const std::int16_t> /*samples*/, double /*end_seconds*/) {}
  /// A clip without any picture gets a black one.
  virtual void finish() = 0;
};

/// The ending of `path` chooses MP4 or WebM. Any other gives a GIF.
std::unique_ptr<ClipWriter> make_clip_writer(const std::string& path);

/// All frames of a file have one size, but the mode may change.
Picture fitted(Picture picture, unsigned width, unsigned height);
/// What stands in for the picture of a run that had no frame.
Picture black_picture();

}  // namespace beamsim
