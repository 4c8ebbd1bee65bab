#include "peripherals/devices/video_frame.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/most_common.hpp"
#include "peripherals/devices/sent_picture.hpp"

namespace beamsim {
namespace {

using Run = PortTrace::Run;

/// With fewer writes than this, a line is painted in bands and has no pixel clock to find.
constexpr u32 clocked_writes = 64;
/// This many lines with a pixel clock give the mode its pixels, however many others are painted in bands.
constexpr std::ptrdiff_t clocked_lines = 8;
constexpr unsigned banded_columns = 640;
constexpr unsigned max_pixels = 2048;

/// The line before may end a little late, within this line's sync pulse. Those writes are not seen.
std::span<const Run> without_spill(std::span<const Run> runs, Cycle from, Cycle to) {
  if (runs.empty() || runs.front().first >= from) return runs;
  const Cycle sync_end = from + (to - from) / 16;
  const auto rest = std::ranges::lower_bound(runs, sync_end, {}, &Run::last);
  return rest == runs.end() || rest->first >= sync_end ? std::span(rest, runs.end()) : runs;
}

/// `runs` holds every run with a write between `from` and `to`.
Burst find_burst(std::span<const Run> runs, Cycle from, Cycle to) {
  if (runs.empty()) return {};
  // Only the first and the last can reach beyond the line.
  const Run front = runs.front().within(from, to);
  const Run back = runs.back().within(from, to);
  const auto part = [&](size_t i) -> const Run& {
    return i == 0 ? front : i + 1 == runs.size() ? back : runs[i];
  };
  u32 writes = 0;
  const Run* longest = &front;
  for (size_t i = 0; i < runs.size(); ++i) {
    writes += part(i).count;
    if (part(i).count > longest->count) longest = &part(i);
  }
  if (writes < 2) return {};

  // The burst goes from the first pair of writes that are about a pixel apart to the last such pair.
  const Cycle widest_gap = writes < clocked_writes ? to - from : longest->period + longest->period / 2 + 1;
  struct Write {
    Cycle time = never;
    u32 index = 0;
  };
  Write first;
  Write last;
  Write previous;
  const auto join = [&](Write earlier, Write later, Cycle gap) {
    if (earlier.time == never || gap > widest_gap) return;
    if (first.time == never) first = earlier;
    last = later;
  };
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = part(i);
    if (run.count == 0) continue;
    const Write head{run.first, run.index};
    join(previous, head, head.time - previous.time);
    previous = {run.last(), run.index + run.count - 1};
    if (run.count > 1) join(head, previous, run.period);
  }
  if (first.time == last.time) return {};
  return {last.index - first.index + 1, static_cast<u32>(first.time - from),
          static_cast<u32>(last.time - first.time), longest->period};
}

}  // namespace

bool VideoMode::is_clocked() const { return burst.writes >= clocked_writes; }

unsigned VideoMode::pixels() const {
  if (!is_clocked()) return burst.writes == 0 ? 0 : banded_columns;
  // The last write closes the line. But real widths are multiples of 8, and some firmware closes a line
  // with up to four writes, or too late to be part of the burst.
  const u32 beyond_multiple = burst.writes % 8;
  return std::min(max_pixels, burst.writes - (beyond_multiple <= 4 ? beyond_multiple : 1));
}

double VideoMode::pitch() const {
  const double span = burst.span;
  if (!is_clocked() || burst.writes > max_pixels + 1) return span / std::max(pixels(), 1U);
  const double gaps = burst.writes - 1;
  // Jitter on the first or last write must not stretch the whole line.
  return std::abs(span - gaps * burst.period) < burst.period ? burst.period : span / gaps;
}

bool VideoMode::has_own_clock(const Burst& line) const {
  const auto is_near = [&](u32 one, u32 other) {
    return 16 * (std::max(one, other) - std::min(one, other)) <= burst.span;
  };
  const bool is_even = line.span / std::max(line.period, 1U) + 1 == line.writes;
  return line.period != burst.period && is_even && is_near(line.origin, burst.origin) &&
         is_near(line.span, burst.span);
}

unsigned VideoMode::repeat() const {
  // The pins do not tell whether lines are doubled. The shape does: take the power of two that comes nearest
  // to 4:3. Beyond the tallest mode, a picture has only been stretched by overruns.
  constexpr u32 tallest = 640;
  if (!is_clocked()) return 1;
  const double max_columns = std::min(height, tallest) * 4.0 / 3 * std::numbers::sqrt2;
  unsigned repeat = 1;
  while (pixels() * repeat * 2 < max_columns) repeat *= 2;
  return repeat;
}

