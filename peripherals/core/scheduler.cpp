#include "peripherals/core/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {

Scheduler::EventId Scheduler::add(const std::string& name, std::function<void()> handler) {
  section_names_.push_back("events." + name);
  events_.push_back({.handler = std::move(handler)});
  return static_cast<EventId>(events_.size() - 1);
}

void Scheduler::schedule(EventId event, Cycle when, bool quiet) {
  const auto id = static_cast<u32>(event);
  Event& slot = events_[id];
  when = std::max(when, now_);
  if (slot.due == when && slot.quiet == quiet) return;
  if (slot.due != never) queue_.erase(std::ranges::find(queue_, id, &Entry::id));
  slot.due = when;
  slot.quiet = quiet;
  if (when != never) {
    queue_.emplace_back();
    auto place = queue_.end() - 1;
    for (; place != queue_.begin() && std::pair(place[-1].due, place[-1].id) < std::pair(when, id); --place) {
      *place = place[-1];
    }
    *place = {when, id, quiet};
    if (!quiet) horizon_ = std::min(horizon_, when);
  }
  next_ = queue_.empty() ? never : queue_.back().due;
}

void Scheduler::run_due(Cycle time) {
  while (next_ <= time) {
    Event& event = events_[queue_.back().id];
    queue_.pop_back();
    now_ = event.due;
    event.due = never;
    next_ = queue_.empty() ? never : queue_.back().due;
    event.handler();
  }
}

void Scheduler::open_horizon(Cycle limit) {
  const auto ordinary = std::find_if(queue_.rbegin(), queue_.rend(), [](const Entry& e) { return !e.quiet; });
  horizon_ = ordinary == queue_.rend() ? limit : std::min(limit, ordinary->due);
}

void Scheduler::serialize(Archive& archive) {
  archive(now_);
  archive.require(now_ < Archive::end_of_time, "the time");
  archive.present = now_;
  for (u32 id = 0; id < events_.size(); ++id) {
    Cycle when = events_[id].due;
    bool quiet = events_[id].quiet && when != never;
    archive.section(section_names_[id], when, quiet);
    if (archive.loading()) schedule(EventId{id}, when, quiet);
  }
}

}  // namespace beamsim
