#pragma once

#include "peripherals/devices/video_frame.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

/// Keeps the main program in an empty loop while interrupts go on, so that the console draws the game as it
/// stands. That changes the run, so it is only for a machine whose timing nobody asks about.
class Parking : CpuObserver {
 public:
  /// A run this short soon finds the main program between two handlers.
  static constexpr Cycle retry_cycles = 97;

  explicit Parking(Machine& machine) : machine_(machine) { machine.observe(*this); }

  bool is_parked() const { return place_.has_value(); }
  /// Call it between runs, in the main program.
  void park();
  /// Lets the main program go on. False if it cannot yet, because a handler is running.
  bool release();

 private:
  struct Place {
    u32 pc;
    u8 it;
    bool primask;
  };

  void system_reset() override { place_.reset(); }
  u32 loop_address() const { return machine_.memory_map().flash.end() - 4; }

  Machine& machine_;
  std::optional<Place> place_;
};

/// A time just before a frame's last rows were drawn. The next game frame begins after it.
Cycle last_drawing_cycle(const VideoFrame& frame);
/// The first row of a frame's picture that shows nothing of what the main program did before `busy_until`.
unsigned first_settled_row(const VideoFrame& frame, Cycle busy_until);

/// The picture of the game frame that has just ended on `replay`, as sent. It is the one that the beam is
/// completing, unless the game's logic went on until `busy_until` under the beam. Then it is drawn once more,
/// so that it does not depend on the game's speed.
Picture settled_picture(Machine& replay, Cycle busy_until);

}  // namespace beamsim
