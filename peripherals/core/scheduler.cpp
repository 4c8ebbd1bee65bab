#include "peripherals/core/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {

Scheduler::EventId Scheduler::add(const std::string& name, std::function<void()> handler) {
  const auto id = static_cast<u32>(events_.size());
  events_.push_back(std::make_unique<Event>(
      Event{.id = id, .handler = std::move(handler), .section_name = "events." + name}));
  return EventId{id};
}

void Scheduler::move(Event& event, Cycle when, bool quiet) {
  if (event.due != never) {
    Event** link = &first_;
    while (*link != &event) link = &(*link)->next;
    *link = event.next;
  }
  event.due = when;
  event.quiet = quiet;
  if (when != never) {
    Event** link = &first_;
    while ((*link)->due < when || ((*link)->due == when && (*link)->id < event.id)) link = &(*link)->next;
    event.next = std::exchange(*link, &event);
    if (!quiet) horizon_ = std::min(horizon_, when);
  }
  next_ = first_->due;
}

[[gnu::noinline]] void Scheduler::run_due(Cycle time) {
  while (next_ <= time) {
    Event& event = *first_;
    first_ = event.next;
    next_ = first_->due;
    now_ = std::exchange(event.due, never);
    running_ = event.id;
    event.handler();
  }
  running_ = no_event;
}

void Scheduler::run_late(EventId id, Cycle since, const std::function<void()>& resume) {
  Event& event = *events_[static_cast<u32>(id)];
  const Cycle present = std::exchange(now_, since);
  for (resume(); event.due <= present; event.handler()) {
    now_ = event.due;
    move(event, never, false);
  }
  now_ = present;
}

void Scheduler::serialize(Archive& archive) {
  archive(now_);
  archive.require(now_ < Archive::end_of_time, "the time");
  archive.present = now_;
  for (const std::unique_ptr<Event>& event : events_) {
    Cycle when = event->due;
    bool quiet = event->quiet && when != never;
    archive.section(event->section_name, when, quiet);
    if (archive.loading()) schedule(EventId{event->id}, when, quiet);
  }
}

}  // namespace beamsim
