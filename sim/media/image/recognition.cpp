#include "sim/media/image/recognition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {
namespace {

constexpr Cycle max_probe_cycles = 100'000'000;
constexpr Cycle poll_interval = 100'000;
/// Firmware sets its pins up in any order, so it gets this long to set up video for the probed board too.
constexpr Cycle confirming_cycles = 5'000'000;

struct Probe {
  const Board* video_of = nullptr;  ///< The board whose video pins the firmware has set up.
  bool faulted = false;
};

/// Runs the image and watches its pins. Its board has the largest chip of its family, so any firmware of that
/// family can run.
Probe run_probe(const Image& image) {
  Machine machine(image);
  const auto has_video = [&](const Board* board) { return machine.console().has_set_up_video_of(*board); };
  Probe probe;
  Cycle end = max_probe_cycles;
  while (machine.now() < end && !machine.exit_code() && !machine.locked_up() &&
         probe.video_of != image.board) {
    machine.run_until(machine.now() + poll_interval);
    probe.faulted |= machine.fault() || machine.locked_up();
    const auto* match = std::ranges::find_if(boards::all, has_video);
    if (match == boards::all.end()) continue;
    if (probe.video_of == nullptr) end = machine.now() + confirming_cycles;
    probe.video_of = *match;
  }
  return probe;
}

/// The first segment that lies outside the board's memories, or null.
const Image::Segment* segment_outside_memory(const Image& image) {
  const auto found = std::ranges::find_if(image.segments, [&](const Image::Segment& segment) {
    const auto memory = image.memory_map().holding(segment.address);
    return !memory || !memory->holds(segment.address, segment.bytes.size());
  });
  return found != image.segments.end() ? &*found : nullptr;
}

/// A program that is linked at address 0 suits either family of chips, so it is tried on both.
std::optional<Image> as_usvc_program(Image image, const Probe& on_bitbox) {
  const MemoryMap linked = image.memory_map();
  if (on_bitbox.video_of != nullptr || !linked.is_at_zero(image.word_at(image.vector_table + 4).value_or(0)))
    return std::nullopt;
  image.board = &boards::usvc;
  image.vector_table -= linked.flash.base;
  for (Image::Segment& segment : image.segments) {
    if (linked.flash.holds(segment.address)) segment.address -= linked.flash.base;
  }
  for (AddressRange& gap : image.gaps) {
    if (linked.flash.holds(gap.base)) gap.base -= linked.flash.base;
  }
  if (segment_outside_memory(image) != nullptr) return std::nullopt;
  const Probe probe = run_probe(image);
  const bool runs_better = probe.video_of != nullptr || (on_bitbox.faulted && !probe.faulted);
  return runs_better ? std::optional(std::move(image)) : std::nullopt;
}

Image recognise(Image image) {
  // A program beyond the start of flash is for the board whose boot loader starts it there.
  if (image.vector_table != image.memory_map().flash.base) return image;
  const Probe probe = run_probe(image);
  if (std::optional<Image> other = as_usvc_program(image, probe)) return std::move(*other);
  if (probe.video_of != nullptr) image.board = probe.video_of;
  return image;
}

}  // namespace

Image load_for_board(const std::string& path, const LoadOptions& options) {
  Image image = load_image(path, options);
  if (options.board == nullptr) image = recognise(std::move(image));
  if (const Image::Segment* segment = segment_outside_memory(image)) {
    throw UserError(
        fmt::format("{}: does not fit the {}: it has {} bytes at {:#010x}. --board chooses another console",
                    path, image.board->name, segment->bytes.size(), segment->address));
  }
  return image;
}

}  // namespace beamsim
