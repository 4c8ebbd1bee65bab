#include "sim/testing/compare/in_step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "sim/host/signals.hpp"
#include "sim/media/pictures/difference.hpp"
#include "sim/testing/compare/frame_count_brake.hpp"
#include "sim/testing/compare/held_replay.hpp"
#include "sim/testing/compare/input_plan.hpp"
#include "sim/testing/compare/input_variables.hpp"
#include "sim/testing/compare/mixer_delay.hpp"
#include "sim/testing/compare/on_both.hpp"
#include "sim/testing/compare/suspect.hpp"
#include "sim/testing/script/parking.hpp"

namespace beamsim {
namespace {

/// A driver may poll every second frame, and take one more to decode. A tap needs two reports.
constexpr u64 frames_to_fetch = 4;
/// A device that takes longer is one that the firmware has no use for.
constexpr u64 frames_to_set_up = 120;

SessionOptions without_input(SessionOptions options) {
  options.input.clear();
  options.usb = {};
  options.profile.reset();
  return options;
}

class SteppedBuild : FrameObserver {
 public:
  SteppedBuild(const PlayLog& log, const InputScript& early)
      : session(without_input(log.options)),
        counter(session.machine(), log.waits),
        fetches(session.machine(), counter),
        variables(session.machine(), counter, fetches, /*allows_late=*/true),
        brake(session.machine(), counter),
        mixer(session.machine()),
        held(session),
        parking_(session.machine()) {
    session.input().play(early);
    session.monitor().observe(*this);
    counter.on_start = [this] {
      has_arrived_ = true;
      session.machine().request_stop();
    };
  }

  /// Runs to the end of the next video frame. False if none comes.
  bool run_frame() {
    constexpr double timeout_seconds = 10;
    constexpr double slice_seconds = 0.000997;
    Machine& machine = session.machine();
    const u64 frames = session.monitor().frames();
    while (session.monitor().frames() == frames) {
      if (session.ended() || session.seconds_without_frame() > timeout_seconds) return false;
      if (is_leaving_ && parking_.release()) {
        is_leaving_ = false;
        counter.resume();
        brake.let_go();
      }
      machine.run_until(machine.now() + (is_leaving_ ? Parking::retry_cycles
                                                     : machine.context().clock.cycles_in(slice_seconds)));
      if (std::exchange(has_arrived_, false)) park();
      if (is_leaving_) continue;
      mixer.update(counter.is_waiting() || parking_.is_parked());
      session.watch().poll();
    }
    return true;
  }

  bool is_parked() const { return parking_.is_parked() && !is_leaving_; }
  void release() {
    held.hold_from_now();
    is_leaving_ = true;
    mixer.begin();
  }
  /// The sound goes on to be judged, and the game stays where it is.
  void stop() {
    counter.on_start = nullptr;
    mixer.update(true);
  }

  /// The rows of the last picture before this one may show game logic at work.
  unsigned settled_row() {
    const VideoFrame& frame = session.monitor().last_frame();
    const Cycle drawn = last_drawing_cycle(frame);
    const Cycle until = is_parked() ? std::min(drawn, counter.starts().back().cycle - 1) : drawn;
    return first_settled_row(frame, counter.busy_until(until));
  }

  Session session;
  GameCounter counter;
  FetchLog fetches;
  InputVariables variables;
  FrameCountBrake brake;
  MixerDelay mixer;
  HeldReplay held;

 private:
  void park() {
    parking_.park();
    if (!parking_.is_parked()) return;
    counter.pause();
    brake.hold();
  }

  void frame_ended(const VideoFrame& /*frame*/, bool complete) override {
    if (complete) session.machine().request_stop();
  }

  Parking parking_;
  bool has_arrived_ = false;
  bool is_leaving_ = false;
};

class InStep {
 public:
  InStep(const std::array<PlayLog, 2>& free, BuildComparison& found)
      : found_(found),
        free_a_(free[0]),
        plan_(plan_input(free[0], early_)),
        a_(free[0], early_),
        b_(free[1], early_),
        sound_(a_.session.speaker(), b_.session.speaker()),
        last_game_frame_(std::max(free[0].starts.size(), free[1].starts.size())),
        last_frame_(std::min(found.results[0].frames, found.results[1].frames)) {}

