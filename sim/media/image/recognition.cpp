#include "sim/media/image/recognition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/machine/boards/board_title.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/boards/file/chips.hpp"
#include "sim/media/boards/find_board.hpp"
#include "sim/media/boards/guess.hpp"

namespace beamsim {
namespace {

constexpr Cycle max_probe_cycles = 100'000'000;
/// Firmware that has given a pin to a timer may still wait for some seconds before it starts its video.
constexpr Cycle max_waiting_cycles = 600'000'000;
constexpr Cycle poll_interval = 100'000;
/// Firmware sets its pins up in any order, so it gets this long to set up video for the probed board too.
constexpr Cycle confirming_cycles = 5'000'000;
/// Enough frames to find the video pins of firmware that has only some of a console's.
constexpr Cycle surveying_cycles = 20'000'000;

struct Probe {
  SharedBoard video_of;  ///< The board whose video pins the firmware has set up.
  std::string guess;     ///< Empty if that is a console.
  std::optional<std::string> other_family;
  bool faulted = false;
};

/// Some firmware starts its video only once a card has answered.
struct BlankCard final : sd::Medium {
  u32 sector_count() const override { return 64 * kib; }
  bool read(u32 /*index*/, sd::Sector& sector) override {
    sector = {};
    return true;
  }
};

/// Firmware for a home-made board may happen to share a console's colour pins and horizontal sync.
bool has_all_of(const Board& console, Machine& machine) {
  if (console.outline().processor != Processor::cortex_m4f) return true;
  const Chip& chip = machine.console().chip();
  const auto [port, pin, mask] = *console.vsync;
  const bool has_vsync = (chip.output_pins(port) & mask) != 0 || chip.timer_interrupt_behind(port, pin);
  // The Bitbox has a kernel with composite sync.
  return (has_vsync || console.name == "bitbox") && suits_crystal(machine);
}

void take_guess(Probe& probe, const Image& image, Machine& machine, const VideoPins& video) {
  const auto [board, account] = guess_board(image, machine, video);
  const SharedBoard& console = probe.video_of;
  const bool agrees = console != nullptr && console->oscillator_hz == board->oscillator_hz &&
                      (!video.vsync || video.vsync == console->vsync);
  if (agrees) return;
  probe.video_of = board;
  probe.guess = account;
}

/// A board on which nearly any firmware for the image's chip can run.
SharedBoard probing_board(const Image& image) {
  auto board = std::make_shared<Board>(*image.board);
  if (board->outline().processor != Processor::cortex_m4f) return board;
  if (likely_chip(image) != "STM32F407") {
    // The STM32F411 has SPI ports and DMA requests that the STM32F405 lacks.
    *board = *boards::named("micro");
    board->chip = &chip_named("STM32F411").microcontroller;
    board->card_slot = boards::named("bitbox")->card_slot;
  }
  board->has_32khz_crystal = true;
  return board;
}

/// Runs the image and watches its pins.
Probe run_probe(Image image) {
  const SharedBoard board = image.board = probing_board(image);
  const bool is_stm32 = board->outline().processor == Processor::cortex_m4f;
  BlankCard card;
  Machine machine(image);
  if (is_stm32) machine.console().insert_card(card);
  PinSurvey survey(machine);
  const auto has_video = [&](const SharedBoard& console) {
    return machine.console().has_set_up_video_of(*console);
  };
  Probe probe;
  Cycle matched_at = never;
  for (Cycle end = max_probe_cycles; machine.now() < end && !machine.exit_code() && !machine.locked_up();) {
    machine.run_until(machine.now() + poll_interval);
    probe.faulted |= machine.fault() || machine.locked_up();
    const auto* match = std::ranges::find_if(boards::consoles(), has_video);
    if (match != boards::consoles().end()) {
      matched_at = std::min(matched_at, machine.now());
      probe.video_of = *match;
      const bool is_certain = has_all_of(**match, machine);
      if (is_certain && probe.video_of->name == board->name) break;
      if (is_certain) survey.stop();
      end = matched_at + (is_certain ? confirming_cycles : surveying_cycles);
    } else if (machine.now() >= end && matched_at == never && survey.has_timer_output()) {
      end = max_waiting_cycles;
    }
    if (const std::optional<VideoPins> video = survey.poll()) {
      take_guess(probe, image, machine, *video);
      break;
    }
  }
  if (probe.video_of != nullptr || !is_stm32) return probe;
  if (const std::optional<VideoPins> video = survey.without_pixels()) {
    take_guess(probe, image, machine, *video);
  } else {
    probe.other_family = other_family(image, machine);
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
  image.board = boards::named("usvc");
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

/// Gives the image the board on which it shows video. Returns false, and leaves the board, if there is none.
bool recognise(Image& image, const std::string& path) {
  const Probe probe = run_probe(image);
  if (std::optional<Image> other = as_usvc_program(image, probe)) {
    image = std::move(*other);
    return true;
  }
  if (probe.other_family) {
    throw UserError(
        fmt::format("{}: seems to be for {}. beamsim has the STM32F401, F405, F407 and F411, and the "
                    "ATSAMD21. --board runs it all the same",
                    path, *probe.other_family));
  }
  if (probe.video_of == nullptr) return false;
  image.board = probe.video_of;
  if (!probe.guess.empty()) {
    image.guess = fmt::format(
        "{}.\n  To correct that, edit the file from 'beamsim board {} > my.toml', and run with --board "
        "my.toml",
        probe.guess, shell_word(path));
  }
  return true;
}

/// A program that only a console's boot loader would start there needs no trial. The Black Pill's usual
/// loader is as large as the Bitbox's, but its chip is another.
bool is_placed_for_console(const Image& image) {
  if (image.vector_table == image.memory_map().flash.base) return false;
  if (image.board->outline().processor != Processor::cortex_m4f ||
      image.memory_map().is_ram(image.vector_table))
    return true;
  return image.vector_table == image.board->program_start() && likely_chip(image) == "STM32F407";
}

}  // namespace

SharedBoard board_for(const std::string& path) {
  Image image = load_image(path);
  if (image.board->outline().processor == Processor::cortex_m4f && !recognise(image, path)) {
    throw UserError(
        fmt::format("{}: no video was found on any pins. Write its board file by hand: "
                    "'beamsim board ub' prints one to start from",
                    path));
  }
  return image.board;
}

Image load_for_board(const std::string& path, LoadOptions options) {
  // The file is read again, so that a window follows its edits.
  if (options.board != nullptr && !options.board->path.empty())
    options.board = read_board_file(options.board->path);
  Image image = load_image(path, options);
  const SharedBoard& saved = options.saved_board;
  if (options.board == nullptr && saved != nullptr &&
      saved->outline().processor == image.board->outline().processor) {
    image.board = saved;
  } else if (options.board == nullptr && !is_placed_for_console(image)) {
    recognise(image, path);
  }
  if (const Image::Segment* segment = segment_outside_memory(image)) {
    throw UserError(
        fmt::format("{}: does not fit {}: it has {} bytes at {:#010x}. --board chooses another board", path,
                    title_of(*image.board), segment->bytes.size(), segment->address));
  }
  return image;
}

}  // namespace beamsim
