#include "sim/debug/control/game_frame_search.hpp"

#include <algorithm>

namespace beamsim {
namespace {

constexpr double usual_lead_seconds = 0.02;
constexpr double learning_seconds = 0.15;
/// Going backwards, how far beyond the origin it looks for the end of the frame.
constexpr double longest_frame_seconds = 0.1;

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
  scout_ = &timeline_.scout(lead == 0 ? origin_ : Moment{origin_.cycle - std::min(origin_.cycle, lead), 0});
  start_ = scout_->now();
  if (exits.empty()) finder_ = std::make_unique<GameFrames>(scout_->machine());
  finder_->restart();
  next_leave_.reset();
}

void GameFrameSearch::run_scout(Moment target) {
  const Cycle first_after = origin_.cycle + (direction_ == Direction::forwards ? 1 : 0);
  finder_->on_frame = [&](const GameFrame& frame) {
    if (!next_leave_ && frame.end >= first_after) frame_ = frame;
  };
  finder_->on_leave = [&](Cycle time, u32 /*pc*/) {
    if (time < origin_.cycle) last_leave_ = time;
    if (time >= first_after && !next_leave_) next_leave_ = time;
  };
  scout_->move_towards(target);
  scout_at_ = scout_->now();
  finder_->on_frame = nullptr;
  finder_->on_leave = nullptr;
}

void GameFrameSearch::read_on() {
  if (scout_ == nullptr) {
    start_earlier();
  } else if (scout_->now() != scout_at_) {
    timeline_.scout(scout_at_);  // Somebody else has used it since.
    finder_->restart();
  }
  if (scout_->now() < origin_) return run_scout(origin_);
  direction_ == Direction::forwards ? read_forwards() : read_backwards();
}

void GameFrameSearch::read_forwards() {
  timeline_.brief_scout();
  run_scout({never});
  reached_ = scout_at_;
  if (next_leave_) found_ = Moment{*next_leave_};
}

void GameFrameSearch::read_backwards() {
  if (!last_leave_) {
    reached_ = start_;
    scout_ = nullptr;
    return;
  }
  run_scout({never});
  const Cycle patience = timeline_.machine().context().clock.cycles_in(longest_frame_seconds);
  if (next_leave_ || scout_at_.cycle > origin_.cycle + patience || scout_->machine().exit_code()) {
    found_ = Moment{*last_leave_};
  }
}

}  // namespace beamsim
