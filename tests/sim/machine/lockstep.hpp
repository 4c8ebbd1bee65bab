// The recompiler against Unicorn: the same registers, flags, memory and cycles wherever both are stopped.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstring>

#include "peripherals/core/archive.hpp"
#include "tests/sim/machine/random_program.hpp"
#include "tests/sim/machine/rig.hpp"

namespace beamsim::test {

constexpr u32 program_in_sram = 0x20010000;

/// Set BEAMSIM_SEEDS for a longer search.
inline u32 seeds(u32 usual) {
  const char* wanted = std::getenv("BEAMSIM_SEEDS");
  return wanted != nullptr ? static_cast<u32>(std::stoul(wanted)) : usual;
}

inline std::string describe(const Rig& rig) {
  const CpuState& state = rig.core.state();
  std::string text = fmt::format("cycle {} instructions {} xpsr {:08x} fpscr {:08x}\n", state.now,
                                 state.instructions, state.regs.program_status(), state.regs.fpscr);
  for (size_t i = 0; i < state.regs.r.size(); ++i) text += fmt::format("r{} {:08x}\n", i, state.regs.r[i]);
  for (size_t i = 0; i < state.regs.s.size(); ++i) text += fmt::format("s{} {:08x}\n", i, state.regs.s[i]);
  return text;
}

/// Hashes all that it is notified of, and checks that the records account for the time.
class Listener final : public CpuObserver {
 public:
  explicit Listener(Core& core) : core_(core) { core.probes().observers.add(*this); }

  void executed(Cycle start, std::span<const Executed> instructions) override {
    for (const Executed& record : instructions) {
      mix(start);
      for (const u64 part : std::bit_cast<std::array<u64, 3>>(record)) mix(part);
      start += record.fetch_stall + record.data_stall + record.cycles;
    }
    EXPECT_EQ(start, core_.state().now);
  }
  void exception_entered(unsigned number, Cycle raised, Cycle started) override {
    mix(number + raised * started);
  }
  void breakpoint_reached(u32 address) override { mix(address + core_.state().now); }
  void watchpoint_reached(u32 address, u32 size, bool /*is_store*/) override {
    mix(address + size + core_.state().now);
  }
  void accessed(const WatchedAccess& access) override {
    accesses = accesses * 31 + access.pc + u64{3} * access.address + u64{5} * access.size +
               (access.is_store ? 7 : 0) + 11 * access.time + 13 * access.instructions;
  }

  u64 digest = 0;
  u64 accesses = 0;  ///< They are hashed apart, as they come before the records of their batch.

 private:
  void mix(u64 value) { digest = std::rotl(digest + value, 23) * 0x9E3779B97F4A7C15; }

  Core& core_;
};

/// Two machines that are set up alike, one with the recompiler. Something like DMA runs in both.
class Pair {
 public:
  explicit Pair(u32 seed, const ChipOutline& outline = stm32f4::stm32f405().outline)
      : random(seed),
        fast_(std::make_unique<Rig>(true, outline)),
        slow_(std::make_unique<Rig>(false, outline)) {
    jit::use_host_extensions = seed % 11 > 2;
  }
  ~Pair() { jit::use_host_extensions = true; }

  template <class Action>
  void both(Action action) {
    action(*fast_);
    action(*slow_);
  }

