// The parts around the engines: the decoder, the SRAM wait table, probes, semihosting, lock-up and notes.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "peripherals/core/archive.hpp"
#include "sim/machine/cpu/decoder/decoder.hpp"
#include "sim/machine/cpu/semihosting.hpp"
#include "tests/sim/machine/rig.hpp"

namespace beamsim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::unique_ptr<Rig> running(const std::string& source) {
  auto rig = std::make_unique<Rig>(true);
  rig->put(Rig::handler, assemble("1: b 1b"));
  rig->put(Rig::flash_code, assemble(source));
  rig->start(Rig::flash_code);
  return rig;
}

/// Unicorn is the judge: it must change only the registers that the decoder says are written, and its result
/// must not depend on any that the decoder says are not read.
TEST(Decoder, KnowsWhichRegistersUnicornUses) {
  std::mt19937 random(2);
  const std::unique_ptr<Rig> rig = running("nop");
  u32 address = Rig::flash_code;
  const auto result = [&](const std::array<u32, 16>& before) {
    Registers& regs = rig->core.registers();
    regs = {.r = before, .fp_context = true};
    regs.r[pc] = address;
    rig->core.step(never);
    return regs.r;
  };
  for (int tried = 0; tried < 3000;) {
    const u32 code = random() | (random() % 4 != 0 ? 0xE000 : 0) | (random() % 2 != 0 ? 0xF0000000 : 0);
    const Instruction in = decode(address, static_cast<u16>(code), static_cast<u16>(code >> 16));
    if (in.is_system() || in.accesses_memory() || in.may_branch() || in.op == Op::it) continue;
    rig->bus.poke(address, std::bit_cast<std::array<u8, 4>>(code));
    std::array<u32, 16> first{};
    std::array<u32, 16> second{};
    for (unsigned i = 0; i < pc; ++i) {
      first[i] = random() & (i == sp ? ~3U : ~0U);
      second[i] = bit(in.reads, i) ? first[i] : random();
    }
    const std::array<u32, 16> from_first = result(first);
    const std::array<u32, 16> from_second = result(second);
    ASSERT_FALSE(rig->core.exceptions().fault()) << std::hex << code;
    for (unsigned i = 0; i < pc; ++i) {
      ASSERT_EQ(from_first[i], bit(in.writes, i) ? from_second[i] : first[i])
          << "r" << i << " after " << std::hex << code;
    }
    address += 4;
    ++tried;
  }
}

TEST(Contention, KeepsASlotThatALockHasPutOffBeyondTheNextLock) {
  const auto table = std::make_unique<Contention>();
  const Slots slots{.first = 98, .length = 2, .period = 100, .count = 1};  // It has the memory from 102.
  table->reserve(0, {&slots, 1}, 94);
  table->lock(100, 8);
  table->begin_lag(0, {}, 100);
  table->lock(100, 4);
  const auto waits = [](Contention& of) { return std::pair(of.wait(104), of.wait(108)); };
  const std::pair expected(2U, 2U);
  EXPECT_EQ(waits(*table), expected);
  table->end_lag(104);
  EXPECT_EQ(waits(*table), expected);
  const auto loaded = std::make_unique<Contention>();
  load_state(save_state(*table), *loaded);
  EXPECT_EQ(waits(*loaded), expected);
}

TEST(Contention, GivesTheWaitThatTheReservationsImply) {
  std::mt19937 random(3);
  const auto table = std::make_unique<Contention>();
  std::array<std::vector<Slots>, 3> reserved;  // One for each slot.
  Cycle now = 0;
  for (int round = 0; round < 1500; ++round) {
    const unsigned stream = random() % reserved.size();
    const auto below = [&](u32 limit) { return static_cast<u32>(random() % limit); };
    Slots slots{now + 1 + below(300), 1 + below(9), 10 + below(60), below(3) == 0 ? 0 : below(500)};
    // Lines of pixels and their remainders, which the table uses again, and sparse slots as for sound.
    if (round >= 300) slots = {now + 1 + below(50), 4, 28, below(2) == 0 ? 160 : below(160)};
    if (round >= 300 && stream != 0) slots = {now + 1 + below(50), 1, 300 + below(5000), below(8)};
    if (round % 3 == 0) table->withdraw(stream, now);
    table->reserve(stream, {&slots, slots.count == 0 ? 0U : 1U}, now);
    if (round % 5 == 0) table->put_in_order(now);
    constexpr Cycle after_request = 4;
    std::erase_if(reserved[stream], [&](const Slots& slot) {
      return slot.first - after_request > now || slot.first + slot.length <= now;
    });
    for (u32 i = 0; i < slots.count; ++i)
      reserved[stream].push_back({slots.first + after_request + Cycle{i} * slots.period, slots.length});

    for (int query = 0; query < 20; ++query, now += below(query == 1 && round % 4 == 0 ? 9000 : 40)) {
      Cycle free_at = now;
      for (const auto& list : reserved) {
        for (const Slots& slot : list)
          free_at = slot.first <= now ? std::max(free_at, slot.first + slot.length) : free_at;
      }
      ASSERT_EQ(table->wait(now), free_at - now) << "round " << round;
    }
  }
}

