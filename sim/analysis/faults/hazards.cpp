#include "sim/analysis/faults/hazards.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

/// A null pointer, plus the offset of a member or an index.
constexpr Watchpoint null_page{.size = 4096, .loads = true, .stores = true, .is_passive = true};
/// In bytes. With less room than this, the next interrupt's frame would cross the stack's limit.
constexpr u32 stack_guard = 64;
/// A handler that starts later than this was held up. Entry and the longest instruction take about 12 cycles
/// each.
constexpr Cycle usual_latency = 64;
constexpr unsigned stacked_pc = 6;
constexpr unsigned stacked_xpsr = 7;

/// The vector table of the program that the symbols describe, and not that of a boot loader before it.
u32 program_vectors(const Image& image) {
  const u32 reset = image.memory_map().without_alias(image.word_at(image.vector_table + 4).value_or(0));
  const u32 after_loader = image.board->program_start();
  const bool starts_in_loader = image.board->loader.holds(image.vector_table) && !image.symbols.empty() &&
                                image.symbols.function_at(reset) == nullptr && image.word_at(after_loader);
  return starts_in_loader ? after_loader : image.vector_table;
}

/// A program that is linked at address 0 rightly uses the addresses that a null pointer reaches.
bool is_linked_at_zero(const Image& image) {
  const MemoryMap memories = image.memory_map();
  if (memories.flash.base == 0) return image.vector_table < null_page.size;
  return memories.is_at_zero(image.word_at(image.vector_table + 4).value_or(0));
}

StackRoom find_stack(const Image& image) {
  StackRoom room{.top = image.word_at(program_vectors(image)).value_or(0)};
  room.memory = image.memory_map().holding(room.top - 1).value_or(NamedRange{{room.top, 0}});
  room.limit = room.memory.base;
  for (const Symbol& object : image.symbols.objects()) {
    // The stack may be a variable itself.
    if (object.address < room.limit || object.address + object.size >= room.top - stack_guard) continue;
    room.limit = object.address + object.size;
    room.neighbour = &object;
  }
  return room;
}

/// The first byte of RAM that a program in flash gets from its file, other than a zero. A console is only
/// ever given the flash.
std::optional<u32> preset_ram(const Image& image) {
  if (image.memory_map().is_ram(image.vector_table)) return std::nullopt;
  for (const auto& [address, bytes] : image.segments) {
    const auto preset = std::ranges::find_if(bytes, std::identity{});
    if (image.memory_map().is_ram(address) && preset != bytes.end())
      return address + (preset - bytes.begin());
  }
  return std::nullopt;
}

/// Some kernels save time by leaving every second line black.
bool skips_lines(const VideoFrame& frame) {
  const auto sent = std::ranges::count_if(frame.bursts, [](const Burst& burst) { return burst.writes != 0; });
  return 3 * sent <= 2 * i64{frame.mode.height};
}

}  // namespace

Hazards::Hazards(Machine& machine, const Image& image, const LineTiming& timing)
    : CallFollower(machine),
      machine_(machine),
      findings_(machine.context().findings),
      symbols_(image.symbols),
      timing_(timing),
      stack_(find_stack(image)),
      vector_reads_(machine) {
  machine.observe(*this);
  if (!is_linked_at_zero(image)) {
    has_null_page_ = true;
    watch_null_page();
    machine.add_watchpoint(VectorReads::vtor);
  }
  if (stack_.neighbour != nullptr) {
    machine.add_watchpoint({stack_.limit, stack_guard, false, true});
    machine.watch_stack_frames({{stack_.memory.base, stack_.limit - stack_.memory.base}, stack_guard});
  }
  if (const std::optional<u32> address = preset_ram(image)) {
    // It is polled, so that it also fails a check that starts later.
    findings_.add_check([&findings = findings_, address] {
      findings.hazard(
          "preset-ram",
          "the file puts data straight into RAM, which flashing cannot do: give that section a load "
          "address in flash, and copy it in the start-up code",
          address);
    });
    findings_.poll();
  }
}

