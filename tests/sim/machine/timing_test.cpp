// The rules of docs/reference/timing.md. Expected values come from the Cortex-M4 manual, RM0090, and the
// measurements that docs/reference/accuracy.md lists.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <list>
#include <random>

#include "peripherals/core/archive.hpp"
#include "tests/sim/machine/rig.hpp"

namespace beamsim::test {
namespace {

constexpr u32 sram1_data = 0x20008000;
constexpr u32 sram2_data = 0x2001D000;

struct Conditions {
  u32 code = Rig::flash_code;
  FlashSettings flash;
  std::function<void(Rig&)> prepare = [](Rig&) {};
};

/// Runs `code` in a loop, from an address that is 8 modulo 16, until it is long since hot. Returns the
/// counter's advance over each pass but the first, which fills the caches. The recompiler must agree.
///
/// r0 and r1 point to SRAM1, whose first word points to itself; r2 is 0; r3 is free; r4 points to CCM, r5 to
/// SRAM2 and r6 to a register. Z is set. `setup` runs before the count starts.
std::vector<u32> passes(const std::string& setup, const std::string& code, const Conditions& conditions) {
  constexpr u32 count = 40;
  constexpr u32 results = MemoryMap::ccm_base + 0x1000;
  const std::vector<u8> program = assemble(fmt::format(R"(
      .macro set reg, value; movw \reg, #(\value) & 0xFFFF; movt \reg, #(\value) >> 16; .endm
      .macro repeat count, text:vararg; .rept \count; \text; .endr; .endm
      set r7, 0xE0001004; set r9, {}; mov r10, #{}
    pass:
      set r0, {}; add r1, r0, #256; str r0, [r0]; set r4, {}; set r5, {}; set r6, {}; movs r2, #0
      {}
      b.w timed; .balign 16
    timed:
      ldr.w r11, [r7]; mov.w r12, #0
      {}
      mov r12, r12; ldr r3, [r7]
      sub r3, r11; str r3, [r9], #4; subs r10, #1; bne pass
    end: b end)",
                                                       results, count, sram1_data, MemoryMap::ccm_base,
                                                       sram2_data, TallyChip::base, setup, code));
  std::array<std::vector<u32>, 2> counted;
  for (const bool recompile : {false, true}) {
    const auto rig = std::make_unique<Rig>(recompile);
    if (conditions.code == 0) rig->bus.map_at_zero(SystemMemory::BootMemory::sram);
    rig->put(conditions.code, program);
    rig->bus.configure_flash(conditions.flash);
    rig->start(conditions.code);
    conditions.prepare(*rig);
    rig->core.run_until(200'000);
    EXPECT_EQ(rig->regs().r[10], 0U) << code;
    for (u32 i = 1; i < count; ++i) counted[recompile ? 1 : 0].push_back(rig->word(results + 4 * i));
  }
  EXPECT_EQ(counted[0], counted[1]) << code;
  return counted[0];
}

struct Case {
  std::string code;
  u32 cycles;
  std::string setup = {};
};

void expect_costs(std::initializer_list<Case> cases, const Conditions& conditions = {}) {
  constexpr u32 overhead = 4;  // A load and two moves.
  for (const Case& c : cases) {
    EXPECT_THAT(passes(c.setup, c.code, conditions), ::testing::Each(overhead + c.cycles)) << c.code;
  }
}

/// What each further 16 copies of the code add, which leaves out how a run begins and ends.
void expect_costs_of_16(std::initializer_list<Case> cases, const Conditions& conditions) {
  for (const Case& c : cases) {
    const auto run = [&](int copies) {
      return passes(c.setup, fmt::format(".rept {}; {}; .endr", copies, c.code), conditions).back();
    };
    EXPECT_EQ(run(32) - run(16), c.cycles) << c.code;
  }
}

TEST(Timing, Arithmetic) {
  expect_costs({
      {"", 0},
      {"adds r3, r2; add.w r3, r3, r3, lsl #2; uadd8 r3, r3, r2; sel r3, r3, r2", 4},
      {"mul r3, r0, r1; mla r3, r3, r1, r3; umull r3, r8, r3, r1; umaal r3, r8, r3, r8", 4},
      {"msr APSR_g, r2; mrs r3, APSR; mrs r3, PRIMASK", 3},
  });
}

TEST(Timing, Divides) {
  const auto divide = [](const char* op, u32 dividend, u32 divisor, u32 cycles) {
    return Case{fmt::format("{} r3, r0, r1", op), cycles,
                fmt::format("set r0, {}; set r1, {}", dividend, divisor)};
  };
  expect_costs({
      divide("udiv", 0, 5, 2), divide("udiv", 5, 0, 2), divide("udiv", 3, 4, 3), divide("udiv", 15, 1, 5),
      divide("udiv", 16, 1, 6), divide("udiv", ~0U, 1, 12), divide("sdiv", ~0U, 1, 5),
      divide("sdiv", 8, -1U, 6),  // A negative power of two counts as one bit shorter.
  });
}

TEST(Timing, LoadsAndStoresPair) {
  expect_costs({
      {"ldr r3, [r0]", 2},
      {"ldr r3, [r0]; adds r3, r3", 3},
      {"repeat 4, ldr.w r3, [r0]", 5},
      {"ldr r3, [r0]; ldr r3, [r3]", 4},
      {"ldr r3, [r0]; ldr r3, [r4]", 4},
      {"ldr r3, [r0]; ldr r3, [r5]", 4},
      {"str r3, [r1]", 1},
      {"repeat 4, str r3, [r1]", 4},
      {"str r3, [r1, r2]", 2},
      {"ldr r3, [r0]; str r3, [r1]", 2},
      {"ldr r3, [r0]; str r3, [r1, r2]", 3},
      {"str r3, [r1]; ldr r3, [r0]", 4},
      {"str r3, [r1]; ldm r0!, {r2, r3}", 5},
      {"str r3, [r1, r2]; ldr r3, [r0]", 4},
      {"str r3, [r1]; adds r3, r3; ldr r3, [r0]", 4},
      {"ldr r3, [r0]; nop", 2},
      {"ldr r3, [r0]; cmp r0, r1", 3},
      {"str r3, [r1, r2]; nop", 2},
      {"ldr r3, 1f; b 2f; .balign 4; 1: .word 0; 2:", 4},
  });
}

TEST(Timing, Sram2TakesACycleMoreUnlessItWasJustUsed) {
  expect_costs({
      {"ldr r3, [r5]", 3},
      {"repeat 4, ldr r3, [r5]", 6},
      {"ldr r3, [r5]; adds r3, r3; ldr r3, [r5]", 7},
      {"ldr r3, [r5]; ldr r3, [r0]", 5},
      {"ldrd r2, r3, [r5]; strd r2, r3, [r5]", 8},
      {"stm r5!, {r2-r4}", 5},
      {"str r3, [r5]; adds r3, r3", 2},
      {"repeat 4, str r3, [r5]", 5},
      {"str r3, [r5]; ldr r3, [r5]", 5},
      {"str r3, [r5, r2]", 3},
  });
}

TEST(Timing, ALoadDoesNotWaitForAPostIndexedStoreToCcm) {
  expect_costs({
      {"str r3, [r4], #4; ldr r3, [r0]", 3},
      {"str r3, [r4]; ldr r3, [r0]", 4},
      {"str r3, [r1], #4; ldr r3, [r0]", 4},
  });
}

/// Loads of 32 bits that follow each other need a new word of code in every cycle, so any delay shows.
TEST(Timing, DataInFlashDelaysTheFetchOfANewLine) {
  const std::string loads = "adds r3, #1; repeat 32, ldr.w r3, [r0]";
  EXPECT_GT(passes("set r0, 0x08010000", loads, {}).back(), passes("", loads, {}).back());
}

TEST(Timing, AddressesAreNeededEarly) {
  expect_costs({
      {"adds r0, #4; ldr r3, [r0]", 4},
      {"movs r2, #4; ldr r3, [r0, r2]", 4},
      {"adds r1, #4; str r3, [r1]", 3},
      {"adds r3, #4; str r3, [r1]", 2},
      {"adds r0, #4; adds r3, r3; ldr r3, [r0]", 4},
      {"ldr r3, [r0], #4; ldr r3, [r0], #4", 4},
      {"ldr r3, [r0], #4; ldr r3, [r1], #4", 3},
      {"ldr r3, [r0], #4; ldr r3, [r3]", 5},
      {"str r3, [r1], #4; str r3, [r1], #4", 3},
      {"ldm r0!, {r3}; ldr r3, [r3]", 5},
  });
}

TEST(Timing, MultipleAndUnalignedTransfers) {
  expect_costs({
      {"ldm r0!, {r1-r4}", 5},
      {"stm r1!, {r2-r4}", 4},
      {"push {r0, r1}; pop {r0, r1}", 6},
      {"ldrd r2, r3, [r0]; strd r2, r3, [r1]", 6},
      {"ldr r3, [r0]; ldrd r2, r3, [r0]; ldr r3, [r0]", 7},
      {"ldrh r3, [r0, #1]", 3},
      {"ldr r3, [r0, #2]", 3},
      {"ldr r3, [r0, #1]", 4},
      {"str r3, [r1, #3]", 3},
  });
}

TEST(Timing, Branches) {
  const std::string r3_is_target = "adr.w r3, 1f + 1";
  expect_costs({
      {"bne 1f; nop; 1:", 2},
      {"beq 1f; nop; 1:", 2},
      {"b 1f; nop; 1: mov.w r3, #0", 3},
      {"b 1f; nop.w; 1: mov.w r3, #0", 4},  // The target straddles two words.
      {"bl 1f; nop.w; 1:", 2},
      {"cbz r2, 1f; nop; 1:", 3},
      {"cbnz r2, 1f; nop; 1:", 2},
      {"bx lr; nop; 1:", 2, "adr.w lr, 1f + 1"},
      {"mov lr, r3; bx lr; 1:", 4, r3_is_target},
      {"bx r3; nop; 1:", 3, r3_is_target},
      {"blx r3; nop; 1:", 3, r3_is_target},
      {"mov pc, r3; nop; 1:", 3, r3_is_target},
      {"add pc, r2; nop; 1:", 4},
      {"ldr pc, [r1]; 1:", 5, r3_is_target + "; str r3, [r1]"},
      {"pop {r2, pc}; nop; 1:", 6, r3_is_target + "; push {r2, r3}"},
      {"tbb [pc, r2]; .byte 2, 0, 0, 0", 6},
  });
}

TEST(Timing, ItBlocks) {
  expect_costs({
      {"cmp r2, #0; it eq; addeq r3, #1", 2},
      {"cmp.w r2, #0; it eq; addeq r3, #1", 3},
      {"cmp r2, #0; itte ne; ldrne r3, [r0]; udivne r3, r0, r1; addeq r3, #1", 4},
      {"ldr r3, [r0]; it eq; addeq r3, #1", 4},
      {"add sp, #0; it eq; addeq r3, #1", 3},
      {"it eq; moveq r3, r2; it eq; moveq r3, r2", 4},
      {"ite eq; ldreq r3, [r0]; addne r3, #1", 3},
  });
}

/// The queue stops while it is full, and then cannot keep up with instructions that straddle words.
TEST(Timing, StraddlingInstructionsDrainTheQueueOnce) {
  expect_costs({
      {"ldm r0!, {r1, r2}; repeat 2, add.w r3, #1", 5},
      {"ldm r0!, {r1, r2}; repeat 3, add.w r3, #1", 7},
      {"ldm r0!, {r1, r2}; repeat 9, add.w r3, #1", 13},
      {"ldm.w r0!, {r1, r2}; repeat 9, add.w r3, #1", 12},
      {"adds r3, #1; repeat 9, add.w r3, #1", 10},
  });
}

TEST(Timing, FloatingPoint) {
  expect_costs({
      {"vadd.f32 s0, s1, s2; vmul.f32 s3, s1, s2; vcmp.f32 s1, s2; vmrs APSR_nzcv, fpscr", 4},
      {"vmul.f32 s0, s1, s2; vadd.f32 s3, s0, s2", 3},
      {"vmla.f32 s0, s1, s2; vfma.f32 s0, s1, s2; vmov r3, s4", 7},
      {"vmla.f32 s0, s1, s2; adds r3, #1; adds r3, #1; vmov r3, s4", 4},
      {"vmla.f32 s0, s1, s2; vmov r3, s0", 5},
      {"vldr s0, [r0]; vldr s1, [r0]; vldr s2, [r0]", 4},
      {"vstr s0, [r1]; vstr s1, [r1]", 4},
      {"vmov s0, r2; vmov r2, r3, s2, s3", 3},
      {"vldr s0, [r0]; vstr s0, [r1]", 4},
      {"vldr d0, [r0]; vpush {s0-s3}; vpop {s0-s3}", 13},
      {"vdiv.f32 s0, s1, s2; vmov r3, s4", 15},
      {"vsqrt.f32 s0, s1; repeat 10, adds r3, #1; vmov r3, s4", 15},
      {"vdiv.f32 s0, s1, s2; repeat 20, adds r3, #1; vmov r3, s4", 22},
  });
}

TEST(Timing, CodeInSram) {
  expect_costs_of_16({{"add.w r3, #1", 32}, {"adds r3, #1", 16}, {"b 1f; nop.w; nop; 1:", 64}},
                     {.code = MemoryMap::sram_base});
  // Mapped at 0 it is on the code bus, and is slow only when it shares SRAM1 with its data.
  expect_costs_of_16({{"add.w r3, #1", 16}, {"str.w r3, [r5]", 16}, {"b 1f; nop; 1:", 32}}, {.code = 0});
  EXPECT_GE(passes("", "repeat 32, str.w r3, [r1]", {.code = 0}).back(), 60U);
}

TEST(Timing, CodeInSram2TakesACycleMoreForEachWord) {
  const Conditions in_sram2{.code = 0x2001C000};
  expect_costs_of_16({{"add.w r3, #1", 48}, {"adds r3, #1", 24}, {"b 1f; nop.w; nop; 1:", 16 * 6}}, in_sram2);
  // A load of two cycles waits two for the fetch that is under way, and one more to go on to SRAM1.
  expect_costs_of_16({{"ldr r3, [r4]; adds r3, #1", 16 * 3}, {"ldr r3, [r0]; adds r3, #1", 16 * 6}},
                     in_sram2);
}

TEST(Timing, FlashInstructions) {
  // Four cycles and five wait states a line, as in RM0090's figure of sequential execution.
  expect_costs_of_16({{"add.w r3, #1", 4 * 9}, {"b 1f; .balign 16; 1:", 16 * 7}},
                     {.flash = {.wait_states = 5}});
  // The queue hides part of the wait in 16-bit code. But no line ever takes less than nine cycles.
  expect_costs_of_16({{"adds r3, #1", 2 * 10}, {"adds r3, #1; repeat 3, add.w r3, #1; adds r3, #1", 16 * 9}},
                     {.flash = {.wait_states = 5}});
  expect_costs_of_16({{"add.w r3, #1", 4 * 6}, {"adds r3, #1", 16}, {"b 1f; .balign 32; 1:", 16 * 7}},
                     {.flash = {.wait_states = 5, .prefetch = true}});
  expect_costs_of_16({{"add.w r3, #1", 16}}, {.flash = {.wait_states = 3, .prefetch = true}});

  // A loop of 32 lines and a few fits the cache. Past 64 lines, each is evicted just before its turn.
  const Conditions with_cache{.flash = {.wait_states = 5, .instruction_cache = true}};
  expect_costs({{"repeat 128, add.w r3, #1", 128}}, with_cache);
  expect_costs_of_16({{"repeat 16, add.w r3, #1", 64 * 9}}, with_cache);
}

/// With no cache, every line that is asked for is read.
TEST(Timing, LinesThatABranchWastesAreStillRead) {
  const Conditions uncached{.flash = {.wait_states = 5}};
  expect_costs_of_16(
      {
          {"repeat 2, add.w r3, #1; b.w 1f; .balign 16; .space 16; 1:", 16 * (4 + 5)},
          // By the time of a branch in the last word, the queue has asked for the next line.
          {"repeat 3, add.w r3, #1; b.w 1f; .balign 16; .space 16; 1:", 16 * (5 + 2 * 5)},
          // That line is not wasted if the branch goes there.
          {"repeat 3, add.w r3, #1; b.w 1f; .balign 16; 1:", 16 * (5 + 5)},
      },
      uncached);
  const auto not_taken = [&](const char* target) {
    return passes("", fmt::format(".rept 16; bne.w {}; repeat 3, add.w r3, #1; .endr", target), uncached)
        .back();
  };
  EXPECT_GE(not_taken(". + 0x8000"), not_taken(". + 4") + 16 * 3);
}

TEST(Timing, LinesThatABranchWastesTakeRoomInTheCache) {
  const Conditions with_cache{.flash = {.wait_states = 5, .instruction_cache = true}};
  const auto jumps = [](int count, int adds) {
    return fmt::format(".rept {}; repeat {}, add.w r3, #1; b.w 1f; .balign 16; .space 16; 1:; .endr", count,
                       adds);
  };
  const auto waits = [&](const std::string& code) {
    return passes("", code, with_cache).back() - passes("", code, {}).back();
  };
  EXPECT_EQ(waits(jumps(40, 0)), 0);
  EXPECT_EQ(waits(jumps(20, 1) + ";" + jumps(10, 3)), 0);
  EXPECT_GE(waits(jumps(40, 3)), 40 * 5) << "40 lines run, but 80 are read";
}

TEST(Timing, ALineIsReadWhileTheCpuWaitsForARegister) {
  const std::string slow = "add r6, #0x800";  // Eight wait states.
  // The code starts in the middle of a line. Only the first load comes after the request for the next.
  expect_costs_of_16({{"ldr.w r3, [r6]; repeat 3, add.w r3, #1", 16 * (5 + 8), slow},
                      {"repeat 2, add.w r3, #1; ldr.w r3, [r6]; add.w r3, #1", 16 * (5 + 8 + 5), slow}},
                     {.flash = {.wait_states = 5}});
}

TEST(Timing, AStoreToTheCoresRegistersIsNotBuffered) {
  const std::string pend = "set r6, 0xE000E200";
  expect_costs({{"str r2, [r6]", 2, pend}, {"str r2, [r6]; ldr r3, [r6]", 3, pend}});
}

TEST(Timing, FlashData) {
  const auto read_lines = [](int lines) {
    return fmt::format(".set at, 0; .rept {}; ldr.w r3, [r0, #at]; .set at, at + 16; .endr", lines);
  };
  const std::string table = "set r0, 0x08010000";
  constexpr u32 delayed_fetch = 1;
  expect_costs(
      {{read_lines(8), 9 + delayed_fetch, table}, {read_lines(9), 10 + delayed_fetch + 9 * 5, table}},
      {.flash = {.wait_states = 5, .instruction_cache = true, .data_cache = true}});
  expect_costs({{"ldr r3, [r0]; ldr r3, [r0]", 3 + 2 * 5, table}},
               {.flash = {.wait_states = 5, .instruction_cache = true}});
}

TEST(Timing, BothFlashCachesEvictTheLeastRecentlyUsedLine) {
  const auto accelerator = std::make_unique<FlashAccelerator>(FlashCache::accelerator);
  accelerator->configure({.wait_states = 5, .instruction_cache = true, .data_cache = true});
  const auto stall = [](std::list<u16>& cache, size_t capacity, u16 line) {
    const bool hit = cache.remove(line) != 0;
    cache.push_front(line);
    cache.resize(std::min(cache.size(), capacity));
    return hit ? 0U : 5U;
  };
  std::list<u16> instructions;
  std::list<u16> data;
  std::mt19937 random(1);
  for (Cycle now = 10; now < 200'000; now += 10) {
    const auto line = static_cast<u16>(random() % (now / 2000 + 30));
    ASSERT_EQ(accelerator->fetch({line}, now), stall(instructions, 64, line)) << now;
    // These lines include the first and the last of the flash.
    const auto data_line = static_cast<u16>(line % 12 - 6);
    ASSERT_EQ(accelerator->read(data_line * 16 + line % 4 * 4, 4, 1, now), stall(data, 8, data_line)) << now;
    if (random() % 50 == 0) {
      accelerator->clear_data_cache();
      data.clear();
    }
    if (random() % 300 == 0) load_state(save_state(*accelerator), *accelerator);
  }
}

TEST(Timing, SlowRegistersAndTheWriteBuffer) {
  const std::string slow = "add r6, #0x800";  // Eight wait states.
  expect_costs({
      {"ldr r3, [r6]", 2},
      {"ldr r3, [r6]", 10, slow},
      {"str r3, [r6]; repeat 9, adds r3, #1", 10, slow},
      {"str r3, [r6]; str r3, [r6]; repeat 9, adds r3, #1", 2 + 8 + 9, slow},
      {"str r3, [r6]; repeat 2, adds r3, #1; ldr r3, [r0]", 1 + 8 + 1, slow},
      {"str r3, [r6]; adds r3, #1; ldr r3, [r4]; repeat 6, adds r3, #1", 10, slow},
  });
}

TEST(Timing, TheCpuWaitsForDmaOnlyInTheSameMemory) {
  const auto with_dma_in = [](u32 address) {
    return Conditions{.prepare = [=](Rig& rig) {
      rig.bus.reserve(0, address, std::array{Slots{10, 4, 8, 20'000}});
    }};
  };
  // DMA holds the memory for four cycles in every eight, which leaves room for two loads of two cycles each.
  const std::string from_sram1 = "ldr r0, [r0]";
  expect_costs_of_16({{from_sram1, 64}, {"ldr r3, [r5]", 16}, {"ldr r3, [r4]", 16}}, with_dma_in(sram1_data));
  expect_costs_of_16({{from_sram1, 32}, {"ldr r3, [r5]", 32}}, with_dma_in(sram2_data));
  // A lone store waits in the write buffer.
  expect_costs({{"str r3, [r1]; repeat 4, adds r3, #1", 5}}, with_dma_in(sram1_data));
}

}  // namespace
}  // namespace beamsim::test