  /// False if the builds cannot be kept in step to the end.
  bool play() {
    while (!is_interrupted() && !difference_) {
      const auto [a_goes_on, b_goes_on] = on_both(a_, b_, [&](SteppedBuild& build) {
        // Start-up has no moment at which both builds are known to be in the same place.
        if (game_frame_ == 0 && build.session.monitor().frames() != 0) build.held.hold_from_now();
        return build.run_frame();
      });
      if (!a_goes_on || !b_goes_on) return a_goes_on == b_goes_on && is_through();
      compare_pictures();
      sound_.advance(std::min(a_.session.seconds(), b_.session.seconds()));
      ++frames_since_release_;
      if (a_.is_parked() && b_.is_parked()) {
        if (parked_frames_++ == 0) level_counts();
        give_input({game_frame_ + 1});
        if (!suspects_.empty() || is_usb_busy() || level_mixers() || catch_up_a_frame()) continue;
        note_departure();
        if (game_frame_ >= last_game_frame_ && frame() >= last_frame_) return true;
        release();
      } else {
        give_input({game_frame_, frames_since_release_});
        // The free runs may have ended in a part of the game that has no game frames.
        if (frames_since_release_ > last_frame_) return a_.is_parked() == b_.is_parked() && is_through();
      }
    }
    return true;
  }

  void give_verdict() {
    found_.game_frames = game_frame_;
    found_.difference = difference_;
    if (difference_) weigh_input(*difference_);
    a_.stop();
    b_.stop();
    found_.sound = finish_sound(sound_, a_.session, b_.session);
    if (!found_.sound.differs_at) return;
    const double differs_at = *found_.sound.differs_at;
    found_.sound.game_frame =
        std::ranges::upper_bound(release_seconds_, differs_at) - release_seconds_.begin();
    found_.sound.mixers_drifted = a_.mixer.lead_over(b_.mixer) != 0;
    for (const SteppedBuild* build : {&a_, &b_})
      found_.sound.follows_long_logic |= build->mixer.first_outlasted().value_or(differs_at) < differs_at;
  }

 private:
  u64 frame() { return a_.session.monitor().frames(); }

  /// The frame of A's free run that stands for the last picture.
  u64 frame_in_free_run() const {
    const std::vector<GameCounter::Start>& starts = free_a_.starts;
    if (game_frame_ == 0) return std::max<u64>(frames_caught_up_, 1);
    const u64 known = std::min<u64>(game_frame_, starts.size());
    return starts[known - 1].frame + 1 + (game_frame_ - known) + frames_caught_up_;
  }

  /// It has come as far as A's free run, and no picture is in doubt.
  bool is_through() const { return suspects_.empty() && game_frame_ >= free_a_.starts.size(); }

  void release() {
    a_.release();
    b_.release();
    ++game_frame_;
    release_seconds_.push_back(a_.session.seconds());
    frames_since_release_ = parked_frames_ = frames_caught_up_ = 0;
    fetch_frames_ = 0;
  }

  /// A long handler, such as a USB driver's, can keep one build in its wait for some frames more.
  void level_counts() {
    const auto lead = static_cast<i32>(a_.brake.count() - b_.brake.count());
    if (lead == 0 || std::abs(i64{lead}) > static_cast<i64>(frames_since_release_)) return;
    (lead > 0 ? b_ : a_).brake.tick(std::abs(lead));
  }

  /// Start-up can cost one mixer more buffers than the other, and a generator of noise would then be at
  /// another place for good. So the one ahead misses some too. Returns false once they are level.
  bool level_mixers() {
    constexpr unsigned max_holds = 4;
    if (game_frame_ != 0) return false;
    if (!a_.mixer.has_settled() || !b_.mixer.has_settled()) return true;
    const i64 lead = a_.mixer.lead_over(b_.mixer);
    if (lead == 0 || mixer_holds_ == max_holds) return false;
    // Afterwards a mixer makes up for one of the buffers, or for two if each half has its own flag.
    (lead > 0 ? a_ : b_).mixer.hold_for(std::abs(lead) + 1 + mixer_holds_++ % 2);
    return true;
  }

