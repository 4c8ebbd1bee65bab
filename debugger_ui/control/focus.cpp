#include "debugger_ui/control/focus.hpp"

#include <algorithm>
#include <utility>

#include "debugger_ui/control/player.hpp"
#include "sim/analysis/faults/backtrace.hpp"
#include "sim/session/session.hpp"

namespace beamsim::ui {
namespace {

constexpr double min_survey_period = 0.5;
/// During play, surveys take one part in so many of the host's time.
constexpr double survey_share = 25;

}  // namespace

void Focus::restart() {
  surveyor_.emplace(player_.debugger());
  frame_.reset();
  line_.reset();
  game_frame_.reset();
  surveyed_game_frame_.reset();
  if (std::exchange(sources_session_, player_.sessions_opened()) != player_.sessions_opened())
    sources_.emplace(player_.session().image().symbols);
  pixel.reset();
  code.show(0);
  frame_is_fresh_ = false;
  ++frame_revision_;
}

void Focus::advance() {
  if (!player_.playing()) return drop_survey();
  if (!surveyor_->busy()) {
    if (wants_frame_ && host_seconds() >= next_survey_) begin_survey();
    return;
  }
  constexpr double slice_seconds = 0.002;
  const double began = host_seconds();
  std::optional<FrameSurvey> result;
  while (surveyor_->busy() && host_seconds() < began + slice_seconds) result = surveyor_->advance();
  survey_seconds_ += host_seconds() - began;
  if (surveyor_->busy()) return;
  // A survey that had to translate code, or to search for the main program's wait, is no guide to the next.
  usual_survey_seconds_ = std::min(survey_seconds_, 2 * usual_survey_seconds_);
  next_survey_ = host_seconds() + std::max(min_survey_period, survey_share * usual_survey_seconds_);
  if (result) take_survey(std::move(result));
}

void Focus::begin_survey() {
  const FrameRecord* frame = recorded(false);
  if (frame == nullptr) return;
  // The inspector's replay begins a line or two before its own.
  constexpr Cycle lead_lines = 3;
  const unsigned line = chosen_line_.value_or(frame->worst_line);
  const Cycle line_start = frame->start + (line < frame->lines.size() ? frame->lines[line].start : 0);
  surveyor_->begin(frame->start, frame->end,
                   line_start - std::min(line_start, lead_lines * frame->mode.line_cycles));
  survey_seconds_ = 0;
}

void Focus::update() {
  Debugger& debugger = player_.debugger();
  wants_frame_ = false;
  hovered_line = hovering_line;
  hovering_line.reset();
  const bool changed = debugger_revision_ != debugger.revision();
  // A stop that has already been left again, as on the way to a line, is passed over.
  const bool stopped = player_.halted() && std::exchange(stops_seen_, player_.stops()) != player_.stops();
  debugger_revision_ = debugger.revision();
  if (player_.playing()) {
    mid_frame_ = frame_is_fresh_ = false;
    arrival_ = Arrival::stop;
    surveyed_game_frame_.reset();
    if (scope == Scope::game_frame) scope = Scope::frame;
    pixel.reset();
  } else if (stopped) {
    follow_stop();
  } else if (changed && player_.halted()) {
    frame_is_fresh_ = false;  // The machine has been edited.
  }
}

void Focus::visit(Cycle cycle) {
  player_.go_to(cycle);
  arrival_ = Arrival::visit;
}

void Focus::go_to_line(Cycle start) {
  player_.go_to(start);
  arrival_ = Arrival::line;
}

void Focus::follow_stop() {
  Session& session = player_.session();
  const VideoFrame* in_progress = session.monitor().frame_in_progress();
  mid_frame_ = in_progress != nullptr && !in_progress->line_starts.empty() && player_.debugger().beam();
  const Arrival arrival = std::exchange(arrival_, Arrival::stop);
  if (arrival != Arrival::visit) {
    if (mid_frame_) chosen_line_.reset();
    pixel.reset();
    // The code that has been reached would have no cycles beside it.
    const Scope other = session.machine().active_exception() != 0 ? Scope::game_frame : Scope::line;
    if (scope == other) scope = Scope::frame;
  }
  const std::optional<Segment> wanted = segment(mid_frame_);
  frame_is_fresh_ &= frame_ && wanted && frame_->start == wanted->start;
  // At the edge of a frame or a line the core is in the kernel, which is not what the user has come to see.
  if (arrival == Arrival::line && line_culprit()) {
    show_culprit_source(*line_culprit());
  } else if (!player_.debugger().is_at_frame_edge()) {
    show_own_source();
  }
}

void Focus::show_culprit_source(const Culprit& culprit) {
  const auto is_at_hand = [&](const SourceLine& place) { return sources_->text_of(place) != nullptr; };
  const auto place = std::ranges::find_if(culprit.places, is_at_hand);
  code.show(culprit.visit.pc, place != culprit.places.end() ? std::optional(*place) : std::nullopt);
  scope = Scope::line;
}

/// In a library whose source is not at hand, the line to show is the call that led there.
void Focus::show_own_source() {
  Session& session = player_.session();
  code.show(session.machine().reg(15));
  const std::optional<SourceLine> own = session.image().symbols.line_at(code.address);
  if (own && sources_->text_of(*own) != nullptr) return;
  for (const StackFrame& frame : backtrace(session.machine(), session.image().symbols)) {
    if (frame.interrupted_by != 0) return;
    if (frame.source && sources_->text_of(*frame.source) != nullptr)
      return code.show(code.address, frame.source);
  }
}

std::optional<Focus::Segment> Focus::segment(bool in_progress) {
  const u64 complete = player_.session().monitor().frames();
  if (const FrameRecord* known = player_.debugger().frame(complete + (in_progress ? 1 : 0)))
    return Segment{known->start, known->end};
  const FrameRecord* last = player_.debugger().frame(complete);
  if (last == nullptr) return std::nullopt;
  return Segment{last->end, 2 * last->end - last->start};
}

const FrameRecord* Focus::recorded(bool in_progress) {
  return player_.debugger().frame(player_.session().monitor().frames() + (in_progress ? 1 : 0));
}

const FrameRecord* Focus::record() {
  if (const FrameRecord* known = recorded(mid_frame_); known != nullptr || !mid_frame_) return known;
  if (frame() == nullptr) return recorded(false);
  if (!forecast_) forecast_ = frame_->forecast();
  return &*forecast_;
}

u64 Focus::survey_age() {
  const Cycle now = player_.debugger().now().cycle;
  if (!frame_ || now <= frame_->video.end) return 0;
  return (now - frame_->video.end) / (frame_->lines() * frame_->video.mode.line_cycles);
}

const FrameSurvey* Focus::frame() {
  if (player_.halted() && !frame_is_fresh_) {
    const std::optional<Segment> wanted = segment(mid_frame_);
    take_survey(wanted ? surveyor_->survey(wanted->start, wanted->end) : std::nullopt);
  }
  wants_frame_ = true;
  return frame_ ? &*frame_ : nullptr;
}

void Focus::take_survey(std::optional<FrameSurvey> survey) {
  frame_ = std::move(survey);
  frame_is_fresh_ = !player_.playing();
  forecast_.reset();
  surveyed_line_.reset();
  ++frame_revision_;
  if (!frame_) return;

  if (const FrameRecord* timed =
          player_.playing() ? player_.debugger().frame(frame_->video.number) : record())
    worst_line_ = timed->worst_line;
  if (code.address == 0 || code.serial == suggestion_serial_) suggest_code();
}

/// Until there is other code to show, it is what costs the most, of all that has source. It stays for as long
/// as it is a rival to that. Start-up code is not, and nor is the game's wait once that has been recognised.
void Focus::suggest_code() {
  constexpr Cycle max_lead = 4;
  const std::vector<CallProfile::Row> rows = frame_->profile.by_line();
  const auto costliest = std::ranges::find_if(
      rows, [&](const CallProfile::Row& row) { return sources_->text_of(*row.source) != nullptr; });
  const auto shown = std::ranges::find(costliest, rows.end(), code.source, &CallProfile::Row::source);
  if (shown != rows.end() && max_lead * shown->self >= costliest->self) return;
  if (costliest != rows.end()) {
    code.show(costliest->pc, costliest->source);
  } else if (code.address == 0) {
    code.show(player_.session().machine().reg(15));
  }
  suggestion_serial_ = code.serial;
}

unsigned Focus::line_number() {
  if (chosen_line_) return *chosen_line_;
  const std::optional<BeamPosition> beam = player_.debugger().beam();
  return mid_frame_ && beam ? beam->line : worst_line_;
}

const LineSurvey* Focus::line() {
  if (frame() == nullptr) return nullptr;
  if (surveyed_line_ != line_number() && (player_.playing() || player_.halted())) {
    surveyed_line_ = line_number();
    line_ = survey_line(player_.debugger(), *frame_, frame_->index_of(*surveyed_line_));
    line_culprit_ = {};
    ++detail_revision_;
  }
  return line_ ? &*line_ : nullptr;
}

const std::optional<Culprit>& Focus::line_culprit() {
  if (line() == nullptr) line_culprit_ = {true};
  if (std::exchange(line_culprit_.is_known, true)) return line_culprit_.value;
  // A comparison with other frames would hold the game up.
  const FrameRecord* timed = player_.halted() ? record() : nullptr;
  line_culprit_.value = timed != nullptr
                            ? culprit_of(player_.debugger(), line_->profile, *timed, *surveyed_line_)
                            : find_culprit(line_->profile);
  return line_culprit_.value;
}

const GameFrameProfile* Focus::game_frame() {
  if (player_.playing()) return nullptr;
  const std::deque<GameFrame>& frames = player_.debugger().game_frames();
  auto wanted = std::ranges::upper_bound(frames, player_.debugger().now().cycle, {}, &GameFrame::start);
  if (wanted == frames.begin()) return nullptr;
  if (--wanted; player_.halted() && surveyed_game_frame_ != wanted->start) {
    surveyed_game_frame_ = wanted->start;
    game_frame_ = survey_game_frame(player_.debugger(), *wanted);
    game_culprit_ = {};
    ++detail_revision_;
  }
  return game_frame_ ? &*game_frame_ : nullptr;
}

const std::optional<Culprit>& Focus::game_culprit() {
  if (game_frame() != nullptr && player_.halted() && !std::exchange(game_culprit_.is_known, true))
    game_culprit_.value = culprit_of(player_.debugger(), *game_frame_);
  return game_culprit_.value;
}

const FrameSurvey::Costs& Focus::costs() {
  static const FrameSurvey::Costs none;
  if (scope == Scope::line) return line() != nullptr ? line_->costs : none;
  if (scope == Scope::game_frame) return game_frame() != nullptr ? game_frame_->costs : none;
  return frame() != nullptr ? frame_->costs : none;
}

const CallProfile& Focus::profile() {
  static const CallProfile none;
  if (scope == Scope::line) return line() != nullptr ? line_->profile : none;
  if (scope == Scope::game_frame) return game_frame() != nullptr ? game_frame_->profile : none;
  return frame() != nullptr ? frame_->profile : none;
}

void Focus::pick(unsigned column, unsigned line, bool of_frame_in_progress) {
  std::optional<FrameSurvey> other;
  if (const auto wanted = segment(false); wanted && of_frame_in_progress != mid_frame_)
    other = surveyor_->survey(wanted->start, wanted->end);
  const FrameSurvey* survey = other ? &*other : frame();
  if (survey == nullptr || column >= survey->picture.width || line >= survey->picture.height) return;
  pixel = {column, line, trace_pixel(player_.debugger(), *survey, column, line)};
  if (pixel->origin.store) code.show(pixel->origin.store->pc);
}

}  // namespace beamsim::ui
