#include "sim/session/run.hpp"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/host/output_file.hpp"
#include "sim/host/paths.hpp"
#include "sim/host/signals.hpp"
#include "sim/host/terminal.hpp"
#include "sim/machine/boards/board_title.hpp"
#include "sim/session/state/state_file.hpp"

namespace beamsim {

namespace {

/// Firmware that has not written to the card for this long is not in the middle of saving.
constexpr double write_pause_seconds = 0.1;

/// A run that ends in the middle of a save would leave a file half old and half new. This lets a replay
/// machine go on until the writes pause. It returns null if they do not.
std::unique_ptr<Machine> run_until_writes_pause(Session& session) {
  constexpr unsigned max_pauses = 50;
  std::unique_ptr<Machine> replay = session.make_replay_machine();
  load_state(save_state(session.machine()), *replay);
  const sd::Overlay& contents = *replay->console().card_contents();
  for (unsigned pause = 0; pause < max_pauses; ++pause) {
    const u64 digest = contents.digest();
    replay->run_until(replay->now() + replay->context().clock.cycles_in(write_pause_seconds));
    if (contents.digest() == digest) return replay;
  }
  return nullptr;
}

/// The files that the shell has put behind standard output and standard error, if any.
std::vector<std::string> redirected_streams() {
  std::vector<std::string> paths;
  for (const char* stream : {"/dev/stdout", "/dev/stderr"}) {
    std::error_code error;
    if (fs::is_regular_file(stream, error)) paths.push_back(fs::canonical(stream, error));
  }
  return paths;
}

}  // namespace

Run::Run(RunOptions options, std::vector<FileUse> other_outputs)
    : options_(std::move(options)), outputs_(std::move(other_outputs)), own_outputs_(options_.session.card) {
  outputs_.push_back({"--record", options_.record});
  outputs_.push_back({"--save-state", options_.save_state});
  for (const auto& [option, path] : outputs_) {
    if (path == "-")
      throw UserError(fmt::format("only --report can go to standard output: give {} a file", option));
  }
  if (options_.serial != "-") outputs_.push_back({"--serial", options_.serial});
  std::erase_if(outputs_, [](const FileUse& output) { return output.path.empty(); });

  SessionOptions first = options_.session;
  if (!options_.load_state.empty()) {
    first.load.saved_board = board_of_state(options_.load_state);
    first.prepare = [path = options_.load_state](Session& session) { StateFile(path, session).load(); };
  }
  session_ = make_session(std::move(first));
  const Board& board = *session_->image().board;
  if (!options_.serial.empty() && !board.usart)
    throw UserError(fmt::format("{} has no serial port: leave out --serial", title_of(board)));

  refuse_clashes();
  if (!options_.save_state.empty()) state_file_.emplace(options_.save_state);
  if (!options_.record.empty()) {
    OutputFile::require_writable(options_.record);
    recorder_.emplace(options_.record);
  }
}

Run::~Run() {
  if (phase_ == Phase::set_up) return;
  try {
    if (phase_ == Phase::running) {
      finish_card();
      save_recording();
    }
    for (const FileUse& output : outputs_) own_outputs_.seal(output.path);
    for (const std::string& path : redirected_streams()) own_outputs_.seal(path);
  } catch (const std::exception& error) {
    tell_user(error.what());
  }
}

std::unique_ptr<Session> Run::make_session(SessionOptions options) const {
  options.left_off_card = own_outputs_.list();
  for (const std::string& path : redirected_streams()) options.left_off_card.insert(path);
  std::error_code ignored;
  if (!options_.load_state.empty()) options.left_off_card.insert(follow_links(options_.load_state, ignored));
  return std::make_unique<Session>(std::move(options));
}

void Run::refuse_clashes() const {
  refuse_overwriting(session_->files_read(), outputs_);
  for (const FileUse& output : outputs_) {
    // Only the next state may replace the one that the run starts from.
    if (output.by == "--save-state" && is_same_file(output.path, options_.load_state)) continue;
    refuse_overwriting({{"the state", options_.load_state}}, {output});
    if (own_outputs_.is_users_file(output.path)) {
      throw UserError(
          fmt::format("{}: {} would overwrite a file of the SD card: delete it first, or choose another name",
                      output.path, output.by));
    }
  }
}

void Run::begin() {
  if (!options_.serial.empty() && options_.serial != "-") open_serial_file();
  connect_serial();
  for (const FileUse& output : outputs_) own_outputs_.claim(output.path);
  catch_interruptions();
  phase_ = Phase::running;
}

void Run::open_serial_file() {
  serial_file_.reset(std::fopen(options_.serial.c_str(), "we"));
  if (!serial_file_)
    throw UserError(fmt::format("{}: cannot be written: {}", options_.serial, std::strerror(errno)));
  std::setvbuf(serial_file_.get(), nullptr, _IOLBF, 0);  // So that it can be followed as it grows.
}

void Run::connect_serial() {
  if (!serial_file_) return;
  session_->text().on_serial = [this](u8 byte) {
    if (std::fputc(byte, serial_file_.get()) == EOF) serial_error_ = errno;
  };
}

bool Run::finish() {
  phase_ = Phase::finished;
  bool all_saved = finish_card();
  save_recording();
  all_saved &= recording_is_saved_;
  if (state_file_) {
    all_saved &= try_saving([&] {
      state_file_->write(encode_state(*session_));
      state_file_->commit();
    });
  }
  if (serial_file_ && std::fflush(serial_file_.get()) != 0) serial_error_ = errno;
  // A reader that has left the other end of a pipe has had all that it wants.
  if (serial_error_ != 0 && serial_error_ != EPIPE) {
    tell_user(fmt::format("{}: cannot be written: {}", options_.serial, std::strerror(serial_error_)));
    all_saved = false;
  }
  return all_saved;
}

void Run::save_recording() {
  if (!recorder_) return;
  recorder_->add(session_->recording());
  recording_is_saved_ = recorder_->save();
  for (const std::string& path : recorder_->earlier_files()) own_outputs_.seal(path);
}

void Run::save_progress() {
  if (!save_card()) {
    throw UserError(fmt::format("the game's saves have not reached {}, and would be lost. This run goes on",
                                options_.session.card));
  }
  save_recording();
}

std::unique_ptr<Session> Run::restart(SessionOptions options) {
  save_progress();
  options.prepare = nullptr;
  std::unique_ptr<Session> next = make_session(std::move(options));
  refuse_overwriting(next->files_read(), outputs_);
  std::swap(session_, next);
  connect_serial();
  if (file_watch_) watch_files();
  return next;
}

void Run::autosave_card(double host_seconds) {
  constexpr double pause_seconds = 0.5;
  constexpr double max_unsaved_seconds = 10;
  constexpr double retry_seconds = 2;
  const u64 digest = session_->card().digest();
  if (digest != card_digest_) card_written_at_ = host_seconds;
  card_digest_ = digest;
  const double due = card_is_failing()
                         ? card_saved_at_ + retry_seconds
                         : std::min(card_written_at_ + pause_seconds, card_saved_at_ + max_unsaved_seconds);
  if (session_->card().is_unsaved() && host_seconds < due) return;
  save_card();
  card_saved_at_ = host_seconds;
}

bool Run::save_card() {
  card_is_failing_ = session_->card().save() == card::SaveResult::failed;
  return !card_is_failing_;
}

bool Run::finish_card() {
  if (!session_->card().is_unsaved()) return true;
  if (!options_.save_card) {
    tell_user(options_.session.card +
              ": the firmware wrote to the card, which is left unchanged; --sd-write keeps the writes");
    return true;
  }
  const card::SaveResult result = save_card_whole();
  if (result == card::SaveResult::failed) rescue_card();
  return result == card::SaveResult::saved;
}

card::SaveResult Run::save_card_whole() {
  // A state goes on with the save, and needs the card as it is now. An extension may write files if it runs
  // again.
  const bool may_run_on = !state_file_ && !session_->ended() && session_->extension() == nullptr;
  if (!may_run_on || session_->seconds_without_card_write() > write_pause_seconds)
    return session_->card().save();
  if (const auto replay = run_until_writes_pause(*session_))
    return session_->card().save_from(replay->console());
  tell_user(options_.session.card +
            ": the firmware was still writing as the run ended, so a file may be incomplete");
  return session_->card().save();
}

/// A state holds all the writes, but loads only while the card is unchanged. So a folder's files are also
/// kept as they are. The card's disk may be full, so two other places are tried.
void Run::rescue_card() {
  make_settings_folder("states");
  std::error_code ignored;
  for (const fs::path& folder : {fs::path(settings_folder()) / "states", fs::temp_directory_path(ignored)}) {
    const std::string stem = (folder / session_->name()).string() + "-unsaved";
    const bool kept = try_saving([&] {
      if (const std::string files = unused_path(stem, ""); session_->card().copy_unsaved_files(files))
        tell_user(fmt::format("the files that the game saved are in {}: copy them to the card", files));
      const std::string state = unused_path(stem, ".state");
      write_file(state, encode_state(*session_));
      tell_user(
          fmt::format("the game's saves are kept in {0}. Once the card can be written, and if nothing on it "
                      "has changed, give "
                      "beamsim run the same image and card, and: --load-state {0} --sd-write --frames 1",
                      state));
    });
    if (kept) return;
  }
}

void Run::watch_files() {
  std::vector<std::string> paths;
  for (const FileUse& file : session_->files_read()) paths.push_back(file.path);
  file_watch_.emplace(std::move(paths),
                      [this](const fs::path& file) { return session_->card().is_as_saved(file); });
}

bool Run::inputs_have_changed() {
  if (!file_watch_) watch_files();
  return file_watch_->settled_change();
}

std::string Run::new_output(std::string_view ending) {
  const std::string stem = fs::path(session_->name()).stem();
  const std::string path = unused_path(fmt::format("{}-{}", stem, session_->monitor().frames()), ending);
  own_outputs_.claim(path);
  outputs_.push_back({"the window", path});
  return path;
}

std::string Run::slot_path(unsigned slot) const {
  // A demo has a name in place of a path.
  std::error_code error;
  const std::string image = fs::canonical(session_->options().path, error);
  return fmt::format("{}states/{}-{}-{}.state", settings_folder(), session_->name(), path_digest(image),
                     slot);
}

std::string Run::saved_slot(unsigned slot) const {
  // Version 0.2.0 kept slots by the image's name alone.
  const std::string by_name = fmt::format("{}states/{}-{}.state", settings_folder(), session_->name(), slot);
  for (const std::string& path : {slot_path(slot), by_name}) {
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  return "";
}

}  // namespace beamsim
