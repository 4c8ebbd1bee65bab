#pragma once

#include <chrono>
#include <deque>
#include <memory>

#include "debugger_ui/shell/audio_output.hpp"
#include "sim/debug/control/debugger.hpp"

namespace beamsim::ui {

/// Moves a session's debugger along: at the console's own speed while it plays, and otherwise as fast as it
/// can. The host's clock decides only how far the run has got.
class Player : NonCopyable {
 public:
  static constexpr double unlimited = 1000;
  /// How much `recent_sound` holds.
  static constexpr size_t scope_samples = 4800;

  explicit Player(Session& first);

  /// Turns to another session, and stays paused or playing. The old one must outlive this call.
  void open(Session& session);
  /// Catches up with the host's clock, but leaves the window time to answer.
  void advance();

  void resume(Direction direction = Direction::forwards);
  /// While there is a picture, it completes the frame first.
  void pause();
  /// Waits for the steps before it.
  void step(Step step, Direction direction);
  void go_to(Cycle cycle);
  /// Plays as fast as it can to the end of that frame, but not beyond `seconds`. Then it goes on as before.
  void hurry_to(u64 frame, double seconds);

  bool playing() const { return debugger_->playing(); }
  bool standing() const { return !debugger_->moving() && steps_.empty(); }
  /// Goes up each time that it has come to stand.
  u64 stops() const { return stops_; }
  /// From the stop before. Negative after going back.
  i64 cycles_since_stop() const;

  Session& session() { return *session_; }
  Debugger& debugger() { return *debugger_; }
  bool has_audio() const { return audio_.available(); }
  /// As measured. 1 is real time.
  double speed() const { return speed_; }
  /// Left and right in turn, oldest first.
  std::span<const std::int16_t> recent_sound() const { return recent_sound_; }

  double wanted_speed = 1;  ///< There is sound only at 1.
  bool muted = false;

 private:
  using HostClock = std::chrono::steady_clock;
  struct Hurry {
    u64 frame;
    double seconds;
    bool then_pause;
  };

  bool is_heard() const { return playing() && !muted && !hurry_ && wanted_speed == 1; }
  void drop_plans();
  void play(double elapsed);
  void travel();
  void take_sound();
  void measure_speed(double simulated, double elapsed);
  void notice_stop();

  Session* session_ = nullptr;
  std::optional<Debugger> debugger_;
  AudioOutput audio_;
  std::vector<std::int16_t> recent_sound_;
  std::deque<std::pair<Step, Direction>> steps_;
  std::optional<Hurry> hurry_;
  double lag_seconds_ = 0;  // Of simulated time behind the host's.
  HostClock::time_point last_advance_ = HostClock::now();

  u64 stops_ = 0;
  bool has_moved_ = true;
  Moment stop_;
  Moment stop_before_;

  double speed_ = 1;
  double recently_simulated_ = 0;
  double recently_elapsed_ = 0;
};

}  // namespace beamsim::ui
