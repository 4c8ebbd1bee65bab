// The way that Bitbox kernels make video and sound, oddities included.
#include <random>
#include <ranges>

#include "peripherals/core/archive.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr u32 pixel_stream = stream(dma2, 5);
constexpr u32 pixel_setup = channel(6) | 3U << 16 | halfwords | minc | to_peripheral | tcie | mburst4;
constexpr unsigned line_irq = 50, pixel_irq = 68;
constexpr Cycle line_cycles = 5600, gate_opens = 1000;

struct Console : Rig {
  explicit Console(u32 pixel_cycles = 7, Stm32f4::Shortcuts shortcuts = Stm32f4::Shortcuts::on)
      : Rig(shortcuts) {
    colour.is_monitor = true;
    start_pll();
    set(ahb1enr, 0x00600011);
    set(apb1enr, 0x20000019);
    set(apb2enr, 1);
    set(gpioe + moder, 0x15555555);
    write(gpioa, {{pupdr, 0b0101}, {afrl, 0x20}, {bsrr, 1}, {moder, 0b1001}});
    write(tim5,
          {{cr1, arpe}, {dier, 1}, {arr, 2799}, {ccmr1, 0x6000}, {ccer, 0x30}, {ccr2, 224}, {cr2, 0x60}});
    write(tim5, {{ccr3, gate_opens / 2}, {ccmr2, 0x70}, {cnt, -10U}, {cr1, arpe | cen}});
    write(tim1, {{arr, pixel_cycles - 1}, {cr1, arpe}, {dier, ude}, {smcr, 5}});
    for (u32 i = 0; i < 1024; ++i) store(sram + 2 * i, i + 1, 2);
    run(20);
    line_start = now();
  }

  void arm(u32 count = 641, u32 setup = pixel_setup) {
    write(tim5 + sr, 0, 2);
    write(pixel_stream, {{0, setup}, {ndtr, count}, {par, gpioe + odr}, {m0ar, sram}});
    set(pixel_stream + fcr, 4);
    write(tim1, {{dier, 0}, {egr, 1}, {dier, ude}});
    set(tim1 + cr1, cen, 2);
    set(pixel_stream, en);
    run(100);
  }
  void run_to(Cycle cycle_of_line) { run(line_start + cycle_of_line - now()); }
  Timed regular_line(u32 count, u32 period, Cycle first) const {
    Timed line;
    for (u32 i = 0; i < count; ++i) line.emplace_back(line_start + first + i * period, i + 1);
    return line;
  }

  u64 races() const {
    const auto& all = context.findings.all();
    const auto found = std::ranges::find(all, "pixel-race", &Finding::kind);
    return found == all.end() ? 0 : found->count;
  }

  Probe colour{chip.port(4), 0x7FFF};
  Probe sync{chip.port(0), 2};
  Cycle line_start = 0;
};

TEST(Video, CounterStartedNearItsResetReloadValueTakesThePreloadedOneThere) {
  Console console;
  EXPECT_THAT(console.rises, ElementsAre(Pair(console.line_start, line_irq)));
  console.write(tim5 + sr, 0, 2);
  EXPECT_FALSE(console.lines[line_irq]);
  console.sync.heard.clear();
  console.run(line_cycles);
  EXPECT_EQ(console.rises.back().first, console.line_start + line_cycles);
  EXPECT_THAT(console.sync.heard,
              ElementsAre(Pair(console.line_start + 448, 2), Pair(console.line_start + line_cycles, 0)));
  EXPECT_EQ(console.chip.timer_interrupt_behind(0, 1), line_irq);
  EXPECT_EQ(console.chip.timer_interrupt_behind(0, 0), std::nullopt);
}

TEST(Video, SixteenBitCounterDoesTheSameAndToleratesAMissingRegister) {
  Rig rig;
  rig.clock_everything();
  rig.write(tim3, {{cr1, arpe}, {dier, 1}, {arr, 2455}, {cnt, -11U}, {bdtr, 0x8000}, {cr1, arpe | cen}});
  EXPECT_EQ(rig.read(tim3 + egr), 0);
  rig.run(11 + 2456 + 5);
  EXPECT_THAT(rig.rises, ElementsAre(Pair(11, 29)));
  EXPECT_EQ(rig.read(tim3 + cnt), 5);
  EXPECT_THAT(rig.findings(), testing::IsEmpty()) << "BDTR's word is reserved in this timer";
}

