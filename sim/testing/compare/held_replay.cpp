#include "sim/testing/compare/held_replay.hpp"

#include <utility>

#include "sim/testing/script/parking.hpp"

namespace beamsim {

void HeldReplay::hold_from_now() {
  state_.save(session_.machine());
  is_loaded_ = false;
}

Picture HeldReplay::picture_of(u64 frame) {
  constexpr double max_frame_seconds = 0.1;
  constexpr double slice_seconds = 0.001;
  if (state_.bytes.empty()) return {};
  if (!replay_) replay_ = session_.make_replay_machine();
  if (!std::exchange(is_loaded_, true)) {
    replay_->console().input().play({});
    state_.load(*replay_);
  }
  const Monitor& monitor = replay_->console().monitor();
  if (monitor.frames() > frame) return {};
  const Clock& clock = replay_->context().clock;
  const Cycle limit = replay_->now() + clock.cycles_in(max_frame_seconds) * (frame - monitor.frames());
  Parking parking(*replay_);
  while (monitor.frames() < frame && replay_->now() < limit && !replay_->exit_code()) {
    parking.park();
    replay_->run_until(replay_->now() +
                       (parking.is_parked() ? clock.cycles_in(slice_seconds) : Parking::retry_cycles));
  }
  return monitor.frames() == frame ? monitor.picture(PictureKind::sent) : Picture();
}

}  // namespace beamsim
