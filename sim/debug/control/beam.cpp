#include "sim/debug/control/beam.hpp"

#include <algorithm>

namespace beamsim {
namespace {

/// Calls `visit` with each known pass, in order.
template <class Visit>
void for_each_pass(const BeamPasses& passes, Visit visit) {
  const VideoMode& mode = passes.monitor.last_frame().mode;
  for (const VideoFrame* frame : {&passes.monitor.last_frame(), passes.monitor.frame_in_progress()}) {
    if (frame == nullptr) continue;
    if (!passes.line) {
      for (const Cycle start : frame->line_starts) visit(start + passes.cycle);
    } else if (*passes.line < mode.lines) {
      const size_t index = (mode.top + *passes.line) % mode.lines;
      if (index < frame->line_starts.size()) visit(frame->line_starts[index] + passes.cycle);
    }
  }
}

}  // namespace

std::optional<BeamPosition> beam_position(const Monitor& monitor, Cycle now) {
  const VideoMode& mode = monitor.last_frame().mode;
  const VideoFrame* frame = monitor.frame_in_progress();
  if (frame == nullptr || mode.lines == 0) return std::nullopt;
  const Cycle into_line = now - monitor.last_hsync();
  if (into_line > Cycle{mode.line_cycles} * 2) return std::nullopt;
  // Vertical sync comes in the middle of a line, which counts as the last of the frame before.
  const size_t index = frame->line_starts.size() + mode.lines - 1;
  return BeamPosition{static_cast<unsigned>((index + mode.lines - mode.top) % mode.lines),
                      static_cast<u32>(into_line)};
}

Cycle BeamPasses::after(Cycle time, Cycle now) const {
  Cycle first = never;
  for_each_pass(*this, [&](Cycle pass) {
    if (pass > time) first = std::min(first, pass);
  });
  const std::optional<BeamPosition> beam = beam_position(monitor, now);
  if (first != never || !beam) return first;

  const VideoMode& mode = monitor.last_frame().mode;
  if (line && *line >= mode.lines) return never;
  const unsigned lines_ahead = line ? (*line + mode.lines - beam->line - 1) % mode.lines + 1 : 1;
  const Cycle forecast = monitor.last_hsync() + Cycle{lines_ahead} * mode.line_cycles + cycle;
  return forecast > now ? forecast : never;
}

std::optional<Cycle> BeamPasses::before(Cycle time) const {
  std::optional<Cycle> last;
  for_each_pass(*this, [&](Cycle pass) {
    if (pass < time) last = pass;
  });
  return last;
}

}  // namespace beamsim
