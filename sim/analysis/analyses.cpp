#include "sim/analysis/analyses.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "sim/analysis/profile/function_finder.hpp"
#include "sim/analysis/profile/profiler.hpp"
#include "sim/machine/boards/console.hpp"

namespace beamsim {
namespace {

/// With a boot loader, symbols ask the machine whether their program is loaded. The copy keeps the answer.
Image detached_copy(Image image) {
  const MemoryMap memory = image.memory_map();
  const bool in_ram = image.symbols.covers(memory.sram.base);
  const bool in_flash = image.symbols.covers(memory.flash.base);
  image.symbols.restrict_to([=](u32 address) { return memory.is_ram(address) ? in_ram : in_flash; });
  return image;
}

RunResult::Timing timing_result(const LineTiming& timing) {
  RunResult::Timing result{.mode = timing.mode(),
                           .picture_budget = timing.picture_budget(),
                           .line_count = static_cast<unsigned>(timing.lines().size()),
                           .tightest = timing.tightest(),
                           .misses = timing.misses(),
                           .blanking_overruns = timing.blanking_overruns(),
                           .damaged_lines = timing.damaged_lines()};
  for (unsigned number = 0; number < result.line_count; ++number) {
    const LineTiming::Line& line = timing.lines()[number];
    if (line.work.count != 0)
      result.lines.push_back({timing.name_of(number), line.work, line.worst_frame, line.budget, line.misses});
  }
  return result;
}

RunResult::Video video_result(const Monitor& monitor, const LineTiming& timing, PictureKind kind) {
  const VideoMode& mode = monitor.last_frame().mode;
  RunResult::Video video{.frame = monitor.frames(),
                         .mode = mode,
                         .steady_mode = mode,
                         .picture_kind = kind,
                         .picture = monitor.picture(kind)};
  if (mode == timing.mode()) video.steady_mode.height -= timing.stretch();
  const std::vector<Rgb>& pixels = video.picture.pixels;
  video.hash = fmt::format("{:016x}", XXH64(pixels.data(), pixels.size() * sizeof(Rgb), 0));
  return video;
}

}  // namespace

LineTiming::Sources timing_sources(Machine& machine, const Image& image) {
  LineTiming::Sources sources{
      .line_interrupt = [&machine] { return machine.console().line_interrupt(); },
      .waking_since = [&machine] { return machine.waking_since(); },
      .video_path = [&machine] { return machine.console().video_path(); },
      .is_software_interrupt = [&machine](unsigned number) { return machine.is_software_interrupt(number); }};
  const Symbols& symbols = image.symbols;
  const std::optional<u32> address = symbols.address_of("vga_line");
  if (const Symbol* variable = address ? symbols.object_at(*address) : nullptr) {
    sources.vga_line = [&machine, &symbols, at = *address, size = std::min(variable->size, 4U)] {
      return symbols.covers(at) ? std::optional(machine.peek_part(at, size)) : std::nullopt;
    };
  }
  return sources;
}

Analyses::Analyses(Machine& machine, const Image& image, u64 first_frame)
    : machine_(machine),
      image_(image),
      first_frame_(first_frame),
      checks_start_(first_frame == 0 ? 0 : never),
      timing_(timing_sources(machine, image), first_frame),
      watch_(machine, image.symbols),
      hazards_(machine, image, timing_),
      pixel_stores_(machine, timing_, first_frame) {
  Monitor& monitor = machine.console().monitor();
  machine.observe(timing_);
  monitor.observe(*this);
  monitor.observe(timing_);
  // These two ask `timing_` about the frame that has just ended, so they come after it.
  monitor.observe(pixel_stores_);
  monitor.observe(hazards_);
}

Analyses::~Analyses() = default;

void Analyses::begin(const std::optional<std::vector<LineAddress>>& blamed_lines) {
  frame_began();  // A state may be in the middle of a frame that counts.
  if (blamed_lines)
    profiler_ = std::make_unique<Profiler>(machine_, timing_, hazards_, first_frame_, *blamed_lines);
  if (blamed_lines && !image_.symbols.has_routines()) functions_ = std::make_unique<FunctionFinder>(machine_);
  if (!blamed_lines) game_watch_.emplace(machine_, first_frame_);
}

void Analyses::resume_elsewhere() {
  watch_.clear_crash();
  pixel_stores_.restart();
}

const Profile::Game& Analyses::game() const { return profiler_ ? profiler_->game() : game_watch_->totals(); }

const std::vector<GameFrameSplitter::Wait>& Analyses::game_waits() const {
  return profiler_ ? profiler_->waits() : game_watch_->waits();
}

void Analyses::frame_began() {
  if (machine_.console().monitor().frame_number() >= first_frame_)
    checks_start_ = std::min(checks_start_, machine_.context().now());
}

RunResult Analyses::result(PictureKind picture) const {
  const Monitor& monitor = machine_.console().monitor();
  const StackRoom& stack = hazards_.stack();
  RunResult result{
      .image = detached_copy(image_),
      .stack = {stack.limit, stack.top - stack.limit},
      .cycles = machine_.now(),
      .first_frame = first_frame_,
      .end = {.exit_code = machine_.exit_code(), .stuck_pc = watch_.stuck_pc(), .crash = watch_.crash()},
      .no_signal = monitor.no_signal(),
      .timing = timing_result(timing_),
      .hazards = hazards()};
  if (watch_.crash())
    result.end.crashed_in = timing_.frame_and_line_at(watch_.crash()->time, monitor.last_frame());
  if (monitor.frames() > 0) result.video = video_result(monitor, timing_, picture);
  const std::vector<Finding>& findings = machine_.context().findings.all();
  for (size_t i = 0; i < findings.size(); ++i)
    result.findings.push_back({findings[i], hazards_.time_of(i), hazards_.follows_from_miss(i)});
  result.pixel_stores = pixel_stores_.spacing();
  result.game = game();
  if (functions_) result.image.symbols.set_recovered_functions(functions_->functions());
  if (profiler_) result.profile = profiler_->profile(result.image.symbols);
  return result;
}

}  // namespace beamsim
