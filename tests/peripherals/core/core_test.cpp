#include <gmock/gmock.h>

#include "peripherals/core/archive.hpp"
#include "peripherals/core/device.hpp"

namespace beamsim {
namespace {

using ::testing::ElementsAre;

TEST(Scheduler, RunsEventsAtTheirOwnTimeAndTiesInOrderOfMaking) {
  Scheduler scheduler;
  std::vector<std::pair<char, Cycle>> log;
  const auto a = scheduler.add("a", [&] { log.emplace_back('a', scheduler.now()); });
  const auto b = scheduler.add("b", [&] { log.emplace_back('b', scheduler.now()); });
  const auto c = scheduler.add("c", [&] { log.emplace_back('c', scheduler.now()); });
  scheduler.schedule(b, 20);
  scheduler.schedule(a, 5);
  scheduler.schedule(c, 10);
  scheduler.schedule(a, 20);
  scheduler.advance_to(25);
  EXPECT_THAT(log, ElementsAre(std::pair('c', 10), std::pair('a', 20), std::pair('b', 20)));
  EXPECT_EQ(scheduler.now(), 25);
}

TEST(Scheduler, AnEventReachesACycleOnlyAfterThoseMadeBeforeIt) {
  Scheduler scheduler;
  Scheduler::EventId middle{};
  std::vector<Cycle> reached;
  const auto look = [&] { reached.push_back(scheduler.reached_by(middle)); };
  scheduler.schedule(scheduler.add("first", look), 10);
  middle = scheduler.add("middle", look);
  scheduler.schedule(middle, 20);
  scheduler.schedule(scheduler.add("last", look), 20);
  scheduler.advance_to(10);
  look();
  scheduler.advance_to(20);
  EXPECT_THAT(reached, ElementsAre(9, 10, 20, 20));
}

TEST(Scheduler, OnlyOrdinaryEventsStopTheCpu) {
  Scheduler scheduler;
  const auto quiet = scheduler.add("quiet", [] {});
  const auto ordinary = scheduler.add("ordinary", [] {});
  scheduler.schedule(quiet, 10, true);
  scheduler.open_horizon(100);
  EXPECT_EQ(scheduler.horizon(), 100);
  scheduler.schedule(ordinary, 50);
  EXPECT_EQ(scheduler.horizon(), 50);
}

TEST(Scheduler, LoadingRestoresDueTimes) {
  Scheduler scheduler;
  int runs = 0;
  scheduler.schedule(scheduler.add("count", [&] { ++runs; }), 10);
  const std::string state = save_state(scheduler);
  scheduler.advance_to(30);
  load_state(state, scheduler);
  scheduler.advance_to(10);
  EXPECT_EQ(runs, 2);
}

TEST(Clock, AddsUpTimeAcrossAChangeOfRate) {
  Clock clock;
  clock.set_hz(16'000'000, 168e6);
  EXPECT_DOUBLE_EQ(clock.seconds_at(16'000'000 + 84'000'000), 1.5);
}

constexpr Register CR{"CR", 0x00, "ON (READY) - TRIM:5", 0x82};
constexpr Register COUNT{"SxCOUNT", 0x10, "N:16", 0, 4, 0x18};
constexpr std::array registers{CR, COUNT};

TEST(Device, StoresOnlyWritableFieldsOfTheLanesWritten) {
  Context context;
  Device device(context, "DEV", registers);
  device.write(CR.offset, 0xFFFFFF7D, ~0U);
  EXPECT_EQ(device.read(CR.offset), 0x7B);
  EXPECT_EQ(CR["TRIM"].of(0x7B), 15);
  device.write(COUNT.at(2), 0x1200, 0xFF00);
  device.write(COUNT.at(2), 0x34, 0xFF);
  EXPECT_EQ(device.read(COUNT.at(2)), 0x1234);
  EXPECT_EQ(device.register_name(COUNT.at(2)), "DEV.S2COUNT");
  EXPECT_FALSE(device.has_register(0x04));
}

TEST(Findings, KeepsEachMessageOnce) {
  Findings findings;
  findings.note("unmodelled", "ADC1");
  findings.note("unmodelled", "ADC1");
  EXPECT_EQ(findings.all().size(), 1);
}

TEST(Findings, TakesBackOccurrencesAndNeverCountsTooMany) {
  Findings findings;
  constexpr Cycle last = 100'000;
  for (Cycle time = 1; time <= last; ++time) findings.hazard_at({.time = time}, "kind", "often");
  findings.hazard_at({.time = last}, "kind", "once");
  findings.discard_after(last - 1000);
  ASSERT_EQ(findings.all().size(), 1);
  EXPECT_EQ(findings.all()[0].count, last - 1001);
  EXPECT_EQ(findings.hazards_since(last - 1000), 0);
  findings.discard_after(500);
  EXPECT_LE(findings.all().at(0).count, 499);
}

TEST(Findings, AStateThatLastsIsCountedOnce) {
  Findings findings;
  Cycle now = 10;
  findings.locate = [&](FindingPlace& place) { place.time = now; };
  findings.add_check([&] { findings.hazard("kind", "still so"); });
  for (; now <= 30; now += 10) findings.poll();
  EXPECT_EQ(findings.all().at(0).count, 1);
  EXPECT_EQ(findings.hazards_since(30), 1);
}

TEST(Findings, AnExceptionReturnIsNoPlace) {
  Findings findings;
  findings.locate = [](FindingPlace& place) { place.pc = 0xFFFFFFF8; };
  findings.hazard("kind", "in between");
  EXPECT_EQ(findings.all().at(0).pc, 0);
}

TEST(Findings, AHazardThatAPollFoundGetsThePlaceOfItsNextOccurrence) {
  Findings findings;
  findings.locate = [](FindingPlace& place) { place.pc = 0x08000100; };
  findings.add_check([&] { findings.hazard("kind", "it lasts"); });
  findings.poll();
  EXPECT_EQ(findings.all().at(0).pc, 0U);
  findings.hazard("kind", "it lasts");
  EXPECT_EQ(findings.all().at(0).pc, 0x08000100U);
}

}  // namespace
}  // namespace beamsim
