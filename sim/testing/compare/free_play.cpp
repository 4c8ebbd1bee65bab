#include "sim/testing/compare/free_play.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "sim/host/signals.hpp"
#include "sim/media/pictures/difference.hpp"
#include "sim/session/batch.hpp"
#include "sim/testing/compare/input_variables.hpp"
#include "sim/testing/compare/on_both.hpp"
#include "sim/testing/script/parking.hpp"
#include "sim/testing/script/script_player.hpp"

namespace beamsim {
namespace {

class FreeBuild : FrameObserver {
 public:
  struct Shown {
    Picture picture;
    u64 game_frame = 0;
    bool is_settled = false;
  };

  FreeBuild(const SessionOptions& options, std::optional<u64> frames)
      : session(options),
        player(session, {.counts_game_frames = true}),
        batch(session, {.frames = frames}),
        fetches_(session.machine(), *player.counter()),
        variables_(session.machine(), *player.counter(), fetches_) {
    session.monitor().observe(*this);
  }

  bool is_playing_script() const { return !end && !player.has_ended(); }
  PlayLog log() const {
    const GameCounter& counter = *player.counter();
    PlayLog log{session.options(),  counter.waits(),          counter.starts(),
                fetches_.fetches(), fetches_.polls_unaided(), hashes_};
    for (FetchLog::Fetch& fetch : log.fetches) {
      if (!fetch.seen_in && fetch.cycle != never) fetch.seen_in = variables_.first_to_see(fetch);
    }
    return log;
  }

  Session session;
  ScriptPlayer player;
  Batch batch;
  std::optional<EndReason> end;
  std::deque<Shown> shown;  ///< Those that have yet to be compared.
  bool keeps_pictures = true;
  bool other_plays_script = false;

 private:
  void frame_ended(const VideoFrame& frame, bool complete) override {
    if (!complete) return;
    const GameCounter& counter = *player.counter();
    const Cycle drawn = last_drawing_cycle(frame);
    Shown last{session.monitor().picture(PictureKind::sent), counter.number_at(drawn),
               first_settled_row(frame, counter.busy_until(drawn)) == 0};
    if (last.is_settled) hashes_[last.game_frame] = hash_of(last.picture);
    if (keeps_pictures) shown.push_back(std::move(last));
  }

  FetchLog fetches_;
  InputVariables variables_;
  std::map<u64, u64> hashes_;
};

void compare_shown(FreeBuild& a, FreeBuild& b, FreePlay& play) {
  BuildComparison& found = play.comparison;
  for (; !a.shown.empty() && !b.shown.empty() && !found.difference;
       a.shown.pop_front(), b.shown.pop_front()) {
    const FreeBuild::Shown& first = a.shown.front();
    const FreeBuild::Shown& second = b.shown.front();
    ++found.frames;
    found.game_frames = first.game_frame;
    if (are_same(first.picture, second.picture)) continue;
    found.difference = {first.game_frame, found.frames, {first.picture, second.picture}};
    play.is_unsettled = !first.is_settled || !second.is_settled;
  }
  a.keeps_pictures = !found.difference && (!b.end || !b.shown.empty());
  b.keeps_pictures = !found.difference && (!a.end || !a.shown.empty());
}

std::string early_end(const std::array<RunResult, 2>& results) {
  const auto& [a, b] = results;
  for (const auto& [name, run, other] : {std::tuple{'B', &b, &a}, {'A', &a, &b}}) {
    if (run->end.reason != EndReason::frames &&
        (run->frames < other->frames || run->end.reason != other->end.reason))
      return fmt::format("{} stopped after frame {}: {}", name, run->frames,
                         run->end.message.empty() ? "it exited" : run->end.message);
  }
  return a.frames == 0 && a.end.status == ExitStatus::crashed
             ? "neither build made a picture: " + a.end.message
             : "";
}

}  // namespace

u64 hash_of(const Picture& picture) {
  return XXH3_64bits(picture.pixels.data(), picture.pixels.size() * sizeof(Rgb));
}

SoundComparison::Result finish_sound(SoundComparison& sound, Session& a, Session& b) {
  constexpr double margin_seconds = 0.02;
  const double end = std::min(a.seconds(), b.seconds()) + SoundComparison::max_shift_seconds + margin_seconds;
  if (a.speaker().level_changes() + b.speaker().level_changes() != 0 && !sound.result().differs_at) {
    for (Session* session : {&a, &b}) session->run_until(end);
    sound.advance(end);
  }
  return sound.result();
}

FreePlay play_freely(const std::array<SessionOptions, 2>& options, std::optional<u64> frames,
                     const FileUse& output) {
  FreeBuild a(options[0], frames);
  FreeBuild b(options[1], frames);
  for (FreeBuild* build : {&a, &b}) {
    if (!output.path.empty()) refuse_overwriting(build->session.files_read(), {output});
    build->batch.script_is_playing = [build] {
      return build->is_playing_script() || build->other_plays_script;
    };
  }
  SoundComparison sound(a.session.speaker(), b.session.speaker());
  catch_interruptions();

  FreePlay play;
  while (!a.end || !b.end) {
    a.other_plays_script = b.is_playing_script();
    b.other_plays_script = a.is_playing_script();
    on_both(a, b, [](FreeBuild& build) { return build.end = build.end ? build.end : build.batch.advance(); });
    compare_shown(a, b, play);
    sound.advance(std::min(a.session.seconds(), b.session.seconds()));
  }
  BuildComparison& found = play.comparison;
  found.results = on_both(a, b, [](FreeBuild& build) { return build.batch.judge(*build.end); });
  play.logs = {a.log(), b.log()};
  found.unplayed = {a.player.first_unplayed(), b.player.first_unplayed()};
  if (!found.difference) found.obstacle = early_end(found.results);
  a.keeps_pictures = b.keeps_pictures = false;
  if (!is_interrupted()) found.sound = finish_sound(sound, a.session, b.session);
  return play;
}

}  // namespace beamsim