/// Firmware that maps RAM at 0 keeps variables there, and watching them would be slow.
void Hazards::watch_null_page() {
  const bool wanted = has_null_page_ && machine_.has_flash_at_zero();
  if (wanted == std::exchange(watching_null_page_, wanted)) return;
  if (wanted) return machine_.add_watchpoint(null_page);
  machine_.remove_watchpoint(null_page);
}

void Hazards::system_reset() {
  CallFollower::system_reset();
  watch_null_page();
}

void Hazards::frame_passed_stack_limit(u32 address) { report_stack(address, machine_.now()); }

void Hazards::watchpoint_reached(u32 address, u32 size, bool is_store) {
  const u32 here = machine_.reg(pc);
  if (VectorReads::vtor.sees(address, size, is_store)) {
    vector_reads_.follow_vtor();
  } else if (Watchpoint{stack_.limit, stack_guard, false, true}.sees(address, size, is_store)) {
    const bool is_on_stack = address + size >= machine_.reg(sp) && stack_.may_hold(machine_.reg(sp));
    if (is_on_stack && !machine_.registers().process_stack) report_stack(here, machine_.now());
  }
}

void Hazards::accessed(const WatchedAccess& access) {
  if (!null_page.sees(access.address, access.size, access.is_store)) return;
  // Firmware that maps other memory there, or runs there, means to use it.
  if (!machine_.has_flash_at_zero() || machine_.memory_map().without_alias(access.pc) != access.pc) return;
  if (!access.is_store && vector_reads_.take_load(access)) return;
  findings_.hazard_at({.pc = access.pc, .time = access.time, .address = access.address}, "null-pointer",
                      null_message(access));
}

/// The bug is harmless on the chip, so a game may do this millions of times a second.
const std::string& Hazards::null_message(const WatchedAccess& access) {
  std::string& message = null_messages_[{access.pc, access.is_store, symbols_.covers(access.pc)}];
  if (!message.empty()) return message;
  const Symbol* function = symbols_.function_at(access.pc);
  message =
      fmt::format("{} {}", function != nullptr ? function->name : "the firmware",
                  access.is_store ? "wrote through a null pointer; address 0 is flash, so the write is lost"
                                  : "read through a null pointer; address 0 is flash, so it got no fault");
  return message;
}

void Hazards::check_stack(u32 pointer, u32 place, Cycle time) {
  if (pointer < stack_.limit && stack_.may_hold(pointer)) report_stack(place, time);
}

void Hazards::report_stack(u32 place, Cycle time) {
  if (stack_.neighbour == nullptr || !symbols_.covers(stack_.neighbour->address)) return;
  findings_.hazard_at(
      {.pc = place, .time = time, .address = stack_.neighbour->address}, "stack-overflow",
      fmt::format("the stack ran into `{}`, having used up its {}: make large local variables "
                  "static, or move data out of its way",
                  stack_.neighbour->name, describe_size(stack_.top - stack_.limit)));
}

/// Reads a word of the exception frame. Call it only as a handler starts.
u32 Hazards::interrupted(unsigned stacked_word) const {
  const Registers& registers = machine_.registers();
  const bool on_process_stack = bit(registers.r[lr], 2);
  return machine_.peek(registers.stack_pointer(on_process_stack) + 4 * stacked_word).value_or(0);
}

void Hazards::call_started(const HandlerCall& call) {
  if (machine_.reg(sp) < stack_.limit) check_stack(machine_.reg(sp), interrupted(stacked_pc), call.started);
  if (call.exception != timing_.interrupt()) return;
  if (line_calls_.size() < Monitor::max_lines) line_calls_.push_back(call.raised);
  if (call.started - call.raised <= usual_latency) {
    blocker_ = Blocker{};
  } else if (call.started - last_return_time_ <= usual_latency) {  // It was tail-chained to another handler.
    blocker_ = {last_returned_, machine_.handler_of(last_returned_), false};
  } else {
    blocker_ = {bits(interrupted(stacked_xpsr), 8, 0), interrupted(stacked_pc), true};
  }
  check_for_lost_sync(call, *blocker_);
}

