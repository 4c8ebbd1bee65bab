// The way that Bitbox kernels make video and sound, oddities included.
#include <ranges>

#include "peripherals/core/archive.hpp"
#include "tests/peripherals/stm32f4/video_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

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

TEST(Video, AStateKnowsWhichLineBufferIsBeingSent) {
  const auto send_line = [](Console& console, u32 buffer) {
    console.run_to(line_cycles);
    console.line_start += line_cycles;
    console.write(dma2 + hifcr, ~0U);
    console.arm(641, pixel_setup, buffer);
    console.run_to(gate_opens + 1000);
  };
  Console blank, ahead;
  for (u32 line = 0; line < 3; ++line) send_line(ahead, sram + line % 2 * 0x800);
  const std::string state = save_state(ahead.context, ahead.chip, ahead.memory);
  send_line(ahead, sram + 0x800);
  for (Console* console : {&blank, &ahead}) {
    console->colour.heard.clear();
    console->sync.heard.clear();
    load_state(state, console->context, console->chip, console->memory);
    console->store(sram + 2 * 10, 1, 2);
    EXPECT_EQ(console->races(), 0);
    console->store(sram + 2 * 600, 1, 2);
    EXPECT_EQ(console->races(), 1);
  }
}

TEST(Video, AStoreToARingIsARaceOnlyIfItGoesToTheColourPins) {
  constexpr u32 ring = sram + 0x2000;
  for (const auto& [destination, races] :
       {std::pair{gpioe + odr, 1}, {gpioe + bsrr + 2, 1}, {gpioe + odr + 2, 0}, {gpioa + odr, 0}}) {
    Console console;
    console.set(apb2enr, 2);
    console.write(tim8, {{arr, 19}, {dier, ude}, {cr1, cen}});
    console.write(stream(dma2, 1), {{ndtr, 64}, {par, destination}, {m0ar, ring}});
    console.write(stream(dma2, 1), channel(7) | halfwords | minc | to_peripheral | circ | en);
    console.run(20 * (20 * 64 + 4));  // It has gone round twenty times, and begun again.
    console.store(ring + 2 * 20, 1, 2);
    EXPECT_EQ(console.races(), races) << std::hex << destination;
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

}  // namespace
}  // namespace beamsim::stm32f4::test