TEST(Video, ALineIsOneRunAndStopsTheCpuThreeTimes) {
  for (const u32 period : {5, 6, 7}) {
    Console console(period);
    console.arm();
    console.stops = 0;
    for (int i = 0; i < 50; ++i) {
      console.run(100);
      console.set(gpioa + bsrr, 1, 2);
      console.read(gpioe + idr);
    }
    console.run_to(line_cycles);
    const Timed expected = console.regular_line(641, period, gate_opens + period + 4);
    EXPECT_EQ(console.colour.heard, expected);
    EXPECT_EQ(console.colour.runs, 2);  // The last item comes with the interrupt.
    EXPECT_EQ(console.stops, 3);
    EXPECT_THAT(console.rises, testing::Contains(Pair(expected.back().first, pixel_irq)));
    EXPECT_THAT(console.findings(), IsEmpty());
  }
}

TEST(Video, AWriteToATimerIsQuietOnlyIfNothingCanComeOfIt) {
  Console console;
  EXPECT_TRUE(console.chip.is_quiet_write(tim5 + sr, 0));
  EXPECT_FALSE(console.chip.is_quiet_write(tim5 + egr, 1)) << "it would interrupt";
  EXPECT_TRUE(console.chip.is_quiet_write(tim1 + egr, 1));
  EXPECT_FALSE(console.chip.is_quiet_write(tim1 + dier, ude | 1)) << "a flag may be up already";
  console.arm();
  EXPECT_FALSE(console.chip.is_quiet_write(tim1 + egr, 1)) << "it would send a pixel";
}

TEST(Video, ARegisterThatWasJustUsedIsLostWithItsClock) {
  Console console;
  EXPECT_EQ(console.read(tim1 + arr), 6);
  ASSERT_NE(console.chip.routes.find(tim1 + arr), nullptr);
  EXPECT_EQ(console.chip.routes.find(tim1 + arr)->read(4), 6);
  console.write(apb2enr, 0);
  EXPECT_EQ(console.chip.routes.find(tim1 + arr), nullptr);
  console.write(tim1 + arr, 9);
  EXPECT_EQ(console.read(tim1 + arr), 0);
  console.write(apb2enr, 1);
  EXPECT_EQ(console.read(tim1 + arr), 6);
}

TEST(Video, AClockThatDmaCannotFollowLosesRequests) {
  Console console(3);
  console.arm(100);
  console.run_to(line_cycles);
  EXPECT_EQ(console.colour.heard, console.regular_line(100, 5, gate_opens + 3 + 4));
}

TEST(Video, NoStaleRequestSurvivesRearming) {
  Console console;
  console.arm(10);
  console.run_to(line_cycles);  // The pixel clock goes on asking after the transfer.
  console.line_start = console.now();
  console.colour.heard.clear();
  console.write(dma2 + hifcr, tcif5);
  console.arm(10);
  console.run_to(line_cycles);
  EXPECT_EQ(console.colour.heard, console.regular_line(10, 7, gate_opens + 11));
}

TEST(Video, CompletionHandlerClearsItsFlagForGood) {
  Console console;
  console.arm();
  console.run_to(5500);
  EXPECT_EQ(console.read(dma2 + hisr), htif5 | tcif5);
  EXPECT_EQ(console.read(dma2 + hifcr), 0);
  EXPECT_EQ(console.read(gpioe + bsrr), 0);
  console.set(gpioe + bsrr + 2, 0x7FFF, 2);
  console.set(dma2 + hifcr, tcif5);
  console.write(pixel_stream, 0);
  EXPECT_EQ(console.read(dma2 + hisr), htif5);
  EXPECT_FALSE(console.lines[pixel_irq]);
  EXPECT_THAT(console.colour.heard.back(), Pair(console.now(), 0));
}

