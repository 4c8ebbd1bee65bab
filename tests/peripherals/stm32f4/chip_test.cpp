#include <random>

#include "peripherals/core/archive.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"
#include "peripherals/stm32f4/serial/serial.hpp"
#include "peripherals/stm32f4/system/peripheral_bus.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::StartsWith;

constexpr u32 acr = 0x40023C00, keyr = acr + 4, flash_sr = acr + 0xC, flash_cr = acr + 0x10;
constexpr u32 usart3 = 0x40004800, rng = 0x50060800;

struct Bare : testing::Test, Rig {};
struct Clocked : Bare {
  Clocked() { clock_everything(); }
};

TEST_F(Bare, ABlockWithoutItsClockIsDeadAndReportedOnce) {
  context.findings.locate = [&](FindingPlace& place) { place.pc = 100 + now(); };
  write(tim2, {{arr, 5}, {psc, 5}});
  EXPECT_EQ(read(tim2 + arr), 0);
  write(apb1enr, 1);
  run(160000);
  EXPECT_EQ(read(tim2 + arr), 0xFFFFFFFF);
  EXPECT_EQ(context.findings.all().at(0).pc, 100);
  EXPECT_THAT(findings(), ElementsAre(AllOf(StartsWith("hazard clock-off: TIM2.ARR"),
                                            HasSubstr("TIM2EN in RCC.APB1ENR"))));
}

TEST_F(Bare, ALostAccessThatIsSoonRepeatedIsNoHazard) {
  write(tim2 + arr, 5);
  run(5000);
  write(apb1enr, 1);
  write(tim2 + arr, 5);
  run(500000);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Bare, TheCrystalIsReadyBeforeOlderStartUpCodeGivesUp) {
  set(rcc, 1U << 16);
  run(8000);
  EXPECT_FALSE(bit(read(rcc), 17));
  run(14000);  // 1.4 ms in all.
  EXPECT_TRUE(bit(read(rcc), 17));
}

TEST_F(Bare, TooFewWaitStatesAreReportedButTheSdksOverclockIsNot) {
  start_pll(4, 192, 2, 8);
  EXPECT_THAT(findings(), IsEmpty());
  write(acr, 4);
  write(acr, 3);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("note flash-too-slow"),
                                      AllOf(StartsWith("hazard flash-too-slow"), HasSubstr("needs 6 wait"))));
}

TEST_F(Bare, SpeedingUpBeforeTheWaitStatesAndPrescalersAreSetIsAHazard) {
  set(rcc, 1U << 16);
  write(pllcfgr, 8 | 336 << 6 | 1U << 22 | 7U << 24);
  set(rcc, 1U << 24);
  write(cfgr, 2);
  run(40000);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("hazard flash-too-slow: the CPU runs at 168 MHz"),
                                      StartsWith("hazard bus-too-fast: APB1 runs at 168 MHz"),
                                      StartsWith("hazard bus-too-fast: APB2 runs at 168 MHz")));
}

TEST_F(Bare, PrescalersThatAreSetJustAfterTheSwitchAreNoHazard) {
  start_pll();
  write(cfgr, 2);
  run(1000);
  context.findings.poll();
  write(cfgr, 0x9402);
  run(100000);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Bare, OnlyAddressesOnNoBusFault) {
  for (const u32 address : {0x40008000, 0x40080000, 0x44000000, 0x50070000, 0x5FFFFFFC}) {
    EXPECT_TRUE(chip.read(address, 4).error);
    EXPECT_TRUE(chip.write(address, 4, 0).error);
    EXPECT_EQ(chip.peek(address), std::nullopt);
  }
  EXPECT_FALSE(chip.read(0x40006400, 4).error);
  EXPECT_FALSE(chip.write(0x40006408, 4, 1).error);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("note unmodelled: CAN1")));
}

