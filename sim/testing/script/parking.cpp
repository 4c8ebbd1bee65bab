#include "sim/testing/script/parking.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

/// No kernel draws a row more lines than this before it sends it.
constexpr i64 lines_drawn_ahead = 4;

}  // namespace

void Parking::park() {
  if (place_ || machine_.active_exception() != 0) return;
  constexpr u32 loop = 0xE7FD'BF30;  // 1: wfi; b 1b
  if (machine_.peek(loop_address()) != loop)
    machine_.poke(loop_address(), std::bit_cast<std::array<u8, 4>>(loop));
  Registers& registers = machine_.registers_to_change();
  place_ = {std::exchange(registers.r[pc], loop_address()), std::exchange(registers.it, 0),
            std::exchange(registers.primask, false)};
}

bool Parking::release() {
  if (!place_) return true;
  if (machine_.active_exception() != 0 || machine_.reg(pc) - loop_address() >= 4) return false;
  Registers& registers = machine_.registers_to_change();
  registers.r[pc] = place_->pc;
  registers.it = place_->it;
  registers.primask = place_->primask;
  place_.reset();
  return true;
}

Cycle last_drawing_cycle(const VideoFrame& frame) {
  const i64 line = i64{frame.mode.top} + frame.mode.height - lines_drawn_ahead - 1;
  return frame.line_starts[std::clamp<i64>(line, 0, std::ssize(frame.line_starts) - 1)];
}

unsigned first_settled_row(const VideoFrame& frame, Cycle busy_until) {
  const i64 line = std::ranges::upper_bound(frame.line_starts, busy_until) - frame.line_starts.begin();
  return line == 0 ? 0 : std::max<i64>(line + lines_drawn_ahead - frame.mode.top, 0);
}

Picture settled_picture(Machine& replay, Cycle busy_until) {
  constexpr double max_seconds = 0.2;
  constexpr double slice_seconds = 0.001;
  Parking parking(replay);
  parking.park();
  const Monitor& monitor = replay.console().monitor();
  const Clock& clock = replay.context().clock;
  const u64 frames = monitor.frames();
  const Cycle limit = replay.now() + clock.cycles_in(max_seconds);
  while (replay.now() < limit && !replay.exit_code() &&
         (monitor.frames() == frames || first_settled_row(monitor.last_frame(), busy_until) != 0)) {
    replay.run_until(replay.now() + clock.cycles_in(slice_seconds));
  }
  return monitor.picture(PictureKind::sent);
}

}  // namespace beamsim
