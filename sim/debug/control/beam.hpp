#pragma once

#include <optional>

#include "peripherals/devices/monitor.hpp"

namespace beamsim {

struct BeamPosition {
  unsigned line = 0;  ///< 0 is the first line of the picture.
  u32 cycle = 0;      ///< Since the leading edge of horizontal sync.

  bool operator==(const BeamPosition&) const = default;
};

/// Where the beam is at `now`, with lines numbered as in the last complete frame. Returns nothing without
/// video.
std::optional<BeamPosition> beam_position(const Monitor& monitor, Cycle now);

/// The times at which the beam is `cycle` cycles into `line`, or into any line. They are known for the last
/// complete frame and the one in progress.
struct BeamPasses {
  const Monitor& monitor;
  std::optional<unsigned> line;
  u32 cycle = 0;

  /// The first pass after `time`, or `never`. A pass that is later than `now` may be a forecast.
  Cycle after(Cycle time, Cycle now) const;
  std::optional<Cycle> before(Cycle time) const;
};

}  // namespace beamsim