TEST(Recompiler, LeavesANoteOnlyIfItIsWantedAndCannotWork) {
  EXPECT_THAT(std::make_unique<Rig>(false)->context.findings.all(), ::testing::IsEmpty());
  const std::unique_ptr<Rig> rig = running("1: adds r0, #1; b 1b");
  rig->core.run_until(3000);
  const bool has_run = rig->core.recompiler_statistics().recompiled > 0;
  EXPECT_EQ(rig->context.findings.all().size(), has_run ? 0 : 1);
}

TEST(Recompiler, SaysSoWhenItIsRefusedMemoryAndUnicornRunsInstead) {
  if (!jit::why_unsupported().empty()) GTEST_SKIP() << jit::why_unsupported();
  const char* program = "1: adds r0, #1; b 1b";
  // While the rig is made, the address space has room for it but not for the recompiler's 48 MiB.
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &usual), 0);
  const rlimit tight{pages * getpagesize() + sizeof(Rig) + 16 * mib, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const auto refused = std::make_unique<Rig>(true);
  ASSERT_EQ(setrlimit(RLIMIT_AS, &usual), 0);

  refused->put(Rig::flash_code, assemble(program));
  refused->start(Rig::flash_code);
  refused->core.run_until(3000);
  const std::unique_ptr<Rig> normal = running(program);
  normal->core.run_until(3000);
  EXPECT_EQ(refused->core.recompiler_statistics().recompiled, 0);
  EXPECT_EQ(refused->regs().r, normal->regs().r);

  const std::vector<Finding>& findings = refused->context.findings.all();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].severity, Finding::Severity::note);
  EXPECT_EQ(findings[0].kind, "no-recompiler");
  EXPECT_THAT(findings[0].message, HasSubstr("executable memory"));
  EXPECT_THAT(findings[0].message, HasSubstr("the results are the same"));
}

struct Stopper final : CpuObserver {
  explicit Stopper(Core& watched) : core(watched) { core.probes().observers.add(*this); }
  void breakpoint_reached(u32 /*address*/) override { core.stop(); }
  void watchpoint_reached(u32 /*address*/, u32 /*size*/, bool /*is_store*/) override { core.stop(); }
  Core& core;
};

