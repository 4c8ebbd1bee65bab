#include <random>

#include "peripherals/stm32f4/timer/counter.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// After reset every bus runs at the CPU's clock, so a timer counts cycles.
struct Timers : testing::Test, Rig {
  Timers() { clock_everything(); }

  std::vector<u32> counts(u32 timer, int cycles) {
    std::vector<u32> seen;
    for (int i = 0; i < cycles; ++i, run(1)) seen.push_back(read(timer + cnt));
    return seen;
  }
  /// The pin in each of the next cycles, as "__##".
  std::string trace(unsigned port, unsigned pin, int cycles) {
    std::string seen;
    for (int i = 0; i < cycles; ++i, run(1)) seen += bit(chip.port(port).levels(), pin) ? '#' : '_';
    return seen;
  }
  /// Likewise for a flag, which is cleared each time.
  std::string flag_trace(u32 timer, u32 flag, int cycles) {
    std::string seen;
    for (int i = 0; i < cycles; ++i, run(1)) {
      seen += (read(timer + sr) & flag) != 0 ? '#' : '_';
      write(timer + sr, 0);
    }
    return seen;
  }
  void route_tim2_to_pa0() { write(gpioa, {{afrl, 1}, {moder, 2}}); }
};

TEST_F(Timers, CountUpDownAndFromTheCentre) {
  write(tim2, {{arr, 3}, {cr1, cen}});
  EXPECT_THAT(counts(tim2, 6), ElementsAre(0, 1, 2, 3, 0, 1));
  write(tim3, {{arr, 3}, {cr1, 0x10 | cen}, {egr, 1}});
  EXPECT_THAT(counts(tim3, 6), ElementsAre(3, 2, 1, 0, 3, 2));
  write(tim4, {{arr, 3}, {cr1, 0x20 | cen}});
  EXPECT_THAT(counts(tim4, 10), ElementsAre(0, 1, 2, 3, 2, 1, 0, 1, 2, 3));
  EXPECT_EQ(read(tim4 + cr1) & 0x10, 0x10);
}

TEST_F(Timers, ThePrescalerWaitsForAnUpdate) {
  write(tim6, {{arr, 2}, {psc, 1}, {cr1, cen}});
  EXPECT_THAT(counts(tim6, 10), ElementsAre(0, 1, 2, 0, 0, 1, 1, 2, 2, 0));
}

TEST_F(Timers, ACounterBeyondItsReloadValueGoesAllTheWayRound) {
  write(tim3, {{cnt, 100}, {arr, 9}, {dier, 1}, {cr1, cen}});
  run(70000);
  EXPECT_THAT(rises, ElementsAre(Pair(65536 - 100 + 10, 29)));
}

TEST_F(Timers, AReloadValueOfZeroBlocksTheCounter) {
  write(tim2, {{arr, 0}, {dier, 1}, {cr1, cen}});
  run(1000);
  EXPECT_EQ(stops, 0);
  EXPECT_EQ(read(tim2 + sr), 0);
}

TEST_F(Timers, RepetitionThinsOutUpdates) {
  write(tim1, {{arr, 1}, {rcr, 2}, {egr, 1}, {cr1, cen}});
  EXPECT_EQ(flag_trace(tim1, 1, 14), "#_____#_____#_");
}

TEST_F(Timers, UrsHidesForcedUpdatesAndUdisAll) {
  write(tim2, {{arr, 2}, {cr1, 4 | cen}, {egr, 1}});
  EXPECT_EQ(flag_trace(tim2, 1, 5), "___#_");
  write(tim2 + cr1, 2 | cen);
  EXPECT_EQ(flag_trace(tim2, 1, 5), "_____");
}

TEST_F(Timers, CentredMatchesAreFlaggedInTheChosenDirection) {
  write(tim2, {{arr, 4}, {ccr1, 1}, {cr1, 0x20 | cen}});
  EXPECT_EQ(flag_trace(tim2, 2, 8), "_______#");
  write(tim3, {{arr, 4}, {ccr1, 1}, {cr1, 0x40 | cen}});
  EXPECT_EQ(flag_trace(tim3, 2, 8), "_#______");
}

