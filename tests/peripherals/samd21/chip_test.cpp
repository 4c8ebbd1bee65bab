// The chip with a test in the CPU's place. Addresses and bits are spelt out from the SAM D21 data sheet, not
// taken from the model.
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "peripherals/core/archive.hpp"
#include "peripherals/samd21/samd21.hpp"
#include "peripherals/samd21/timer/counter.hpp"
#include "peripherals/samd21/timer/tick_clock.hpp"
#include "tests/peripherals/chip_surroundings.hpp"

namespace beamsim::samd21 {
namespace {

using test::Probe;
using test::Timed;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr u32 pm = 0x40000400, apbcmask = pm + 0x20, sysctrl = 0x40000800, wdt = 0x40001000;
constexpr u32 gclk = 0x40000C00, clkctrl = gclk + 2, genctrl = gclk + 4, gendiv = gclk + 8;
constexpr u32 nvm = 0x41004000, evsys = 0x42000400, dac = 0x42004800, iobus = 0x60000000;
constexpr u32 port = 0x41004400, dir = port, out = port + 0x10, in = port + 0x20, pincfg = port + 0x40;
constexpr u32 tcc0 = 0x42002000, tcc1 = 0x42002400, tcc2 = 0x42002800, tc3 = 0x42002C00, tc4 = 0x42003000;
constexpr u32 drvctrl = 0x18, evctrl = 0x20, intenset = 0x28, intflag = 0x2C, status = 0x30, count = 0x34,
              wave = 0x3C, per = 0x40, cc0 = 0x44, cc1 = 0x48, perb = 0x6C;
constexpr u32 enable = 2, npwm = 2, mc0 = 1 << 16, mc1 = 1 << 17, colour_pins = 0xC0CF0000;

struct Rig : test::Surroundings {
  Rig() : Surroundings(256 * 1024, 1023) { attach(chip); }

  void mux(unsigned pin, char function) {
    write(port + 0x28, (pin >= 16 ? 1U << 31 : 0) | 0x50010000 | (function - 'A') << 24 | 1U << pin % 16);
  }
  void clock(u32 id, u32 generator = 0) { write(clkctrl, 0x4000 | generator << 8 | id, 2); }
  /// 16 MHz on PA11, divided to 1 MHz for the PLL.
  void run_at_48_mhz() {
    mux(11, 'H');
    write(gendiv, 16 << 8 | 5);
    write(genctrl, 0x10105);
    clock(1, 5);
    write(sysctrl + 0x48, 47);
    write(sysctrl + 0x4C, 0x20);
    write(sysctrl + 0x44, enable, 1);
    for (int polls = 0; read(sysctrl + 0x50, 1) != 7 && polls < 100; ++polls) run(1);
    write(genctrl, 0x10800);
    write(apbcmask, 0x4FFFE);
    for (const u32 id : {0x07, 0x1A, 0x1B, 0x1C, 0x21}) clock(id);
  }
  void route(u32 channel, u32 generator, u32 user) {
    write(evsys + 4, 2 << 24 | generator << 16 | channel);
    write(evsys + 8, (channel + 1) << 8 | user, 2);
  }
  /// TCC1 makes lines, TCC0 counts them, and TCC2 wakes the CPU through the event system.
  void start_video() {
    write(dir, colour_pins | 0x110);
    write(pincfg + 30, 0, 1);
    write(evsys + 4, 1 << 26 | 0x31 << 16);
    write(evsys + 0x14, 0x100);
    route(2, 0x29, 4);
    for (const auto& [address, value] : std::initializer_list<std::pair<u32, u32>>{{tcc1 + per, 1599},
                                                                                   {tcc1 + cc0, 191},
                                                                                   {tcc1 + cc1, 1},
                                                                                   {tcc1 + drvctrl, 4 << 16},
                                                                                   {tcc1 + intenset, mc1},
                                                                                   {tcc1 + evctrl, 0x100},
                                                                                   {tcc2 + per, 1599},
                                                                                   {tcc2 + cc0, 268},
                                                                                   {tcc2 + evctrl, 1 << 24},
                                                                                   {tcc0 + per, 524},
                                                                                   {tcc0 + count, 76},
                                                                                   {tcc0 + cc0, 2},
                                                                                   {tcc0 + drvctrl, 1 << 16},
                                                                                   {tcc0 + evctrl, 0x4004}}) {
      write(address, value);
    }
    mux(8, 'F');
    mux(4, 'E');
    for (const u32 tcc : {tcc0, tcc1, tcc2}) {
      write(tcc + wave, npwm);
      write(tcc, enable);
    }
  }
  std::string state() { return save_state(context, chip); }

