// Both engines on programs that aim at one part of the recompiler.
#include "tests/sim/machine/lockstep.hpp"

namespace beamsim::test {
namespace {

/// The ticks come so often that they land in every instruction. Nothing but the timing may show them.
TEST_F(Lockstep, InterruptsSplitTransfersDividesAndItBlocks) {
  // The handler counts the frames that have ICI bits in r10, and those that have IT bits in r11.
  const std::vector<u8> count = assemble(R"(
      ldr r0, [sp, #28]; vmov s4, r0; movw r1, #0x0c00; movt r1, #0x0600
      tst r0, r1; it ne; addne r11, #1; bne 1f; tst r0, #0xf000; it ne; addne r10, #1
   1: bx lr)");
  const std::vector<u8> program = assemble(R"(
      mov r9, #400; ldr r8, =0x20001000
   1: ldr r0, =0x08010000; and r1, r9, #0xfc; add r0, r1; vldm r0, {s1-s10}; ldm r0, {r0-r6}
      bl 3f; udiv r2, r7, r9; sdiv r3, r1, r2; add r7, r3
      cmp r0, r1; itete hi; stmhi r8, {r0-r5}; ldmls r8, {r2-r6}; udivhi r4, r0, r9; addls r4, #1
      stm r8!, {r2-r7}; vstm r8!, {s3-s9}; ldmdb r8!, {r0-r6, r12, lr}; add r7, r12; add r7, lr
      subs r9, #1; bne 1b
   2: b 2b
   3: push {r0-r6, lr}; vpush {s0-s7}; pop {r0-r6, r12}; add r7, r2; eor r7, r5, r7, ror #3
      vpush {s2-s6}; vpop {s5-s9}; pop {r0-r6, pc})");
  u32 split_it_blocks = 0;
  for (u32 seed = 0; seed < seeds(12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    std::vector<u8> data(512);
    for (u8& byte : data) byte = static_cast<u8>(pair.random());
    const u32 entry = seed % 3 == 0 ? program_in_sram : Rig::flash_code;
    const auto load = [&](Rig& rig) {
      rig.put(0x08010000, data);
      rig.put(Rig::handler, count);
      rig.put(entry, program);
      rig.start(entry, seed % 2 == 0 ? 0x2001F000 : Rig::stack_top);
    };
    pair.both(load);
    pair.vary_hardware();
    const u32 tick = 200 + pair.below(100);
    pair.both([&](Rig& rig) { rig.set_core_register(0xE000E014, tick); });
    pair.add_idle_events();
    if (seed % 4 == 1) pair.add_probes(entry);
    pair.run_and_compare(400'000);

    const auto undisturbed = std::make_unique<Rig>(true);
    load(*undisturbed);
    undisturbed->core.run_until(200'000);
    pair.both([&](Rig& rig) {
      EXPECT_EQ(rig.regs().r[9], 0) << "the loop has ended";
      EXPECT_EQ(rig.regs().r[7], undisturbed->regs().r[7]);
      for (u32 address = 0x20001000; address < 0x20003000; address += 4)
        ASSERT_EQ(rig.word(address), undisturbed->word(address));
      EXPECT_GT(rig.regs().r[10], 50);
      split_it_blocks += rig.regs().r[11];
    });
    EXPECT_GE(pair.percent_recompiled(), 70);
  }
  EXPECT_GT(split_it_blocks, 10 * seeds(12));  // A few seeds have hardly any.
}

TEST_F(Lockstep, WaitLoopsAreSkippedExactly) {
  struct Loop {
    bool only_waits;
    const char* source;
  };
  const std::array<Loop, 5> loops{{
      {true, "1: b 1b"},
      {true, "2: ldr r1, [r0]; 1: ldr r2, [r0]; cmp r2, r1; beq 1b; adds r5, #1; b 2b"},
      {true,
       "2: ldr r1, [r0]; 1: ldr r3, =0x20000100; ldr r2, [r3]; ldr r4, [r3, #4];"
       "cmp r2, r1; it eq; moveq r6, r4; beq 1b; b 2b"},
      {false, "1: ldr r2, [r0]; adds r5, #1; b 1b"},  // Each iteration depends on the last through r5.
      {false, "1: adc r5, r1, #0; cmp r5, #1; eor r1, r5, #1; b 1b"},  // Through r1 and the carry.
  }};
  for (const auto& [only_waits, loop] : loops) {
    u64 percent_sum = 0;
    const std::vector<u8> program = assemble(std::string("movw r0, #0x100; movt r0, #0x2000;") + loop);
    for (u32 seed = 0; seed < seeds(8) && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", loop, seed));
      Pair pair(seed);
      const u32 entry = seed % 4 == 3 ? program_in_sram : Rig::flash_code + seed % 4 * 4;
      pair.both([&](Rig& rig) {
        rig.put(Rig::handler, handler());
        rig.put(entry, program);
        rig.start(entry);
        if (seed % 3 != 0) rig.core.trace_instructions(true);
      });
      pair.vary_hardware();
      pair.run_and_compare(60'000);
      EXPECT_GE(pair.percent_recompiled(), 90);
      EXPECT_TRUE(only_waits || pair.statistics().skipped == 0);
      percent_sum += pair.percent_skipped();
    }
    // Not every seed skips: with some flash settings a loop does not stay in the caches.
    EXPECT_TRUE(!only_waits || percent_sum / seeds(8) >= 30) << loop << " is skipped too seldom";
  }
}

TEST_F(Lockstep, ATrapEnabledInsideAnItBlockAndAMisalignedStackPointer) {
  const std::vector<u8> program = assemble(R"(
      movw r0, #0xed14; movt r0, #0xe000; mov r1, #0x200; mov r2, #0x210; movs r3, #0; mov r6, sp
   1: str r1, [r0]; cmp r0, r0; itt eq; streq r2, [r0]; udiveq r4, r0, r3
      adds r5, r6, #3; mov sp, r5; push {r0}; pop {r7}; b 1b)");
  Pair pair(1);
  pair.both([&](Rig& rig) {
    rig.put(Rig::handler, handler());
    rig.put(Rig::flash_code, program);
    rig.start(Rig::flash_code);
  });
  pair.run_and_compare(10'000);
  pair.both([](Rig& rig) { EXPECT_EQ(rig.word(0xE000ED28), 1U << 25) << "CFSR has DIVBYZERO alone"; });
  EXPECT_GE(pair.percent_recompiled(), 70);
}

TEST_F(Lockstep, CodeThatRewritesItself) {
  // Each round puts a new constant into the `adds` of the hot loop.
  const std::vector<u8> program = assemble(R"(
      movs r4, #0; movs r5, #0
   2: adds r5, #1; adr r0, 1f; strb r5, [r0]; isb; movs r1, #100
      .balign 4
   1: adds r4, #0; subs r1, #1; bne 1b
      cmp r5, #40; bne 2b
   3: b 3b)");
  Pair pair(1);
  pair.both([&](Rig& rig) {
    rig.put(program_in_sram, program);
    rig.start(program_in_sram);
  });
  pair.run_and_compare(5'000);
  EXPECT_GT(pair.statistics().recompiled, 200) << "the first round runs the loop as host code";
  pair.run_and_compare(50'000);
  pair.both([](Rig& rig) { EXPECT_EQ(rig.regs().r[4], 100 * (40 * 41 / 2)); });
}

/// Each round writes two of a few instructions into the loop, the second into an IT block. At last they stay.
TEST_F(Lockstep, CodeThatKeepsChangingStaysInHostCode) {
  const std::vector<u8> program = assemble(R"(
      movs r4, #0; movw r5, #3500
   1: subs r5, #1; bmi 2f; adr r0, 4f; adr r1, 2f;
      ubfx r2, r5, #0, #3; ldrh r2, [r0, r2, lsl #1]; strh r2, [r1]
      ubfx r2, r5, #2, #3; ldrh r2, [r0, r2, lsl #1]; strh r2, [r1, #6]
      ldr r6, =0x20001000; lsrs r2, r5, #5; it cs; movcs r6, #0x10000000
      .balign 4
   2: nop; lsrs r2, r5, #6; it cs; nopcs; add r8, r4, r8, ror #3; b 1b
      .balign 4
   4: adds r4, #1; adds r4, #200; eors r4, r5; ldr r3, [r6]; str r4, [r6]; muls r4, r5; adds r4, r3; udf)");
  for (u32 seed = 0; seed < seeds(2) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    pair.both([&](Rig& rig) {
      rig.put(Rig::handler, handler());
      rig.put(program_in_sram, program);
      rig.start(program_in_sram);
    });
    pair.vary_hardware();
    if (seed % 2 == 1) pair.add_probes(program_in_sram);
    pair.run_and_compare(350'000);
    pair.both([](Rig& rig) { EXPECT_LT(static_cast<i32>(rig.regs().r[5]), 0); });
    EXPECT_GE(pair.percent_recompiled(), 70);
  }
}

/// One guard vouches for all the accesses through a register, so it must fail as soon as any of them would.
TEST_F(Lockstep, AStructSlidesOverTheEdgesOfMemories) {
  const std::vector<u8> program = assemble(R"(
   2: mov r0, r8; movs r7, #100
   1: ldr r1, [r0, #8]; ldrh r2, [r0, #-6]; add r2, r1; strb r2, [r0, #-13]; ldrd r3, r4, [r0, #16]
      add r4, r2; str r4, [r0], #4; subs r0, #24; ldm r0, {r1-r3}; adds r0, #20; str r1, [r0, #40]
      add r0, r9; subs r7, #1; bne 1b; b 2b)");
  const std::array<u32, 5> edges{0x20000000, 0x2001C000, 0x20020000, 0x10000000, 0x20001000};
  for (u32 seed = 0; seed < seeds(15) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    const u32 edge = edges[seed % edges.size()];
    const i32 stride = std::array{4, -4, 3}[seed % 3];
    pair.both([&](Rig& rig) {
      rig.put(Rig::handler, handler());
      rig.put(Rig::flash_code, program);
      rig.start(Rig::flash_code);
      rig.core.registers().r[8] = edge - 52 * stride;
      rig.core.registers().r[9] = stride;
      rig.core.add_watchpoint({0x20001000, 1 + seed, seed % 2 == 0, true});
    });
    pair.vary_hardware();
    pair.run_and_compare(30'000);
    EXPECT_GE(pair.percent_recompiled(), 50);
  }
}

TEST_F(Lockstep, AFrameThatPassesTheStackLimitIsReportedFromHotCode) {
  struct Frames : CpuObserver {
    void frame_passed_stack_limit(u32 address) override { places.push_back(address); }
    std::vector<u32> places;
  };
  // The stack sinks by 8 bytes a round, so a frame of 96 ends beyond the limit in the last 86 rounds.
  const std::vector<u8> program = assemble(R"(
      movs r0, #200
   1: sub sp, #96; add sp, #96; sub sp, #8; subs r0, #1; bne 1b
   2: b 2b)");
  Pair pair(1);
  pair.both([&](Rig& rig) {
    Frames frames;
    rig.core.probes().observers.add(frames);
    rig.put(Rig::flash_code, program);
    rig.start(Rig::flash_code);
    rig.core.watch_stack_frames({.beyond = {rig.regs().r[sp] - 2000, 1000}, .min_frame = 64});
    rig.core.run_until(3000);
    EXPECT_EQ(frames.places, std::vector(86, Rig::flash_code + 2));
  });
  EXPECT_GE(pair.percent_recompiled(), 70);
}

}  // namespace
}  // namespace beamsim::test
