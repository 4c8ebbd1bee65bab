#include <random>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/sd/card.hpp"
#include "peripherals/stm32f4/stm32f411.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

struct SpiOutput : testing::Test, Rig {
  static constexpr u32 spi2 = 0x40003800, spi3 = 0x40003C00, status = 8, data = 0xC;
  static constexpr u32 master = 0x344, cpha = 1, lsb_first = 0x80, wide = 0x800;

  SpiOutput() {
    clock_everything();
    write(gpioa, {{afrl, 5U << 28}, {moder, 2U << 14}});  // SPI1's MOSI is PA7.
  }
  /// What a pin shows for those characters, from `first` on.
  static Timed bits_from(Cycle first, Cycle period, std::string_view levels, unsigned pin = 7) {
    Timed timed;
    for (const char level : levels) timed.emplace_back(first + period * timed.size(), (level - '0') << pin);
    return timed;
  }
};

TEST_F(SpiOutput, BitsComeInEitherOrderAndPhase) {
  Probe mosi(chip.port(0), 0x80);
  write(spi1, {{0, master | 1 << 3}, {data, 0xC5}});
  run(100);
  chip.port(0).settle();
  EXPECT_EQ(std::exchange(mosi.heard, {}), bits_from(0, 4, "11000101"));
  EXPECT_EQ(read(gpioa + idr) & 0x80, 0x80) << "the last bit stays";
  write(spi1, {{0, master | 1 << 3 | cpha | lsb_first}, {data, 0x45}});
  run(100);
  chip.port(0).settle();
  EXPECT_EQ(mosi.heard, bits_from(102, 4, "10100010"));
  EXPECT_EQ(chip.spi_output_pins(0), 0x80);
}

TEST_F(SpiOutput, TheLastBitStaysWhileATimerDrivesAnotherPinOfThePort) {
  write(gpioa, {{afrl, 5U << 28 | 1 << 4}, {moder, 2U << 14 | 2U << 2}});
  write(tim2, {{arr, 199}, {ccr2, 100}, {ccmr1, 0x6000}, {ccer, 0x10}, {cr1, cen}});
  write(spi1, {{0, master}, {data, 0xFF}});
  run(1000);
  EXPECT_EQ(read(gpioa + idr) & 0x80, 0x80);
}

TEST_F(SpiOutput, DmaKeepsTheBitsEvenlySpacedAndTheyComeInRuns) {
  Probe mosi(chip.port(0), 0x80);
  store(sram, 0x0FF0A001, 4);
  store(sram + 4, 0x8000, 2);
  write(spi1, {{4, 2}, {0, master | wide}});
  write(
      stream(dma2, 3),
      {{ndtr, 3}, {par, spi1 + data}, {m0ar, sram}, {0, channel(3) | halfwords | minc | to_peripheral | en}});
  run(200);
  chip.port(0).settle();
  ASSERT_FALSE(mosi.heard.empty());
  EXPECT_EQ(mosi.heard,
            bits_from(mosi.heard[0].first, 2, "101000000000000100001111111100001000000000000000"));
  EXPECT_EQ(mosi.runs, 3);
}

TEST_F(SpiOutput, APinThatIsTakenAwayInMidFrameShowsTheRestWhenItIsGivenBack) {
  write(spi1, {{0, master | 1 << 3}, {data, 0xFD}});
  run(9);
  Probe mosi(chip.port(0), 0x80);
  chip.port(0).settle();
  mosi.heard.clear();
  write(gpioa + moder, 1U << 14);
  run(13);
  write(gpioa + moder, 2U << 14);
  run(50);
  chip.port(0).settle();
  EXPECT_EQ(mosi.heard, (Timed{{9, 0}, {22, 0x80}, {24, 0}, {28, 0x80}}));
}

/// Two SPIs and a DMA stream share port B. A `Probe` fails if time goes back.
Timed shared_port(bool looks, Stm32f4::Shortcuts shortcuts) {
  Rig rig(shortcuts);
  rig.clock_everything();
  rig.write(gpiob, {{afrl, 6U << 20}, {afrh, 5U << 28}, {moder, 0x80000855}});
  Probe all(rig.chip.port(1), 0x802F);
  std::mt19937 random(1);
  std::ranges::generate(rig.memory.ram, [&] { return random(); });
  rig.write(
      stream(dma2, 5),
      {{ndtr, 90}, {par, gpiob + odr}, {m0ar, sram}, {fcr, 7}, {0, channel(6) | minc | to_peripheral | en}});
  rig.write(tim1, {{arr, 9}, {dier, ude}, {cr1, cen}});
  rig.run(1);
  rig.write(SpiOutput::spi2, {{0, 0xB54}, {0xC, 0x5A3C}, {0xC, 0x1234}});
  rig.write(SpiOutput::spi3, {{0, 0xB5C}, {0xC, 0x9966}, {0xC, 0xF0F0}});
  for (int step = 0; step < 200; ++step) {
    rig.run(5);
    if (looks) rig.chip.peek(gpiob + idr);
  }
  rig.chip.port(1).settle();
  return all.heard;
}