  void vary_hardware() {
    const FlashSettings flash{static_cast<u8>(below(8)), below(2) == 0, below(4) != 0, below(4) != 0};
    const u32 tick = 100 + below(3000);
    const u32 traps = below(4) == 0 ? 0x218 : 0x200;
    const Slots bursts{20, 1 + below(6), 7 + below(30), 20 + below(100)};
    const u32 area = RandomProgram::data_areas[below(4)];
    both([&](Rig& rig) {
      rig.bus.configure_flash(flash);
      rig.set_core_register(0xE000ED14, traps);
      rig.set_core_register(0xE000E014, tick);
      rig.set_core_register(0xE000E010, 7);
      rig.bus.before_watched_store = [&rig](unsigned, u32 address) {
        rig.chip.write(address % 256, 4, address);
      };
      rig.repeat(bursts.count * bursts.period * 4 / 3, [&rig, bursts, area] {
        Slots slots = bursts;
        slots.first += rig.context.now();
        rig.bus.reserve(0, area, {&slots, 1});
        rig.bus.watch(0, area + static_cast<u32>(slots.first % 256), 32);
        rig.bus.dma_write(0x20000100, std::bit_cast<std::array<u8, 4>>(static_cast<u32>(slots.first)));
      });
    });
  }

  /// Times a part of the code, and a part of each of some data areas, as if they were in other memories.
  void relocate(u32 code, const std::vector<u32>& areas, const std::vector<u32>& memories) {
    const u32 code_memory = on_system_bus(code) ? memories[0] : memories[1];
    std::vector<Relocation> relocations{{{code + 4 * below(20), 2 * below(60)}, code_memory}};
    for (const u32 area : areas) {
      const u32 start = area + below(200);
      relocations.push_back({{start, 1 + below(200)}, memories[below(memories.size())] + start % 4});
    }
    both([&](Rig& rig) { rig.bus.relocate(relocations); });
  }

  /// Forbids parts of the data, and of the code at `entry`, and keeps changing which.
  void vary_protection(u32 entry) {
    const u32 period = 500 + below(5000);
    const u32 code_holes = below(2) == 0 ? 0xFF : 0xFF - (16 << below(4));
    const u32 seed = random();
    both([&](Rig& rig) {
      const auto set_region = [&rig](u32 region, u32 base, u32 attributes) {
        rig.set_core_register(0xE000ED9C, base | 0x10 | region);
        rig.set_core_register(0xE000EDA0, attributes | 1);
      };
      set_region(0, entry, 1 << 28 | 3 << 24 | code_holes << 8 | 7 << 1);  // 256 bytes, not executable
      rig.repeat(period, [&rig, set_region, dice = std::mt19937(seed)]() mutable {
        const u32 area = RandomProgram::data_areas[dice() % RandomProgram::data_areas.size()];
        // 256 bytes, with any permission and any holes.
        set_region(1 + dice() % 7, (area + dice() % 512) & ~0xFFU, (dice() & 0x0700FF00) | 7 << 1);
        rig.set_core_register(0xE000ED94, dice() % 8 == 0 ? 0 : 5);
      });
    });
  }

  /// Keeps the flash busy for part of the time, as programming does.
  void hold_flash() {
    const u32 period = 1000 + below(6000);
    const u32 length = 1 + below(period / 2);
    both([&](Rig& rig) {
      rig.repeat(period, [&rig, length] { rig.bus.hold_flash_until(rig.context.now() + length); });
    });
  }

  /// Stops one machine for events that do nothing, which must change no result.
  void add_idle_events() {
    slow_->repeat(23 + below(20), [] {});
  }

  void add_probes(u32 code) {
    const u32 breakpoint = code + below(100) * 2;
    const Watchpoint watchpoint{
        RandomProgram::data_areas[below(RandomProgram::data_areas.size())] + below(256), 1 + below(200), true,
        below(2) == 0};
    const Watchpoint passive{RandomProgram::data_areas[below(RandomProgram::data_areas.size())] + below(256),
                             1 + below(200), below(4) != 0, below(2) == 0, true};
    const bool tracing = below(4) != 0;
    toggles_tracing_ = below(2) == 0;
    both([&](Rig& rig) {
      if (tracing) rig.core.trace_instructions(true);
      rig.core.add_breakpoint(breakpoint);
      rig.core.add_watchpoint(watchpoint);
      rig.core.add_watchpoint(passive);
    });
  }