TEST_F(Clocked, ReservedWordsAndBitsReadZeroWithoutANote) {
  write(tim10 + smcr, 0);
  write(0x5000'0504, 0);  // ST's HAL clears HCSPLT on OTG FS too.
  EXPECT_EQ(chip.peek(tim5 + rcr), 0);
  EXPECT_EQ(read(ahb1enr), 0x7E7411FF);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Bare, TheOtpAreaIsBlankUntilAnImageFillsIt) {
  chip.program_otp(0x1FFF7801, std::array<u8, 2>{0x12, 0x34});
  EXPECT_EQ(chip.factory_word(0x1FFF7800), 0xFF3412FF);
  EXPECT_EQ(chip.factory_word(0x1FFF7A0C), 0xFFFFFFFF);
  EXPECT_THAT(chip.factory_word(0x1FFF7A10), testing::Optional(testing::Ne(0))) << "the unique id";
}

TEST_F(Bare, TheFsmcGivesANoteAndItsMemoriesFaultUntilItHasAClock) {
  EXPECT_TRUE(chip.reaches_unmodelled(0xA0000000));
  EXPECT_FALSE(chip.reaches_unmodelled(0x60000000));
  write(rcc + 0x38, 1);
  EXPECT_TRUE(chip.reaches_unmodelled(0x60000000));
  EXPECT_THAT(findings(), ElementsAre(StartsWith("note unmodelled: the FSMC")));
}

TEST_F(Clocked, NarrowWritesAreRepeatedOnApbOnly) {
  write(tim2 + arr, 0x1234, 2);
  EXPECT_EQ(read(tim2 + arr), 0x12341234);
  EXPECT_EQ(read(tim2 + arr + 1, 1), 0x12);
  write(gpioe + afrl + 1, 0x56, 1);
  EXPECT_EQ(read(gpioe + afrl), 0x5600);
}

TEST_F(Clocked, BridgesDelayByTheirPrescalers) {
  start_pll();
  EXPECT_EQ(chip.read(gpioa, 4).wait, 0);
  for (const auto& [apb2, apb1] : {std::pair(4, 8), {5, 7}, {4, 10}, {5, 9}}) {
    EXPECT_EQ(chip.cross_bridge(tim1), apb2) << "to the edge that is nearest to two clocks of the bus";
    EXPECT_EQ(chip.cross_bridge(tim2), apb1);
    run(1);
  }
}

TEST_F(Clocked, APeripheralResetActsOnOneBlock) {
  for (const u32 timer : {tim2, tim3}) write(timer, {{psc, 7}, {dier, 1}, {egr, 1}});
  write(rcc + 0x20, 1);
  write(rcc + 0x20, 0);
  EXPECT_EQ(read(tim2 + psc), 0);
  EXPECT_FALSE(lines[28]);
  EXPECT_EQ(read(tim3 + psc), 7);
}

TEST_F(Bare, OscillatorsTakeTimeAndTheSwitchWaitsForThem) {
  set(rcc, 1U << 16);
  write(pllcfgr, 8 | 336 << 6 | 1U << 22 | 7U << 24);
  set(rcc, 1U << 24);
  write(cfgr, 2);
  run(16000 + 1599);
  EXPECT_EQ(read(rcc) & 0x02020000, 0x00020000);
  EXPECT_EQ(context.clock.hz(), 16e6);
  run(1);
  EXPECT_EQ(read(cfgr), 0b1010);
  EXPECT_EQ(context.clock.hz(), 168e6);
  write(rcc, 0);
  EXPECT_EQ(read(rcc) & 0x03030003, 0x03030000) << "what is in use cannot be stopped";
}

TEST_F(Bare, ARunningPllIsReprogrammedWithoutWaitingAndMayOverclock) {
  start_pll();
  for (const auto& [n, p, hz] :
       {std::tuple(192U, 2U, 192e6), std::tuple(360U, 4U, 180e6), std::tuple(504U, 8U, 126e6)}) {
    set(rcc, 1);
    write(cfgr, 0);
    write(rcc, read(rcc) & 0xFEF6FFFF);
    start_pll(4, n, p, 8);
    EXPECT_EQ(context.clock.hz(), hz);
  }
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Bare, AnAbsurdPllNeverLocks) {
  start_pll(0, 0);
  EXPECT_EQ(context.clock.hz(), 16e6);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("hazard clock:")));
}

