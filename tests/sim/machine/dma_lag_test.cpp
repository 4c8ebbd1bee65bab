// A machine whose DMA lags behind the CPU, against one that moves each item on time.
#include <gtest/gtest.h>

#include <random>

#include "peripherals/core/archive.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"
#include "sim/media/image/recognition.hpp"
#include "tests/sim/machine/lockstep.hpp"

namespace beamsim::test {
namespace {

/// DMA never lags while it is observed.
class ItemObserver final : public DmaObserver {
  void stream_switched(unsigned /*stream*/, Cycle /*time*/, bool /*enabled*/) override {}
  void requests_served(unsigned /*stream*/, Cycle /*start*/, Cycle /*completion*/, u32 /*period*/,
                       u32 /*count*/) override {}
};

/// Hashes the writes to the port of the pixels, and counts the stops of a CPU that is traced.
class WritesAndStops final : public CpuObserver, PortListener {
 public:
  explicit WritesAndStops(Machine& machine) {
    machine.observe(*this);
    machine.console().chip().port(4).listen(0xFFFF, *this);
  }

  u64 writes = 0;
  u64 stops = 0;

 private:
  void passed(const Passes& /*passes*/) override { ++stops; }
  void port_written(Cycle first, u32 period, std::span<const u16> levels) override {
    for (size_t i = 0; i < levels.size(); ++i)
      writes = (writes + first + i * period) * 0x9E3779B1 + levels[i];
  }
};

struct LagAndPlain {
  explicit LagAndPlain(const Image& image) : lagging(image), plain(image) {
    plain.context().dma_observers.add(observer);
  }

  void trace() {
    for (Machine* machine : {&lagging, &plain}) machine->trace_instructions(true);
  }
  /// Returns whether they are the same then.
  bool run_until(Cycle time) {
    for (Machine* machine : {&lagging, &plain}) machine->run_until(time);
    return save_state(lagging) == save_state(plain) && of_lagging.writes == of_plain.writes;
  }

  ItemObserver observer;
  Machine lagging;
  Machine plain;
  WritesAndStops of_lagging{lagging};
  WritesAndStops of_plain{plain};
};

Image dma_firmware(const std::string& name) {
  return load_for_board(BEAMSIM_FIRMWARE "/" + name + ".elf", {});
}

void give_seed(u32 seed, std::initializer_list<Machine*> machines) {
  constexpr u32 seed_address = 0x1000F000;
  for (Machine* machine : machines) machine->poke(seed_address, std::bit_cast<std::array<u8, 4>>(seed));
}

using DmaThatLags = Lockstep;
using DmaThatIsUndecided = Lockstep;

TEST_F(DmaThatLags, ChangesNothingWhateverTheCpuDoes) {
  const Image image = dma_firmware("random_dma");
  for (u32 seed = 0; seed < seeds(6); ++seed) {
    std::mt19937 random(seed);
    const auto pair = std::make_unique<LagAndPlain>(image);
    give_seed(random(), {&pair->lagging, &pair->plain});
    if (seed % 4 == 0) pair->trace();
    for (Cycle time = 0; time < 2'000'000;) {
      time += random() % 100'000;
      ASSERT_TRUE(pair->run_until(time)) << "seed " << seed << " at cycle " << time;
      if (random() % 8 != 0) continue;
      const std::string state = save_state(pair->lagging);
      pair->lagging.run_until(time + random() % 3000);
      load_state(state, pair->lagging);
      pair->of_lagging.writes = pair->of_plain.writes;
    }
    ASSERT_FALSE(pair->plain.fault()) << "seed " << seed;
    EXPECT_LE(pair->of_lagging.stops, pair->of_plain.stops * 99 / 100) << "seed " << seed;
  }
}

// DMA decides at the end of each run, so short runs leave it hardly any time undecided.
TEST_F(DmaThatIsUndecided, ChangesNothingWhateverTheCpuDoes) {
  const Image image = dma_firmware("random_dma");
  for (u32 seed = 0; seed < seeds(4); ++seed) {
    std::mt19937 random(seed);
    const auto pair = std::make_unique<LagAndPlain>(image);
    give_seed(random(), {&pair->lagging, &pair->plain});
    for (Cycle time = 0; time < 1'000'000;) {
      for (const Cycle end = time + random() % 5000; time < end; time += 1 + random() % 16)
        pair->plain.run_until(time);
      ASSERT_TRUE(pair->run_until(time)) << "seed " << seed << " at cycle " << time;
    }
  }
}

TEST_F(DmaThatLags, SeldomStopsTheCpuForACopyOrForSamples) {
  for (const char* name : {"copy_by_dma", "copy_alone_by_dma", "work_beside_dma", "sample_by_dma"}) {
    const auto pair = std::make_unique<LagAndPlain>(dma_firmware(name));
    pair->trace();
    EXPECT_TRUE(pair->run_until(1'000'000)) << name;
    EXPECT_LT(pair->of_lagging.stops, pair->of_plain.stops / 10) << name;
  }
}

}  // namespace
}  // namespace beamsim::test
