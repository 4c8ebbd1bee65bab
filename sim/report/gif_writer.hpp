#pragma once

#include <optional>
#include <string>

#include "sim/host/output_file.hpp"
#include "sim/report/clip_writer.hpp"

struct GifFileType;

namespace beamsim {

/// Writes an animated GIF that loops. Viewers slow down a GIF of 60 pictures a second, so it keeps every
/// second picture. It does not pause where sync was lost.
class GifWriter : public ClipWriter {
 public:
  explicit GifWriter(const std::string& path);
  ~GifWriter() override;

  double max_seconds() const override { return 60; }
  void add_frame(const ClipFrame& frame) override;
  void finish() override;

 private:
  void open(const Picture& picture);
  void write_pending(double end_seconds);
  void write_picture(Picture picture, int hundredths);
  void check(int result) const;

  OutputFile file_;
  GifFileType* gif_ = nullptr;
  std::string bytes_;  // Encoded, but not yet in the file.
  Picture shown_;
  // A picture is written when the next one comes, since its delay is unknown until then.
  std::optional<Picture> pending_;
  u64 pictures_ = 0;
  // These count from the first picture.
  double pending_seconds_ = 0;
  double seconds_ = 0;
  double frame_seconds_ = 0;
};

}  // namespace beamsim