TEST_F(Clocked, AResetRestoresTheChipAndLeavesTheBoard) {
  start_pll();
  write(syscfg, 3);
  write(acr, 0x605);
  EXPECT_EQ(memory.at_zero, SystemMemory::BootMemory::sram);
  EXPECT_EQ(memory.settings, (FlashSettings{5, false, true, true}));
  chip.port(4).drive(15, true);
  chip.reset();
  EXPECT_EQ(context.clock.hz(), 16e6);
  EXPECT_EQ(memory.at_zero, SystemMemory::BootMemory::flash);
  EXPECT_EQ(memory.settings, FlashSettings{});
  EXPECT_EQ(chip.port(4).levels(), 0x8000);
  EXPECT_NE(read(rcc + 0x74) & 1U << 28, 0);
}

TEST_F(Clocked, PinsFollowOutputThenBoardThenPull) {
  EXPECT_EQ(read(gpioa + moder), 0xA8000000);
  EXPECT_EQ(read(gpiob + moder), 0x280);
  // Push-pull, open drain with a pull-up, input with a pull-up, analogue.
  write(gpioe, {{otyper, 2}, {pupdr, 0b01010100}, {moder, 0b11000101}, {bsrr, 0x0001000F}});
  EXPECT_EQ(read(gpioe + idr), 0b0111);
  for (unsigned pin = 0; pin < 4; ++pin) chip.port(4).drive(pin, pin == 3);
  EXPECT_EQ(read(gpioe + idr), 0b0001);
  chip.port(4).release(2);
  EXPECT_EQ(read(gpioe + idr), 0b0101);
}

TEST_F(Clocked, ListenersHearChangesAndWholeWrites) {
  Probe probe(chip.port(4), 1);
  write(gpioe, {{moder, 5}, {bsrr, 2}, {odr, 0}, {bsrr, 1}, {bsrr, 1}, {bsrr, 0}});
  // A write to BSRR is a pixel for the pins that it names, even if they keep their level.
  EXPECT_THAT(probe.heard, ElementsAre(Pair(0, 0), Pair(0, 1), Pair(0, 1)));
}

TEST_F(Clocked, AnItemOfDmaThatNamesNoPinInBsrrIsAPixelForAll) {
  constexpr u32 stream = 0x40026410;  // DMA2's first.
  constexpr u32 copy_words = 2 << 6 | 1 << 9 | 2 << 11 | 2 << 13 | 1;
  write(gpioe + moder, 5);
  Probe probe(chip.port(4), 1);
  const std::array<u32, 5> words{1, 0, 2, 0, 0x10000};
  memory.dma_write(MemoryMap::sram_base, {reinterpret_cast<const u8*>(words.data()), sizeof words});
  write(stream, {{4, words.size()}, {8, MemoryMap::sram_base}, {0xC, gpioe + bsrr}, {0, copy_words}});
  run(100);
  chip.port(4).settle();
  using testing::_;
  EXPECT_THAT(probe.heard, ElementsAre(Pair(_, 1), Pair(_, 1), Pair(_, 1), Pair(_, 0)));
}