  /// The recompiler is stopped less often than Unicorn, which shows that cuts change nothing either.
  void run_and_compare(Cycle until) {
    while (fast_->core.state().now < until) {
      if (toggles_tracing_ && below(8) == 0)
        both([](Rig& rig) { rig.core.trace_instructions(!rig.core.probes().tracing()); });
      const Cycle from = fast_->core.state().now;
      const Cycle to = from + 1 + below(below(2) == 0 ? 50 : 4000);
      fast_->core.run_until(to);
      slow_->core.run_until(from + below(static_cast<u32>(to - from)));
      for (u32 steps = below(4); steps > 0 && slow_->core.state().now < to; --steps) slow_->core.step(to);
      slow_->core.run_until(to);
      ASSERT_EQ(describe(*fast_), describe(*slow_)) << "from cycle " << from;
      ASSERT_TRUE(hidden_state(*fast_) == hidden_state(*slow_)) << "from cycle " << from;
      ASSERT_EQ(fast_listener_.digest, slow_listener_.digest) << "from cycle " << from;
      ASSERT_EQ(fast_listener_.accesses, slow_listener_.accesses) << "from cycle " << from;
      for (const u32 base : {MemoryMap::sram_base, MemoryMap::ccm_base}) {
        const std::span<u8> bytes = fast_->bus.memory().bytes_from(base);
        const std::span<u8> expected = slow_->bus.memory().bytes_from(base);
        ASSERT_TRUE(bytes.empty() || std::memcmp(bytes.data(), expected.data(), bytes.size()) == 0)
            << fmt::format("at {:#x}, from cycle {}",
                           base + (std::ranges::mismatch(bytes, expected).in1 - bytes.begin()), from);
      }
      ASSERT_EQ(slow_->core.recompiler_statistics().recompiled, 0) << "the reference must be Unicorn alone";
      if (fast_->core.exit_code() || fast_->peripherals.scb().reset_requested()) return;
    }
  }

  u32 below(u32 limit) { return random() % limit; }
  u64 instructions() const { return fast_->core.state().instructions; }
  const jit::Statistics& statistics() const { return fast_->core.recompiler_statistics(); }
  u64 percent_recompiled() const { return 100 * statistics().recompiled / instructions(); }
  u64 percent_skipped() const { return 100 * statistics().skipped / instructions(); }

  std::mt19937 random;

 private:
  static std::string hidden_state(Rig& rig) {
    return save_state(rig.core, rig.peripherals, rig.chip, rig.bus.accelerator());
  }

  std::unique_ptr<Rig> fast_;
  std::unique_ptr<Rig> slow_;
  bool toggles_tracing_ = false;
  Listener fast_listener_{fast_->core};
  Listener slow_listener_{slow_->core};
};

/// A fault skips its instruction and the rest of any IT block. SysTick uses the FPU.
inline const std::vector<u8>& handler() {
  static const std::vector<u8> code = assemble(R"(
      mrs r0, ipsr; cmp r0, #15; bne 1f
      vadd.f32 s0, s0, s1; bx lr
   1: ldr r0, [sp, #24]; ldrh r1, [r0], #2; cmp r1, #0xe800; it hs; addhs r0, #2; str r0, [sp, #24]
      ldr r0, [sp, #28]; bic r0, #0x06000000; bic r0, #0xfc00; str r0, [sp, #28]
      bx lr)");
  return code;
}

inline std::vector<u8> joined(std::vector<u8> code, const std::vector<u16>& body,
                              const std::vector<u8>& tail) {
  for (const u16 half : body) code.insert(code.end(), {static_cast<u8>(half), static_cast<u8>(half >> 8)});
  code.insert(code.end(), tail.begin(), tail.end());
  return code;
}

/// Two engines agree trivially if Unicorn does the work of both. So each test also checks how much of its
/// code the recompiler ran.
class Lockstep : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!jit::why_unsupported().empty()) GTEST_SKIP() << "no recompiler: " << jit::why_unsupported();
  }
};

}  // namespace beamsim::test
