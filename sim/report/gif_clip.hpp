#pragma once

#include "sim/host/output_file.hpp"
#include "sim/session/session.hpp"

struct GifFileType;

namespace beamsim {

/// Writes every second frame that counts to an animated GIF, as the run goes.
class GifClip : FrameObserver {
 public:
  static constexpr double max_seconds = 60;

  /// The session must not run after this is gone.
  GifClip(Session& session, std::string path);
  ~GifClip() override;

  /// A run without a frame gets `blank`.
  void finish(const Picture& blank);
  bool is_cut() const { return cut_; }

 private:
  void frame_ended(const VideoFrame& frame, bool complete) override;
  void add(const Picture& picture, int hundredths);
  void open(const Picture& picture);
  void check(int result) const;

  Session& session_;
  OutputFile file_;
  GifFileType* gif_ = nullptr;
  std::string bytes_;  // Not yet in the file.
  Picture shown_;
  u64 frames_ = 0;
  double seconds_ = 0;
  bool cut_ = false;
};

}  // namespace beamsim
