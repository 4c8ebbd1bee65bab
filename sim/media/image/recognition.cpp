#include "sim/media/image/recognition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/user_error.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {
namespace {

constexpr Cycle trial_cycles = 100'000'000;
constexpr Cycle cycles_between_looks = 100'000;
/// Firmware sets its pins up in any order, so it gets this long to show itself as one for the trial's board.
constexpr Cycle confirming_cycles = 5'000'000;

struct Trial {
  const Board* video_of = nullptr;
  bool faulted = false;
};

/// Runs the image on its board, whose chip has all that others of its family have, and watches its pins.
Trial try_out(const Image& image) {
  Machine machine(image);
  const auto has_video = [&](const Board* board) {
    return board->outline().processor == image.board->outline().processor &&
           machine.console().has_set_up_video_of(*board);
  };
  Trial trial;
  Cycle end = trial_cycles;
  while (machine.now() < end && !machine.exit_code() && !machine.locked_up() &&
         trial.video_of != image.board) {
    machine.run_until(machine.now() + cycles_between_looks);
    trial.faulted |= machine.fault() || machine.locked_up();
    const auto* match = std::ranges::find_if(boards::all, has_video);
    if (match == boards::all.end()) continue;
    if (trial.video_of == nullptr) end = machine.now() + confirming_cycles;
    trial.video_of = *match;
  }
  return trial;
}

/// The first segment that lies outside the board's memories, or null.
const Image::Segment* misfit(const Image& image) {
  const auto found = std::ranges::find_if(image.segments, [&](const Image::Segment& segment) {
    const auto memory = image.memory_map().holding(segment.address);
    return !memory || !memory->holds(segment.address, segment.bytes.size());
  });
  return found != image.segments.end() ? &*found : nullptr;
}

/// A program that is linked at address 0 suits either family of chips, so it is tried on both.
std::optional<Image> as_usvc_program(Image image, const Trial& on_bitbox) {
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
  if (misfit(image) != nullptr) return std::nullopt;
  const Trial trial = try_out(image);
  const bool runs_better = trial.video_of != nullptr || (on_bitbox.faulted && !trial.faulted);
  return runs_better ? std::optional(std::move(image)) : std::nullopt;
}

Image recognise(Image image) {
  // Anywhere but at the foot of flash, a program is for the board whose boot loader starts it there.
  if (image.vector_table != image.memory_map().flash.base) return image;
  const Trial trial = try_out(image);
  if (std::optional<Image> other = as_usvc_program(image, trial)) return std::move(*other);
  if (trial.video_of != nullptr) image.board = trial.video_of;
  return image;
}

}  // namespace

Image load_for_board(const std::string& path, const LoadOptions& options) {
  Image image = load_image(path, options);
  if (options.board == nullptr) image = recognise(std::move(image));
  if (const Image::Segment* segment = misfit(image)) {
    throw UserError(
        fmt::format("{}: does not fit the {}: it has {} bytes at {:#010x}. --board chooses another console",
                    path, image.board->name, segment->bytes.size(), segment->address));
  }
  return image;
}

}  // namespace beamsim