/// A frame without vertical sync is never timed, so the longest hold-ups of all would be no misses.
void Hazards::check_for_lost_sync(const HandlerCall& call, const Blocker& blocker) {
  const Monitor& monitor = machine_.console().monitor();
  const VideoMode& mode = timing_.mode();
  const bool lost_sync = monitor.frames() > 0 && monitor.frame_in_progress() == nullptr;
  if (!lost_sync || blocker.exception == call.exception || mode.lines == 0 ||
      call.started - call.raised < Cycle{mode.lines} * mode.line_cycles) {
    return;
  }
  findings_.hazard_at({.pc = blocker.pc, .time = call.started}, "sync-lost",
                      "the line interrupt was held up for several frames, so the monitor lost the picture: "
                      "leave it enabled and unmasked during long work");
}

void Hazards::call_ended(const HandlerCall& call) {
  if (call.exception != timing_.interrupt() || !blocker_) return;
  const bool notable = blocker_->pc != 0 || call.ended - call.raised > timing_.mode().line_cycles;
  if (notable && delays_.size() < Monitor::max_lines) delays_.push_back({call, *blocker_});
  blocker_.reset();
}

/// A handler that was already running when a state was loaded can hold the line interrupt up too.
void Hazards::exception_returned(unsigned number, Cycle time) {
  last_returned_ = number;
  last_return_time_ = time;
  CallFollower::exception_returned(number, time);
}

void Hazards::time_jumped() {
  system_reset();
  line_calls_.clear();
  seen_.resize(std::min(seen_.size(), findings_.all().size()));
  std::erase_if(delays_, [&](const Delay& delay) { return delay.ended > machine_.now(); });
  findings_.poll();
}

void Hazards::frame_began() {
  watch_null_page();
  delays_.clear();
  line_calls_.clear();
  findings_.poll();
}

/// Whether `time` lies in the call of the line interrupt that follows one which missed its deadline.
bool Hazards::is_after_overrun(Cycle time) const {
  const Cycle line_cycles = timing_.mode().line_cycles;
  return std::ranges::any_of(delays_, [&](const Delay& delay) {
    return delay.ended - delay.raised > line_cycles && time - delay.ended < line_cycles;
  });
}

void Hazards::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete) return;
  // While the mode is changing, the most common line is no measure of the others.
  const bool steady =
      usual_line_ == frame.mode.burst && !line_calls_.empty() && timing_.video_path().has_pixel_dma;
  // What late work does after it was handed on is reported with its miss.
  const bool is_explained = timing_.exception() != timing_.interrupt() && !timing_.last_misses().empty();
  usual_line_ = frame.mode.burst;
  const sd::Card* card = machine_.console().card();
  const u64 commands = card != nullptr ? card->activity().commands : 0;
  using_card_ = card_commands_ != commands;
  card_commands_ = commands;
  for (size_t index = frame.mode.top; steady && !is_explained && frame.is_picture_line(index); ++index) {
    const LineDamage::Kind kind = frame.damage(index).kind;
    if (kind != LineDamage::Kind::none && !(kind == LineDamage::Kind::black && skips_lines(frame)))
      explain_damage(frame, index);
  }
  const std::vector<Finding>& all = findings_.all();
  while (seen_.size() < all.size())
    seen_.push_back({timing_.frame_and_line_at(all[seen_.size()].time, frame)});
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].kind != "dma-not-started") continue;
    // Nothing is timed before the first frame, so a note that began there is judged by a later occurrence.
    const Cycle time = seen_[index].when.frame == 0 ? all[index].last_time : all[index].time;
    seen_[index].follows_from_miss |= is_after_overrun(time);
  }
}

/// A handler that starts the pixels itself is raised just before them. One that only arms them for a timer to
/// start comes before the sync pulse and the back porch, which take more of the line than this.
bool Hazards::handler_starts_pixels(Cycle due, Cycle line_cycles) const {
  const auto next = std::ranges::upper_bound(line_calls_, due);
  return next != line_calls_.begin() && due - next[-1] < line_cycles / 8;
}