TEST(Port, ARunOfWritesToBsrrIsHeardAsSingleWritesAre) {
  constexpr u32 period = 8;
  for (u32 seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const u32 size = 1U << seed % 3;
    const u32 offset = bsrr + random() % 4 / size * size;
    const u32 named = seed % 2 == 0 ? 0x0FF00FF0 : ~0U;
    std::vector<u8> items(1500 * size);
    for (size_t at = 0; at < items.size(); ++at)
      items[at] = random() % 3 == 0 ? 1U << random() % 8 & named >> (offset + at % size) % 4 * 8 : 0;
    const u32 modes = random() & 0x55555555;
    const u32 open_drain = random() & 0x3333;

    const auto heard = [&](bool at_once) {
      Rig rig;
      rig.clock_everything();
      rig.write(gpioe, {{moder, modes}, {otyper, open_drain}, {pupdr, 0x11111111}});
      auto& port = static_cast<Gpio&>(rig.chip.port(4));
      port.is_dma_writing = [] { return true; };
      Probe colour(port, 0x0FF0);
      Probe sync(port, 0x8001);
      if (at_once) port.write_run(offset, size, rig.now(), period, items);
      for (size_t at = 0; !at_once && at < items.size(); at += size, rig.run(period))
        rig.write(gpioe + offset, little_endian(std::span(items).subspan(at, size)), size);
      return std::tuple(colour.heard, sync.heard, rig.read(gpioe + odr), rig.read(gpioe + idr));
    };
    ASSERT_EQ(heard(true), heard(false)) << "seed " << seed;
  }
}

TEST_F(Clocked, DacTakesEveryFormat) {
  write(dac, {{0, 0x10001}, {0x08, 0x123}, {0x0C, 0x456F}, {0x10, 0x78}, {0x18, 0xABC0}, {0x24, 0x11102220}});
  EXPECT_THAT(analog[0], ElementsAre(Pair(0, 0x123), Pair(0, 0x456), Pair(0, 0x780), Pair(0, 0x222)));
  EXPECT_THAT(analog[1], ElementsAre(Pair(0, 0xABC), Pair(0, 0x111)));
  EXPECT_EQ(read(dac + 0x28), 0x1122);
}

TEST_F(Clocked, DacMakesATriangleOnSoftwareTriggers) {
  write(dac, {{0, 0x1BD}, {0x08, 100}});
  std::vector<u32> wave;
  for (int i = 0; i < 8; ++i) {
    write(dac + 4, 1);
    wave.push_back(read(dac + 0x2C));
  }
  EXPECT_THAT(wave, ElementsAre(100, 101, 102, 103, 102, 101, 100, 101));
}

TEST_F(Clocked, DacUnderrunsWithoutAStream) {
  write(tim6, {{arr, 9}, {cr2, 0x20}, {cr1, cen}});
  write(dac, 0x3005);
  run(50);
  EXPECT_THAT(rises, ElementsAre(Pair(20, 54)));
}

TEST_F(Clocked, ExtiHearsTheChosenEdgeOfTheChosenPort) {
  write(syscfg + 0x14, 0x4000);
  write(exti, {{0, 0x8000}, {0xC, 0x8000}});
  chip.port(4).drive(15, true);
  chip.port(1).drive(15, true);
  chip.port(1).drive(15, false);
  EXPECT_FALSE(lines[40]);
  chip.port(4).drive(15, false);
  EXPECT_TRUE(lines[40]);
  write(exti + 0x14, 0x8000);
  EXPECT_FALSE(lines[40]);
}

TEST_F(Clocked, ATimersEdgeStopsTheCpuOnceExtiListens) {
  write(gpioa, {{afrl, 1}, {moder, 2}});
  write(tim2, {{arr, 99}, {ccr1, 40}, {ccmr1, 0x70}, {ccer, 1}, {cr1, cen}});
  write(exti, {{0, 1}, {8, 1}});
  run(50);
  EXPECT_EQ(stops, 1);
  EXPECT_THAT(rises, ElementsAre(Pair(40, 6)));
}

struct Flash : Clocked {
  void unlock() { write(acr, {{4, 0x45670123}, {4, 0xCDEF89AB}}); }
  u32 word(u32 offset) const { return *reinterpret_cast<const u32*>(&memory.rom.at(offset)); }
};

TEST_F(Flash, IgnoresStoresAndSettingsWhileLocked) {
  write(flash_cr, 0x201);
  EXPECT_EQ(read(flash_cr), 0x80000000);
  EXPECT_THAT(findings(), IsEmpty());
  chip.store_to_flash(0, 4, 0);
  EXPECT_EQ(word(0), 0xFFFFFFFF);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("hazard flash-write")));
}

