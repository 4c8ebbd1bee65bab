#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "sim/analysis/analyses.hpp"
#include "sim/analysis/program/message_log.hpp"
#include "sim/host/paths.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/media/demos/demos.hpp"
#include "sim/media/scripts/input_script.hpp"
#include "sim/session/firmware_text.hpp"
#include "sim/session/session_card.hpp"

namespace beamsim {

class Session;
class VerilogExtension;
namespace extension {
class Design;
}

/// What to run, and how.
struct SessionOptions {
  std::string path;  ///< What `find_program` takes.
  LoadOptions load;
  MachineOptions machine;
  std::array<std::optional<UsbKind>, Controls::socket_count> usb;  ///< In place of the gamepads.
  std::string input;                                               ///< An input script to play.
  bool records_game_frames = false;  ///< A player's input waits for a game frame, and is recorded so.
  std::string boot_loader;
  std::string extension;                            ///< A Verilog file for the extension port.
  std::string card;                                 ///< A folder or an image for the SD slot.
  std::set<std::filesystem::path> left_off_card;    ///< Files in that folder that are no part of the card.
  u64 first_frame = 0;                              ///< Statistics and checks start there.
  PictureKind picture = PictureKind::monitor;       ///< What screenshots, clips and the hash hold.
  std::FILE* console = stdout;                      ///< Gets the firmware's text, unless it is null.
  bool log = true;                                  ///< That text includes the calls of `message()`.
  std::optional<std::vector<LineAddress>> profile;  ///< With the lines to blame besides the worst.
  std::function<void(Session&)> prepare;            ///< Called before anything is counted, to load a state.
};

/// A console put together as the options say, with its card, its text and the observers of every run.
class Session : FrameObserver {
 public:
  explicit Session(SessionOptions options);

  /// Runs until `seconds` after power-on, or to the edge of vertical sync that completes frame `frames`,
  /// or until the firmware has ended.
  void run_until(double seconds, u64 frames = never);
  /// The firmware has exited or crashed.
  bool ended() { return machine_.exit_code() || watch().crash(); }
  /// What the run has found so far. A `Batch` adds how it ended.
  RunResult result();

  /// The machine goes on from another moment than the one it had reached.
  void resume_elsewhere();
  /// A debugger has put the machine into its past, or brought it back. Call it while at the present.
  void set_replaying(bool replaying);
  /// A second console with the same image and card, unobserved, to load states into.
  std::unique_ptr<Machine> make_replay_machine();

  struct Counts {
    u64 frames = 0;
    u64 instructions = 0;
    double seconds = 0;
  };
  /// Since the session began, which may have been long after power-on.
  Counts counts();

  const SessionOptions& options() const { return options_; }
  const Image& image() const { return image_; }
  Processor processor() const { return image_.board->outline().processor; }
  /// The image's file name, without its folder.
  std::string name() const;
  Machine& machine() { return machine_; }
  Monitor& monitor() { return machine_.console().monitor(); }
  Speaker& speaker() { return machine_.console().speaker(); }
  const Controls& controls() { return machine_.console().controls(); }
  InputTimeline& input() { return machine_.console().input(); }
  /// What repeats the run up to its present, even while a debugger is in the past.
  Recording recording();
  /// The frame with which the script of `--input` ends, or 0.
  u64 script_frames() const { return script_frames_; }
  /// The lines of that script that need a `ScriptPlayer`.
  const std::vector<ScriptLine>& script_lines() const { return script_lines_; }
  /// Adds a check to the recording. It goes if the run branches off before the present moment.
  void record_check(ScriptLine line) { recorded_checks_.emplace(machine_.now(), std::move(line)); }
  std::vector<ScriptLine> recorded_checks(Cycle until) const;
  std::vector<FileUse> files_read() const;

  /// Null without an extension.
  const extension::Design* extension() const { return extension_.get(); }
  bool extension_has_stopped() const;
  SessionCard& card() { return card_; }
  /// Since the firmware last wrote to the card. It is too short by up to a video frame.
  double seconds_without_card_write() {
    return card_.digest() != card_digest_ ? 0 : seconds() - card_written_seconds_;
  }
  FirmwareText& text() { return text_; }

  LineTiming& timing() { return analyses_.timing(); }
  CrashWatch& watch() { return analyses_.watch(); }
  /// Null in a run that is profiled.
  GameWatch* game_watch() { return analyses_.game_watch(); }
  /// The game frames that count, and the waits that end them.
  const Profile::Game& game() const { return analyses_.game(); }
  const std::vector<GameFrameSplitter::Wait>& game_waits() const { return analyses_.game_waits(); }
  const std::vector<Finding>& findings() { return machine_.context().findings.all(); }
  /// Hazards that occurred in or after the first frame that counts.
  size_t hazards() const { return analyses_.hazards(); }

  double cpu_hz() { return machine_.context().clock.hz(); }
  /// The rate at which the last complete frame was made.
  double video_cpu_hz() const { return last_frame_hz_; }
  double seconds() { return machine_.context().clock.seconds_at(machine_.now()); }
  /// Since the last complete frame, or since power-on.
  double seconds_without_frame() { return seconds() - last_frame_seconds_; }

 private:
  /// How far the run had come when a debugger put the machine into its past.
  struct Present {
    size_t inputs;
    u64 frames;
  };

  void plug_extension_in();
  void connect_input();
  void frame_ended(const VideoFrame& frame, bool complete) override;

  SessionOptions options_;
  Program program_;
  Image image_;
  SessionCard card_;  // It must outlive the machine, as must the design.
  std::shared_ptr<const extension::Design> extension_;
  Machine machine_;
  Analyses analyses_;
  FirmwareText text_;
  std::optional<MessageLog> log_;
  VerilogExtension* plugged_extension_ = nullptr;
  std::optional<Present> present_;
  u64 script_frames_ = 0;
  std::vector<ScriptLine> script_lines_;
  std::multimap<Cycle, ScriptLine> recorded_checks_;
  Counts start_;
  u64 stop_frame_ = never;
  double last_frame_seconds_ = 0;
  double last_frame_hz_ = 0;
  u64 card_digest_ = 0;  // As the last frame ended.
  double card_written_seconds_ = 0;
};

}  // namespace beamsim