TEST(Video, ALineArmedBeforeTheCompletionHandlerIsBlackAndTheNextRecovers) {
  Console console;
  console.arm();
  console.run_to(line_cycles);
  console.colour.heard.clear();
  console.arm();
  console.run_to(line_cycles + 4000);
  console.write(dma2 + hifcr, tcif5);
  console.write(pixel_stream, 0);
  console.run_to(2 * line_cycles);
  EXPECT_THAT(console.colour.heard, IsEmpty());
  EXPECT_THAT(console.findings(), ElementsAre(testing::StartsWith("note dma-not-started")));

  console.arm();
  EXPECT_FALSE(console.lines[pixel_irq]);
  console.run_to(3 * line_cycles);
  EXPECT_EQ(console.colour.heard.size(), 641);
}

TEST(Video, StoppingAStreamEarlySetsItsCompletionFlag) {
  Console console;
  console.arm();
  console.run_to(gate_opens + 11 + 99 * 7);
  console.write(pixel_stream, tcie);
  console.run(1000);
  EXPECT_EQ(console.colour.heard.size(), 100);
  EXPECT_EQ(console.read(pixel_stream + ndtr), 541);
  EXPECT_EQ(console.read(pixel_stream), pixel_setup);
  EXPECT_TRUE(console.lines[pixel_irq]);
}

TEST(Video, AStoreShowsOnlyIfTheFifoHasNotReadAhead) {
  Console console;
  console.arm();
  console.run_to(gate_opens + 11 +
                 39 * 7);  // 40 pixels are out, and the FIFO has just been filled with 8 more.
  console.store(sram + 2 * 47, 0x7777, 2);
  console.store(sram + 2 * 48, 0x7777, 2);
  console.run_to(line_cycles);
  EXPECT_EQ(console.colour.heard[47].second, 48);
  EXPECT_EQ(console.colour.heard[48].second, 0x7777);
}

TEST(Video, EveryStoreAheadOfTheFifoIsARaceEvenWhileACopyCompetes) {
  for (const bool copies : {false, true}) {
    Console console;
    // Sending from the same place line after line makes it a line buffer.
    constexpr Cycle lines_before = 17;
    for (Cycle line = 1; line <= lines_before; ++line) {
      console.arm();
      console.run_to(line * line_cycles);
      console.write(dma2 + hifcr, ~0U);
    }
    console.arm();
    console.run_to(lines_before * line_cycles + gate_opens + 200);
    if (copies) {
      console.write(
          stream(dma2, 0),
          {{ndtr, 1000}, {par, sram + 0x2000}, {m0ar, sram + 0x3000}, {0, words | pinc | minc | copy | en}});
    }
    for (int store = 0; store < 100; ++store) {
      console.run(9);
      console.store(sram, 1, 2);
      console.store(sram + 2 * 600, 1, 2);
    }
    EXPECT_EQ(console.races(), 100) << copies;
  }
}

TEST(Video, AStoreToARingIsARaceOnlyIfItGoesToTheColourPins) {
  constexpr u32 ring = sram + 0x2000;
  for (const auto& [target, races] :
       {std::pair{gpioe + odr, 1}, {gpioe + bsrr + 2, 1}, {gpioe + odr + 2, 0}, {gpioa + odr, 0}}) {
    Console console;
    console.set(apb2enr, 2);
    console.write(tim8, {{arr, 19}, {dier, ude}, {cr1, cen}});
    console.write(stream(dma2, 1), {{ndtr, 64}, {par, target}, {m0ar, ring}});
    console.write(stream(dma2, 1), channel(7) | halfwords | minc | to_peripheral | circ | en);
    console.run(20 * (20 * 64 + 4));  // It has gone round twenty times, and begun again.
    console.store(ring + 2 * 20, 1, 2);
    EXPECT_EQ(console.races(), races) << std::hex << target;
  }
}