TEST_F(Flash, ProgrammingClearsBitsAndLeavesTheStatusAtZero) {
  unlock();
  write(flash_cr, 0x201);
  chip.store_to_flash(8, 4, 0x12345678);
  chip.store_to_flash(8, 4, 0xFFFF00FF);
  EXPECT_EQ(word(8), 0x12340078);
  EXPECT_EQ(memory.held_until, 2 * 16 * 16);
  run(511);
  EXPECT_EQ(read(flash_sr), 0x10000);
  run(1);
  EXPECT_EQ(read(flash_sr), 0);
  chip.store_to_flash(16, 2, 0);
  EXPECT_EQ(read(flash_sr), 0x40);
  EXPECT_EQ(word(16), 0xFFFFFFFF);
}

TEST_F(Flash, OwesNoMoreThanTwoErases) {
  unlock();
  for (int erase = 0; erase < 20; ++erase) write(flash_cr, 0x10004);
  EXPECT_EQ(memory.held_until, 2 * 16 * 16'000'000);
}

TEST_F(Flash, ErasesOneSectorOrAll) {
  std::ranges::fill(memory.rom, 0);
  unlock();
  write(flash_cr, 1U << 24 | 0x10202 | 5 << 3);
  run(20'000'000);
  EXPECT_THAT(rises, ElementsAre(Pair(16'000'000, 4)));
  EXPECT_EQ(std::ranges::count(memory.rom, 0xFF), 0x20000);
  EXPECT_EQ(word(0x20000) & word(0x3FFFC), 0xFFFFFFFF);
  write(flash_cr, 0x10204);
  EXPECT_EQ(std::ranges::count(memory.rom, 0), 0);
}

TEST_F(Flash, AWrongKeyLocksItUntilReset) {
  write(keyr, 1);
  unlock();
  EXPECT_EQ(read(flash_cr), 0x80000000);
  chip.reset();
  unlock();
  EXPECT_EQ(read(flash_cr), 0);
}

TEST_F(Clocked, UsartSendsByDmaAtItsBaudRate) {
  Timed sent;
  chip.usart(3).on_transmit = [&](u8 byte) { sent.emplace_back(now(), byte); };
  store(sram, 0x216968, 4);
  write(usart3, {{8, 139}, {0, 0}, {0xC, 0x2048}, {0x14, 0x80}});
  write(stream(dma1, 3),
        {{ndtr, 3}, {par, usart3 + 4}, {m0ar, sram}, {0, channel(4) | minc | to_peripheral | en}});
  run(5000);
  EXPECT_THAT(sent, ElementsAre(Pair(5 + 1390, 'h'), Pair(5 + 2780, 'i'), Pair(5 + 4170, '!')));
  EXPECT_THAT(rises, ElementsAre(Pair(5 + 4170, 39)));
}

TEST_F(Clocked, UsartKeepsTheFirstByteOfAnOverrun) {
  write(usart3 + 0xC, 0x2024);
  for (const u8 byte : {'a', 'b'}) chip.usart(3).receive(byte);
  EXPECT_EQ(read(usart3), 0xE8);
  EXPECT_EQ(read(usart3 + 4), 'a');
  EXPECT_FALSE(lines[39]);
}

TEST_F(Clocked, SpiReadsItsInputPin) {
  write(spi1, {{0, 0x354}, {0xC, 0x55}});
  run(63);
  EXPECT_EQ(read(spi1 + 8), 0x82);
  run(1);
  EXPECT_EQ(read(spi1 + 8), 0x03);
  EXPECT_EQ(read(spi1 + 0xC), 0xFF);
  write(gpioa, {{afrl, 5U << 24}, {pupdr, 2U << 12}, {moder, 2U << 12}});
  write(spi1 + 0xC, 0);
  run(64);
  EXPECT_EQ(read(spi1 + 0xC), 0);
}

