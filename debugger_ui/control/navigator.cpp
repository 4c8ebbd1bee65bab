#include "debugger_ui/control/navigator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

/// The line of that frame that set its misses off: the first that missed.
unsigned first_miss(const FrameRecord& frame) {
  const auto order = [](const FrameRecord::Line& line) { return std::pair(!line.missed, line.start); };
  return std::ranges::min_element(frame.lines, {}, order) - frame.lines.begin();
}

}  // namespace

void Navigator::go_to(LineAddress destination) {
  constexpr double slowest_frame_hz = 25;
  constexpr double start_up_seconds = 10;
  Debugger& debugger = player_.debugger();
  pending_.reset();
  if (!debugger.frames().empty() && destination.frame <= debugger.frames().back().number) {
    go_back_to(destination);
    return;
  }
  debugger.go_to_present();
  const u64 frames = player_.session().monitor().frames();
  if (destination.frame <= frames) {
    go_back_to(destination);
    return;
  }
  const double seconds =
      static_cast<double>(destination.frame - frames) / slowest_frame_hz + start_up_seconds;
  player_.fast_forward_to(destination.frame, player_.session().seconds() + seconds);
  pending_ = destination;
}

void Navigator::advance() {
  if (player_.playing() && !player_.is_fast_forwarding()) pending_.reset();
  if (!pending_ || !player_.halted()) return;
  const LineAddress destination = *std::exchange(pending_, std::nullopt);
  Session& session = player_.session();
  if (session.monitor().frames() >= destination.frame) {
    go_back_to(destination);
  } else {
    notices_.show(fmt::format("The run stopped before the end of frame {}.", destination.frame), true);
  }
}

bool Navigator::go_back_to(LineAddress destination) {
  const FrameRecord* frame = player_.debugger().frame(destination.frame);
  if (frame == nullptr) {
    notices_.show(fmt::format("Frame {} is not in the history.", destination.frame), true);
    return false;
  }
  if (!destination.line) {
    player_.go_to(frame->end + 1);
    return true;
  }
  return notices_.attempt([&] {
    const unsigned line = player_.debugger().find_line(frame->number, *destination.line);
    const std::string hint = destination.hint(player_.debugger().name_of(frame->number, line), *frame->names);
    if (!hint.empty()) notices_.show(hint);
    focus_.go_to_line(frame->start + frame->lines.at(line).start + 1);
  });
}

bool Navigator::go_to_culprit(u64 frame, unsigned line) {
  pending_.reset();
  if (!go_back_to({frame, LineNumber{line}})) return false;
  Debugger& debugger = player_.debugger();
  const FrameRecord& record = *debugger.frame(frame);
  const std::optional<CallProfile> work = survey_line_work(debugger, record, line);
  const std::optional<Culprit> culprit = work ? culprit_of(debugger, *work, record, line) : std::nullopt;
  focus_.scope = Focus::Scope::line;
  focus_.pixel.reset();
  focus_.choose_line(line);
  if (culprit) focus_.visit(culprit->visit.time);
  return true;
}

bool Navigator::go_to_culprit(const GameFrame& frame) {
  pending_.reset();
  const std::optional<GameFrameProfile> logic = survey_game_frame(player_.debugger(), frame);
  if (!logic) {
    notices_.show(fmt::format("Frame {} is not in the history.", frame.video_frame), true);
    return false;
  }
  const std::optional<Culprit> culprit = culprit_of(player_.debugger(), *logic);
  focus_.scope = Focus::Scope::game_frame;
  player_.go_to(culprit ? culprit->visit.time : frame.start);
  return true;
}

bool Navigator::go_to_trouble(Direction direction) {
  Debugger& debugger = player_.debugger();
  const Cycle now = debugger.now().cycle;
  const bool forwards = direction == Direction::forwards;
  // What holds the present moment is not counted, so that a second request moves on.
  const auto distance = [&](Cycle start, Cycle end) {
    if (forwards) return start > now ? start - now : never;
    return end <= now ? now - end : never;
  };
  Cycle nearest = never;
  std::function<bool()> go;
  for (const FrameRecord& frame : debugger.frames()) {
    if (frame.misses == 0 || distance(frame.start, frame.end) >= nearest) continue;
    nearest = distance(frame.start, frame.end);
    go = [this, &frame] { return go_to_culprit(frame.number, first_miss(frame)); };
  }
  for (const GameFrame& frame : debugger.game_frames()) {
    if (!frame.overran || frame.loading || distance(frame.start, frame.end) >= nearest) continue;
    nearest = distance(frame.start, frame.end);
    go = [this, &frame] { return go_to_culprit(frame); };
  }
  if (go) return go();
  notices_.show(fmt::format("The history has no {} miss or overrun.", forwards ? "later" : "earlier"));
  return false;
}

}  // namespace beamsim::ui
