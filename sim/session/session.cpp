#include "sim/session/session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/analysis/program/loaded_program.hpp"
#include "sim/host/paths.hpp"
#include "sim/host/terminal.hpp"
#include "sim/media/demos/picture_game.hpp"
#include "sim/media/extension/verilog_extension.hpp"
#include "sim/media/image/boot_loader.hpp"
#include "sim/media/image/recognition.hpp"
#include "sim/media/scripts/input_script.hpp"

namespace beamsim {
namespace {

/// Not a round number, so that looks at the CPU do not fall in step with the lines.
constexpr double slice_seconds = 0.000997;

Image load_flash(const Program& program, const SessionOptions& options) {
  Image image = load_for_board(program.image, options.load);
  if (!image.why_no_symbols.empty() && options.console != nullptr) tell_user(image.why_no_symbols);
  if (options.boot_loader.empty()) {
    add_library(image, demo_folder());
  } else {
    add_boot_loader(image, options.boot_loader);
  }
  return image;
}

LineTiming::Sources timing_sources(Machine& machine, const Symbols& symbols) {
  LineTiming::Sources sources{.line_interrupt = [&machine] { return machine.console().line_interrupt(); }};
  if (machine.console().description().cpu_stores_pixels)
    sources.waking_since = [&machine] { return machine.waking_since(); };
  const std::optional<u32> address = symbols.address_of("vga_line");
  if (const Symbol* variable = address ? symbols.object_at(*address) : nullptr) {
    sources.vga_line = [&machine, &symbols, at = *address, size = std::min(variable->size, 4U)] {
      return symbols.covers(at) ? std::optional(machine.peek_part(at, size)) : std::nullopt;
    };
  }
  return sources;
}

VerilogExtension& plug_in(Machine& machine, std::shared_ptr<const extension::Design> design) {
  auto extension =
      std::make_unique<VerilogExtension>(machine.context(), machine.console().chip(), std::move(design));
  VerilogExtension& plugged = *extension;
  machine.console().plug_in(std::move(extension));
  return plugged;
}

}  // namespace

Session::Session(SessionOptions options)
    : options_(std::move(options)),
      program_(find_program(options_.path)),
      image_(load_flash(program_, options_)),
      machine_(image_, options_.machine),
      timing_(timing_sources(machine_, image_.symbols), options_.first_frame),
      watch_(machine_, image_.symbols),
      hazards_(machine_, image_, timing_),
      checks_start_(options_.first_frame == 0 ? 0 : never) {
  if (!options_.boot_loader.empty()) image_.symbols.restrict_to(LoadedProgram(machine_, image_));
  machine_.observe(*this);
  machine_.observe(timing_);
  monitor().observe(*this);
  monitor().observe(timing_);
  if (image_.board->cpu_stores_pixels)
    monitor().observe(pixel_stores_.emplace(machine_, timing_, options_.first_frame));
  monitor().observe(hazards_);  // It asks `timing_` about the frame that has ended.
  if (options_.log)
    log_.emplace(machine_, image_.symbols, [this](std::string_view text) { semihosting_output(text); });
  if (!options_.extension.empty()) plug_extension_in();
  if (!options_.input.empty()) {
    Recording script = read_recording(options_.input);
    script_frames_ = script.frames;
    input().play(std::move(script.events));
  }
  for (unsigned socket = 0; socket < options_.usb.size(); ++socket) {
    if (const auto kind = options_.usb[socket]) input().send(InputEvent::plug(socket, *kind));
  }
  if (!options_.card.empty() || !program_.picture.empty()) insert_card();
  connect_serial();
  if (options_.prepare) {
    options_.prepare(*this);
    start_ = counts();
    Session::frame_began();
  }
  if (options_.profile)
    profile_ =
        std::make_unique<Profile>(machine_, timing_, hazards_, options_.first_frame, *options_.profile);
}

Session::Counts Session::counts() {
  return {monitor().frames() - start_.frames, machine_.instructions() - start_.instructions,
          seconds() - start_.seconds};
}

VideoMode Session::video_mode() {
  VideoMode mode = monitor().last_frame().mode;
  if (mode == timing_.mode()) mode.height -= timing_.stretch();
  return mode;
}

void Session::insert_card() {
  const auto tell = [this](const std::string& message) {
    if (options_.console != nullptr) tell_user(message);
    card_message_ = message;
  };
  const bool plays_picture = !program_.picture.empty();
  card_ = plays_picture ? picture_card(program_.picture, tell)
                        : card::HostCard::open(options_.card, tell, options_.left_off_card);
  if (plays_picture && !options_.card.empty())
    tell("the picture is on a card of its own, so --sd is not used");
  machine_.console().insert_card(card_reads_.emplace(*card_));
  card_contents_ = machine_.console().card_contents();
}

void Session::plug_extension_in() {
  extension_ = std::make_shared<extension::Design>(options_.extension, *image_.board, tell_user);
  plugged_extension_ = &plug_in(machine_, extension_);
  plugged_extension_->on_text = [this](std::string_view text) { semihosting_output(text); };
}

bool Session::extension_has_stopped() const {
  return plugged_extension_ != nullptr && plugged_extension_->stopped();
}

void Session::resume_elsewhere() {
  watch_.forget_crash();
  if (pixel_stores_) pixel_stores_->restart();
  last_frame_seconds_ = seconds();
  if (monitor().frames() > 0) last_frame_hz_ = cpu_hz();
  machine_.announce_time_jump();
}

std::unique_ptr<Machine> Session::make_replay_machine() {
  auto twin = std::make_unique<Machine>(image_, options_.machine);
  if (card_) twin->console().insert_card(*card_);
  if (extension_) plug_in(*twin, extension_);
  return twin;
}

void Session::set_replaying(bool replaying) {
  if (replaying) {
    std::optional<sd::Overlay> unsaved;
    if (card_unsaved()) unsaved.emplace(*card_contents_);
    present_.emplace(
        Present{input().history().size(), monitor().frames(), std::move(unsaved), card_digest()});
  } else {
    present_.reset();
  }
  machine_.set_replaying(replaying);
}

u64 Session::card_digest() const {
  if (present_) return present_->card_digest;
  return card_contents_ != nullptr ? card_contents_->digest() : 0;
}

card::SaveResult Session::save_card() {
  if (!card_unsaved()) return card::SaveResult::saved;
  const card::SaveResult result = card_->save(present_ ? *present_->unsaved_card : *card_contents_);
  saved_digest_ = result == card::SaveResult::failed ? std::nullopt : std::optional(card_digest());
  return result;
}

void Session::connect_serial() {
  machine_.console().listen_to_serial([this](u8 byte) {
    if (on_serial) {
      on_serial(byte);
    } else {
      semihosting_output(std::string(1, static_cast<char>(byte)));
    }
  });
}

Recording Session::recording() {
  const InputScript& events = input().events();
  const auto applied = static_cast<std::ptrdiff_t>(present_ ? present_->inputs : input().history().size());
  return {{events.begin(), events.begin() + applied}, present_ ? present_->frames : monitor().frames()};
}

std::vector<FileUse> Session::files_read() const {
  std::vector<FileUse> files{{"the image", program_.image},
                             {"the picture", program_.picture},
                             {"the symbol file", std::string(image_.symbols.path())},
                             {"the input script", options_.input},
                             {"the boot loader", options_.boot_loader},
                             {"the SD card", options_.card}};
  if (extension_) {
    for (const std::string& path : extension_->files()) files.push_back({"the extension", path});
  }
  return files;
}

std::string Session::name() const { return options_.path.substr(options_.path.rfind('/') + 1); }

void Session::run_until(double seconds, u64 frames) {
  stop_frame_ = frames;
  while (!ended() && monitor().frames() < frames) {
    const double left = seconds - this->seconds();
    if (left <= 0) return;
    const Cycle slice = machine_.context().clock.cycles_in(std::min(left, slice_seconds));
    machine_.run_until(machine_.now() + std::max<Cycle>(slice, 1));
    watch_.look();
  }
}

size_t Session::hazards() { return machine_.context().findings.hazards_since(checks_start_); }

void Session::semihosting_output(std::string_view text) {
  if (on_output) on_output(text);
  if (options_.console == nullptr || text.empty()) return;
  if (on_console_text) std::exchange(on_console_text, nullptr)();
  console_mid_line_ = text.back() != '\n';
  const std::string shown = isatty(fileno(options_.console)) != 0 ? sanitise(text) : std::string(text);
  std::fwrite(shown.data(), 1, shown.size(), options_.console);
}

void Session::frame_began() {
  if (monitor().frame_number() >= options_.first_frame) {
    checks_start_ = std::min(checks_start_, machine_.context().now());
  }
}

void Session::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete) return;
  last_frame_seconds_ = machine_.context().seconds();
  last_frame_hz_ = cpu_hz();
  if (frame.number >= stop_frame_) machine_.request_stop();
}

}  // namespace beamsim