TEST(Probes, ABreakpointStopsHotCodeBeforeItsInstructionEachTime) {
  const std::unique_ptr<Rig> rig =
      running("1: adds r0, #1; cmp r0, r0; itt eq; addeq r1, #1; addeq r2, #1; b 1b");
  const Stopper stopper(rig->core);
  rig->core.run_until(10'000);
  rig->core.add_breakpoint(Rig::flash_code + 8);
  rig->core.run_until(never);
  const u32 rounds = rig->regs().r[0];
  rig->core.run_until(never);
  EXPECT_EQ(rig->regs().r[pc], Rig::flash_code + 8);
  EXPECT_THAT(std::span(rig->regs().r).first(3), ElementsAre(rounds + 1, rounds + 1, rounds));
}

TEST(Probes, AWatchpointStopsBeforeTheStoreThatReachesIt) {
  const std::unique_ptr<Rig> rig = running("mov r0, #0x20000000; 1: str r0, [r0, #4]; adds r0, #4; b 1b");
  const Stopper stopper(rig->core);
  rig->core.add_watchpoint({.address = 0x20001003, .size = 1, .stores = true});
  rig->core.run_until(100'000);
  EXPECT_EQ(rig->regs().r[0], 0x20000FFC);
  EXPECT_EQ(rig->word(0x20001000), 0);
}

TEST(Faults, AFaultInTheHardFaultHandlerLocksUpAndKeepsTheFirstCause) {
  const std::unique_ptr<Rig> rig = running("mov r0, #0x30000000; ldr r1, [r0]");
  rig->put(Rig::handler, assemble("udf #0"));
  rig->core.run_until(1000);
  EXPECT_EQ(rig->core.exceptions().activity(), Exceptions::Activity::locked_up);
  EXPECT_EQ(rig->core.state().now, 1000);
  const Fault fault = rig->core.exceptions().fault().value_or(Fault{});
  EXPECT_THAT(fault.cause, HasSubstr("read of 0x30000000"));
  EXPECT_EQ(fault.pc, Rig::flash_code + 4);
}

TEST(Faults, AStackOutsideMemoryIsAStackingError) {
  const std::unique_ptr<Rig> rig = running("mov r0, #0x10000000; mov sp, r0; svc #0");
  rig->core.run_until(1000);
  EXPECT_EQ(rig->peripherals.nvic().current(), cortex_m::exception::hard_fault);
  EXPECT_EQ(rig->word(0xE000ED28), 1U << 12);  // CFSR.STKERR
}

TEST(Exceptions, OnlyAMoreUrgentOneOvertakesDuringEntry) {
  for (const u32 priority : {0x00, 0x40}) {
    const std::unique_ptr<Rig> rig = running("1: b 1b");
    cortex_m::Nvic& nvic = rig->peripherals.nvic();
    rig->core.run_until(100);
    for (const unsigned number : {16, 17}) nvic.set_enabled(number, true);
    nvic.set_priority(16, priority);
    nvic.set_priority(17, 0x40);
    nvic.trigger(1);
    rig->repeat(5, [&] { nvic.trigger(0); });
    while (nvic.current() == cortex_m::exception::none) rig->core.step(never);
    EXPECT_EQ(nvic.current(), priority < 0x40 ? 16 : 17);
  }
}

TEST(Remapping, CodeAtZeroRunsOnInWhateverIsThereNext) {
  const std::unique_ptr<Rig> rig = running("mov r0, #0x40000000; movw r1, #0xfff; bx r1");
  rig->put(0x20000FFE, assemble("str r0, [r0]; udf #0"));  // The store ends a page, and so Unicorn's block.
  rig->bus.map_at_zero(SystemMemory::BootMemory::sram);
  int remaps = 0;
  rig->chip.on_access = [&] {
    rig->bus.map_at_zero(SystemMemory::BootMemory::flash);
    ++remaps;
  };
  rig->core.run_until(30);
  EXPECT_EQ(remaps, 1);
  EXPECT_NE(rig->core.exceptions().fault().value_or(Fault{}).pc, 0x1000) << "that is flash now";
}

TEST(Semihosting, OpensTheConsoleAndNoFile) {
  const std::unique_ptr<Rig> rig = running("nop");
  const auto open = [&](const std::string& name) {
    rig->put(0x20000100, std::vector<u8>(name.begin(), name.end()));
    rig->put_word(0x20000000, 0x20000100);
    rig->put_word(0x20000008, static_cast<u32>(name.size()));
    return Semihosting().serve(0x01, 0x20000000, rig->bus.memory(), 0);
  };
  EXPECT_EQ(open(":tt").result, 1);
  EXPECT_EQ(open("notes.txt").result, ~0U);
  EXPECT_THAT(open("notes.txt").refusal, HasSubstr("no host files"));
  for (const u32 operation : {0x0E, 0x0F, 0x12}) {  // Remove, rename, run a command.
    EXPECT_NE(Semihosting().serve(operation, 0x20000000, rig->bus.memory(), 0).refusal, "");
  }
}

TEST(Semihosting, TheConsoleOpenedForAppendingIsStandardError) {
  const std::unique_ptr<Rig> rig = running("nop");
  rig->put_word(0x20000100, 0x0074743A);  // ":tt"
  const auto call = [&](u32 operation, std::array<u32, 3> arguments) {
    rig->put(0x20000000, std::bit_cast<std::array<u8, 12>>(arguments));
    return Semihosting().serve(operation, 0x20000000, rig->bus.memory(), 0);
  };
  for (const u32 mode : {4, 8}) {
    const Semihosting::Reply written = call(0x05, {call(0x01, {0x20000100, mode, 3}).result, 0x20000101, 2});
    EXPECT_EQ(written.output, "tt");
    EXPECT_EQ(written.is_error, mode == 8);
  }
}

TEST(Semihosting, SaysThatItTakesAnExitStatus) {
  const std::unique_ptr<Rig> rig = running(R"(
      movs r0, #1; adr r1, 2f; bkpt 0xab
      mov r1, #0x20000000; add r2, r1, #16; movs r3, #8; stm r1, {r0, r2, r3}; movs r0, #6; bkpt 0xab
   1: b 1b
      .balign 4
   2: .word 0x08001000 + 3f - .text, 0, 21
   3: .ascii ":semihosting-features")");
  rig->core.run_until(1000);
  EXPECT_EQ(rig->regs().r[0], 3) << "bytes not read";
  EXPECT_EQ(rig->word(0x20000010), 0x42464853);
  EXPECT_EQ(rig->word(0x20000014), 3);
}

TEST(Semihosting, TextEndsWithItsMemory) {
  const std::unique_ptr<Rig> rig = running("nop");
  rig->put_word(0x1000FFFC, 0x64636261);
  EXPECT_EQ(Semihosting().serve(0x04, 0x1000FFFC, rig->bus.memory(), 0).output, "abcd");
  EXPECT_EQ(Semihosting().serve(0x04, 0x30000000, rig->bus.memory(), 0).output, "");
}

TEST(Bus, AWriteByDmaToWatchedBytesLetsNoOtherEventOfItsCycleCutIn) {
  const auto rig = std::make_unique<Rig>(false);
  Scheduler& scheduler = rig->context.scheduler;
  std::string order;
  rig->bus.watch(0, MemoryMap::sram_base, 16);
  rig->bus.before_watched_store = [&](unsigned /*stream*/, u32 /*address*/) { order += "watch "; };
  const auto write = [&] {
    rig->bus.dma_write(MemoryMap::sram_base, std::array<u8, 4>{});
    order += "written ";
  };
  scheduler.schedule(scheduler.add("write", write), 100);
  scheduler.schedule(scheduler.add("other", [&] { order += "other"; }), 100);
  scheduler.advance_to(100);
  EXPECT_EQ(order, "watch written other");
}

}  // namespace
}  // namespace beamsim::test
