#pragma once

#include <algorithm>
#include <functional>

#include "base/types.hpp"

namespace beamsim::stm32f4 {

/// When a request line asks to be served. A timer's requests are known ahead, so they need no events.
struct Demand {
  bool latched = false;
  Cycle latest_pulse = 0;  ///< One that comes after a request was granted counts as a new request.
  Cycle next = never;      ///< Pulses come at `next`, `next + period` and so on.
  Cycle period = 0;

  Cycle due() const { return latched ? 0 : next; }

  /// Granting a request absorbs every pulse up to then. That is how too fast a clock loses requests.
  void grant(Cycle time) {
    latched = latest_pulse > time;
    if (next <= time) next = first_after(time);
  }

  Cycle first_after(Cycle time) const {
    if (next > time || period == 0) return next;
    return next + (time - next < period ? period : ((time - next) / period + 1) * period);
  }

  template <class A>
  void serialize(A& archive) {
    archive(latched, latest_pulse, next, period);
  }
};

/// A peripheral's request line to the DMA controllers. The peripheral owns it and saves it with its state.
///
/// A raised request stays up until the peripheral lowers it or a stream serves it. Some cycles after the
/// raise (never inside it), the stream reads or writes the peripheral's register through the bus, all items
/// in the same cycle, and then acknowledges: the line drops and `on_acknowledge` runs. A peripheral whose
/// request is a level, such as "the FIFO is half full", raises it again from there.
///
/// Changing the line schedules ordinary events, so a quiet event must not ask for more than was planned.
class DmaRequest : NonCopyable {
 public:
  enum class Size : u8 {
    none,
    single,  ///< One item, whatever the stream's PBURST.
    burst,   ///< One burst as PBURST has it, which is one item for most streams.
  };

  /// `last` ends the transfer of a stream whose flow the peripheral controls, once this request is served.
  void raise(Size size = Size::burst, bool last = false) {
    single_ = size == Size::single;
    last_ = last;
    if (size == Size::none) {
      if (demand_.due() != never) change([&] { demand_ = {}; });
    } else if (!demand_.latched) {
      change([&] { demand_.latched = true; });
    }
  }
  /// Withdraws the request, and any pulses to come.
  void lower() { raise(Size::none); }

  /// A request that is an event, not a level.
  void pulse(Cycle now) {
    change([&] {
      demand_.latched = true;
      demand_.latest_pulse = now;
    });
  }
  /// Replaces the pulses to come after `now`. A `first` of `never` ends them.
  void pulse_regularly(Cycle now, Cycle first, Cycle period) {
    if (period == demand_.period && first == demand_.first_after(now)) return;
    change([&] {
      if (demand_.next <= now) {
        demand_.latched = true;
        demand_.latest_pulse = std::max(demand_.latest_pulse, demand_.first_after(now) - demand_.period);
      }
      demand_.next = first;
      demand_.period = period;
    });
  }

  /// Ends the pulses, of which the one that is due has come to nothing. The request before it stays up.
  void drop_pulses() {
    if (demand_.period != 0) change([&] { demand_ = {.latched = true}; });
  }
  /// Withdraws the request, and promises pulses in its place.
  void raise_regularly(Cycle first, Cycle period) {
    if (demand_.latched || demand_.next != first || demand_.period != period)
      change([&] { demand_ = {.next = first, .period = period}; });
  }
  /// Has the controller move the items that it has put off.
  void settle() const {
    if (is_heard() && before_change) before_change();
  }

  // The peripheral may set these.
  std::function<void()> on_acknowledge;
  /// Its pulses stand for a level, and come as promised only if each brings the peripheral an item.
  bool is_level = false;

  // The controller's side. It reads `size` and `last` just before it moves the items.
  bool raised() const { return demand_.latched; }
  Size size() const { return !raised() ? Size::none : single_ ? Size::single : Size::burst; }
  bool last() const { return last_; }
  Demand& demand() { return demand_; }
  void acknowledge(Cycle granted = 0) {
    demand_.grant(granted);
    last_ = false;
    if (on_acknowledge) on_acknowledge();
  }
  std::function<void()> before_change;
  std::function<void()> on_change;
  u32 streams = 0;  ///< A bit for each that it is wired to.
  /// The controller's enabled streams. While it has none, it is not told of changes.
  const u32* enabled_streams = nullptr;
  bool is_heard() const { return enabled_streams == nullptr || *enabled_streams != 0; }

  template <class A>
  void serialize(A& archive) {
    archive(demand_, single_, last_);
    constexpr Cycle limit = Cycle{1} << 62;
    archive.require((demand_.next == never || demand_.next < limit) && demand_.period < limit,
                    "a DMA request");
  }

 private:
  template <class Change>
  void change(Change apply) {
    settle();
    apply();
    if (is_heard() && on_change) on_change();
  }

  Demand demand_;
  bool single_ = false;
  bool last_ = false;
};

}  // namespace beamsim::stm32f4
