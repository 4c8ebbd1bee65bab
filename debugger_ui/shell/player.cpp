#include "debugger_ui/shell/player.hpp"

#include <algorithm>
#include <utility>

namespace beamsim::ui {
namespace {

constexpr std::chrono::milliseconds max_host_time{40};

}  // namespace

Player::Player(Session& first) : recent_sound_(scope_samples * Speaker::channels) { open(first); }

void Player::open(Session& session) {
  const bool was_paused = debugger_ && !playing() && !session_->ended();
  debugger_.reset();
  session_ = &session;
  session_->speaker().listen();
  debugger_.emplace(*session_);
  stop_ = stop_before_ = debugger_->now();
  drop_plans();
  if (!was_paused) resume();
}

void Player::drop_plans() {
  steps_.clear();
  hurry_.reset();
  has_moved_ = true;
  lag_seconds_ = 0;
  last_advance_ = HostClock::now();
}

void Player::resume(Direction direction) {
  drop_plans();
  debugger_->run(direction);
}

void Player::pause() {
  const bool completes_frame = playing() && !session_->monitor().no_signal();
  drop_plans();
  completes_frame ? debugger_->step(Step::video_frame) : debugger_->pause();
}

void Player::step(Step step, Direction direction) {
  if (playing()) {
    drop_plans();
    debugger_->pause();
  }
  steps_.emplace_back(step, direction);
}

void Player::go_to(Cycle cycle) {
  drop_plans();
  debugger_->go_to(cycle);
}

void Player::hurry_to(u64 frame, double seconds) {
  const bool then_pause = !playing();
  resume();
  hurry_ = {frame, seconds, then_pause};
}

i64 Player::cycles_since_stop() const {
  return static_cast<i64>(debugger_->now().cycle - (has_moved_ ? stop_ : stop_before_).cycle);
}

void Player::advance() {
  const HostClock::time_point now = HostClock::now();
  const double elapsed = std::chrono::duration<double>(now - std::exchange(last_advance_, now)).count();
  has_moved_ |= !standing() || debugger_->now() != stop_;
  playing() ? play(elapsed) : travel();
  take_sound();
  notice_stop();
  std::fflush(session_->options().console);
}

void Player::play(double elapsed) {
  // A host that falls further behind than this plays slowly, instead of racing to catch up afterwards.
  constexpr double max_backlog_seconds = 0.2;
  const double speed = hurry_ ? unlimited : wanted_speed;
  const double before = session_->seconds();
  const double pace = audio_.pace();
  const double goal = before + std::min(lag_seconds_ + elapsed * speed * pace, max_backlog_seconds * speed);
  while (playing() && session_->seconds() < goal && HostClock::now() < last_advance_ + max_host_time) {
    debugger_->advance();
    if (!hurry_ ||
        (session_->monitor().frames() + 1 < hurry_->frame && session_->seconds() < hurry_->seconds))
      continue;
    if (playing() && hurry_->then_pause) pause();
    hurry_.reset();
    return;
  }
  lag_seconds_ = speed < unlimited ? goal - session_->seconds() : 0;
  measure_speed(session_->seconds() - before, elapsed);
}

void Player::travel() {
  while (!standing() && HostClock::now() < last_advance_ + max_host_time) {
    if (!debugger_->moving()) {
      debugger_->step(steps_.front().first, steps_.front().second);
      steps_.pop_front();
    }
    debugger_->advance();
    if (!debugger_->moving() && debugger_->last_stop().reason != Stop::Reason::arrived) steps_.clear();
  }
}

void Player::take_sound() {
  const std::vector<std::int16_t> sound = session_->speaker().take();
  recent_sound_.insert(recent_sound_.end(), sound.begin(), sound.end());
  recent_sound_.erase(recent_sound_.begin(), recent_sound_.begin() + std::ssize(sound));
  if (is_heard()) {
    audio_.play(sound);
  } else {
    audio_.rest();
  }
}

void Player::measure_speed(double simulated, double elapsed) {
  recently_simulated_ += simulated;
  recently_elapsed_ += elapsed;
  if (recently_elapsed_ < 1) return;
  speed_ = std::exchange(recently_simulated_, 0) / std::exchange(recently_elapsed_, 0);
}

void Player::notice_stop() {
  if (!standing() || !std::exchange(has_moved_, false)) return;
  hurry_.reset();
  stop_before_ = std::exchange(stop_, debugger_->now());
  ++stops_;
}

}  // namespace beamsim::ui
