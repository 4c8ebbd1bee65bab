#pragma once

#include <cstdio>
#include <filesystem>
#include <set>
#include <string>
#include <utility>

#include "sim/analysis/faults/crash_watch.hpp"
#include "sim/analysis/faults/hazards.hpp"
#include "sim/analysis/lines/pixel_stores.hpp"
#include "sim/analysis/profile/profile.hpp"
#include "sim/analysis/program/message_log.hpp"
#include "sim/host/paths.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/media/card/host_card.hpp"
#include "sim/media/card/read_log.hpp"
#include "sim/media/demos/demos.hpp"
#include "sim/media/scripts/input_script.hpp"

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
  std::string boot_loader;
  std::string extension;                            ///< A Verilog file for the extension port.
  std::string card;                                 ///< A folder or an image for the SD slot.
  std::set<std::filesystem::path> left_off_card;    ///< Files in that folder that are no part of the card.
  u64 first_frame = 0;                              ///< Statistics and checks start there.
  std::FILE* console = stdout;                      ///< Gets semihosting text, unless it is null.
  bool log = true;                                  ///< It gets the calls of `message()` too.
  std::optional<std::vector<LineAddress>> profile;  ///< With the lines to blame besides the worst.
  std::function<void(Session&)> prepare;            ///< Called before anything is counted, to load a state.
};

/// An image on a machine, with the observers that every front end needs.
class Session : CpuObserver, FrameObserver {
 public:
  explicit Session(SessionOptions options);

  /// Runs until `seconds` after power-on, or to the edge of vertical sync that completes frame `frames`,
  /// or until the firmware has ended.
  void run_until(double seconds, u64 frames = never);
  /// The firmware has exited or crashed.
  bool ended() const { return machine_.exit_code() || watch_.crash(); }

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
  std::vector<FileUse> files_read() const;

  /// Null without an extension.
  const extension::Design* extension() const { return extension_.get(); }
  bool extension_has_stopped() const;
  /// Null without a card.
  card::ReadLog* card_reads() { return card_reads_ ? &*card_reads_ : nullptr; }
  // The card on the host follows the present, even while a debugger is in the past.
  /// Changes with the firmware's writes to the card.
  u64 card_digest() const;
  bool card_unsaved() const { return card_digest() != saved_digest_; }
  /// Puts firmware's writes into the image or folder.
  card::SaveResult save_card();
  /// Lets the writes so far count as saved, as the user has chosen to do without them.
  void abandon_card_writes() { saved_digest_ = card_digest(); }
  /// The latest of the card's messages, all of which go to standard error. Empty once taken.
  std::string take_card_message() { return std::exchange(card_message_, {}); }

  LineTiming& timing() { return timing_; }
  /// That of the last complete frame, as it would be if no interrupt had been lost.
  VideoMode video_mode();
  /// Null unless the CPU stores the pixels.
  const PixelStores* pixel_stores() const { return pixel_stores_ ? &*pixel_stores_ : nullptr; }
  /// Null unless the options ask for it.
  const Profile* profile() const { return profile_.get(); }
  /// For a time in or after the last frame.
  FrameAndLine time_of(Cycle time) { return timing_.frame_and_line_at(time, monitor().last_frame()); }
  const Hazards& hazard_watch() const { return hazards_; }
  CrashWatch& watch() { return watch_; }
  const std::vector<Finding>& findings() { return machine_.context().findings.all(); }

  /// Called once, before the next text goes to the console.
  std::function<void()> on_console_text;
  /// Gets a copy of that text.
  std::function<void(std::string_view)> on_output;
  /// If it is set, it gets what the serial port sends, in place of the console.
  std::function<void(u8 byte)> on_serial;
  bool console_mid_line() const { return console_mid_line_; }

  double cpu_hz() { return machine_.context().clock.hz(); }
  /// The rate at which the last complete frame was made.
  double video_cpu_hz() const { return last_frame_hz_; }
  double seconds() { return machine_.context().clock.seconds_at(machine_.now()); }
  /// Since the last complete frame, or since power-on.
  double seconds_without_frame() { return seconds() - last_frame_seconds_; }
  /// Hazards that occurred in or after the first frame that counts.
  size_t hazards();

 private:
  /// What outlives the machine's visit to the past.
  struct Present {
    size_t inputs;
    u64 frames;
    std::optional<sd::Overlay> unsaved_card;
    u64 card_digest;
  };

  void insert_card();
  void connect_serial();
  void plug_extension_in();
  void semihosting_output(std::string_view text) override;
  void frame_began() override;
  void frame_ended(const VideoFrame& frame, bool complete) override;

  SessionOptions options_;
  Program program_;
  Image image_;
  std::unique_ptr<card::HostCard> card_;
  std::optional<card::ReadLog> card_reads_;
  const sd::Overlay* card_contents_ = nullptr;
  std::optional<u64> saved_digest_ = 0;  // Nothing after a save that failed half-way.
  std::optional<Present> present_;
  u64 script_frames_ = 0;
  std::string card_message_;
  std::shared_ptr<const extension::Design> extension_;
  VerilogExtension* plugged_extension_ = nullptr;
  Machine machine_;
  LineTiming timing_;
  CrashWatch watch_;
  Hazards hazards_;
  std::optional<PixelStores> pixel_stores_;
  std::optional<MessageLog> log_;
  std::unique_ptr<Profile> profile_;
  bool console_mid_line_ = false;
  Counts start_;
  u64 stop_frame_ = never;
  double last_frame_seconds_ = 0;
  double last_frame_hz_ = 0;
  Cycle checks_start_;
};

}  // namespace beamsim