void VideoFrame::measure(const VideoMode& previous) {
  const size_t lines = line_starts.size();
  bursts.resize(lines);
  const std::span<const Run> runs = colour.runs();
  auto first_run = runs.begin();
  for (size_t i = 0; i < lines; ++i) {
    const Cycle from = line_starts[i];
    const Cycle to = i + 1 < lines ? line_starts[i + 1] : end;
    while (first_run != runs.end() && first_run->last() < from) ++first_run;
    auto end_run = first_run;
    while (end_run != runs.end() && end_run->first < to) ++end_run;
    bursts[i] = find_burst(without_spill({first_run, end_run}, from, to), from, to);
  }

  const auto length = [&](size_t i) { return static_cast<u32>(line_starts[i] - line_starts[i - 1]); };
  const auto is_clocked = [](const Burst& burst) { return burst.writes >= clocked_writes; };
  const u32 min_writes = std::ranges::count_if(bursts, is_clocked) >= clocked_lines ? clocked_writes : 1;
  const auto has_writes = [&](const Burst& burst) { return burst.writes >= min_writes; };
  mode = previous;
  mode.lines = static_cast<u32>(lines);
  mode.line_cycles = most_common(
      std::views::iota(std::min<size_t>(lines, 1), lines) | std::views::transform(length), mode.line_cycles);
  mode.burst = most_common(bursts | std::views::filter(has_writes), mode.burst);
  if (width_step != 0 && mode.is_clocked()) {
    const u32 pixels = (mode.burst.writes + width_step / 2) / width_step * width_step;
    mode.burst.writes = pixels + 1;
    mode.burst.span = pixels * mode.burst.period;
  }

  // A few writes in blanking, to make sure of black, are not pixels.
  const u32 fewest = mode.is_clocked() ? 8 : 2;
  const auto has_pixels = [&](const Burst& burst) {
    return burst.writes >= fewest || mode.has_own_clock(burst);
  };
  if (const auto first = std::ranges::find_if(bursts, has_pixels); first != bursts.end()) {
    mode.top = static_cast<u32>(first - bursts.begin());
    mode.height = static_cast<u32>(std::find_if(bursts.rbegin(), bursts.rend(), has_pixels).base() - first);
  }
}

LineDamage VideoFrame::damage(size_t index) const {
  using enum LineDamage::Kind;
  if (index >= bursts.size() || !is_picture_line(index) || bursts[index] == mode.burst) return {};
  const Burst& burst = bursts[index];
  if (burst.writes == 0) return {black};
  if (mode.has_own_clock(burst)) return {};
  // A line is sampled in the middle of each pixel, so less than half a pixel does not show.
  const double pitch = mode.pitch();
  const auto columns = [&](double cycles) {
    return static_cast<int>(std::ceil(cycles / pitch - 0.5)) * static_cast<int>(mode.repeat());
  };
  const double delay = static_cast<double>(burst.origin) - mode.burst.origin;
  const double stall = mode.is_clocked() ? burst.span - pitch * (burst.writes - 1) : 0;
  // A line with a long gap is torn. It may show the rest of the line before, then the gap, then its own
  // pixels.
  if (stall >= 2 * pitch) return {torn};
  if (columns(delay) != 0) return {shifted, columns(delay)};
  const int reach = columns(delay + burst.span);
  // A rounded width may count one pixel more than a whole line stores.
  const unsigned tolerance = width_step != 0 ? 2 : 1;
  if (reach < static_cast<int>(mode.width() - tolerance * mode.repeat())) return {cut, reach};
  return {columns(delay + stall) != 0 ? torn : none};
}

std::vector<u16> VideoFrame::levels() const {
  const size_t width = mode.pixels();
  const double pitch = mode.pitch();
  std::vector<u16> all(width * mode.height);
  for (size_t i = mode.top; is_picture_line(i) && i < line_starts.size(); ++i) {
    colour.sample(static_cast<double>(line_starts[i] + mode.burst.origin) + pitch / 2, pitch,
                  std::span(all).subspan((i - mode.top) * width, width));
  }
  return all;
}

Picture VideoFrame::picture(const ColourMap& colours, PictureKind kind) const {
  const auto [shape, pixels] = kind == PictureKind::sent ? sent_picture(*this) : SentPicture{mode, levels()};
  Picture picture{shape.width(), shape.height};
  picture.pixels.resize(size_t{picture.width} * picture.height);
  const unsigned repeat = shape.repeat();
  auto out = picture.pixels.begin();
  for (const u16 pixel : pixels) out = std::fill_n(out, repeat, colours(pixel));
  return picture;
}

void VideoFrame::serialize(Archive& archive) { archive(number, end, line_starts, colour, mode, bursts); }

}  // namespace beamsim
