#include "sim/debug/history/timeline.hpp"

#include <algorithm>

namespace beamsim {
namespace {

// A snapshot is taken as a frame begins, if the last is this old; or without video, when it is older still.
constexpr double snapshot_seconds = 0.04;
constexpr double longest_gap_seconds = 0.06;

using Action = InputEvent::Action;

}  // namespace

Timeline::Timeline(Session& session, size_t max_bytes)
    : Playhead(session.machine(), snapshots_), session_(session), snapshots_(max_bytes), journal_(session) {
  snapshots_.add(machine());
}

Timeline::~Timeline() { return_to_present(); }

size_t Timeline::bytes() const {
  size_t total = snapshots_.bytes() + present_.bytes.size();
  for (const FrameRecord& frame : journal_.frames())
    total += sizeof frame + std::span(frame.lines).size_bytes();
  return total;
}

void Timeline::move(Gait gait, Cycle limit) {
  if (in_past_) {
    hold_input_back();
    Playhead::move(gait, std::min(limit, present_.at.cycle));
    if (now() >= present_.at) return_to_present();
    return;
  }
  present_.bytes.clear();
  Playhead::move(gait, limit);
  if (gait == Gait::run || is_idle(machine())) session_.watch().poll();
  journal_.look();

  const bool frame_began = std::exchange(frames_seen_, session_.monitor().frames()) != frames_seen_;
  if (session_.seconds() - snapshots_.latest_seconds() >=
      (frame_began ? snapshot_seconds : longest_gap_seconds)) {
    snapshots_.add(machine());
    journal_.forget_before(oldest().cycle);
  }
}

void Timeline::restore(Moment moment) {
  if (!in_past_) {
    if (present_.bytes.empty()) present_.save(machine());
    present_inputs_ = session_.input().history().size();
    in_past_ = true;
    session_.set_replaying(true);
  }
  Playhead::restore(moment);
  if (now() >= present_.at) return_to_present();
}

void Timeline::return_to_present() {
  if (!in_past_) return;
  if (now() != present_.at) {
    present_.load(machine());
    forget_last_step();
  }
  become_present();
}

void Timeline::hold_input_back() {
  std::vector<InputEvent>& waiting = session_.input().waiting();
  held_back_.insert(held_back_.end(), waiting.begin(), waiting.end());
  waiting.clear();
}

void Timeline::become_present() {
  hold_input_back();
  for (const InputEvent& event : std::exchange(held_back_, {})) session_.input().send(event);
  in_past_ = false;
  session_.set_replaying(false);
}

void Timeline::drop_future() {
  present_.bytes.clear();
  if (!in_past_) return;
  become_present();
  snapshots_.drop_after(now());
  journal_.drop_after(now().cycle);
  session_.resume_elsewhere();
}

bool Timeline::player_intervenes() {
  return in_past_ && std::ranges::any_of(session_.input().waiting(), [](const InputEvent& event) {
           return event.action == Action::press || event.action == Action::plug;
         });
}

void Timeline::take_over() {
  if (!in_past_) return;
  InputTimeline& input = session_.input();
  InputScript events = input.events();
  const auto first = events.begin() + std::ssize(input.history());
  const auto last = events.begin() + static_cast<std::ptrdiff_t>(present_inputs_);
  // Buttons that the player has let go of since must not stay down.
  std::vector<InputEvent> releases;
  for (const auto& [moment, event] : std::span(first, last)) {
    if (event.action == Action::release && input.is_held(event.target, event.code) &&
        std::ranges::count(releases, event) == 0) {
      releases.push_back(event);
    }
  }
  held_back_.insert(held_back_.begin(), releases.begin(), releases.end());
  events.erase(first, last);
  input.play(std::move(events));
  drop_future();
}

void Timeline::edit(const std::function<void()>& change) {
  drop_future();
  const Moment before = now();
  change();
  forget_last_step();
  session_.watch().clear_crash();
  snapshots_.add(machine(), before);
}

void Timeline::begin_anew(const std::function<void()>& change) {
  return_to_present();
  change();
  present_.bytes.clear();
  forget_last_step();
  snapshots_.clear();
  snapshots_.add(machine());
  journal_.forget_before(never);
}

Playhead& Timeline::scout(Moment from) {
  scout_before(from).seek(from);
  return *scout_;
}

Playhead& Timeline::scout_before(Moment from) {
  if (!scout_) {
    scout_machine_ = session_.make_replay_machine();
    scout_machine_->trace_instructions(true);
    scout_.emplace(*scout_machine_, snapshots_);
  }
  if (now() == from && snapshots_.nearest(from) != from) snapshots_.bookmark(machine());
  scout_machine_->console().input().play(session_.input().events());
  scout_machine_->console().input().waiting().clear();
  scout_->restore(from);
  return *scout_;
}

void Timeline::brief_scout() {
  InputTimeline& input = scout_machine_->console().input();
  if (in_past_) hold_input_back();
  input.play(session_.input().events());
  input.waiting() = session_.input().waiting();
}

}  // namespace beamsim