TEST(SpiOnASharedPort, KeepsItsOrderWithOtherWritersWhoeverLooks) {
  const Timed reference = shared_port(true, Stm32f4::Shortcuts::off);
  EXPECT_EQ(reference.size(), 90 + 2 * 32);
  EXPECT_EQ(shared_port(false, Stm32f4::Shortcuts::on), reference);
  EXPECT_EQ(shared_port(true, Stm32f4::Shortcuts::on), reference);
}

TEST_F(SpiOutput, AStateSavedInMidFrameGoesOnWithIt) {
  write(spi1, {{0, master | 1 << 3}, {data, 0xC5}});
  run(13);
  Rig resumed;
  load_state(save_state(context, chip), resumed.context, resumed.chip);
  Probe mosi(resumed.chip.port(0), 0x80);
  resumed.run(100);
  resumed.chip.port(0).settle();
  EXPECT_EQ(mosi.heard, bits_from(16, 4, "0101"));
}

TEST_F(SpiOutput, I2sRunsAtTheManualsRates) {
  start_pll();
  write(rcc + 0x84, 258 << 6 | 3U << 28);  // RM0090's setting for 48 kHz with a master clock: 47,991 Hz.
  set(rcc, 1U << 26);
  run(20000);
  write(spi3, {{0x20, 0x303}, {0x1C, 0xE00}});
  const Cycle start = now();
  for (u32 sent = 0; sent <= 21; ++sent) {
    while (!bit(read(spi3 + status), 1)) run(1);
    EXPECT_EQ(bit(read(spi3 + status), 2), sent % 2 != 0) << "CHSIDE";
    write(spi3 + data, 0);
  }
  EXPECT_NEAR(168e6 * 10 / static_cast<double>(now() - start), 47991, 15);
  EXPECT_THAT(findings(), testing::IsEmpty());
}

TEST_F(SpiOutput, ACardAnswersOnlyWhileItIsSelected) {
  struct Blank final : sd::Medium {
    u32 sector_count() const override { return 1 << 16; }
    bool read(u32 /*index*/, sd::Sector& /*sector*/) override { return true; }
  } medium;
  sd::Card card(context, medium);
  chip.insert_card(card, {.controller = 2, .select_port = &chip.port(1), .select_pin = 12});
  write(spi2, master);
  const auto go_idle = [&] {
    std::vector<u32> answers;
    for (const u32 byte : {0x40, 0, 0, 0, 0, 0x95, 0xFF, 0xFF, 0xFF}) {
      write(spi2 + data, byte);
      run(16);
      answers.push_back(read(spi2 + data));
    }
    return answers;
  };
  EXPECT_THAT(go_idle(), testing::Each(0xFF));
  write(gpiob + moder, 1U << 24);
  EXPECT_THAT(go_idle(), testing::Contains(0x01));
}

TEST(Stm32f411, HasAFifthSpiAndFewerGates) {
  Rig rig(Stm32f4::Shortcuts::on, stm32f411());
  EXPECT_EQ(rig.read(ahb1enr), 0);
  EXPECT_EQ(rig.read(rcc + 0x84) & 0x3F, 16);
  rig.clock_everything();
  EXPECT_EQ(rig.read(ahb1enr), 0x0060109F);
  rig.write(gpiob, {{afrh, 6}, {moder, 2U << 16}});
  rig.write(0x40015000, {{0, 0x344}, {0xC, 1}, {4, 0x40}});
  rig.run(16);
  EXPECT_EQ(rig.read(gpiob + idr) & 0x100, 0x100);
  EXPECT_TRUE(rig.lines[85]);
}

