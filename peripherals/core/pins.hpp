#pragma once

#include <span>

#include "base/types.hpp"

namespace beamsim {

/// Something wired to the pins of a port. It gets timed writes, not bare levels: a black pixel changes no
/// pin, yet it is a pixel. For any one port, time never goes back.
class PortListener : NonCopyable {
 public:
  virtual ~PortListener() = default;

  /// The port shows `levels[i]` from cycle `first + i * period` on. A lone write is a run of one.
  virtual void port_written(Cycle first, u32 period, std::span<const u16> levels) = 0;
  /// DMA has made the last `sent` writes from one buffer, and makes no more from it. If it was stopped early,
  /// the port would have shown `unsent` next. No pin tells this, so it must not change what a device does.
  virtual void transfer_ended(u32 /*sent*/, std::span<const u16> /*unsent*/) {}
  /// Whether the levels are those of pixels. It too must change nothing but findings.
  virtual bool takes_pixels() const { return false; }
};

/// Sixteen pins of a chip, seen from the board.
class Port {
 public:
  /// The listener hears every change of level on `pins`, and every write that sets one of them while it is an
  /// output, even to the level that it has. Bits outside `pins` mean nothing.
  virtual void listen(u16 pins, PortListener& listener) = 0;
  /// DMA delivers its writes late and in bulk. This delivers whatever has happened up to now.
  virtual void settle() = 0;
  /// Drives an input from outside, as a button does.
  virtual void drive(unsigned pin, bool level) = 0;
  /// Stops driving an input, which leaves it to the pull resistors.
  virtual void release(unsigned pin) = 0;
  virtual u16 levels() const = 0;

 protected:
  ~Port() = default;
};

/// Something wired to analogue outputs.
class AnalogListener : NonCopyable {
 public:
  virtual ~AnalogListener() = default;

  /// From cycle `time` on, the channel stands at `level`: 0 is ground and 1 is full scale.
  virtual void level_changed(unsigned channel, Cycle time, float level) = 0;
};

}  // namespace beamsim
