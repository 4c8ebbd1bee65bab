#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/types.hpp"

namespace beamsim::samd21 {

/// Counts the ticks of a generic clock in CPU cycles, of which each need not be a whole number.
class TickClock {
 public:
  bool running() const { return ticks_ != 0; }

  /// Ticks at `hz / prescaler`, from `now` if that is a change. All ticks up to now must have been taken.
  void set_rate(Cycle now, double cpu_hz, double hz, u32 prescaler) {
    u64 cycles = std::max<u64>(std::llround(cpu_hz), 1) * prescaler;
    u64 ticks = std::llround(hz);
    const u64 common = std::gcd(cycles, ticks);
    cycles /= common;
    ticks /= common;
    if (cycles == cycles_ && ticks == ticks_) return;
    cycles_ = cycles;
    ticks_ = ticks;
    restart(now);
  }
  void restart(Cycle now) {
    taken_at_ = now;
    phase_ = 0;
  }

  /// The ticks since they were last taken.
  u64 take(Cycle now) {
    const Cycle cycles = now - taken_at_;
    taken_at_ = now;
    if (cycles_ == 1) return cycles * ticks_;
    const Wide progress = Wide{cycles} * ticks_ + phase_;
    phase_ = static_cast<u64>(progress % cycles_);
    return static_cast<u64>(progress / cycles_);
  }

  /// When so many more will have come.
  Cycle time_of(u64 ticks) const {
    if (ticks == never || ticks_ == 0) return never;
    if (cycles_ == ticks_) return taken_at_ + ticks;
    const Wide time = taken_at_ + (Wide{ticks} * cycles_ - phase_ + ticks_ - 1) / ticks_;
    return static_cast<Cycle>(std::min<Wide>(time, never));
  }

  template <class A>
  void serialize(A& archive) {
    archive(cycles_, ticks_, taken_at_, phase_);
    archive.require(phase_ < cycles_ && ticks_ <= UINT32_MAX && taken_at_ <= archive.present,
                    "a timer's clock");
  }

 private:
  __extension__ using Wide = unsigned __int128;

  // `ticks_` come in every `cycles_`.
  u64 cycles_ = 1;
  u64 ticks_ = 0;
  Cycle taken_at_ = 0;
  u64 phase_ = 0;  ///< Towards the next tick, in parts of which it has `cycles_`.
};

}  // namespace beamsim::samd21
