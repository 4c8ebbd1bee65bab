#include "debugger_ui/control/focus.hpp"

#include <algorithm>
#include <utility>

#include "debugger_ui/control/player.hpp"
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
  const FrameRecord* frame = record();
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
  const bool stopped = stops_seen_ != player_.stops();
  debugger_revision_ = debugger.revision();
  stops_seen_ = player_.stops();
  if (player_.playing()) {
    mid_frame_ = frame_is_fresh_ = false;
    pixel.reset();
  } else if (stopped) {
    follow_stop();
  } else if (changed && player_.halted()) {
    frame_is_fresh_ = false;  // The machine has been edited.
  }
}

void Focus::follow_stop() {
  Session& session = player_.session();
  const VideoFrame* in_progress = session.monitor().frame_in_progress();
  mid_frame_ = in_progress != nullptr && !in_progress->line_starts.empty() && player_.debugger().beam();
  if (mid_frame_) chosen_line_.reset();
  const std::optional<Segment> wanted = segment(mid_frame_);
  frame_is_fresh_ &= frame_ && wanted && frame_->start == wanted->start;
  code.show(session.machine().reg(15));
  pixel.reset();
}

std::optional<Focus::Segment> Focus::segment(bool in_progress) {
  const u64 complete = player_.session().monitor().frames();
  if (const FrameRecord* known = player_.debugger().frame(complete + (in_progress ? 1 : 0)))
    return Segment{known->start, known->end};
  const FrameRecord* last = player_.debugger().frame(complete);
  if (last == nullptr) return std::nullopt;
  return Segment{last->end, 2 * last->end - last->start};
}

const FrameRecord* Focus::record() {
  const u64 complete = player_.session().monitor().frames();
  const FrameRecord* next = mid_frame_ ? player_.debugger().frame(complete + 1) : nullptr;
  return next != nullptr ? next : player_.debugger().frame(complete);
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
  surveyed_line_.reset();
  ++frame_revision_;
  if (!frame_) return;

  if (const FrameRecord* timed =
          player_.playing() ? player_.debugger().frame(frame_->video.number) : record())
    worst_line_ = timed->worst_line;
  if (code.address == 0 && !frame_->spans.empty()) {
    // The first code to show is what draws the lines.
    const auto drawing = [&](const FrameSurvey::Span& span) {
      return span.exception == frame_->line_exception ? span.end - span.start : 0;
    };
    const u32 function = std::ranges::max_element(frame_->spans, {}, drawing)->function;
    code.show(function != 0 ? function : player_.session().machine().reg(15));
  }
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
    ++line_revision_;
  }
  return line_ ? &*line_ : nullptr;
}

const FrameSurvey::Costs& Focus::costs() {
  static const FrameSurvey::Costs none;
  if (costs_of_line) return line() != nullptr ? line_->costs : none;
  return frame() != nullptr ? frame_->costs : none;
}

void Focus::pick(unsigned column, unsigned line, bool of_frame_in_progress) {
  std::optional<FrameSurvey> other;
  if (const auto wanted = segment(false); wanted && of_frame_in_progress != mid_frame_)
    other = surveyor_->survey(wanted->start, wanted->end);
  const FrameSurvey* survey = other ? &*other : frame();
  if (survey == nullptr || column >= survey->picture.width || line >= survey->picture.height) return;
  pixel = {column, line, trace_pixel(player_.debugger(), *survey, column, line)};
  if (pixel->origin.address) memory.show(*pixel->origin.address);
  if (pixel->origin.store) code.show(pixel->origin.store->pc);
}

}  // namespace beamsim::ui