TEST_F(Timers, PwmTakesAPreloadedWidthAtTheUpdateAndNeverStopsTheCpu) {
  route_tim2_to_pa0();
  write(tim2, {{arr, 7}, {ccr1, 2}, {ccmr1, 0x68}, {ccer, 1}, {cr1, cen}, {ccr1, 5}});
  EXPECT_EQ(trace(0, 0, 16), "##______#####___");
  write(tim2, {{ccr1, 8}, {egr, 1}});
  EXPECT_EQ(trace(0, 0, 10), "##########");
  EXPECT_EQ(stops, 0);
}

TEST_F(Timers, OutputCompareToggles) {
  route_tim2_to_pa0();
  write(tim2, {{arr, 3}, {ccr1, 1}, {ccmr1, 0x30}, {ccer, 1}, {cr1, cen}});
  EXPECT_EQ(trace(0, 0, 12), "_####____###");
}

TEST_F(Timers, OnePulse) {
  route_tim2_to_pa0();
  write(tim2, {{arr, 5}, {ccr1, 2}, {ccmr1, 0x70}, {ccer, 1}, {cr1, 8 | cen}});
  EXPECT_EQ(trace(0, 0, 14), "__####________");
  EXPECT_EQ(read(tim2 + cr1), 8);
}

TEST_F(Timers, AdvancedOutputsNeedMoeAndHaveComplements) {
  write(gpioe, {{afrh, 0x11}, {moder, 0xA0000}});
  write(tim1, {{arr, 3}, {ccr1, 1}, {ccmr1, 0x60}, {ccer, 5}, {cr1, cen}});
  EXPECT_EQ(trace(4, 9, 4), "____");
  write(tim1 + bdtr, 0x8000);
  EXPECT_EQ(trace(4, 9, 4), "#___");
  EXPECT_EQ(trace(4, 8, 4), "_###");
}

TEST_F(Timers, ASlaveCountsItsMastersUpdates) {
  write(tim3, {{smcr, 0x17}, {cr1, cen}});
  write(tim2, {{arr, 9}, {cr2, 0x20}, {cr1, cen}});
  run(1005);
  EXPECT_EQ(read(tim3 + cnt), 100);
}

TEST_F(Timers, AGatedSlaveCountsOnceForEachPulseOfItsMaster) {
  write(tim3, {{smcr, 0x15}, {cr1, cen}});
  write(tim4 + smcr, 0x15);
  write(tim2, {{arr, 9}, {cr2, 0x20}, {cr1, cen}});
  run(1005);
  EXPECT_EQ(read(tim3 + cnt), 100);
  EXPECT_EQ(read(tim4 + cnt), 0);
}

TEST_F(Timers, ASlaveIsStartedOrResetByItsMaster) {
  write(tim3 + smcr, 0x16);
  write(tim4, {{smcr, 0x14}, {cr1, cen}});
  write(tim2, {{arr, 99}, {ccr1, 30}, {cr2, 0x30}, {cr1, cen}});
  run(250);
  EXPECT_EQ(read(tim3 + cnt), 220);
  EXPECT_EQ(read(tim4 + cnt), 20);
  EXPECT_EQ(read(tim4 + sr) & 0x40, 0x40);
}

TEST_F(Timers, ARingOfResetsEnds) {
  write(tim2 + smcr, 0x24);
  write(tim3, {{smcr, 0x14}, {cnt, 55}});
  write(tim2 + egr, 1);
  EXPECT_EQ(read(tim3 + cnt), 0);
}

