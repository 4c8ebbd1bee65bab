#pragma once

#include <VideoPath.h>

#include "sim/machine/bus/contention.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {

/// The C++ chip and the RTL reference side by side, with one CPU in front of both. An access is made in the
/// cycle in which the reference's bus matrix takes it. Only the reference is clocked: the chip gets its
/// events and nothing else, so that it takes its shortcuts.
class ChipAndReference {
 public:
  ChipAndReference() {
    rig.start_pll();
    rig.clock_everything();
    rig.write(gpioa + afrl, 0x2222);
    rig.write(gpioa + pupdr, 0);
    rig.write(gpioa + moder, 0);
    rtl_.eval();
  }

  Cycle now() const { return rig.now(); }
  bool refilling() const { return rtl_.refilling != 0; }
  bool competitor_busy() const { return rtl_.competitor_busy != 0; }

  void run(Cycle cycles) {
    for (; cycles != 0; --cycles) {
      clock();
      compare_interrupts();
    }
  }
  void write(u32 address, u32 value) {
    reach(address, true, value);
    end_access(rig.chip.write(address, 4, value));
  }
  void write(u32 base, std::initializer_list<std::pair<u32, u32>> values) {
    for (const auto& [offset, value] : values) write(base + offset, value);
  }
  /// Both must agree on the bits in `mask`.
  u32 read(u32 address, u32 mask = ~0U) {
    reach(address, false, 0);
    const BusReply reply = rig.chip.read(address, 4);
    agree("a read", reply.value & mask, rtl_.cpu_read_data & mask);
    end_access(reply);
    return reply.value & mask;
  }
  /// A load or store of so many words in SRAM. Returns how long it waited for DMA.
  Cycle use_sram(unsigned words_used) {
    const Cycle asked = now();
    while (rtl_.sram_free == 0) run(1);
    const Cycle waited = now() - asked;
    if (contention != nullptr) {
      rig.memory.decide_slots();
      agree("the wait for SRAM", contention->wait(asked + 1), waited);
      if (words_used > 1) contention->lock(now() + 1, words_used);
    }
    rtl_.cpu_sram_words = words_used;
    run(1);
    rtl_.cpu_sram_words = 0;
    if (words_used > 1) rig.memory.lock(words_used);
    run(words_used - 1);
    return waited;
  }

  /// The changes on port E, once it is checked that both made the same ones on both ports.
  Timed pixels() {
    rig.chip.port(4).settle();
    compare_changes("port A", sync_.heard, rtl_sync_);
    compare_changes("port E", colour_.heard, rtl_colour_);
    return rtl_colour_;
  }

  /// From now on, the CPU's waits for SRAM must agree too.
  void compare_waits() {
    contention = std::make_unique<Contention>();
    rig.memory.on_reserve = [this](unsigned id, std::span<const Slots> slots) {
      contention->reserve(id, slots, now());
    };
  }

  Rig rig;
  std::unique_ptr<Contention> contention;

 private:
  static constexpr unsigned line_irq = 50, competitor_irq = 57, pixel_irq = 68;

  static void note(Timed& changes, Cycle time, u32 levels) {
    if (!changes.empty() && changes.back().first == time) changes.pop_back();
    if (levels != (changes.empty() ? 0 : changes.back().second)) changes.emplace_back(time, levels);
  }
  static void compare_changes(const char* port, const Timed& writes, const Timed& reference) {
    Timed changes;
    for (const auto& [time, levels] : writes) note(changes, time, levels);
    const auto [ours, theirs] = std::ranges::mismatch(changes, reference);
    const auto first_few = [](auto from, auto end) { return Timed(from, from + std::min(end - from, 4L)); };
    EXPECT_EQ(first_few(ours, changes.end()), first_few(theirs, reference.end())) << port;
  }
  void agree(const char* what, u32 model, u32 reference) {
    if (model == reference || std::exchange(parted_, true)) return;
    ADD_FAILURE() << what << " in cycle " << now() << ": " << model << ", but " << reference << " in the RTL";
  }
  void compare_interrupts() {
    agree("the line interrupt", rig.lines[line_irq], rtl_.line_interrupt);
    agree("DMA's interrupts", rig.lines[pixel_irq] || rig.lines[competitor_irq], rtl_.pixel_interrupt);
  }

  void clock() {
    const std::span<const u8> bytes = rig.memory.dma_view(rtl_.sram_address);
    if (bytes.size() >= 4) std::memcpy(&rtl_.sram_data, bytes.data(), 4);
    for (const u8 level : {0, 1}) {
      rtl_.clock = level;
      rtl_.eval();
    }
    rig.context.scheduler.advance_to(now() + 1);
    note(rtl_sync_, now(), rtl_.port_a);
    note(rtl_colour_, now(), rtl_.port_e);
  }

  /// Runs up to the cycle in which the access takes effect.
  void reach(u32 address, bool writes, u32 value) {
    while (rtl_.ahb1_free == 0) {
      run(1);
      agree("the wait for a pixel", rig.chip.read(gpioa + moder, 4).wait, 1);
    }
    rtl_.cpu_accesses = 1;
    rtl_.cpu_writes = writes;
    rtl_.cpu_address = address;
    rtl_.cpu_write_data = value;
    clock();
    rtl_.cpu_accesses = 0;
    if (!rig.chip.bridged_registers().holds(address)) return;
    const Cycle end = now() + rig.chip.cross_bridge(address);
    while (rtl_.cpu_done == 0) run(1);
    clock();
    agree("the end of an access to an APB", end, now());
  }
  void end_access(BusReply reply) {
    agree("the wait states", reply.wait, 0);
    compare_interrupts();
  }

  VideoPath rtl_;
  Probe sync_{rig.chip.port(0), 0xF};
  Probe colour_{rig.chip.port(4), 0xFFFF};
  Timed rtl_sync_;
  Timed rtl_colour_;
  bool parted_ = false;
};

}  // namespace beamsim::stm32f4::test
