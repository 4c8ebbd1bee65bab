#pragma once

#include <cmath>

#include "base/types.hpp"

namespace beamsim {

/// Relates cycles to seconds. The chip's clock tree sets the rate; parts that live in real time (a monitor,
/// a card, the USB frame) convert through it.
class Clock {
 public:
  /// No run lasts this long.
  static constexpr double max_seconds = 1e10;

  double hz() const { return hz_; }

  void set_hz(Cycle now, double hz) {
    seconds_at_change_ = seconds_at(now);
    changed_at_ = now;
    hz_ = hz;
  }

  /// Simulated time since power-on. Exact for any moment since the last change of rate.
  double seconds_at(Cycle time) const {
    return seconds_at_change_ + static_cast<double>(static_cast<i64>(time - changed_at_)) / hz_;
  }

  /// The length of a span at the present rate.
  Cycle cycles_in(double seconds) const { return static_cast<Cycle>(std::llround(seconds * hz_)); }

  template <class A>
  void serialize(A& archive) {
    archive(hz_, changed_at_, seconds_at_change_);
  }

 private:
  double hz_ = 16e6;
  Cycle changed_at_ = 0;
  double seconds_at_change_ = 0;
};

}  // namespace beamsim
