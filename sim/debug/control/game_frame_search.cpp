#include "sim/debug/control/game_frame_search.hpp"

#include <algorithm>

namespace beamsim {
namespace {

constexpr double usual_lead_seconds = 0.02;
constexpr double learning_seconds = 0.15;
/// Going backwards, the search for the end of the frame stops this long after the origin.
constexpr double max_frame_seconds = 0.1;

}  // namespace

GameFrameSearch::GameFrameSearch(Timeline& timeline, std::unique_ptr<GameFrames>& finder, Direction direction)
    : Search(timeline.now()),
      timeline_(timeline),
      finder_(finder),
      direction_(direction),
      origin_(timeline.now()) {}

void GameFrameSearch::start_earlier() {
  const std::vector<u32> exits = finder_ ? finder_->exits() : std::vector<u32>();
  const bool at_exit = std::ranges::count(exits, timeline_.machine().reg(15)) != 0;
  if (!at_exit || direction_ == Direction::backwards) {
    lead_seconds_ = std::max(2 * lead_seconds_, exits.empty() ? learning_seconds : usual_lead_seconds);
  }
  const Cycle lead = timeline_.machine().context().clock.cycles_in(lead_seconds_);
  replay_ = &timeline_.replay_machine_at(
      lead == 0 ? origin_ : Moment{origin_.cycle - std::min(origin_.cycle, lead), 0});
  start_ = replay_->now();
  if (exits.empty()) finder_ = std::make_unique<GameFrames>(replay_->machine());
  finder_->restart();
  next_leave_.reset();
}

void GameFrameSearch::replay_towards(Moment target) {
  const Cycle first_after = origin_.cycle + (direction_ == Direction::forwards ? 1 : 0);
  finder_->on_frame = [&](const GameFrame& frame) {
    if (!next_leave_ && frame.end >= first_after) frame_ = frame;
  };
  finder_->on_leave = [&](Cycle time, u32 /*pc*/) {
    if (time < origin_.cycle) last_leave_ = time;
    if (time >= first_after && !next_leave_) next_leave_ = time;
  };
  replay_->move_towards(target);
  replay_at_ = replay_->now();
  finder_->on_frame = nullptr;
  finder_->on_leave = nullptr;
}

void GameFrameSearch::advance() {
  if (replay_ == nullptr) {
    start_earlier();
  } else if (replay_->now() != replay_at_) {
    timeline_.replay_machine_at(replay_at_);  // Another replay has moved it since.
    finder_->restart();
  }
  if (replay_->now() < origin_) {
    replay_towards(origin_);
  } else if (direction_ == Direction::forwards) {
    read_forwards();
  } else {
    read_backwards();
  }
}

void GameFrameSearch::read_forwards() {
  timeline_.update_replay_input();
  replay_towards({never});
  reached_ = replay_at_;
  if (next_leave_) found_ = Moment{*next_leave_};
}

void GameFrameSearch::read_backwards() {
  if (!last_leave_) {
    reached_ = start_;
    replay_ = nullptr;
    return;
  }
  replay_towards({never});
  const Cycle timeout = timeline_.machine().context().clock.cycles_in(max_frame_seconds);
  if (next_leave_ || replay_at_.cycle > origin_.cycle + timeout || replay_->machine().exit_code()) {
    found_ = Moment{*last_leave_};
  }
}

}  // namespace beamsim
