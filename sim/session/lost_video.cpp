#include "sim/session/lost_video.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace beamsim {
namespace {

enum class Sockets { as_they_are, empty };

/// Whether a second machine, that many seconds after power-on, has a picture and more frames than the
/// session.
bool replay_has_picture(Session& session, Sockets sockets, double seconds) {
  const std::unique_ptr<Machine> replay = session.make_replay_machine();
  for (unsigned socket = 0; socket < Controls::socket_count; ++socket) {
    const UsbKind device = sockets == Sockets::empty ? UsbKind::none : session.controls().plugged(socket);
    replay->console().input().send(InputEvent::plug(socket, device));
  }
  const Clock& clock = replay->context().clock;
  constexpr double slice_seconds = 0.01;  // The firmware changes its clock as it starts.
  while (clock.seconds_at(replay->now()) < seconds && !replay->exit_code())
    replay->run_until(replay->now() + clock.cycles_in(slice_seconds));
  const Monitor& monitor = replay->console().monitor();
  return monitor.frames() > session.monitor().frames() && !monitor.no_signal() && !replay->fault();
}

}  // namespace

bool dies_as_usb_attaches(Session& session) {
  constexpr double latest_attach_seconds = 3;
  constexpr double replay_seconds = 2;
  const double lost_at = session.seconds() - session.seconds_without_frame();
  const auto is_set_up = [](const TimedInput& input) {
    return input.event.action == InputEvent::Action::plug && input.at == InputMoment{};
  };
  const bool has_device = session.controls().device(0) != nullptr || session.controls().device(1) != nullptr;
  // After a press, the press is the likelier cause. An extension may write files, so it is not run twice.
  if (!has_device || session.monitor().frame_number() == 0 || lost_at > latest_attach_seconds ||
      !std::ranges::all_of(session.input().history(), is_set_up) || session.extension() != nullptr) {
    return false;
  }

  // A program that calls die() has given its own reason, and its picture goes on.
  if (session.watch().crash() && !session.machine().fault() && !session.machine().locked_up()) return false;

  // A game that is only slow to load gets its picture either way.
  const double until = lost_at + replay_seconds;
  return !replay_has_picture(session, Sockets::as_they_are, until) &&
         replay_has_picture(session, Sockets::empty, until);
}

std::string explain_lost_video(Session& session) {
  const u64 frames = session.monitor().frames();
  std::string text = fmt::format(
      "no video for {:.1f} simulated seconds{}: {}\n  {}", session.seconds_without_frame(),
      frames == 0 ? "" : fmt::format(" after frame {}", frames),
      session.monitor().no_signal().value_or("no frame was completed"), session.watch().whereabouts());
  const Board& board = *session.image().board;
  const Console& console = session.machine().console();
  const bool drives_other_pins = std::ranges::any_of(
      boards::consoles(), [&](const SharedBoard& other) { return console.has_set_up_video_of(*other); });
  const bool may_be_another_board = frames == 0 && !console.has_set_up_video_of(board) &&
                                    (session.options().load.board == nullptr || drives_other_pins) &&
                                    session.watch().main_program_runs();
  if (frames == 0 && !board.path.empty()) {
    text += fmt::format("\n  Check the pins in {}. 'beamsim board {}' shows those that the firmware drives.",
                        board.path, shell_word(session.options().path));
  } else if (may_be_another_board) {
    text += fmt::format(
        "\n  It ran on the {}. If it is for another board, give that with --board. "
        "'beamsim board {}' tries to write its file.",
        board.name, shell_word(session.options().path));
  }
  return text;
}

}  // namespace beamsim
