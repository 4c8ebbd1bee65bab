// Expected values come from the Cortex-M0+ manual (DDI 0484) and the ARMv6-M manual.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/sim/machine/rig.hpp"

namespace beamsim::test {
namespace {

constexpr u32 flash_code = 0x1000;
constexpr u32 sram_code = 0x20004000;
constexpr FlashSettings cached{.wait_states = 1, .instruction_cache = true};

/// r0 points to SRAM, r1 to the I/O port and r2 to a register that asks for 3 more cycles.
std::unique_ptr<Rig> started(const std::string& code, bool recompile = true, u32 entry = flash_code,
                             const std::string& handler = "1: b 1b") {
  auto rig = std::make_unique<Rig>(recompile, small_chip);
  rig->put(entry, assemble(".cpu cortex-m0plus;" + code));
  rig->put(rig->in_flash(Rig::handler), assemble(".cpu cortex-m0plus;" + handler));
  rig->start(entry, 0x20008000);
  std::ranges::copy(std::array{MemoryMap::sram_base, PostedStore::port_base, TallyChip::base + 0x300},
                    rig->core.registers().r.begin());
  return rig;
}

/// The cycles between one pass through `code` and the next once it is hot, less the 3 that the loop adds.
Cycle cost(const std::string& code, u32 entry = flash_code, FlashSettings flash = {}) {
  std::array<Cycle, 2> costs{};
  for (const bool recompile : {false, true}) {
    const auto rig = started(fmt::format("again: ldr r7, [r1]; {}; b again", code), recompile, entry);
    rig->bus.configure_flash(flash);
    Cycle last = 0;
    rig->chip.on_access = [&] {
      if (rig->core.executing() == entry)
        costs[recompile ? 1 : 0] = rig->context.now() - std::exchange(last, rig->context.now());
    };
    rig->core.run_until(20'000);
    EXPECT_FALSE(rig->core.exceptions().fault()) << code;
  }
  EXPECT_EQ(costs[0], costs[1]) << code;
  return costs[0] - 3;
}

TEST(CortexM0Plus, InstructionsCostWhatTheManualSays) {
  const std::vector<std::pair<std::string, Cycle>> cases{
      {"adds r3, r4; muls r3, r4; rev r3, r4; nop; cpsid i; sev", 6},
      {"ldr r3, [r0]; strb r3, [r0]", 4},
      {"strh r3, [r1, #18]; str r3, [r1, #16]; ldr r3, [r1]", 3},
      {"ldr r3, [r2]; str r3, [r2]", 2 * (2 + 3)},
      {"push {r3-r5}; pop {r3-r5}", 2 * (1 + 3)},
      {"cmp r0, r0; bne 1f; 1: beq 2f; 2:", 1 + 1 + 2},
      {"bl 1f; b 2f; 1: bx lr; 2:", 3 + 2 + 2},
      {"bl 1f; b 2f; 1: push {r4, lr}; pop {r4, pc}; 2:", 3 + 2 + (1 + 2) + (3 + 2)},
      {"mrs r3, apsr; msr apsr_nzcvq, r3; mrs r3, primask; dmb; dsb; isb", 6 * 3},
  };
  for (const auto& [code, cycles] : cases) {
    EXPECT_EQ(cost(code), cycles) << code;
    EXPECT_EQ(cost(code, sram_code), cycles) << code;
  }
}

TEST(CortexM0Plus, FlashHasEightLinesOfEightBytesForCodeAndData) {
  const auto nops = [](int count) { return fmt::format(".rept {}; nop; .endr", count); };
  EXPECT_EQ(cost(nops(30), flash_code, cached), 30) << "64 bytes fit";
  EXPECT_EQ(cost(nops(34), flash_code, cached), 34 + 2) << "the ninth line and the first evict each other";
  EXPECT_EQ(cost(nops(62), flash_code, cached), 62 + 16);
  EXPECT_EQ(cost(nops(62), sram_code, cached), 62);
  EXPECT_EQ(cost("movs r3, #32; ldr r3, [r3]", flash_code, cached), 3);
  EXPECT_EQ(cost("movs r3, #64; ldr r3, [r3]", flash_code, cached), 3 + 2) << "the data evicts the loop";
}

TEST(CortexM0Plus, ALineIsFetchedAgainOnceTheCacheIsEmptied) {
  for (const bool recompile : {false, true}) {
    const auto rig = started("1: str r3, [r2]; b 2f; 2: str r3, [r2]; b 1b", recompile);
    rig->bus.configure_flash(cached);
    std::vector<Cycle> gaps;
    Cycle last = 0;
    rig->chip.on_access = [&] {
      gaps.push_back(rig->context.now() - std::exchange(last, rig->context.now()));
      rig->bus.clear_flash_caches(true, true);
    };
    rig->core.run_until(2000);
    EXPECT_EQ(std::count(gaps.begin() + 1, gaps.end(), (2 + 3) + 2 + 1), gaps.size() - 1);
  }
}

TEST(CortexM0Plus, AnInterruptIsEnteredInFifteenCycles) {
  struct Listener : CpuObserver {
    void exception_entered(unsigned /*number*/, Cycle raised, Cycle started) override {
      delays.push_back(started - raised);
    }
    std::vector<Cycle> delays;
  } listener;
  const auto rig = started("1: wfi; b 1b", true, flash_code, "bx lr");
  rig->core.probes().observers.add(listener);
  rig->set_core_register(0xE000E014, 99);
  rig->set_core_register(0xE000E010, 3);  // Its reference clock is the CPU's.
  rig->core.run_until(1050);
  EXPECT_EQ(listener.delays, std::vector<Cycle>(10, 15));
}

TEST(CortexM0Plus, EveryFaultIsAHardFault) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"adds r0, #1; ldrh r3, [r0]", "unaligned read of 0x20000001"},
      {".cpu cortex-m4; udiv r0, r1, r2", "a Cortex-M0+ lacks"},
      {".cpu cortex-m4; it eq; moveq r0, r1", "a Cortex-M0+ lacks"},
      {".cpu cortex-m4; vmov r0, s0", "a Cortex-M0+ lacks"},
      {"movs r0, #0x22; lsls r0, #24; ldr r0, [r0]", "no memory"},
      {"movs r0, #0x08; lsls r0, #24; ldr r0, [r0]", "no memory"},
  };
  for (const auto& [code, cause] : cases) {
    const auto rig = started(code);
    rig->set_core_register(0xE000ED24, 7 << 16);  // A Cortex-M4 would now have separate handlers.
    rig->core.run_until(100);
    EXPECT_EQ(rig->peripherals.nvic().current(), cortex_m::exception::hard_fault) << code;
    EXPECT_THAT(rig->core.exceptions().fault().value_or(Fault{}).cause, ::testing::HasSubstr(cause));
  }
}

TEST(CortexM0Plus, LacksTheLargerCoresSpecialRegisters) {
  const auto rig = started(R"(movs r3, #0; mvns r3, r3; msr apsr_nzcvq, r3; mrs r4, apsr
      .cpu cortex-m4; msr basepri, r3; mrs r5, basepri; msr control, r3; mrs r6, control; 1: b 1b)");
  rig->core.run_until(100);
  EXPECT_THAT(std::span(rig->regs().r).subspan(4, 3), ::testing::ElementsAre(0xF0000000, 0, 2));
  EXPECT_EQ(rig->word(0xE000ED00), 0x410CC601U);
}

}  // namespace
}  // namespace beamsim::test