TEST(Video, SavingWhileTheFlashIsBusyKeepsTheBookingsToCancel) {
  struct BusyFlash {
    void serialize(Archive& archive) { archive.present += 1'000'000; }
  } flash;
  Console saved, plain;
  for (Console* console : {&saved, &plain}) {
    console->arm();
    console->run_to(gate_opens + 500);
    if (console == &saved) save_state(saved.context, flash, saved.chip);
    console->write(pixel_stream, 0);
    console->run_to(line_cycles);
  }
  EXPECT_EQ(saved.memory.reserved, plain.memory.reserved);
}

TEST(Video, MemoryIsBookedInBursts) {
  Console console;
  console.arm();
  console.run_to(line_cycles);
  Timed expected{{console.line_start, 8}};
  for (u32 sent = 4; sent + 4 < 641; sent += 4) {
    expected.emplace_back(console.line_start + gate_opens + 4 + 7 * sent, 4);
  }
  EXPECT_EQ(Timed(console.memory.reserved[13].begin(), console.memory.reserved[13].end()), expected);
}

TEST(Video, ALineThatRunsOnIntoSram2IsBookedThereFromThenOn) {
  constexpr u32 sram2 = sram + 112 * kib;
  const auto bookings = [&](u32 bytes_in_sram1, bool polls, Stm32f4::Shortcuts shortcuts) {
    Console console(7, shortcuts);
    console.memory.ram.resize(size_t{128} * kib);
    console.arm();
    console.write(pixel_stream, {{0, pixel_setup}, {ndtr, 641}, {m0ar, sram2 - bytes_in_sram1}});
    console.write(dma2 + 0xC, ~0U);  // HIFCR
    console.set(pixel_stream, en);
    std::map<Cycle, bool> in_sram2;
    console.memory.on_reserve = [&](unsigned /*id*/, std::span<const Slots> slots) {
      in_sram2.erase(in_sram2.upper_bound(console.now()), in_sram2.end());
      for (const auto& [first, length, period, count] : slots) {
        for (u32 i = 0; i < count; ++i)
          in_sram2[first + Cycle{i} * period] = console.memory.reserved_address >= sram2;
      }
    };
    for (; console.now() < console.line_start + line_cycles + 100; console.run(90)) {
      if (polls) console.chip.cross_bridge(tim5 + sr);
    }
    return in_sram2;
  };
  for (const u32 bytes : {24, 640, 1000}) {
    for (const bool polls : {false, true}) {
      const std::map<Cycle, bool> in_bulk = bookings(bytes, polls, Stm32f4::Shortcuts::on);
      EXPECT_EQ(in_bulk, bookings(bytes, polls, Stm32f4::Shortcuts::off));
      // The FIFO is full before the line begins, and each burst reads 8 bytes.
      EXPECT_EQ(std::ranges::count(std::views::values(in_bulk), false), (bytes - 16) / 8);
    }
  }
}

TEST(Video, CpuAndDmaShareTheAhb1Port) {
  Console console;
  console.arm();
  const Cycle tenth = gate_opens + 11 + 10 * 7;
  console.run_to(tenth - 7);
  EXPECT_EQ(console.chip.read(gpioa + idr, 4).wait, 1);
  console.run_to(tenth - 3);
  EXPECT_EQ(console.chip.read(gpioa + idr, 4).wait, 0);
  ASSERT_EQ(console.now() % 4, 2);
  EXPECT_EQ(console.chip.cross_bridge(tim5 + cnt), 10);
  console.run_to(line_cycles);
  Timed expected = console.regular_line(641, 7, gate_opens + 11);
  expected[10].first += 8;
  expected[11].first += 6;
  expected[12].first += 4;
  expected[13].first += 2;
  EXPECT_EQ(console.colour.heard, expected);
}

TEST(Video, PollingWithoutPausePlansOnceAndBooksWhatSingleItemsWould) {
  for (u32 pause = 1; pause < 12; ++pause) {
    SCOPED_TRACE(pause);
    Console bulk, items(7, Stm32f4::Shortcuts::off);
    for (Console* console : {&bulk, &items}) {
      console->arm();
      console->run_to(gate_opens + 100);
      console->stops = 0;
      for (int poll = 0; poll < 200; ++poll) console->run(console->chip.cross_bridge(tim1 + cnt) + pause);
    }
    EXPECT_LE(bulk.memory.withdrawals, 1);
    EXPECT_EQ(bulk.stops, 0);
    for (Console* console : {&bulk, &items}) console->run_to(2 * line_cycles);
    EXPECT_EQ(bulk.colour.heard, items.colour.heard);
    EXPECT_EQ(bulk.memory.reserved, items.memory.reserved);
  }
}

