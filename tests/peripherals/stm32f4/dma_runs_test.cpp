// Bulk transfers of pixels and sound, held against the same items moved one by one.
#include <fmt/core.h>

#include <random>

#include "peripherals/core/archive.hpp"
#include "tests/peripherals/stm32f4/video_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

/// One step of a random program that meddles with a pixel stream. Returns all that the CPU learns from it.
u64 meddle(Console& console, u32 seed) {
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

/// One word that TIM8 has DMA2 move, from `address` to `buffer` or the other way.
struct Copy {
  u32 address;
  u32 buffer;
  u32 direction = 0;
};

/// What the DAC plays, the items that are left and all of RAM, if it comes that many cycles into the sound.
auto sound_beside(Copy word, u32 delay, Stm32f4::Shortcuts shortcuts) {
  Console console(7, shortcuts);
  start_sound(console, sram + 64, 24, 40);
  console.set(apb2enr, 2);
  console.write(stream(dma2, 1), {{ndtr, 1}, {par, word.address}, {m0ar, word.buffer}});
  console.write(stream(dma2, 1), channel(7) | words | word.direction | en);
  console.write(tim8, {{arr, delay}, {dier, ude}, {cr1, cen}});
  console.run(1000);
  return std::tuple(console.analog, console.read(stream(dma1, 5) + ndtr), console.memory.ram);
}

TEST(DmaRuns, OfSoundMeetACopyInTheSameOrderAsSingleItemsDo) {
  using enum Stm32f4::Shortcuts;
  constexpr u32 flash_word = flash_base;  // All ones, which choose another trigger.
  for (const Copy word : {Copy{sram + 0x7FC, sram + 72},
                          {stream(dma1, 5) + ndtr, sram},
                          {dac + 0x28, sram},
                          {dac, flash_word, to_peripheral}}) {
    std::set<decltype(sound_beside(word, 0, off))> outcomes;
    for (u32 delay = 150; delay < 350; ++delay) {
      const auto expected = sound_beside(word, delay, off);
      EXPECT_TRUE(sound_beside(word, delay, on) == expected) << fmt::format("{:#x}, {}", word.address, delay);
      outcomes.insert(expected);
    }
    EXPECT_GT(outcomes.size(), 1U) << "the copy should have passed an item of sound";
  }
}

}  // namespace
}  // namespace beamsim::stm32f4::test
