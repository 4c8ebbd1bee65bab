#include "sim/testing/explore/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/sent_picture.hpp"

namespace beamsim::explore {
namespace {

using Kind = Sighting::Kind;

u64 card_commands(Machine& machine) {
  const sd::Card* card = machine.console().card();
  return card != nullptr ? card->activity().commands : 0;
}

std::array<AddressRange, 2> rams_of(const Machine& machine) {
  return {machine.memory_map().sram.range(), machine.memory_map().ccm.range()};
}

/// Lists the differences, and makes `before` equal to `after`. The first byte has the given index.
void list_changes(u8* before, std::span<const u8> after, u32 index, std::vector<ByteChange>& changes) {
  constexpr size_t block = 64;
  for (size_t first = 0; first < after.size(); first += block) {
    const size_t end = std::min(first + block, after.size());
    if (std::memcmp(before + first, &after[first], end - first) == 0) continue;
    for (size_t i = first; i < end; ++i) {
      if (before[i] != after[i]) changes.push_back({static_cast<u32>(index + i), before[i], after[i]});
      before[i] = after[i];
    }
  }
}

}  // namespace

Runner::Runner(SessionOptions options, const StatePacker* packer)
    : session_(std::move(options)),
      packer_(packer != nullptr ? *packer : StatePacker(session_.machine())),
      main_program_(session_.machine(), session_.timing()) {
  session_.machine().observe(*this);
  session_.timing().observe(*this);
}

PackedState Runner::save() { return std::make_shared<std::string>(packer_.pack(session_.machine())); }

TrialResult Runner::run(const Trial& trial) {
  Findings& findings = session_.machine().context().findings;
  session_.input().play(trial.script);
  load_state(packer_.unpack(*trial.state), session_.machine());
  result_ = {};
  if (session_.monitor().frames() < trial.start) {
    session_.resume_elsewhere();
    session_.run_until(std::numeric_limits<double>::infinity(), trial.start);
    result_.start_state = save();
  }
  findings.discard_after(0);
  session_.resume_elsewhere();
  begin();
  while (session_.monitor().frames() < trial.end && run_frame(trial.timeout)) {
    const u64 frame = session_.monitor().frames();
    // Faults are judged against the frame before. At first, the observers know only that of another trial.
    if (frame > trial.start + 1) look_for_faults();
    findings.discard_after(0);
    if (std::ranges::binary_search(trial.stops, frame)) end_segment();
    if (trial.watches_picture) watch_picture(trial.stops);
    if (trial.goal && result_.find(*trial.goal) != nullptr) break;
  }
  return finish(trial.timeout);
}

TrialResult Runner::run_until(const std::function<bool()>& is_done) {
  const double timeout = Trial().timeout;
  result_ = {};
  begin();
  while (run_frame(timeout)) {
    main_program_.excuse();
    look_for_faults();
    session_.machine().context().findings.discard_after(0);
    if (!is_done()) continue;
    end_segment();
    break;
  }
  return finish(timeout);
}

void Runner::begin() {
  result_.other_code = std::exchange(segment_, {}).fresh_code;
  start_seconds_ = session_.seconds();
  lost_video_ = false;
  card_commands_ = card_commands(session_.machine());
  registers_.reset();
  memory_.clear();
  for (const AddressRange ram : rams_of(session_.machine())) {
    const std::span<const u8> bytes = session_.machine().bytes_from(ram.base).first(ram.size);
    memory_.insert(memory_.end(), bytes.begin(), bytes.end());
  }
}

bool Runner::run_frame(double timeout) {
  const u64 frame = session_.monitor().frames() + 1;
  line_work_ = 0;
  tightest_ = {};
  session_.run_until(session_.seconds() + timeout, frame);
  if (const std::optional<LineWork>& line = tightest_[1])
    note({Kind::tightest, "", frame, line->name.line, -line->slack()});
  lost_video_ = !session_.ended() && session_.monitor().frames() < frame;
  if (session_.ended() || lost_video_) return false;

  if (const u64 commands = card_commands(session_.machine());
      std::exchange(card_commands_, commands) != commands)
    main_program_.excuse();
  const unsigned busy_lines = main_program_.take_busy_lines();
  // The stretch may begin and end in mid-frame, and its game frame may have begun in the frame before.
  constexpr u64 margin_frames = 3;
  if (const unsigned lines = session_.monitor().last_frame().mode.lines; busy_lines > lines)
    note({Kind::overrun, "", frame, 0, busy_lines, busy_lines / lines + margin_frames});
  segment_.busy_lines = std::max(segment_.busy_lines, busy_lines);
  segment_.line_work = std::max(segment_.line_work, line_work_);
  return true;
}

void Runner::line_timed(const LineWork& work) {
  const LineName& name = work.name;
  std::optional<LineWork>& tightest = tightest_[name.in_picture ? 1 : 0];
  if (!tightest || work.slack() < tightest->slack()) tightest = work;
  line_work_ += work.cycles;
  // Lines that the user has asked to ignore are not worth making tighter.
  if (!name.in_picture || session_.monitor().frames() + 1 < session_.options().first_frame) return;
  constexpr unsigned lines_a_part = 64;
  i64& slack = segment_.slack[(name.line / lines_a_part * 2 + name.line % 2) % Segment::bands];
  slack = std::min(slack, work.slack());
}

void Runner::look_for_faults() {
  const bool is_unfinished = session_.ended() || lost_video_;
  const u64 frame = session_.monitor().frames() + (is_unfinished ? 1 : 0);
  for (const Finding& finding : session_.findings()) {
    if (finding.severity == Finding::Severity::hazard) note({Kind::hazard, finding.message, frame});
  }
  const auto& [blanking, picture] = tightest_;
  if (!is_unfinished && !session_.timing().last_misses().empty() && blanking &&
      (!picture || picture->slack() >= 0))
    note({Kind::blanking_miss, "", frame, blanking->name.line, -blanking->slack()});
}

void Runner::watch_picture(const std::vector<u64>& stops) {
  const u64 frame = session_.monitor().frames();
  if (stops.size() < 2 || (frame != stops.back() && frame != stops.end()[-2])) return;
  std::vector<u16> picture = sent_picture(session_.monitor().last_frame()).levels;
  result_.is_still = frame == stops.back() && picture == picture_;
  picture_ = std::move(picture);
}

void Runner::end_segment() {
  compare_memory();
  segment_.frame = session_.monitor().frames();
  segment_.state = save();
  result_.segments.push_back(std::exchange(segment_, {}));
}

void Runner::compare_memory() {
  // What lies below the main program's stack pointer is left over from handlers and finished calls.
  constexpr u32 litter_bytes = 1024;
  const AddressRange litter{main_program_.stack_pointer() - litter_bytes, litter_bytes};
  u32 index = 0;
  for (const AddressRange ram : rams_of(session_.machine())) {
    list_changes(memory_.data() + index, session_.machine().bytes_from(ram.base).first(ram.size), index,
                 segment_.changes);
    std::erase_if(segment_.changes, [&](const ByteChange& change) {
      return change.index >= index && litter.holds(ram.base + change.index - index);
    });
    index += ram.size;
  }
  // The main loop may keep its variables in registers for good.
  if (!registers_) registers_ = main_program_.first_registers();
  const auto now = std::bit_cast<std::array<u8, sizeof(MainProgram::Values)>>(main_program_.registers());
  list_changes(reinterpret_cast<u8*>(registers_->data()), now, index, segment_.changes);
}

TrialResult Runner::finish(double timeout) {
  Machine& machine = session_.machine();
  // A fault is a crash only once its handler has had the time to return.
  const double deadline = session_.seconds() + 2 * CrashWatch::fault_seconds;
  while (machine.fault() && !lost_video_ && session_.seconds() < deadline && run_frame(timeout))
    look_for_faults();

  const u64 frame = session_.monitor().frames() + 1;
  if (const std::optional<Crash>& crash = session_.watch().crash()) {
    note({Kind::crash, crash->die_codes.empty() ? fmt::format("{:#x}", crash->pc) : crash->cause, frame});
  } else if (machine.exit_code().value_or(0) != 0) {
    note({Kind::crash, "exit", frame});
  } else if (lost_video_) {
    note({Kind::no_video, "", frame});
  }
  if (session_.ended() || lost_video_) look_for_faults();
  const std::vector<u32> rest = std::exchange(segment_, {}).fresh_code;
  result_.other_code.insert(result_.other_code.end(), rest.begin(), rest.end());
  result_.seconds = session_.seconds() - start_seconds_;
  return std::move(result_);
}

void Runner::note(Sighting sighting) {
  if (sighting.kind > Kind::no_video && sighting.frame < session_.options().first_frame) return;
  const auto known =
      std::ranges::find_if(result_.sightings, [&](const Sighting& other) { return other.is_like(sighting); });
  if (known == result_.sightings.end()) {
    result_.sightings.push_back(std::move(sighting));
  } else if (sighting.severity > known->severity) {
    *known = std::move(sighting);
  }
}

}  // namespace beamsim::explore
