// Both engines on random programs and random data.
#include "tests/sim/machine/lockstep.hpp"

namespace beamsim::test {
namespace {

using ::testing::AllOf, ::testing::Gt, ::testing::Lt;

constexpr u32 inputs = 0x10004000;

/// Words that are often at the edge of something, as integers or as floats.
u32 awkward_word(Pair& pair) {
  constexpr std::array<u32, 12> edges{0,          0x80000000, 0x7FFFFFFF, 0xFFFFFFFF, 0x8000,     0x7FFF8000,
                                      0x80008000, 0x7F800000, 0x00800000, 0x3F7FFFFF, 0x4F000000, 0x7F80FF01};
  switch (pair.below(6)) {
    case 0: return edges[pair.below(edges.size())];
    case 1: return pair.below(70);
    case 2: return std::bit_cast<u32>(static_cast<float>(pair.below(64)) - 32);
    case 3: return std::bit_cast<u32>(static_cast<float>(static_cast<i32>(pair.random())) / 1e6F);
    default: return pair.random();
  }
}

/// Round and round, with fresh inputs each time, and the outputs left in memory.
std::vector<u8> in_a_loop(const std::vector<u16>& body) {
  static const std::vector<u8> head = assemble(R"(
      mov r0, pc; subs r0, #3; push {r0, r1}
      movw r0, #0; movt r0, #0x1000; ldr r1, [r0]; adds r1, #4; str r1, [r0]
      ubfx r1, r1, #0, #10; add r0, r1; add r0, #0x4000
      vldm r0, {s0-s31}; ldr r1, [r0, #200]; msr apsr_nzcvqg, r1
      and r1, #0x1c0; cmp r1, #0x40; itt ls; movls r1, #0; vmsrls fpscr, r1
      ldm r0, {r0-r12, lr})");
  static const std::vector<u8> tail = assemble(R"(
      push {r0-r12, lr}; mrs r0, apsr; vmrs r1, fpscr; push {r0, r1}; vpush {s0-s31}
      movs r0, #48; movs r1, #0
   1: pop {r2}; add r1, r2, r1, ror #5; subs r0, #1; bne 1b
      movt r0, #0x1000; ldr r2, [r0, #4]; add r1, r1, r2, ror #3; str r1, [r0, #4]
      pop {r0, r1}; bx r0)");
  return joined(head, body, tail);
}

TEST_F(Lockstep, RandomPrograms) {
  u64 percent_sum = 0;
  u32 stopped_early = 0;
  for (u32 seed = 0; seed < seeds(150) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    const std::vector<u8> program = in_a_loop(RandomProgram(pair.random).write(seed % 8 == 0 ? 300 : 24));
    std::vector<u8> data;
    for (int i = 0; i < 512; ++i) {
      for (const u8 byte : std::bit_cast<std::array<u8, 4>>(awkward_word(pair))) data.push_back(byte);
    }
    const u32 entry = seed % 5 == 0 ? program_in_sram : Rig::flash_code;
    pair.both([&](Rig& rig) {
      for (const u32 area : {inputs, 0x20001000U, 0x10001000U, 0x08010000U}) rig.put(area, data);
      rig.put(Rig::handler, handler());
      rig.put(entry, program);
      rig.start(entry, seed % 3 == 0 ? 0x20008000 : Rig::stack_top);
    });
    pair.vary_hardware();
    if (seed % 4 == 1) pair.add_probes(entry);
    if (seed % 7 == 2) pair.vary_protection(entry);
    if (seed % 9 < 2) pair.hold_flash();
    if (seed % 7 >= 5) {
      pair.relocate(entry, {0x20001000, 0x2001D000, 0x10001000, 0x08010000},
                    {0x08080000, 0x20000000, 0x2001C000, 0x10000000});
    }
    pair.run_and_compare(seed % 8 == 0 ? 150'000 : 60'000);
    stopped_early += pair.instructions() <= 5000 ? 1 : 0;
    percent_sum += pair.percent_recompiled();
  }
  EXPECT_GE(percent_sum / seeds(150), 70) << "the mean percentage of instructions that were recompiled";
  EXPECT_LE(stopped_early, seeds(150) / 1000) << "programs that stop test nothing, so they must be very rare";
}

/// Floats at the edges of the format, and with few bits set, so that sums cancel and roundings tie.
u32 awkward_float(Pair& pair) {
  constexpr std::array<u32, 16> exponents{0,   0,   1,   24,  64,  102, 103, 112,
                                          126, 127, 142, 143, 158, 190, 254, 255};
  const u32 exponent = std::min(exponents[pair.below(exponents.size())] + pair.below(3) / 2, 255U);
  const std::array<u32, 5> fractions{0, low_bits(23), 1U << pair.below(23), ~0U << pair.below(23),
                                     pair.below(~0U)};
  return pair.below(2) << 31 | exponent << 23 | (fractions[pair.below(fractions.size())] & low_bits(23));
}

/// Each operation leaves its result and FPSCR in memory. It runs twice: with the sticky flags as they come,
/// and again with those that it raised, when it no longer needs Unicorn.
TEST_F(Lockstep, FloatsInEveryModeAndAtEveryEdge) {
  std::string source = "ldr r0, =0x10000000; 1: ldr r1, =0x20000000; ldm r0!, {r2-r5};";
  std::vector<std::string> operations{
      "vsqrt.f32 s0, s1",        "vcvtb.f32.f16 s0, s1",     "vcvtt.f32.f16 s0, s1",
      "vcvt.f32.s32 s0, s1",     "vcvt.f32.u32 s0, s0, #32", "vcvt.f32.s32 s0, s0, #7",
      "vcvt.s32.f32 s0, s0, #9", "vcvt.u32.f32 s0, s0, #32", "vcmp.f32 s1, s2",
      "vcmpe.f32 s1, s2",        "vcmpe.f32 s1, #0"};
  for (const char* name : {"vcvt.s32", "vcvt.u32", "vcvtr.s32", "vcvtr.u32", "vcvtb.f16", "vcvtt.f16"})
    operations.push_back(fmt::format("{}.f32 s0, s1", name));
  for (const char* name : {"vadd", "vsub", "vmul", "vnmul", "vdiv", "vmla", "vmls", "vnmla", "vnmls", "vfma",
                           "vfms", "vfnma", "vfnms"})
    operations.push_back(fmt::format("{}.f32 s0, s1, s2", name));
  for (const std::string& operation : operations) {
    source += fmt::format("vmsr fpscr, r5; vmov s1, s2, r3, r4\n.rept 2\nvmov s0, r2; {}; vmrs r6, fpscr;",
                          operation);
    source += "vmov r7, s0; stm r1!, {r6, r7}; add r8, r6, r8, ror #7; add r8, r7\n.endr\n";
  }
  const std::vector<u8> program = assemble(source + "b 1b");
  for (u32 seed = 0; seed < seeds(4) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    for (u32 address = 0x10000000; address < 0x10004000; address += 4) {
      const u32 flags = pair.below(2) == 0 ? 0x9F : pair.below(2) * 0x10;
      const u32 mode = pair.below(2) == 0 ? 0 : pair.below(32) << 22;
      const u32 word = address % 16 == 12 ? mode | flags : awkward_float(pair);
      pair.both([&](Rig& rig) { rig.put_word(address, word); });
    }
    pair.both([&](Rig& rig) {
      rig.put(Rig::flash_code, program);
      rig.start(Rig::flash_code);
    });
    pair.run_and_compare(500'000);
    pair.both([](Rig& rig) { EXPECT_THAT(rig.regs().r[0], AllOf(Gt(0x10001000), Lt(0x10004000))); });
    EXPECT_GE(pair.percent_recompiled(), 85);
  }
}

TEST_F(Lockstep, RandomProgramsOnACortexM0Plus) {
  // Each round steps a generator in r8 and spreads it over the low registers.
  const std::vector<u8> head = assemble(R"(.cpu cortex-m0plus
      mov r9, pc; mov r0, r8; movs r1, #141; muls r0, r1; adds r0, #77; mov r8, r0
      .irp reg, r1, r2, r3, r4, r5, r6, r7; movs \reg, #11; rors r0, \reg; adds \reg, r0; .endr)");
  const std::vector<u8> tail = assemble(R"(.cpu cortex-m0plus
      .irp reg, r0, r1, r2, r3, r4, r5, r6, r7; add r10, \reg; .endr
      mrs r0, apsr; add r10, r0; cpsie i; mov r0, r9; subs r0, #4; mov pc, r0)");
  // A fault skips its instruction, which is never a long one.
  const std::vector<u8> skip = assemble(R"(.cpu cortex-m0plus
      mrs r0, ipsr; cmp r0, #15; beq 1f; ldr r0, [sp, #24]; adds r0, #2; str r0, [sp, #24]; 1: bx lr)");
  u64 instructions = 0;
  u64 recompiled = 0;
  for (u32 seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed, small_chip);
    const std::vector<u8> program =
        joined(head, RandomProgram(pair.random).write_armv6m(seed % 8 == 0 ? 300 : 30), tail);
    const u32 entry = seed % 3 == 0 ? 0x20004000 : 0x1000;
    const FlashSettings flash{static_cast<u8>(pair.below(4)), false, pair.below(4) != 0};
    const u32 tick = 100 + pair.below(3000);
    pair.both([&](Rig& rig) {
      rig.put(rig.in_flash(Rig::handler), skip);
      rig.put(entry, program);
      rig.start(entry, 0x20008000);
      rig.bus.configure_flash(flash);
      rig.set_core_register(0xE000E014, tick);
      rig.set_core_register(0xE000E010, 7);
    });
    if (seed % 4 == 1) pair.add_probes(entry);
    if (seed % 7 >= 5) pair.relocate(entry, {0, 0x20000000}, {0x20000, 0x20000000});
    pair.run_and_compare(60'000);
    instructions += pair.instructions();
    recompiled += pair.statistics().recompiled;
  }
  EXPECT_GE(100 * recompiled / instructions, 70);
  EXPECT_GT(instructions, seeds(60) * 10'000);
}

TEST_F(Lockstep, RandomBytes) {
  // Whatever goes wrong, the handler starts the program again somewhere.
  const std::vector<u8> restart = assemble(R"(
      movw r0, #0xff00; movt r0, #0x1000; mov sp, r0; movw r1, #0x1001; movt r1, #0x0800
      ldr r2, [r0, #64]; adds r2, #38; str r2, [r0, #64]; and r2, #0xfe; add r1, r2; str r1, [sp, #24]
      mov r1, #0x01000000; str r1, [sp, #28]; mvn lr, #6; bx lr)");
  u64 percent_sum = 0;
  for (u32 seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    std::vector<u8> noise(2048);
    for (u8& byte : noise) byte = static_cast<u8>(pair.random());
    pair.both([&](Rig& rig) {
      rig.put(Rig::handler, restart);
      rig.put(Rig::flash_code, noise);
      rig.start(Rig::flash_code);
    });
    pair.vary_hardware();
    pair.run_and_compare(100'000);
    percent_sum += pair.percent_recompiled();
  }
  EXPECT_GE(percent_sum / seeds(40), 70) << "the mean percentage of instructions that were recompiled";
}

/// A short loop has a trace for each way round it, and an interrupt may fall on any of them.
TEST_F(Lockstep, ShortLoopsWithManyWaysRound) {
  const std::vector<u8> head = assemble("ldr r8, =0x41C64E6D; b 1f; .ltorg; 1:");
  for (u32 seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    // mla r9, r9, r8, r8; eor r0, r0, r9; adds r1, r9, r9, ror #8
    std::vector<u16> loop{0xFB09, 0x8908, 0xEA80, 0x0009, 0xEB19, 0x2139};
    for (u32 left = 1 + pair.below(4); left > 0; --left) {
      const std::vector<u16> arm = RandomProgram(pair.random).write(1);
      if (arm.size() > 60) continue;
      // adds r1, r1, r9; b<c> past the arm
      loop.insert(loop.end(),
                  {0xEB11, 0x0109, static_cast<u16>(0xD000 | pair.below(always) << 8 | (arm.size() - 1))});
      loop.insert(loop.end(), arm.begin(), arm.end());
    }
    loop.push_back(0xE000 | ((0 - loop.size() - 2) & 0x7FF));
    const std::vector<u8> program = joined(head, loop, {});
    const u32 entry = seed % 4 == 0 ? program_in_sram : Rig::flash_code;
    pair.both([&](Rig& rig) {
      rig.put(Rig::handler, handler());
      rig.put(entry, program);
      rig.start(entry);
    });
    pair.vary_hardware();
    pair.run_and_compare(20'000);
  }
}

/// Blocks of code lie all over more lines than the cache holds, and read a few more lines of data than that
/// cache does. Among those is the last line of flash.
TEST_F(Lockstep, ProgramsThatOverflowTheFlashCaches) {
  constexpr u32 blocks = 120;
  std::mt19937 random(1);
  std::string source = "ldr r0, =0x080FFF00; ldr r6, =0x40000000; ldr r8, =0x41C64E6D; b block0; .ltorg\n";
  for (u32 block = 0; block < blocks; ++block) {
    constexpr std::array parts{
        "adds r1, #1;",  "add.w r2, r2, r1;", "ldr r3, [r0, #252];",     "ldrb r3, [r0, r4];",
        "ldr r3, [r6];", "udiv r2, r9, r1;",  "ldrd r2, r3, [r0, #12];", "str r3, [r6, #0x800];"};
    source += fmt::format("block{}: mla r9, r9, r8, r8; lsrs r4, r9, #24;", block);
    for (u32 left = random() % 6; left > 0; --left) source += parts[random() % parts.size()];
    source += fmt::format("bcs block{};", random() % blocks);
    if (block % 3 == 2) source += fmt::format("b block{};", (block + 40) % blocks);
    source += '\n';
  }
  const std::vector<u8> program = assemble(source);
  for (u32 seed = 0; seed < seeds(8) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    pair.both([&](Rig& rig) {
      rig.put(Rig::handler, handler());
      rig.put(Rig::flash_code, program);
      rig.start(Rig::flash_code);
    });
    pair.vary_hardware();
    pair.both([&](Rig& rig) {
      rig.bus.configure_flash({static_cast<u8>(seed % 8), seed % 8 == 4, true, true});
      rig.repeat(20'011, [&rig] { rig.bus.clear_flash_caches(true, true); });
      if (seed % 4 == 2) rig.core.trace_instructions(true);
    });
    pair.run_and_compare(250'000);
    EXPECT_GE(pair.percent_recompiled(), 70);
  }
}

}  // namespace
}  // namespace beamsim::test