  /// Where A's count of frames had moved on further in its free run, both count those frames now. So the game
  /// goes the way that it went then. Returns false if there is none left.
  bool catch_up_a_frame() {
    const std::vector<GameCounter::Start>& starts = free_a_.starts;
    if (game_frame_ >= starts.size()) return false;
    const GameCounter::Start& next = starts[game_frame_];
    const u64 frames = next.frame - (game_frame_ == 0 ? 0 : starts[game_frame_ - 1].frame);
    const u32 ticks = a_.brake.ticks_short_of(next.counter_value);
    // Some kernels count twice a frame. Anything more is no lag, but a count that the game has set.
    if (ticks == 0 || ticks + frames_caught_up_ > 2 * frames) return false;
    ++frames_caught_up_;
    a_.brake.tick();
    b_.brake.tick();
    return true;
  }

  void note_departure() {
    const auto free = free_a_.pictures.find(game_frame_);
    const bool departs = game_frame_ != 0 && free != free_a_.pictures.end() && a_.settled_row() == 0 &&
                         free->second != hash_of(last_same_);
    if (departs && found_.departures++ == 0) found_.departs_in = game_frame_;
  }

  void give_input(GameMoment now) {
    for (; !plan_.empty() && plan_.begin()->first <= now; plan_.erase(plan_.begin())) {
      const InputEvent& event = plan_.begin()->second;
      for (SteppedBuild* build : {&a_, &b_}) build->session.input().send_now({.event = event});
      fetch_frames_ = frames_to_fetch;
      if (event.action == InputEvent::Action::plug) set_up_frames_ = frames_to_set_up;
    }
  }

  /// Setting a device up can stop the main program and the sound for long, so both games sit that out.
  bool is_usb_busy() {
    if (fetch_frames_ == 0) return false;
    const bool is_setting_up =
        !a_.session.controls().are_devices_configured() || !b_.session.controls().are_devices_configured();
    if (is_setting_up && free_a_.polls_unaided && set_up_frames_ > 0) {
      --set_up_frames_;
    } else {
      --fetch_frames_;
    }
    return true;
  }

  void compare_pictures() {
    constexpr size_t max_suspects = 8;
    PictureDifference pair{
        game_frame_,
        frame_in_free_run(),
        {a_.session.monitor().picture(PictureKind::sent), b_.session.monitor().picture(PictureKind::sent)}};
    if (are_same(pair.pictures[0], pair.pictures[1])) {
      // Before a picture is drawn while both are parked, their games may still be at work.
      if (parked_frames_ == 0 && !suspects_.empty()) return;
      const auto wrong =
          std::ranges::find_if(suspects_, [&](const Suspect& one) { return one.is_wrong(pair.pictures[0]); });
      if (wrong != suspects_.end()) difference_ = wrong->difference;
      suspects_.clear();
      last_same_ = std::move(pair.pictures[0]);
      differing_stills_ = 0;
      return;
    }
    // A kernel may take the game's changes over once a frame, so the first still can lag.
    if (parked_frames_ != 0 && ++differing_stills_ == 2) {
      const auto settled = std::ranges::find(suspects_, 0U, &Suspect::settled_row);
      difference_ = settled != suspects_.end() ? settled->difference : pair;
      return;
    }
    // In a wait of several frames, the faster build's count is ahead, and a picture may show that.
    const unsigned row = a_.brake.count() != b_.brake.count() ? pair.pictures[0].height
                                                              : std::max(a_.settled_row(), b_.settled_row());
    if (row != 0 && differs_when_held(pair)) return;
    if (suspects_.size() == max_suspects)
      suspects_.erase(std::ranges::max_element(suspects_, {}, &Suspect::settled_row));
    suspects_.push_back({std::move(pair), last_same_, row});
  }