void Hazards::explain_damage(const VideoFrame& frame, size_t index) {
  // The SDK's own use of USB and the card costs some lines a few pixels' time. That is no fault of a game's.
  constexpr int min_shift = 8;
  constexpr u32 min_stalled_part = 16;
  constexpr int max_jitter = 32;
  const LineDamage damage = frame.damage(index);
  const Burst& burst = frame.bursts[index];
  const double stall = burst.span - frame.mode.pitch() * (burst.writes - 1.0);
  const bool is_late = damage.kind == LineDamage::Kind::shifted && damage.column >= min_shift;
  const double missing = frame.mode.pitch() * (static_cast<double>(frame.mode.burst.writes) - burst.writes);
  const bool is_starved = (damage.kind == LineDamage::Kind::torn || damage.kind == LineDamage::Kind::cut) &&
                          std::max(stall, missing) * min_stalled_part >= frame.mode.burst.span;
  if (!is_late && !is_starved && damage.kind != LineDamage::Kind::black) return;

  const Cycle line_cycles = frame.mode.line_cycles;
  const Cycle start = frame.line_starts[index];
  const Cycle middle = start + line_cycles / 2;
  FindingPlace place{.pc = machine_.handler_of(timing_.interrupt()), .time = start};
  // A hold-up is the cause only if it is long enough to account for most of the damage. The handler that
  // ends a line's pixels often takes a few cycles from the next line, and does no harm by that.
  const double min_hold_up = (is_late ? damage.column * frame.mode.pitch() : frame.mode.burst.origin) / 2;
  const Blocker* held_up = nullptr;
  for (const Delay& delay : delays_) {
    // The pixels of a late line spill into the next two.
    if (delay.raised > middle || delay.ended + 2 * line_cycles < start) continue;
    // A handler that is too slow by itself is a miss, whatever else delayed it.
    if (delay.ended - delay.started > line_cycles) return;
    if (delay.blocker.pc != 0 && delay.blocker.exception != timing_.interrupt() &&
        static_cast<double>(delay.started - delay.raised) >= min_hold_up) {
      held_up = &delay.blocker;
    } else if (delay.ended - delay.raised > line_cycles && held_up == nullptr) {
      return;  // That is a miss, and is reported as one.
    }
  }
  if (using_card_) {
    findings_.note("card-glitch",
                   "lines were shifted or torn while the SD card was in use, as its driver and its DMA "
                   "compete with the pixels");
  } else if (held_up != nullptr) {
    place.pc = held_up->pc;
    findings_.hazard_at(
        place, "dma-late",
        held_up->masked
            ? fmt::format("the pixel DMA was armed late, as {}{} had masked interrupts: mask only "
                          "those of lower priority, with BASEPRI",
                          held_up->exception == 0 ? "the " : "the handler of ",
                          exception_name(machine_, held_up->exception))
            : fmt::format("the pixel DMA was armed late, as {} held up the line interrupt: give it a "
                          "lower pre-emption priority",
                          exception_name(machine_, held_up->exception)));
  } else if (is_late && damage.column <= max_jitter &&
             handler_starts_pixels(start + frame.mode.burst.origin, line_cycles)) {
    findings_.note_at(
        place, "line-jitter",
        "some lines began a few pixels late, as their handler starts the pixels and its time varies: "
        "run it from RAM, or let the sync timer start the pixel clock");
  } else if (is_late) {
    findings_.hazard_at(
        place, "dma-late",
        "the pixel DMA was armed after the line's first pixel was due: arm it first in the handler");
  } else if (is_starved) {
    findings_.hazard_at(place, "dma-starved",
                        "the pixel DMA fell behind within a line: keep other DMA2 streams and "
                        "slow register accesses out of the picture");
  }
}

FrameAndLine Hazards::time_of(size_t finding) const {
  if (finding < seen_.size()) return seen_[finding].when;
  return timing_.frame_and_line_at(findings_.all().at(finding).time,
                                   machine_.console().monitor().last_frame());
}

}  // namespace beamsim