TEST(Video, ALoadedStateDropsThePixelsThatPollingHasPutOff) {
  Console rewound(14), plain(14);
  for (Console* console : {&rewound, &plain}) {
    console->arm(300);
    console->run_to(gate_opens + 500);
  }
  const std::string state = save_state(rewound.context, rewound.chip, rewound.memory);
  const int runs = rewound.colour.runs;
  for (int poll = 0; poll < 20; ++poll) rewound.run(25 + rewound.chip.cross_bridge(tim5 + cnt));
  ASSERT_EQ(rewound.colour.runs, runs) << "polling should deliver nothing";
  rewound.memory.decide_slots();
  load_state(state, rewound.context, rewound.chip, rewound.memory);
  for (Console* console : {&rewound, &plain}) console->run_to(line_cycles);
  EXPECT_EQ(rewound.colour.heard, plain.colour.heard);
}

TEST(Video, RewritingTheSyncWidthWithoutPreloadActsAtOnce) {
  Console console;
  console.run_to(600);
  console.sync.heard.clear();
  console.write(tim5 + ccr2, 2500);
  console.run_to(5500);
  EXPECT_THAT(console.sync.heard,
              ElementsAre(Pair(console.line_start + 600, 0), Pair(console.line_start + 5000, 2)));
}

TEST(Video, AFreeRunningCopyToAPortTakesFourCyclesAnItem) {
  Console console;
  console.run(20);
  console.stops = 0;
  console.write(stream(dma2, 0),
                {{ndtr, 400}, {par, sram}, {m0ar, gpioe + odr}, {0, halfwords | pinc | copy | en}});
  console.run(2000);
  EXPECT_EQ(console.colour.heard, console.regular_line(400, 4, 20 + 4 + 4));
  EXPECT_EQ(console.stops, 3);  // The first item, the last, and the line timer's gate.
  EXPECT_THAT(console.findings(), IsEmpty());
}

void start_sound(Rig& rig, u32 buffer, u32 samples, u32 reload) {
  rig.set(apb2enr, 1);  // Meant for GPIOA.
  rig.write(tim6, {{arr, reload}, {cr1, arpe}, {cr2, 0x20}, {cr1, arpe | cen}});
  rig.write(stream(dma1, 5),
            {{0, channel(7) | halfwords | minc | to_peripheral | htie | tcie | circ | mburst4},
             {ndtr, samples},
             {par, dac + 0x28},
             {m0ar, buffer}});
  rig.set(stream(dma1, 5), en);
  rig.write(dac, 0x00051005);
}

TEST(Sound, AsksForBurstsInDirectModeAndStopsTheCpuTwiceABuffer) {
  Console console;
  console.write(tim5 + cr1, 0);
  for (u32 i = 0; i < 64; ++i) console.store(sram + 2 * i, (i + 1) | (200 - i) << 8, 2);
  start_sound(console, sram, 64, 2625);
  const Cycle start = console.now(), period = 2 * 2626;
  console.stops = 0;
  console.rises.clear();
  console.run(100 * period + 20);

  ASSERT_EQ(console.analog[0].size(), 99);  // The first trigger only asks for the first sample.
  for (u32 i = 0; i < 99; ++i) {
    EXPECT_THAT(console.analog[0][i], Pair(start + (i + 2) * period, (i % 64 + 1) * 16));
    EXPECT_EQ(console.analog[1][i].second, (200 - i % 64) * 16);
  }
  EXPECT_EQ(console.stops, 3);
  EXPECT_THAT(console.rises, ElementsAre(Pair(start + 32 * period + 11, 16)));
  EXPECT_EQ(console.read(dma1 + hisr), htif5 | tcif5);
  EXPECT_EQ(console.read(stream(dma1, 5)) & mburst4, 0);
  EXPECT_THAT(console.findings(), IsEmpty());
}