  /// A fault that goes by a count of the line handler's own shows in one frame alone, and game logic at work
  /// may hide it there. So that frame is drawn again without the logic.
  bool differs_when_held(const PictureDifference& pair) {
    const auto draw = [&](u64 number) {
      return on_both(a_, b_, [&](SteppedBuild& build) { return build.held.picture_of(number); });
    };
    const Suspect held{{pair.game_frame, pair.frame, draw(frame())}, last_same_};
    if (are_same(held.difference.pictures[0], held.difference.pictures[1])) return false;
    const std::array<Picture, 2> after = draw(frame() + 1);
    if (!are_same(after[0], after[1]) || !held.is_wrong(after[0])) return false;
    difference_ = held.difference;
    return true;
  }

  /// Input that has reached the builds differently excuses a difference that follows at once.
  void weigh_input(const PictureDifference& difference) {
    constexpr u64 frames_to_show = 3;
    const u64 last = difference.game_frame;
    const std::string recent = uneven_input(last - std::min(last, frames_to_show), last);
    if (recent.empty()) {
      found_.uneven_input = uneven_input(0, last);
      if (found_.difference) found_.difference->is_frame_exact = false;
      return;
    }
    found_.obstacle = fmt::format(
        "input cannot reach both builds in the same game frame: {}. Then, in game frame {} of B, {}", recent,
        last, describe_difference(difference.pictures[0], difference.pictures[1]));
    found_.difference.reset();
  }

  /// Describes an event that did not reach both builds alike between those game frames, if there was one.
  std::string uneven_input(u64 first, u64 last) const {
    const auto when = [](const FetchLog::Fetch& fetch) {
      return fetch.cycle == never ? "not at all" : fmt::format("in game frame {}", fetch.game_frame);
    };
    for (size_t i = 0; i < std::min(a_.fetches.fetches().size(), b_.fetches.fetches().size()); ++i) {
      const FetchLog::Fetch& a = a_.fetches.fetches()[i];
      const FetchLog::Fetch& b = b_.fetches.fetches()[i];
      const bool is_waiting = a.cycle == never || b.cycle == never;
      if (a.game_frame != b.game_frame && (is_waiting || std::max(a.game_frame, b.game_frame) >= first))
        return fmt::format("A fetched \"{}\" {}, and B {}", format_event(a.input.event), when(a), when(b));
    }
    // Both may have fetched it, and one driver have dropped it or passed it on late.
    std::vector<u64> uneven;
    const std::set<u64> in_a = a_.variables.game_frames_with_news();
    std::ranges::set_symmetric_difference(in_a, b_.variables.game_frames_with_news(),
                                          std::back_inserter(uneven));
    const auto frame = std::ranges::lower_bound(uneven, first);
    if (!free_a_.polls_unaided || frame == uneven.end() || *frame > last) return "";
    return fmt::format(
        "only the USB driver of {} passed a press on for game frame {}, as a driver that is short of "
        "time drops reports",
        in_a.contains(*frame) ? 'A' : 'B', *frame);
  }

  BuildComparison& found_;
  const PlayLog& free_a_;
  InputScript early_;
  std::multimap<GameMoment, InputEvent> plan_;
  SteppedBuild a_;
  SteppedBuild b_;
  SoundComparison sound_;
  u64 last_game_frame_;
  u64 last_frame_;

  u64 game_frame_ = 0;  // The last that both have been let into.
  std::vector<double> release_seconds_;
  u64 frames_since_release_ = 0;
  u64 parked_frames_ = 0;  // The vertical syncs at which both have been parked since.
  u64 frames_caught_up_ = 0;
  u64 fetch_frames_ = frames_to_fetch;
  u64 set_up_frames_ = frames_to_set_up;
  unsigned mixer_holds_ = 0;

  Picture last_same_;
  std::vector<Suspect> suspects_;
  unsigned differing_stills_ = 0;
  std::optional<PictureDifference> difference_;
};

}  // namespace

std::optional<BuildComparison> play_in_step(const FreePlay& free) {
  BuildComparison found = free.comparison;
  InStep builds(free.logs, found);
  if (!builds.play()) return std::nullopt;
  builds.give_verdict();
  return found;
}

}  // namespace beamsim
