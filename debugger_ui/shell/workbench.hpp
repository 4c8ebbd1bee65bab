#pragma once

#include <span>

#include "debugger_ui/input/host_input.hpp"
#include "debugger_ui/shell/display.hpp"
#include "debugger_ui/shell/focus.hpp"
#include "sim/debug/gdb/gdb_server.hpp"
#include "sim/debug/history/clip.hpp"
#include "sim/session/run.hpp"

namespace beamsim::ui {

/// What the panels show and the actions change.
struct Workbench : NonCopyable {
  /// A passing message.
  struct Notice {
    std::string text;
    bool is_error = false;
    double until = 0;  ///< In ImGui's time.
  };
  /// The input of a run, to be played again on a new build.
  struct Replay {
    InputScript events;
    u64 frames = 0;
    double seconds = 0;
  };
  struct PadButton {
    unsigned pad;
    unsigned button;

    bool operator==(const PadButton&) const = default;
  };

  static constexpr unsigned state_slots = 4;

  /// With a GDB server, it starts paused.
  Workbench(Run& shown, std::unique_ptr<GdbServer> server);

  Session& session() { return player.session(); }
  Debugger& debugger() { return player.debugger(); }
  Machine& machine() { return session().machine(); }
  const Symbols& symbols() { return session().image().symbols; }

  bool has_gdb() const { return gdb && gdb->client() != nullptr; }

  /// Moves the run on, and looks after the card and the files. Call it every frame.
  void advance();

  // On failure these say why, and leave the present session running.
  void open(const std::string& path);
  /// A power cycle, with the image and the card read again. Breakpoints are kept.
  void reload(const std::optional<Replay>& replay = {});
  /// With the input that is on offer, or else that of this run.
  void reload_and_replay();
  void reload_with_empty_sockets();
  /// False the first time that the card cannot be saved, so that the user can mend that.
  bool may_close();

  // Into the working directory, where they replace no file.
  void save_screenshot();
  void save_input();
  void save_clip();
  void save_state(unsigned slot);
  void load_state(unsigned slot);

  /// The id of an equal breakpoint, or 0.
  unsigned find_breakpoint(const Breakpoint& breakpoint);
  void toggle_breakpoint(const Breakpoint& breakpoint);
  /// To the start of that line of the history.
  void go_to_line(u64 frame, unsigned line);
  /// Brings the source to the front, or the disassembly if there is none.
  void show_code(u32 address);
  void show_memory(u32 address);

  void plug(unsigned socket, UsbKind kind);
  /// Gives the whole keyboard and the mouse to the console, or takes them back.
  void capture(bool on);
  /// Keeps them for later runs too.
  void change_keys(const KeyMap& keys);
  void tell(std::string text, bool is_error = false);
  /// Returns false, and tells the user, if `work` throws a `UserError`.
  bool attempt(const std::function<void()>& work);

  Run& run;
  Display display;
  Player player;
  Focus focus{player};
  std::unique_ptr<GdbServer> gdb;
  HostInput input;
  Notice notice;
  std::optional<Clip> clip;        ///< The run stands while it is being saved.
  std::deque<std::string> output;  ///< The last lines that the firmware has printed.
  u64 sessions_opened = 0;

  bool reloads_unasked = true;
  bool reload_offered = false;
  std::optional<Replay> offered_replay;
  bool empty_sockets_offered = false;
  bool close_refused = false;

  bool picture_only = false;
  bool show_keys = false;
  bool show_controls = false;
  bool show_open = false;
  std::string_view wanted_panel;                 ///< To be brought to the front.
  std::optional<PadButton> awaiting_key;         ///< The next key to be pressed is for this button.
  decltype(SessionOptions::usb) chosen_devices;  ///< They stay plugged in over a reset.

 private:
  bool start(SessionOptions options, const std::optional<Replay>& replay);
  void connect();
  Replay input_so_far();
  void add_output(std::string_view text);
  void save_file(std::string_view ending, const std::function<std::string()>& contents);
  void diagnose_lost_video();
  void tend_card();
  void tend_files();
  void tend_clip();

  bool lost_video_diagnosed_ = false;
};

}  // namespace beamsim::ui