/// One step of a random program that meddles with a pixel stream. Returns all that the CPU learns from it.
u64 meddle(Console& console, u32 seed) {
  constexpr u32 syscfg = 0x40013800, exti = 0x40013C00;
  std::minstd_rand engine(seed);
  const auto below = [&](u32 limit) { return static_cast<u32>(engine() >> 4) % limit; };
  const auto learn = [](BusReply reply) { return u64{reply.wait} << 32 | reply.value; };
  constexpr std::array registers{
      gpioa + idr, gpioe + idr, gpioe + odr, dma2 + hisr, pixel_stream + ndtr, pixel_stream + fcr,
      tim1 + cnt,  tim5 + cnt,  dac + 0x2C,  dac + 0x28,  dac + 0x34,          stream(dma1, 5) + ndtr};
  console.run(below(4) == 0 ? below(400) : below(12));
  switch (below(40)) {
    case 0:
    case 1: {
      const u32 sizes = std::array{halfwords, halfwords, 0U, 0x4000U, 0x4800U, 0x0800U, words}[below(7)];
      const bool free_running = below(6) == 0;
      const u32 port = gpioe + (below(6) == 0 ? bsrr : odr);
      const u32 buffer = sram + below(32);
      console.write(pixel_stream, 0);
      console.write(dma2 + hifcr, ~0U);
      console.write(pixel_stream, {{ndtr, 1 + below(300)}, {fcr, below(4) == 0 ? 0 : 4 + below(4)}});
      console.write(pixel_stream,
                    {{par, free_running ? buffer : port}, {m0ar, free_running ? port : buffer}});
      console.write(pixel_stream + m1ar, sram + 512);
      console.write(pixel_stream, channel(6) | sizes | (engine() & (htie | tcie | circ | dbm | 3U << 16)) |
                                      (below(3) == 0 ? mburst4 : 0) |
                                      (free_running ? copy | pinc : to_peripheral | minc) | en);
      break;
    }
    case 2: console.write(tim1, {{arr, 1 + below(20)}, {psc, below(4) / 3}, {rcr, below(4) / 3}}); break;
    case 3: console.write(tim1, {{dier, 0}, {egr, 1}, {dier, ude}, {cr1, arpe * below(2) | cen}}); break;
    case 4: console.write(tim1 + std::array{egr, cnt, smcr}[below(3)], std::array{0, 1, 5}[below(3)]); break;
    case 5:  // A competing request for the controller's port.
      console.set(apb2enr, 2);
      console.write(dma2 + lifcr, ~0U);
      console.write(tim8, {{arr, 10 + below(300)}, {egr, 1}, {dier, ude * below(2)}, {cr1, cen}});
      console.write(stream(dma2, 1), {{ndtr, 1 + below(4)}, {par, tim1 + cnt}, {m0ar, sram + below(600)}});
      console.write(stream(dma2, 1), channel(7) | below(4) << 16 | minc | en);
      break;
    case 6: return learn(console.chip.write(gpioe + bsrr, 4, engine()));
    case 7: console.write(gpioe, {{otyper, below(3) == 0 ? 0x11 : 0}, {pupdr, engine()}}); break;
    case 8: console.chip.port(4).drive(15, below(2) != 0); break;
    case 9:
      console.write(ahb1enr, 0x00600011 ^ (below(4) == 0 ? std::array{0x10, 0x400000}[below(2)] : 0));
      break;
    case 10: console.write(dma1 + hifcr, ~0U); break;
    case 15:  // The sound's timer, converter and stream.
      console.write(tim6 + std::array{egr, cnt, cr1, arr}[below(4)],
                    std::array{1U, 0U, 0x81U, 20 + below(90)}[below(4)]);
      console.write(tim6 + cr1, cen, below(2) + 1);
      break;
    case 16:
      console.write(
          dac, 0x00051005 ^ (below(2) == 0 ? std::array{1, 4, 0x38, 0x1000, 0x2000, 0x40000}[below(6)] : 0));
      break;
    case 17: console.write(dac + std::array{0x04, 0x28, 0x34, 0x34}[below(4)], engine() | 0x2000); break;
    case 18:
      console.write(dma1 + hifcr, ~0U);
      console.write(stream(dma1, 5), console.read(stream(dma1, 5)) % 2 != 0 && below(4) == 0
                                         ? 0
                                         : channel(7) | halfwords | minc | to_peripheral | htie | circ | en);
      break;
    case 19:  // EXTI listens to a pin of the pixels' port, which may be an output.
      console.set(apb2enr, 1U << 14);
      console.write(syscfg + 0x14, 0x4000);
      console.write(exti, {{0, below(2) << 15}, {8, 1U << 15}, {0x14, ~0U}});
      console.write(gpioe + moder, below(4) == 0 ? 0x55555555 : 0x15555555);
      break;
    case 13: return console.chip.cross_bridge(below(2) == 0 ? tim1 : tim5);
    case 14: {  // A loop that polls a register.
      u64 waits = 0;
      for (u32 polls = below(60), pause = below(40); polls != 0; --polls) {
        const u32 wait = console.chip.cross_bridge(seed % 2 == 0 ? tim1 : tim5);
        console.run(wait + pause);
        waits = waits * 31 + wait;
      }
      return waits;
    }
    case 11:
    case 12: console.memory.lock(3 + below(12)); break;
    default:
      if (below(2) == 0) return learn(console.chip.read(registers[below(registers.size())], 4));
      console.store(sram + below(640), engine(), 1U << below(3));
  }
  return 0;
}