TEST_F(Timers, ASharedLineStaysUpUntilBothLetGo) {
  for (const u32 timer : {tim1, tim10}) write(timer, {{dier, 1}, {egr, 1}});
  write(tim1 + sr, 0);
  EXPECT_TRUE(lines[25]);
  write(tim10 + sr, 0);
  EXPECT_FALSE(lines[25]);
}

TEST_F(Timers, RunAtTwiceADividedBusAndStopWithTheirClock) {
  start_pll();
  for (const u32 timer : {tim1, tim2}) write(timer + cr1, cen);
  run(1000);
  write(apb1enr, 0);
  run(1000);
  write(apb1enr, 1);
  EXPECT_EQ(read(tim1 + cnt), 2000);
  EXPECT_EQ(read(tim2 + cnt), 500);
}

TEST(Counter, TheShortCutForSteadyCountersGivesWhatTheLongWayDoes) {
  std::mt19937 random(2);
  const auto below = [&](u32 limit) { return static_cast<u32>(random() % limit); };
  for (int round = 0; round < 3000; ++round) {
    Counter steady{.channels = 15, .enabled = true};
    steady.active = steady.preload = {1 + below(9), 0, {below(12), below(12), below(12), 0}};
    steady.count = below(steady.active.reload + 1);
    steady.set_mode(0, Counter::Mode::pwm1);
    Counter unsteady = steady;
    unsteady.set_mode(3, Counter::Mode::clear);  // It rules the short cut out, and has no other effect.
    const u32 clocks = 1 + below(30);
    ASSERT_EQ(steady.advance(clocks), unsteady.advance(clocks)) << round;
    ASSERT_EQ(steady.count, unsteady.count) << round;
    ASSERT_EQ(steady.references, unsteady.references) << round;
  }
}

TEST(Counter, JumpsToWhereSingleClocksLead) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const auto below = [&](u32 limit) { return static_cast<u32>(random() % limit); };
    const auto loaded = [&] {
      return Counter::Loaded{1 + below(9), below(3), {below(11), below(11), below(11), below(11)}};
    };
    Counter jumping{
        .top = 15, .channels = 15, .alignment = static_cast<Counter::Alignment>(below(2) * below(4))};
    for (unsigned i = 0; i < 4; ++i) jumping.set_mode(i, static_cast<Counter::Mode>(below(2) * below(8)));
    jumping.one_pulse = below(8) == 0;
    jumping.updates_disabled = below(8) == 0;
    jumping.repetitions = below(4);
    jumping.repetitions_left = below(4);
    jumping.active = loaded();
    jumping.preload = below(2) == 0 ? jumping.active : loaded();
    jumping.enabled = true;
    jumping.down = below(2) == 0;
    jumping.count = below(13);
    jumping.apply_settings();

    SCOPED_TRACE(round);
    Counter stepping = jumping;
    const u32 event = 1U << below(5);
    const Counter::Recurrence recurrence = jumping.recurrence(event);
    const u64 calm = jumping.clocks_to_next(event);
    const u32 clocks = below(400);
    u32 events = 0;
    for (u32 clock = 1; clock <= clocks; ++clock) {
      const u32 happened = stepping.advance(1);
      events |= happened;
      const bool due = recurrence.period != 0 && clock >= recurrence.delay &&
                       (clock - recurrence.delay) % recurrence.period == 0;
      if (recurrence.period != 0 || clock < calm) {
        ASSERT_EQ((happened & event) != 0, due);
      }
    }
    const u32 known = below(2) == 0 ? Counter::any_match : 2 * below(16);
    ASSERT_EQ(jumping.advance(clocks, known) | known, events | known);
    const auto state = [](const Counter& c) {
      return std::tuple(c.count, c.prescaled, c.down, c.enabled, c.repetitions_left, c.references,
                        c.active.reload);
    };
    ASSERT_EQ(state(jumping), state(stepping));
  }
}

