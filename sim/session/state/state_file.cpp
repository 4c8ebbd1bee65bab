#include "sim/session/state/state_file.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cereal/types/map.hpp>
#include <cstring>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/host/input_file.hpp"
#include "sim/host/output_file.hpp"
#include "sim/host/paths.hpp"
#include "sim/media/extension/design.hpp"
#include "sim/media/scripts/input_script.hpp"
#include "sim/session/state/state_identity.hpp"

namespace beamsim {
namespace {

using state_format::section;
using state_format::shown;

/// The checksum catches accidents, but a state may have been made by hand, and the parts cannot check all
/// that they rely on. So it is first loaded and run for some frames in a process that may crash or hang.
bool survives_trial(const state_format::Sections& sections, Machine& spare) {
  constexpr Cycle trial_cycles = 7'000'000;
  constexpr rlimit cpu_seconds{5, 5};
  constexpr rlimit no_core_file{0, 0};
  const pid_t child = fork();
  if (child < 0) throw UserError(fmt::format("the state cannot be tried: {}", std::strerror(errno)));
  if (child == 0) {
    setrlimit(RLIMIT_CPU, &cpu_seconds);
    setrlimit(RLIMIT_CORE, &no_core_file);
    close(STDERR_FILENO);
    bool loaded = false;
    try {
      state_format::load(sections, spare);
      loaded = true;
      spare.console().monitor().picture();
      spare.run_until(spare.now() + trial_cycles);
      spare.console().monitor().picture();
    } catch (const std::exception&) {
      _exit(loaded ? 1 : 0);  // The parent's own load will say what is wrong.
    }
    _exit(0);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

std::string encode_state(Session& session) {
  state_format::Sections sections = state_format::sections_of(session.machine());
  state_identity::add_sections(sections, session);
  sections.push_back({"input_history", state_format::version_of("input_history"),
                      format_input_script(session.input().history())});
  if (const extension::Design* design = session.extension())
    sections.push_back(section("extension_design", design->name(), design->fingerprint()));
  if (const card::ReadLog* log = session.card().reads()) {
    sections.push_back(section("card_reads", log->sector_count(), log->hashes));
  }
  return state_format::encode(sections);
}

void save_state_file(Session& session, const std::string& path) {
  refuse_overwriting(session.files_read(), {{"the state", path}});
  write_file(path, encode_state(session));
}

StateFile::StateFile(const std::string& path, Session& session) : session_(session) {
  const InputFile file(path);
  file.refuse_above(state_format::max_bytes, "a state");
  const std::string bytes = file.head(file.size());
  try {
    sections_ = state_format::decode(bytes);
    state_identity::check_image(sections_, session);
    check_extension();
    input_ = parse_input_script(state_format::find(sections_, "input_history").bytes, "its input");
    state_identity::check_options(sections_, session, input_);
    const std::unique_ptr<Machine> spare = session.make_replay_machine();
    if (!survives_trial(sections_, *spare)) throw std::runtime_error("it holds values that no run can reach");
    state_format::load(sections_, *spare);
    state_identity::check_flash(sections_, session, *spare);
    check_card(spare->console().card_contents());
  } catch (const UserError& error) {
    file.refuse(error.what());
  } catch (const std::exception& error) {
    file.refuse(fmt::format("the state is damaged: {}", error.what()));
  }
}

void StateFile::check_extension() const {
  const extension::Design* design = session_.extension();
  const state_format::Section* record = state_format::find_optional(sections_, "extension_design");
  if (record == nullptr) {
    if (design == nullptr) return;
    throw UserError(fmt::format("the state was saved without {}: leave out --extension", design->name()));
  }
  std::string name;
  u64 saved = 0;
  load_state(record->bytes, name, saved);
  if (design != nullptr && design->fingerprint() == saved) return;
  const std::string fault = design == nullptr        ? ": give it with --extension"
                            : design->name() == name ? " as it was then, or as another Verilator built it"
                                                     : ", not " + design->name();
  throw UserError(fmt::format("the state was saved with the extension {}{}", shown(name), fault));
}

void StateFile::check_card(const sd::Overlay* contents) {
  if (contents == nullptr) return;
  u32 sector_count = 0;
  load_state(state_format::find(sections_, "card_reads").bytes, sector_count, card_reads_);
  sd::Medium& medium = session_.card().reads()->medium();
  const auto agrees = [&](const auto& read) {
    const auto [index, hash] = read;
    sd::Sector sector;
    // What lies under the state's own writes has been judged as they were loaded.
    return contents->written().contains(index) ||
           (index < sector_count && medium.read(index, sector) && sd::hash_of(sector) == hash);
  };
  if (sector_count == medium.sector_count() && std::ranges::all_of(card_reads_, agrees)) return;
  if (const std::string picture = find_program(session_.options().path).picture; !picture.empty())
    throw UserError(
        fmt::format("the state was saved with another picture than {}, or it has changed since", picture));
  throw UserError(
      fmt::format("the state was saved with another SD card than {}, or the card has changed since",
                  session_.options().card));
}

void StateFile::load() const {
  InputTimeline& input = session_.input();
  InputScript coming(input.events().begin() + std::ssize(input.history()), input.events().end());
  state_format::load(sections_, session_.machine());

  input.play(coming);
  InputScript events = input_;
  events.insert(events.end(), coming.begin() + std::ssize(input.history()), coming.end());
  std::ranges::stable_sort(events, {}, &TimedInput::at);
  input.play(std::move(events));
  if (card::ReadLog* log = session_.card().reads()) log->hashes = card_reads_;
  session_.resume_elsewhere();
}

}  // namespace beamsim
