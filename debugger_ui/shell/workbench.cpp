#include "debugger_ui/shell/workbench.hpp"

#include <fmt/core.h>
#include <imgui.h>

#include "base/user_error.hpp"
#include "debugger_ui/shell/actions.hpp"
#include "sim/host/output_file.hpp"
#include "sim/host/terminal.hpp"
#include "sim/media/pictures/png.hpp"
#include "sim/media/scripts/input_script.hpp"
#include "sim/session/lost_video.hpp"
#include "sim/session/state/state_file.hpp"

namespace beamsim::ui {

Workbench::Workbench(Run& shown, std::unique_ptr<GdbServer> server)
    : run(shown), player(shown.session()), gdb(std::move(server)) {
  if (gdb) {
    debugger().pause();
    tell_user(gdb->invitation());
  }
  connect();
  attempt([&] { input.keys.load(KeyMap::usual_path()); });
}

void Workbench::connect() {
  input.connect(session().controls(), session().input());
  session().text().on_text = [this](std::string_view text) { add_output(text); };
}

void Workbench::advance() {
  if (clip) return tend_clip();
  input.suspended = player.standing();
  input.update();
  if (gdb) gdb->poll(debugger());
  player.advance();
  diagnose_lost_video();
  tend_card();
  tend_files();
  focus.advance();
}

bool Workbench::start(SessionOptions options, const std::optional<Replay>& replay) {
  for (unsigned socket = 0; socket < chosen_devices.size(); ++socket) {
    if (chosen_devices[socket]) options.usb[socket] = chosen_devices[socket];
  }
  if (replay) options.usb = {};  // The input plugs them in.
  std::unique_ptr<Session> old;
  if (!attempt([&] { old = run.restart(options); })) return false;
  if (replay) run.session().input().play(replay->events);

  clip.reset();
  if (gdb) gdb->hang_up();
  focus.drop_survey();
  player.open(run.session());
  focus.restart();
  connect();
  if (replay) player.hurry_to(replay->frames, replay->seconds + 1);
  ++sessions_opened;
  lost_video_diagnosed_ = empty_sockets_offered = false;
  notice = {};
  output.clear();
  reload_offered = false;
  offered_replay.reset();
  return true;
}

void Workbench::open(const std::string& path) {
  SessionOptions options = session().options();
  options.path = path;
  options.load = {};  // Those were about the other file.
  options.input.clear();
  if (!start(options, {})) return;
  show_open = false;
  player.resume();
}

void Workbench::reload(const std::optional<Replay>& replay) {
  const std::map<unsigned, Breakpoint> breakpoints = debugger().breakpoints();
  if (!start(session().options(), replay)) return;
  for (const auto& entry : breakpoints) attempt([&] { debugger().add_breakpoint(entry.second); });
}

Workbench::Replay Workbench::input_so_far() {
  const std::span<const TimedInput> history = session().input().history();
  return {{history.begin(), history.end()}, session().monitor().frames(), session().seconds()};
}

void Workbench::reload_and_replay() { reload(offered_replay.value_or(input_so_far())); }

void Workbench::reload_with_empty_sockets() {
  chosen_devices.fill(UsbKind::none);
  reload();
}

bool Workbench::may_close() { return run.save_card() || std::exchange(close_refused, true); }

void Workbench::diagnose_lost_video() {
  constexpr double lost_seconds = 1;
  const bool is_lost = session().watch().crash() || (session().monitor().frame_number() > 0 &&
                                                     session().seconds_without_frame() > lost_seconds);
  if (!is_lost || std::exchange(lost_video_diagnosed_, true)) return;
  empty_sockets_offered = dies_as_usb_attaches(session());
  if (empty_sockets_offered)
    tell_user(fmt::format("{}: {} {}", session().name(), usb_attach_explanation, empty_sockets_advice));
}

void Workbench::tend_files() {
  if (!run.inputs_have_changed()) return;
  if (!reloads_unasked || has_gdb() || run.card_is_failing() || (!player.playing() && !session().ended())) {
    reload_offered = true;
    return;
  }
  // The offer outlasts one rebuild after another, until there is new input.
  std::optional<Replay> replay = input_so_far();
  if (replay->events.empty()) replay = offered_replay;
  const u64 before = sessions_opened;
  reload();
  if (sessions_opened == before) return;
  if (notice.text.empty()) tell(fmt::format("Reloaded {}.", session().name()));
  offered_replay = std::move(replay);
}

void Workbench::tend_card() {
  run.autosave_card(ImGui::GetTime());
  close_refused &= run.card_is_failing();
  if (std::string message = session().card().take_message(); !message.empty())
    tell(std::move(message), run.card_is_failing());
}

void Workbench::add_output(std::string_view text) {
  constexpr size_t max_lines = 2000;
  constexpr size_t longest_line = 400;
  if (output.empty()) output.emplace_back();
  for (const char letter : text) {
    if (letter == '\n' || output.back().size() == longest_line) output.emplace_back();
    if (letter != '\n' && letter != '\0') output.back() += letter;
    if (output.size() > max_lines) output.pop_front();
  }
}

void Workbench::save_file(std::string_view ending, const std::function<std::string()>& contents) {
  const std::string path = run.new_output(ending);
  attempt([&] {
    write_file(path, contents());
    tell(fmt::format("Saved {} in the working directory.", path));
  });
}

void Workbench::save_screenshot() {
  if (session().monitor().frames() == 0) return tell("There is no picture to save yet.", true);
  save_file(".png", [&] { return encode_png(session().monitor().picture()); });
}

void Workbench::save_input() {
  const Replay input_now = input_so_far();
  save_file(".input", [&] { return format_recording({input_now.events, input_now.frames}); });
}

void Workbench::save_clip() {
  attempt([&] { clip.emplace(debugger(), run.new_output("-clip.png")); });
}

void Workbench::tend_clip() {
  bool goes_on = false;
  if (attempt([&] { goes_on = clip->advance(); }) && !goes_on)
    tell(fmt::format("Saved {} in the working directory.", clip->path()));
  if (!goes_on) clip.reset();
}

void Workbench::save_state(unsigned slot) {
  make_settings_folder("states");
  if (attempt([&] { save_state_file(session(), run.slot_path(slot)); })) tell("Saved " + run.slot_path(slot));
}

void Workbench::load_state(unsigned slot) {
  const auto load = [&] {
    run.save_progress();
    debugger().load_state(run.saved_slot(slot));
  };
  if (!attempt(load)) return;
  focus.restart();
  tell(fmt::format("Loaded state {}.", slot));
}

unsigned Workbench::find_breakpoint(const Breakpoint& breakpoint) {
  for (auto [id, other] : debugger().breakpoints()) {
    other.enabled = breakpoint.enabled;
    if (other == breakpoint) return id;
  }
  return 0;
}

void Workbench::toggle_breakpoint(const Breakpoint& breakpoint) {
  if (const unsigned id = find_breakpoint(breakpoint)) return debugger().remove_breakpoint(id);
  attempt([&] { debugger().add_breakpoint(breakpoint); });
}

void Workbench::go_to_line(u64 frame, unsigned line) {
  const FrameRecord* record = debugger().frame(frame);
  if (record == nullptr || line >= record->lines.size())
    return tell(fmt::format("Frame {} is not in the history.", frame), true);
  player.go_to(record->start + record->lines[line].start + 1);
}

void Workbench::show_code(u32 address) {
  focus.code.show(address);
  wanted_panel = symbols().line_at(address) ? "Source" : "Disassembly";
}

void Workbench::show_memory(u32 address) {
  focus.memory.show(address);
  wanted_panel = "Memory";
}

void Workbench::plug(unsigned socket, UsbKind kind) {
  chosen_devices[socket] = kind;
  session().input().send(InputEvent::plug(socket, kind));
}

void Workbench::capture(bool on) {
  input.set_captured(on);
  SDL_SetRelativeMouseMode(on ? SDL_TRUE : SDL_FALSE);
  ImGuiConfigFlags& flags = ImGui::GetIO().ConfigFlags;
  flags = on ? flags | ImGuiConfigFlags_NoMouse : flags & ~ImGuiConfigFlags_NoMouse;
  notice = {};
  if (!on) return;
  show_controls = show_keys = show_open = false;
  tell(fmt::format("The console has the keyboard and the mouse. {} takes them back.",
                   SDL_GetKeyName(capture_key)));
}

void Workbench::change_keys(const KeyMap& keys) {
  attempt([&] { keys.save(KeyMap::usual_path(), input.keys); });
  input.keys = keys;
}

void Workbench::tell(std::string text, bool is_error) {
  notice = {std::move(text), is_error, ImGui::GetTime() + (is_error ? 10 : 4)};
}

bool Workbench::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const UserError& error) {
    tell(error.what(), true);
    return false;
  }
}

}  // namespace beamsim::ui
