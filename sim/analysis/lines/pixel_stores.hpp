#pragma once

#include "sim/analysis/lines/line_timing.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

/// Where the CPU stores the pixels: measures their spacing, and looks for what spoils the picture even when
/// no deadline is missed.
class PixelStores : public FrameObserver {
 public:
  /// Of the frames that count. A line's closing store is left out, since it may come late and do no harm.
  struct Spacing {
    u64 lines = 0;
    u64 uneven_lines = 0;  ///< With two stores that are not a pixel apart.
    Cycle least = never;   ///< Cycles between two stores of a line.
    Cycle most = 0;
  };

  /// It must hear of each frame after `timing`.
  PixelStores(Machine& machine, const LineTiming& timing, u64 first_frame)
      : machine_(machine), timing_(timing), first_frame_(first_frame) {}

  const Spacing& spacing() const { return spacing_; }
  /// The next frame does not follow the last.
  void restart() { last_end_ = never; }

 private:
  void frame_ended(const VideoFrame& frame, bool complete) override;
  void measure(const VideoFrame& frame);
  void check_lines(const VideoFrame& frame);
  void report(Cycle time, std::string_view kind, std::string_view message);

  Machine& machine_;
  const LineTiming& timing_;
  u64 first_frame_;
  Spacing spacing_;
  Cycle last_end_ = never;  // Of the last complete frame.
};

}  // namespace beamsim