/// One step of a random program that sends lines through SPI1. Returns all that the CPU learns from it.
u64 meddle_with_spi(Rig& rig, u32 seed) {
  constexpr u32 sender = stream(dma2, 3);
  std::minstd_rand engine(seed);
  const auto below = [&](u32 limit) { return static_cast<u32>(engine() >> 4) % limit; };
  rig.run(below(3) == 0 ? below(600) : below(20));
  switch (below(24)) {
    case 0:
    case 1:
    case 2:
      rig.write(sender, 0);
      rig.write(dma2 + lifcr, ~0U);
      rig.write(sender,
                {{ndtr, 1 + below(60)}, {fcr, below(2) * (4 + below(4))}, {m0ar, sram + below(16) * 2}});
      rig.write(sender + par, below(12) == 0 ? gpioe + odr : spi1 + SpiOutput::data);
      rig.write(sender, channel(3) | below(2) * halfwords | minc | to_peripheral |
                            (engine() & (htie | tcie | circ | 3U << 16)) | en);
      break;
    case 3: rig.write(spi1, SpiOutput::master ^ (engine() & (below(4) == 0 ? 0x4C9 : 0x889))); break;
    case 4:
      rig.write(spi1 + 4,
                below(4) == 0 ? engine() & 0xE3 : std::array{2U, 2U, 2U, 0x22U, 0x22U, 0U}[below(6)]);
      break;
    case 5: rig.write(spi1 + SpiOutput::data, engine()); break;
    case 6: rig.write(cfgr, below(2) * (4 + below(2)) << 13); break;
    case 7: rig.write(apb2enr, below(4) == 0 ? ~0x1000U : ~0U); break;
    case 8:  // A competing request for the controller's port.
      rig.write(dma2 + lifcr, 0xF40);
      rig.write(tim8, {{arr, 5 + below(100)}, {egr, 1}, {dier, ude}, {cr1, cen}});
      rig.write(stream(dma2, 1), {{ndtr, 1 + below(6)}, {par, gpioe + odr}, {m0ar, sram}});
      rig.write(stream(dma2, 1), channel(7) | below(4) << 16 | to_peripheral | minc | en);
      break;
    case 9: return rig.chip.cross_bridge(spi1);
    case 10:
    case 11:
    case 12: rig.store(sram + below(160), engine(), 1); break;
    default:
      constexpr std::array registers{spi1 + SpiOutput::status,
                                     spi1 + SpiOutput::data,
                                     sender + ndtr,
                                     sender + fcr,
                                     sender,
                                     dma2 + lisr,
                                     gpioa + idr};
      const BusReply reply = rig.chip.read(registers[below(registers.size())], 4);
      return u64{reply.wait} << 32 | reply.value;
  }
  return 0;
}

TEST(SpiRuns, GiveWhatFrameByFrameGivesWhereverTheStateIsSaved) {
  int bulk_stops = 0, item_stops = 0;
  for (u32 seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Rig items(Stm32f4::Shortcuts::off), bulk, loaded;
    Probe plain_bits(items.chip.port(0), 0x80), bulk_bits(bulk.chip.port(0), 0x80);
    for (Rig* rig : {&items, &bulk}) {
      rig->clock_everything();
      rig->write(gpioa, {{afrl, 5U << 28}, {moder, 2U << 14}});
      rig->write(spi1, {{4, 2}, {0, SpiOutput::master}});
    }
    std::mt19937 steps(seed);
    for (int step = 0; step < 500; ++step) {
      if (step == 400)
        load_state(save_state(bulk.context, bulk.chip, bulk.memory), loaded.context, loaded.chip,
                   loaded.memory);
      const u32 choice = steps();
      const u64 expected = meddle_with_spi(items, choice);
      ASSERT_EQ(meddle_with_spi(bulk, choice), expected) << "step " << step;
      ASSERT_EQ(step >= 400 ? meddle_with_spi(loaded, choice) : expected, expected) << "step " << step;
    }
    for (Rig* rig : {&items, &bulk}) rig->chip.settle();
    ASSERT_TRUE(bulk_bits.heard == plain_bits.heard);
    ASSERT_EQ(bulk.rises, items.rises);
    const auto past_reads = [](Rig& rig) {
      const auto& reserved = rig.memory.reserved[8 + 3];
      return Timed(reserved.begin(), reserved.upper_bound(rig.now()));
    };
    ASSERT_EQ(past_reads(bulk), past_reads(items));
    bulk_stops += bulk.stops;
    item_stops += items.stops;
  }
  EXPECT_LT(bulk_stops * 3, item_stops * 2) << "runs should have been used";
}

}  // namespace
}  // namespace beamsim::stm32f4::test
