#include "debugger_ui/control/reloader.hpp"

#include <fmt/core.h>

#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"
#include "sim/host/terminal.hpp"
#include "sim/session/lost_video.hpp"
#include "sim/session/run.hpp"

namespace beamsim::ui {

bool Reloader::start(SessionOptions options, const std::optional<Replay>& replay) {
  options.usb = run_.options().session.usb;
  for (unsigned socket = 0; socket < chosen_devices_.size(); ++socket) {
    if (chosen_devices_[socket]) options.usb[socket] = chosen_devices_[socket];
  }
  if (replay) options.usb = {};  // The replayed input plugs the devices in.
  std::unique_ptr<Session> old;  // It must outlive its debugger.
  if (!notices_.attempt([&] { old = run_.restart(options); })) return false;
  if (replay) run_.session().input().play(replay->events);

  notices_.clear();
  before_change();
  player_.open(run_.session());
  after_change();
  if (replay) player_.fast_forward_to(replay->frames, replay->seconds + 1);
  lost_video_diagnosed_ = false;
  offers = {};
  return true;
}

bool Reloader::open(const std::string& path) {
  SessionOptions options = run_.session().options();
  options.path = path;
  // The options for loading and the script were meant for the other image.
  options.load = {};
  options.input.clear();
  // Sockets are emptied for a game that cannot cope with a device. The next game needs its pads.
  const auto chosen_before = chosen_devices_;
  for (std::optional<UsbKind>& device : chosen_devices_) {
    if (device == UsbKind::none) device.reset();
  }
  if (!start(options, {})) {
    chosen_devices_ = chosen_before;
    return false;
  }
  player_.resume();
  return true;
}

bool Reloader::reload(const std::optional<Replay>& replay) {
  const std::map<unsigned, Breakpoint> breakpoints = player_.debugger().breakpoints();
  if (!start(run_.session().options(), replay)) return false;
  for (const auto& entry : breakpoints)
    notices_.attempt([&] { player_.debugger().add_breakpoint(entry.second); });
  return true;
}

Reloader::Replay Reloader::input_so_far() {
  Session& session = run_.session();
  const std::span<const TimedInput> history = session.input().history();
  return {{history.begin(), history.end()}, session.monitor().frames(), session.seconds()};
}

void Reloader::reload_and_replay() { reload(offers.replay.value_or(input_so_far())); }

void Reloader::toggle_game_frames() {
  SessionOptions options = run_.session().options();
  options.records_game_frames = !options.records_game_frames;
  start(options, {});
}

void Reloader::reload_with_empty_sockets() {
  chosen_devices_.fill(UsbKind::none);
  reload();
}

void Reloader::plug(unsigned socket, UsbKind kind) {
  chosen_devices_[socket] = kind;
  run_.session().input().send(InputEvent::plug(socket, kind));
}

void Reloader::poll(bool must_ask) {
  diagnose_lost_video();
  if (!run_.inputs_have_changed()) return;
  const bool is_being_debugged = !player_.playing() && !run_.session().ended();
  if (must_ask || !reloads_unasked || is_being_debugged || run_.card_is_failing()) {
    offers.reload = true;
  } else {
    reload_changed_files();
  }
}

Question Reloader::question() const {
  if (run_.card_is_failing()) return Question::unsaved_card;
  if (offers.reload) return Question::reload;
  if (offers.replay) return Question::replay;
  return offers.empty_sockets ? Question::empty_sockets : Question::none;
}

void Reloader::reload_changed_files() {
  // The offer outlasts one rebuild after another, until there is new input.
  std::optional<Replay> replay = input_so_far();
  if (replay->events.empty()) replay = offers.replay;
  if (!reload()) return;
  if (!notices_.is_showing()) notices_.show(fmt::format("Reloaded {}.", run_.session().name()));
  offers.replay = std::move(replay);
}

void Reloader::diagnose_lost_video() {
  constexpr double lost_seconds = 1;
  Session& session = run_.session();
  const bool is_lost = session.watch().crash() || (session.monitor().frame_number() > 0 &&
                                                   session.seconds_without_frame() > lost_seconds);
  if (!is_lost) offers.empty_sockets = false;
  if (!is_lost || lost_video_diagnosed_) return;
  lost_video_diagnosed_ = true;
  offers.empty_sockets = dies_as_usb_attaches(session);
  if (offers.empty_sockets)
    tell_user(fmt::format("{}: {} {}", session.name(), usb_attach_explanation, empty_sockets_advice));
}

}  // namespace beamsim::ui