TEST(DmaRuns, GiveWhatItemByItemGivesWhoeverLooksAndWhereverTheStateIsSaved) {
  int bulk_stops = 0, item_stops = 0;
  for (u32 seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Console items(7, Stm32f4::Shortcuts::off), bulk, watched;
    for (Console* console : {&items, &bulk, &watched}) {
      start_sound(*console, sram + 64, 24, 40 + seed);
      console->arm();
    }
    std::mt19937 steps(seed), looks(seed);
    for (int step = 0; step < 1500; ++step) {
      const u32 choice = steps();
      const u64 expected = meddle(items, choice);
      ASSERT_EQ(meddle(bulk, choice), expected) << "step " << step;
      ASSERT_EQ(meddle(watched, choice), expected) << "step " << step;
      if (looks() % 2 == 0) watched.chip.port(4).settle();
      if (looks() % 4 == 0) watched.chip.peek(pixel_stream + ndtr);
    }

    for (Console* console : {&bulk, &watched}) console->memory.decide_slots();
    const std::string state = save_state(bulk.context, bulk.chip, bulk.memory);
    ASSERT_TRUE(save_state(watched.context, watched.chip, watched.memory) == state);
    items.chip.port(4).settle();
    for (Console* console : {&bulk, &watched}) {
      ASSERT_TRUE(console->colour.heard == items.colour.heard);
      ASSERT_EQ(console->rises, items.rises);
      ASSERT_EQ(console->races(), items.races());
      ASSERT_EQ(console->analog, items.analog);
      ASSERT_TRUE(console->memory.ram == items.memory.ram);
      for (unsigned id = 0; id < SystemMemory::max_streams; ++id) {
        const auto past = [&](const auto& reserved) {
          return Timed(reserved.begin(), reserved.upper_bound(items.now()));
        };
        ASSERT_EQ(past(console->memory.reserved[id]), past(items.memory.reserved[id]));
      }
    }
    bulk_stops += bulk.stops;
    item_stops += items.stops;

    Console blank;
    load_state(state, blank.context, blank.chip, blank.memory);
    for (Console* console : {&blank, &bulk}) console->run(3000);
    ASSERT_TRUE(save_state(blank.context, blank.chip, blank.memory) ==
                save_state(bulk.context, bulk.chip, bulk.memory));
  }
  EXPECT_LT(bulk_stops * 2, item_stops) << "runs should have been used";
}

}  // namespace
}  // namespace beamsim::stm32f4::test