TEST_F(Clocked, CrcIsThatOfMpeg2) {
  write(0x40023000, {{0, 1}, {8, 1}, {0, 0x12345678}});
  EXPECT_EQ(read(0x40023000), 0xDF8A8A2B);
}

TEST_F(Clocked, RngNeedsThePllAndRepeatsFromPowerOn) {
  write(rng, 4);
  EXPECT_EQ(read(rng + 4), 0x22);
  start_pll();
  write(rng + 4, 0);
  run(141);
  EXPECT_EQ(read(rng + 4), 1);
  EXPECT_EQ(read(rng + 8), 0xE220A839);  // The top of SplitMix64's first output.
  EXPECT_EQ(read(rng + 4), 0);
}

/// Random accesses, with values that tend to set things going.
void scribble(Rig& rig, u32 seed, int steps) {
  constexpr std::array bases{tim1,        tim2,        tim3,        tim4,        tim5,        tim6,
                             tim8,        tim10,       0x40014000U, dma1,        dma2,        dma2,
                             dma2,        dac,         gpioa,       gpioe,       syscfg,      exti,
                             usart3,      spi1,        0x40012C00U, rng,         rcc,         acr,
                             0x40012000U, 0x40012300U, 0x40005400U, 0x40002800U, 0x40002C00U, 0x40003000U,
                             0x40007000U, rcc + 0x40,  gpiob};
  std::mt19937 random(seed);
  const auto any_register = [&] {
    const u32 base = bases[random() % bases.size()];
    return static_cast<u32>(base + 4 * (random() % (base == dma1 || base == dma2 ? 53 : 18)));
  };
  for (int step = 0; step < steps; ++step) {
    const std::array<u64, 6> values{random(),
                                    random() % 8,
                                    random() % 256,
                                    any_register(),
                                    sram + random() % 0x4010,
                                    random() & 0x0F0F0F0F};
    const u32 value = values[random() % values.size()];
    const unsigned size = random() % 8 == 0 ? 1 + random() % 2 : 4;
    switch (random() % 32) {
      case 0: rig.clock_everything(); break;
      case 1: rig.write(rcc, {{0x10, 0}, {0x20, 0}, {0x24, 0}}); break;
      case 2: rig.chip.store_to_flash(value % 0x100004, size, value); break;
      case 3: rig.store(sram + random() % 0x4000, value, 4); break;
      case 4: rig.run(random() % 200); break;
      case 5: rig.read(any_register()); break;
      case 6: {
        const u32 base = stream(random() % 4 == 0 ? dma1 : dma2, random() % 8);
        const std::array<u32, 4> ends{any_register(), gpioe + odr, sram + value % 0x4010, dac + 8};
        rig.write(base, {{0, 0}, {ndtr, value % 50}, {par, ends[random() % 4]}, {m0ar, ends[random() % 3]}});
        for (const u32 controller : {dma1, dma2}) rig.write(controller, {{lifcr, ~0U}, {hifcr, ~0U}});
        rig.write(base, {{fcr, random() % 2 * 7}, {0, random() | en}});
        break;
      }
      default: rig.write(any_register() + random() % 4 / size * size, value, size);
    }
  }
}

TEST(Scribbling, HarmsNothingAndResumesExactlyFromASavedState) {
  for (u32 seed = 0; seed < 30; ++seed) {
    Rig original, resumed;
    original.memory.keeps_bookings = resumed.memory.keeps_bookings = false;
    scribble(original, seed, 4000);
    scribble(resumed, ~seed, 500);
    load_state(save_state(original.context, original.chip, original.memory), resumed.context, resumed.chip,
               resumed.memory);
    for (Rig* rig : {&original, &resumed}) scribble(*rig, seed + 1000, 2000);
    ASSERT_GT(original.context.clock.hz(), 0);
    ASSERT_TRUE(save_state(original.context, original.chip, original.memory) ==
                save_state(resumed.context, resumed.chip, resumed.memory))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace beamsim::stm32f4::test
