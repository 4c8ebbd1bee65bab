#pragma once

#include "peripherals/stm32f4/timer/counter.hpp"

namespace beamsim::stm32f4 {

/// One period of a steady counter, cut at each match. A sync timer goes through the same few on every line,
/// so they are worked out once. It holds until anything but time changes the counter.
class PeriodPlan {
 public:
  /// The counts from one match, or from the overflow, to the next.
  struct Stretch {
    u64 end = 0;
    u32 events = 0;  ///< As it begins.
    u8 references = 0;
    /// The counts at which the timer's two events come next. The period's length stands for the overflow.
    u64 noticed = 0;
    u64 unnoticed = 0;
  };

  PeriodPlan() = default;
  /// The masks are of the events that the CPU can notice, and of those that only need a quiet event.
  PeriodPlan(const Counter& counter, u32 noticed, u32 unnoticed) : period_(u64{counter.active.reload} + 1) {
    Counter walker = counter;
    walker.advance(period_ - counter.count - 1);
    for (u64 begin = 0, clocks = 1; begin < period_; begin += clocks, ++size_) {
      const u32 events = walker.advance(clocks);
      clocks = walker.clocks_to_next(Counter::any_match);
      stretches_.at(size_) = {begin + clocks, events, walker.references,
                              begin + walker.clocks_to_next(noticed),
                              begin + walker.clocks_to_next(unnoticed)};
      if (begin <= counter.count) present_ = size_;
    }
  }

  const Stretch& present() const { return stretches_[present_]; }
  /// As `Counter::advance`. It takes a step for each stretch, so it suits a timer that has events.
  u32 advance(Counter& counter, u64 clocks) {
    u64 count = counter.count + clocks;
    u32 events = 0;
    while (count >= present().end) {
      if (++present_ == size_) {
        present_ = 0;
        count -= period_;
      }
      events |= present().events;
    }
    counter.count = static_cast<u32>(count);
    counter.references = present().references;
    return events;
  }

 private:
  u64 period_ = 0;
  size_t size_ = 0;
  size_t present_ = 0;
  std::array<Stretch, 5> stretches_{};
};

}  // namespace beamsim::stm32f4