/// One step of a random program in which TIM2 and TIM3 can trigger each other. Returns what the CPU reads.
u32 meddle_with_timers(Rig& rig, u32 seed) {
  std::minstd_rand engine(seed);
  const auto below = [&](u32 limit) { return static_cast<u32>(engine() >> 4) % limit; };
  rig.run(below(2) == 0 ? below(300) : below(10));
  const u32 timer = below(2) == 0 ? tim2 : tim3;
  switch (below(24)) {
    case 0: rig.write(timer + cr1, below(6) == 0 ? engine() & 0xFF : cen); break;
    case 1: rig.write(timer + cr2, below(8) << 4); break;
    case 2:
      rig.write(timer + smcr, std::array{0, 4, 5, 6, 6, 7}[below(6)] | (timer == tim2 ? 0x20 : 0x10));
      break;
    case 3: rig.write(timer + dier, below(2) * (engine() & 0x15F)); break;
    case 4: rig.write(timer + ccmr1 + 4 * below(2), engine() & 0x7878); break;
    case 5: rig.write(timer + ccr1 + 4 * below(4), below(40)); break;
    case 6: rig.write(timer, {{arr, 1 + below(36)}, {psc, below(6) / 5}, {egr, 1}}); break;
    case 7: rig.write(timer + ccer, engine() & 0x3333); break;
    case 8:
    case 9:
    case 10: rig.write(timer + sr, engine()); break;
    default: return rig.read(timer + std::array{cr1, sr, cnt}[below(3)]);
  }
  return 0;
}

TEST(TimerPlans, GiveWhatWorkingOutEachEventAfreshGives) {
  int quick_stops = 0, plain_stops = 0;
  for (u32 seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Rig plain(Stm32f4::Shortcuts::off), quick;
    Probe plain_pins(plain.chip.port(0), 0xCF), quick_pins(quick.chip.port(0), 0xCF);
    for (Rig* rig : {&plain, &quick}) {
      rig->clock_everything();
      rig->write(gpioa, {{afrl, 0x22001111}, {moder, 0xA0AA}});
      for (const u32 timer : {tim2, tim3}) rig->write(timer, {{arr, 20}, {cr1, cen}});
    }
    std::mt19937 steps(seed);
    for (int step = 0; step < 1500; ++step) {
      const u32 choice = steps();
      ASSERT_EQ(meddle_with_timers(quick, choice), meddle_with_timers(plain, choice)) << "step " << step;
    }
    ASSERT_TRUE(quick_pins.heard == plain_pins.heard);
    ASSERT_EQ(quick.rises, plain.rises);
    quick_stops += quick.stops;
    plain_stops += plain.stops;
  }
  EXPECT_LT(quick_stops, plain_stops) << "a slave that runs already should not stop the CPU";
}

/// TIM2 starts TIM3, and DMA stops it at TIM4's pace. In time that falls on every cycle of TIM2's period.
TEST(TimerPlans, GiveTheSameWhenDmaWritesToASlaveAsItIsTriggered) {
  constexpr u32 zero = 0x20000000;
  Rig plain(Stm32f4::Shortcuts::off), quick;
  for (Rig* rig : {&plain, &quick}) {
    rig->clock_everything();
    rig->store(zero, 0, 4);
    rig->write(tim3, {{smcr, 0x16}});
    rig->write(tim2, {{arr, 19}, {cr2, 0x20}, {cr1, cen}});
    rig->write(stream(dma1, 6), {{ndtr, 100}, {par, tim3 + cr1}, {m0ar, zero}});
    rig->write(stream(dma1, 6), channel(2) | words | to_peripheral | en);
    rig->write(tim4, {{arr, 66}, {dier, ude}, {cr1, cen}});
    rig->run(67 * 50);
  }
  const u32 counted = plain.read(tim3 + cnt);
  EXPECT_THAT(counted, testing::AllOf(testing::Gt(67 * 40), testing::Lt(67 * 45)));
  EXPECT_EQ(quick.read(tim3 + cnt), counted);
}

}  // namespace
}  // namespace beamsim::stm32f4::test
