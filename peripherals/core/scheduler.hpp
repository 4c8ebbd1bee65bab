#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

class Archive;

/// Keeps the time and runs events in order. Nothing ticks: a part works out when it next matters and sets
/// one of its events for then. Events are made once, while the machine is built, so that the whole state is
/// a list of due times. Events due on the same cycle run in the order they were made.
class Scheduler : NonCopyable {
 public:
  enum class EventId : u32 {};

  /// State files know the event by `name`, so a released one must keep it. Events that share a name are saved
  /// together, in order.
  EventId add(const std::string& name, std::function<void()> handler);

  /// Moves the event to `when` (now at the earliest). `never` cancels it.
  ///
  /// A `quiet` event does not stop the CPU. It still runs at its own time as the devices see it, but only
  /// when time is next advanced: at a register access or an ordinary event. So it must do nothing that the
  /// CPU could notice without a register access (interrupts, memory, bus slots, ordinary events).
  void schedule(EventId id, Cycle when, bool quiet = false) {
    Event& event = *events_[static_cast<u32>(id)];
    when = std::max(when, now_);
    if (event.due != when || event.quiet != quiet) move(event, when, quiet);
  }
  void cancel(EventId event) { schedule(event, never); }
  Cycle due(EventId event) const { return events_[static_cast<u32>(event)]->due; }

  /// When the next event of any kind is due.
  Cycle next_due() const { return next_; }

  /// Inside a handler, the event's own time. Inside a register access, the cycle of the access.
  Cycle now() const { return now_; }
  /// How far a part may catch up with work that it does in place of that event. That is up to now, unless an
  /// event made earlier is running: the part's turn in this cycle has then yet to come.
  Cycle reached_by(EventId event) const { return running_ < static_cast<u32>(event) ? now_ - 1 : now_; }

  /// Runs every event due up to and including `time`, which must not be in the past.
  void advance_to(Cycle time) {
    if (time >= next_) run_due(time);
    now_ = time;
  }

  /// For a part that has fallen behind in a way that nothing else could notice. With the time set back,
  /// `resume` sets the event. That then runs as often as it would have by now.
  void run_late(EventId id, Cycle since, const std::function<void()>& resume);

  /// The CPU starts no instruction at or after this cycle. It is a reference because host code polls it.
  const Cycle& horizon() const { return horizon_; }
  /// Lets the CPU run to `limit` or to the next ordinary event, whichever is first.
  void open_horizon(Cycle limit) {
    const Event* ordinary = first_;
    while (ordinary->quiet) ordinary = ordinary->next;
    horizon_ = std::min(limit, ordinary->due);
  }
  /// Makes the CPU check for events and exceptions after the instruction in progress.
  void alert_cpu() { horizon_ = 0; }

  void serialize(Archive& archive);

 private:
  static constexpr u32 no_event = UINT32_MAX;

  struct Event {
    Cycle due = never;
    Event* next = nullptr;
    u32 id = 0;
    bool quiet = false;
    std::function<void()> handler;
    std::string section_name;
  };

  void move(Event& event, Cycle when, bool quiet);
  void run_due(Cycle time);

  Cycle now_ = 0;
  Cycle next_ = never;
  Cycle horizon_ = 0;
  u32 running_ = no_event;
  // The events that are set, soonest first. Most are set for the near future, so a list beats a heap.
  Event* first_ = &end_;
  Event end_;
  std::vector<std::unique_ptr<Event>> events_;
};

}  // namespace beamsim