  Samd21 chip{context, *this, memory, 16e6};
};

struct FastRig : Rig {
  FastRig() {
    run_at_48_mhz();
    run(1000 - now());
    stops = 0;
  }
};

TEST(Samd21Clocks, StartAtOneMegahertzAndFollowTheRegisters) {
  Rig rig;
  EXPECT_EQ(rig.context.clock.hz(), 1e6);
  rig.write(sysctrl + 0x21, 0, 1);
  EXPECT_EQ(rig.context.clock.hz(), 8e6);
  rig.run_at_48_mhz();
  EXPECT_EQ(rig.context.clock.hz(), 8e6) << "the PLL takes 50 us to lock";
  EXPECT_THAT(rig.messages(), HasSubstr("the CPU would stop"));
  rig.run(300);
  EXPECT_EQ(rig.context.clock.hz(), 48e6);
  rig.write(pm + 8, 2, 1);
  EXPECT_EQ(rig.context.clock.hz(), 12e6);
  rig.write(pm + 0xB, 3, 1);
  EXPECT_EQ(rig.chip.read(tcc0, 4).wait, 4) << "two clocks of a bus at half the CPU's rate";
  rig.chip.reset();
  EXPECT_EQ(rig.context.clock.hz(), 1e6);
  EXPECT_EQ(rig.read(pm + 0x38, 1), 0x40U) << "RCAUSE.SYST";
}

TEST(Samd21Clocks, TheDfllMultipliesItsReference) {
  Rig rig;
  rig.write(genctrl, 0x10301);
  rig.clock(0, 1);
  rig.write(sysctrl + 0x2C, 1465);
  rig.write(sysctrl + 0x24, 6, 2);
  EXPECT_EQ(rig.read(sysctrl + 0xC) & 0xD0, 0xD0U) << "ready, and both locks";
  rig.write(gendiv, 1 << 8);
  rig.write(genctrl, 0x110700);
  EXPECT_EQ(rig.context.clock.hz(), 32768.0 * 1465 / 4) << "DIVSEL divides by 2 to the DIV + 1";
}

TEST(Samd21Clocks, AnIdAloneChoosesWhatToReadAndALockOutlastsAReset) {
  FastRig rig;
  rig.write(genctrl, 5, 1);
  EXPECT_EQ(rig.read(genctrl), 0x10105U);
  rig.write(clkctrl, 0xC51E, 2);
  rig.write(clkctrl, 0x001E, 2);
  rig.write(gclk, 1, 1);
  rig.write(clkctrl, 0x1E, 1);
  EXPECT_EQ(rig.read(clkctrl, 2), 0xC51EU);
  rig.write(clkctrl, 0x1A, 1);
  EXPECT_EQ(rig.read(clkctrl, 2), 0x1AU);
  EXPECT_EQ(rig.context.clock.hz(), 1e6);
}

TEST(Samd21Bus, NamesNarrowRegistersAndReportsWhatIsLost) {
  Rig rig;
  EXPECT_TRUE(rig.chip.read(0x43000000, 4).error);
  rig.write(dac + 1, 1, 1);
  rig.read(0x42004000);
  rig.run(20'000);
  EXPECT_THAT(rig.messages(), HasSubstr("DAC.CTRLB was accessed with its clock off"));
  EXPECT_THAT(rig.messages(), HasSubstr("DAC in PM.APBCMASK"));
  EXPECT_THAT(rig.messages(), HasSubstr("ADC is not modelled"));
  const auto devices = rig.chip.devices();
  EXPECT_EQ(device_at(devices, pincfg + 13)->device->register_name(0x4D), "PORT.PINCFG13");
}

TEST(Samd21Port, AMuxedPinIgnoresOutAndAnInputNeedsItsBuffer) {
  FastRig rig;
  Port& low = rig.chip.port(0);
  rig.write(dir + 8, 1 << 10 | 1 << 9);
  rig.mux(10, 'H');
  rig.write(out, 0xFFFF);
  EXPECT_EQ(low.levels(), 1 << 9);
  rig.write(genctrl, 1 << 18 | 4);
  EXPECT_EQ(low.levels(), 3 << 9) << "GCLK_IO4 stands at OOV";
  rig.write(out + 0xD, 2, 1);
  EXPECT_EQ(rig.read(iobus + 0x14), 0xFDFFU) << "OUTCLR reads as OUT";

  low.drive(3, true);
  EXPECT_EQ(rig.read(in), 0U);
  rig.write(pincfg + 2, 0x0206, 2);
  EXPECT_EQ(rig.read(in), 0xCU) << "PA02 is pulled up, as its OUT is set";
  rig.write(out + 4, 4);
  EXPECT_EQ(rig.read(iobus + 0x20, 1), 8U);
}

TEST(Samd21Video, SyncAndInterruptsFallOnTheirCycles) {
  FastRig rig;
  rig.start_video();
  const Probe hsync(rig.chip.port(0), 1 << 8), vsync(rig.chip.port(0), 1 << 4);
  rig.rises.clear();
  for (int line = 0; line < 1000; ++line) {
    rig.run(1600);
    rig.write(tcc1 + intflag + 2, 2, 1);
    rig.write(evsys + 0x18, 0x100);
  }
  EXPECT_THAT(Timed(hsync.heard.begin(), hsync.heard.begin() + 3),
              ElementsAre(Pair(1191, 0x100), Pair(2600, 0), Pair(2791, 0x100)));
  const auto at = [](Cycle line) { return 1000 + 1600 * line; };
  EXPECT_THAT(vsync.heard,
              ElementsAre(Pair(at(449), 0), Pair(at(451), 16), Pair(at(974), 0), Pair(at(976), 16)));
  ASSERT_EQ(rig.rises.size(), 2000U);
  EXPECT_THAT(rig.rises[1998], Pair(at(999) + 2, 16)) << "the flag follows the match by a clock";
  EXPECT_THAT(rig.rises[1999], Pair(at(999) + 271, 8)) << "and the synchronous path takes two more";
  EXPECT_EQ(rig.stops, 3000) << "sync does not stop the CPU";
  EXPECT_EQ(rig.chip.timer_interrupt_behind(0, 8), 16U);
  EXPECT_THAT(rig.messages(), IsEmpty());
}

TEST(Samd21Timers, AnEventThatEndsInAnInterruptStopsTheCpuInTime) {
  FastRig rig;
  rig.start_video();
  rig.write(tcc1 + 0x24, mc1);
  rig.write(evsys + 4, 0);
  rig.write(tcc0 + intenset, 1);
  rig.rises.clear();
  for (int line = 0; line < 449; ++line) {
    rig.context.scheduler.open_horizon(never);
    ASSERT_EQ(rig.context.scheduler.horizon(), rig.now() + 1600);
    rig.run(1600);
  }
  EXPECT_THAT(rig.rises, ElementsAre(Pair(rig.now(), 15)));
}

TEST(Samd21Timers, TwoTcsCountMilliseconds) {
  FastRig rig;
  rig.write(tc3 + 0x18, 47999, 2);
  rig.write(tc3 + 0xA, 0x1000, 2);
  rig.write(tc3, 0x62, 2);
  rig.route(1, 0x34, 0x13);
  rig.write(tc4 + 0xA, 0x22, 2);
  rig.write(tc4, 8, 2);
  rig.write(tc4 + 0x10, 0xFFF0);
  rig.write(tc4, 8 | enable, 2);
  rig.run(48000 * 100 - 1);
  EXPECT_EQ(rig.read(tc4 + 0x10), 0xFFF0U + 99);
  rig.run(1);
  EXPECT_EQ(rig.read(tc4 + 0x10), 0xFFF0U + 100);
  EXPECT_EQ(rig.read(tc4 + 0x40F, 1), 0x18U) << "TC5 is a stopped slave";
  EXPECT_EQ(rig.stops, 0);
}

TEST(Samd21Timers, AnEightBitTcRunsOnceFromASlowerClock) {
  FastRig rig;
  rig.write(genctrl, 0x10603);
  rig.clock(0x1B, 3);
  rig.write(tc3, 0x204, 2);
  rig.write(tc3 + 0x14, 9, 1);
  rig.write(tc3 + 0x19, 4, 1);
  rig.write(tc3 + 5, 4, 1);
  rig.write(tc3 + 0xD, 0x20, 1);
  rig.write(tc3, 0x206, 2);
  rig.run(100'000);
  EXPECT_THAT(rig.rises, ElementsAre(Pair(1000 + 5 * 4 * 48, 18)));
  EXPECT_EQ(rig.read(tc3 + 0xC), 0x08312020U) << "stopped, with OVF and both matches";
}

TEST(Samd21Timers, ABufferWaitsForTheOverflowAndSetUpIsProtected) {
  FastRig rig;
  rig.write(tcc2 + per, 99);
  rig.write(tcc2, enable);
  rig.run(10);
  rig.write(tcc2 + perb, 9);
  rig.write(tcc2, 0x700 | enable);
  EXPECT_EQ(rig.read(tcc2), enable);
  EXPECT_EQ(rig.read(tcc2 + status) & 0x81, 0x80U);
  rig.run(90 + 1234);
  EXPECT_EQ(rig.read(tcc2 + count), 4U);
  EXPECT_EQ(rig.read(tcc2 + per), 9U);
  rig.write(tcc2, 1);
  EXPECT_EQ(rig.read(tcc2 + per), 0xFFFFU);
}

/// The counter as the data sheet tells it, a clock at a time.
u32 tick(Counter& c) {
  if (!c.running) return 0;
  u32 flags = 0;
  for (unsigned channel = 0; channel < c.channels; ++channel) {
    if (c.count == c.values[channel]) flags |= mc0 << channel, c.toggled ^= 1 << channel;
  }
  if (c.count != (c.down ? 0 : c.top())) {
    c.count = (c.down ? c.count - 1 : c.count + 1) & c.max;
  } else if (c.dual_slope && !c.down) {
    c.down = true;
    c.count -= c.count != 0 ? 1 : 0;
    flags |= c.overflows_at_top ? 1 : 0;
  } else {
    if (!c.update_locked) c.update();
    c.running = !c.one_shot;
    c.down &= !c.dual_slope;
    c.count = c.down ? c.top() : c.dual_slope && c.running && c.top() != 0 ? 1 : 0;
    flags |= !c.dual_slope || c.overflows_at_zero ? 1 : 0;
  }
  return flags;
}

TEST(Samd21Counter, JumpsAndPredictsAsATickingOneWould) {
  std::mt19937 random(1);
  const auto flip = [&](unsigned one_in = 2) { return random() % one_in == 0; };
  for (int round = 0; round < 4000; ++round) {
    Counter lazy;
    lazy.max = 15;
    lazy.count = random() % 16;
    for (unsigned i = 0; i < 5; ++i) lazy.values[i] = random() % 16, lazy.buffers[i] = random() % 16;
    lazy.buffered = flip() ? random() % 32 : 0;
    for (bool* option : {&lazy.top_is_compare_0, &lazy.toggles, &lazy.down, &lazy.dual_slope,
                         &lazy.overflows_at_top, &lazy.overflows_at_zero, &lazy.update_locked}) {
      *option = flip();
    }
    lazy.one_shot = flip(8);
    lazy.running = true;

    const u32 wanted = std::array{1U, mc0, mc1, mc0 | 1}[random() % 4];
    const u64 ticks = random() % 400;
    const u64 next_edge = lazy.ticks_until(Counter::edge(1));
    Counter ticking = lazy;
    u32 flags = 0;
    u64 first = never;
    for (u64 n = 1; n <= ticks; ++n) {
      flags |= tick(ticking);
      if ((flags & wanted) != 0) first = std::min(first, n);
      ASSERT_TRUE(n >= next_edge || (ticking.waveforms() & 2) == (lazy.waveforms() & 2)) << round;
    }
    const u64 predicted = lazy.ticks_until(wanted);
    ASSERT_EQ(predicted <= ticks || ticks > 200 ? predicted : never, first) << round;
    ASSERT_EQ(lazy.advance(ticks), flags) << round;
    ASSERT_EQ(save_state(lazy), save_state(ticking)) << round;
  }
}

TEST(Samd21Counter, ItsClockLosesNoFractionOfATick) {
  std::mt19937 random(2);
  for (const double hz : {32768.0, 96e6, 7e6}) {
    TickClock clock;
    clock.set_rate(0, 48e6, hz, 4);
    u64 ticks = 0;
    for (Cycle now = 0; now < 1'000'000; now += random() % 5000) {
      ticks += clock.take(now);
      ASSERT_EQ(ticks, now * static_cast<u64>(hz) / 192'000'000);
      const Cycle third = clock.time_of(3);
      ASSERT_GE(TickClock(clock).take(third), 3U);
      ASSERT_LT(TickClock(clock).take(third - 1), 3U);
    }
  }
}

TEST(Samd21Port, StoresInBulkAreAsStoresOneByOne) {
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    std::array<FastRig, 2> rigs;
    std::deque<Probe> probes;
    const u32 outputs = round % 3 == 0 ? 1 << 9 : 0;
    for (FastRig& rig : rigs) {
      rig.start_video();
      rig.write(dir + 8, outputs);
      rig.write(pincfg + 20, round % 5 == 0 ? 4 : 0, 1);
      probes.emplace_back(rig.chip.port(0), 0x310);
      probes.emplace_back(rig.chip.port(1), 0xC0DF);
    }
    std::vector<PostedStore> stores;
    for (Cycle time = 1000; time < 9000; time += random() % 60 == 0 ? 1 + random() % 9 : 4) {
      PostedStore store{time, static_cast<u32>(random()), 0x12, 2};
      if (random() % 2 == 0) store = {time, store.value, 0x10, 4};
      if (random() % 100 == 0) store = {time, store.value, static_cast<u16>(0x10 + random() % 16), 1};
      stores.push_back(store);
      rigs[0].context.scheduler.advance_to(time);
      rigs[0].write(port + store.offset, store.value, store.size);
    }
    rigs[1].chip.store_to_io_port(stores);
    EXPECT_EQ(probes[0].heard, probes[2].heard);
    EXPECT_EQ(probes[1].heard, probes[3].heard);
    EXPECT_EQ(rigs[0].state(), rigs[1].state());
    EXPECT_TRUE(outputs != 0 || round % 5 == 0 || probes[3].runs < 200) << probes[3].runs;
  }
}

TEST(Samd21Dac, ConvertsAtOnceOrOnAnEvent) {
  FastRig rig;
  rig.write(dac, 0x10102);
  rig.write(dac + 8, 0xABCD0155);
  rig.write(dac + 0xC, 1023, 2);
  rig.route(0, 0x2E, 0x1B);
  rig.write(tcc2 + per, 99);
  rig.write(tcc2 + evctrl, 0x100);
  rig.write(tcc2, enable);
  rig.run(150);
  EXPECT_EQ(rig.read(dac + 6, 1), 2U) << "EMPTY";
  rig.run(50);
  EXPECT_EQ(rig.read(dac + 6, 1), 3U) << "UNDERRUN";
  EXPECT_THAT(rig.analog[0], ElementsAre(Pair(1000, 0x155), Pair(1100, 1023)));
}

TEST(Samd21Watchdog, WarnsAndThenResetsUnlessItIsCleared) {
  Rig rig;
  Cycle reset_at = 0;
  rig.chip.request_reset = [&] { reset_at = rig.now(); };
  rig.clock(3, 0);
  rig.write(wdt + 5, 1, 1);
  rig.write(wdt, 0x020302);
  rig.run(30);
  rig.write(wdt + 8, 0xA5, 1);
  rig.run(1000);
  EXPECT_THAT(rig.rises, ElementsAre(Pair(30 + 32, 2)));
  EXPECT_EQ(reset_at, 30U + 64);
  rig.chip.reset();
  EXPECT_EQ(rig.read(pm + 0x38, 1), 0x20U) << "RCAUSE.WDT";
}

TEST(Samd21Flash, AutomaticWritesDoNotPileUp) {
  FastRig rig;
  for (int i = 0; i < 1000; ++i) rig.chip.store_to_flash(0x607C, 4, 0);
  EXPECT_EQ(rig.memory.held_until, rig.now() + 6 * 48000 + 120'000) << "one under way, and one owed";
}

TEST(Samd21Flash, ErasesRowsAndWritesPagesInTheirTime) {
  FastRig rig;
  std::vector<u8>& rom = rig.memory.rom;
  const auto command = [&](u32 code) { rig.write(nvm, 0xA500 | code, 2); };
  rig.write(nvm + 4, 0x82);
  EXPECT_EQ(rig.memory.settings, (FlashSettings{.wait_states = 1, .instruction_cache = true}));

  std::fill_n(&rom[0x5FFF], 258, 0);
  rig.write(nvm + 0x1C, 0x6080 / 2);
  command(2);
  EXPECT_EQ(std::count(rom.begin(), rom.end(), 0), 2);
  EXPECT_EQ(rig.memory.held_until, 1000U + 6 * 48000);
  rig.run(6 * 48000 - 1);
  EXPECT_EQ(rig.read(nvm + 0x14, 1), 0U);
  rig.run(1);
  EXPECT_EQ(rig.read(nvm + 0x14, 1), 1U);

  rig.chip.store_to_flash(0x607C, 4, 0x44332211);
  EXPECT_EQ(rom[0x607D], 0xFF) << "MANW";
  command(4);
  EXPECT_EQ(rom[0x607D], 0x22);
  rig.run(120'000);
  rig.write(nvm + 4, 2);
  rig.chip.store_to_flash(0x607E, 2, 0x0F0F);
  EXPECT_EQ(rom[0x607E], 0x03) << "the last halfword writes the page, and bits only clear";
  rig.run(120'000);
  EXPECT_THAT(rig.messages(), IsEmpty());

  command(0x40);
  command(2);
  EXPECT_EQ(rig.read(nvm + 0x20, 2), 0xFFFDU);
  EXPECT_EQ(rig.read(nvm + 0x18, 2), 8U) << "LOCKE";
  EXPECT_EQ(rom[0x607E], 0x03);
  EXPECT_EQ(bits(rig.chip.factory_word(0x806024).value_or(0), 22, 13), 29U << 5 | 5)
      << "USB TRANSP and TRANSN";
}

TEST(Samd21, SurvivesAnyWritesAndGoesOnFromASavedState) {
  for (u32 seed = 0; seed < 30; ++seed) {
    std::array<FastRig, 2> rigs;
    rigs[0].start_video();
    const auto meddle = [&](FastRig& rig, u32 stream) {
      std::mt19937 random(2 * seed + stream);
      const auto devices = rig.chip.devices();
      for (int step = 0; step < 300; ++step) {
        const auto& [base, device] = devices[random() % devices.size()];
        const Register& reg = device->registers()[random() % device->registers().size()];
        const u32 value = random() % 2 == 0 ? random() & ~1U : random() % 16;
        if (base != pm) rig.write(base + reg.at(random() % reg.count), value, reg.size);
        if (&rig != rigs.data()) rig.chip.peek(base + reg.offset);
        rig.run(random() % 50);
      }
    };
    meddle(rigs[0], 0);
    load_state(rigs[0].state(), rigs[1].context, rigs[1].chip);
    rigs[1].memory.rom = rigs[0].memory.rom;
    for (FastRig& rig : rigs) meddle(rig, 1);
    ASSERT_EQ(rigs[0].state(), rigs[1].state()) << seed;
  }
}

}  // namespace
}  // namespace beamsim::samd21
