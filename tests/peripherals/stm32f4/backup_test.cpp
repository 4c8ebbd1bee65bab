#include <chrono>

#include "peripherals/stm32f4/backup/calendar.hpp"
#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

constexpr u32 pwr_cr = 0x40007000, bdcr = rcc + 0x70, rcc_csr = rcc + 0x74;
constexpr Cycle second = 16'000'000;

TEST(Calendar, AgreesWithTheStandardLibraryAtEveryMidnightOfACentury) {
  using namespace std::chrono;
  const auto in_digits = [](sys_days day) {
    const year_month_day date(day);
    const auto digits = [](unsigned number) { return number / 10 << 4 | number % 10; };
    return digits(static_cast<int>(date.year()) % 100) << 16 | weekday(day).iso_encoding() << 13 |
           digits(static_cast<unsigned>(date.month())) << 8 | digits(static_cast<unsigned>(date.day()));
  };
  for (sys_days day = 2000y / 1 / 1; day <= sys_days(2099y / 12 / 31); day += days(1)) {
    rtc::Calendar calendar{0x235959, in_digits(day)};
    calendar.add_second(false);
    ASSERT_EQ(std::pair(calendar.time, calendar.date), std::pair(0U, in_digits(day + days(1))));
  }
}

TEST(Calendar, CountsTwelveHours) {
  constexpr u32 pm = 1U << 22;
  for (const auto& [from, to, day] : {std::tuple(0x115959U, 0x120000 | pm, 1U),
                                      {0x125959 | pm, 0x010000 | pm, 1},
                                      {0x115959 | pm, 0x120000, 2}}) {
    rtc::Calendar calendar{from, 0x2101};
    calendar.add_second(true);
    EXPECT_EQ(std::pair(calendar.time, calendar.date & 0xFF), std::pair(to, day));
  }
}

struct BackupDomain : testing::Test, Rig {
  static constexpr u32 tr = 0x40002800, dr = tr + 4, control = tr + 8, isr = tr + 0xC, wutr = tr + 0x14,
                       alarm_a = tr + 0x1C, alarm_b = tr + 0x20, wpr = tr + 0x24, ssr = tr + 0x28,
                       alarm_b_ssr = tr + 0x48, bkp19 = tr + 0x9C, backup_sram = 0x40024000;

  BackupDomain() {
    chip.connect_32khz_crystal();
    allow_writes();
    write(bdcr, 0x8101);
    run(second / 4);
    write(wpr, 0xCA);
    write(wpr, 0x53);
    write(exti, {{0, 1U << 17 | 1U << 22}, {8, 1U << 17 | 1U << 22}});
  }
  void allow_writes() {
    clock_everything();
    write(pwr_cr, 0x100);
  }
  /// Returns the cycle from which it counts.
  Cycle set_time(u32 time) {
    write(isr, 0x80);
    EXPECT_FALSE(bit(read(isr), 6));
    run(second / 8192);
    EXPECT_TRUE(bit(read(isr), 6));
    write(tr, time);
    write(dr, 0x24C228);  // 28 February 2024, with the weekday set to Saturday.
    write(isr, 0);
    return now();
  }
  /// The rises of interrupt lines since `start`, in 1/256 s.
  Timed rises_since(Cycle start) const {
    Timed rounded = rises;
    for (auto& [time, line] : rounded) time = std::llround(static_cast<double>(time - start) * 256 / second);
    return rounded;
  }
};

TEST_F(BackupDomain, KeepsRealTimeWhateverTheCpusClockAndAcrossAReset) {
  set_time(0x235958);
  run(second / 2 + 100);
  EXPECT_EQ(read(ssr), 127);
  EXPECT_EQ(read(isr) & 0x30, 0x30);
  start_pll();
  run(168'000'000);
  chip.reset();
  run(second);
  EXPECT_EQ(std::pair(read(tr), read(dr)), std::pair(0U, 0x24E229U));
  EXPECT_EQ(read(bdcr), 0x8103);
}

TEST_F(BackupDomain, AReadOfTheTimeFreezesItUntilTheDateIsRead) {
  set_time(0x120000);
  read(tr);
  run(3 * second + 1000);
  EXPECT_EQ(read(tr), 0x120000);
  read(dr);
  EXPECT_EQ(read(tr), 0x120003);
}

TEST_F(BackupDomain, AlarmsCompareWhatIsNotMasked) {
  write(alarm_a, 0x46100002);  // Saturdays at 10:00:02.
  write(alarm_b, 0x80808003);
  write(alarm_b_ssr, 8U << 24 | 191);
  write(control, 0x3300);
  const Cycle start = set_time(0x100000);
  for (int step = 0; step < 50; ++step) {
    run(second / 10);
    write(isr, ~0x380U);
    write(exti + 0x14, ~0U);
  }
  EXPECT_THAT(rises_since(start), ElementsAre(Pair(512, 41), Pair(768 + 64, 41)));
}

TEST_F(BackupDomain, TheWakeUpTimerCountsTheClockOrSeconds) {
  for (const auto& [source, count, period] : {std::tuple(0U, 1023U, 128U), {4, 1, 512}}) {
    write(control, 0);
    write(wutr, count);
    const Cycle start = set_time(0);
    write(control, 0x4400 | source);
    EXPECT_FALSE(bit(read(isr), 2));
    for (rises.clear(); rises.size() < 2 && now() < start + 5 * second; run(second / 10)) {
      write(isr, ~0x480U);
      write(exti + 0x14, ~0U);
    }
    EXPECT_THAT(rises_since(start), ElementsAre(Pair(period, 3), Pair(2 * period, 3)));
  }
}

TEST_F(BackupDomain, IsWrittenOnlyWithDbpAndClearedOnlyByItsOwnReset) {
  write(bkp19, 7);
  write(backup_sram + 0xFFF, 0x5A, 1);
  write(wpr, 0xFF);
  write(wutr, 1);
  EXPECT_EQ(read(wutr), 0xFFFF);
  chip.reset();
  clock_everything();
  write(bkp19, 8);
  write(backup_sram + 0xFFC, 0);
  write(bdcr, 0x10000);
  EXPECT_EQ(read(bkp19), 7);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("note backup-locked")));
  allow_writes();
  write(bdcr, 0x8201);
  EXPECT_EQ(read(bdcr), 0x8103) << "the source is chosen once";
  write(bdcr, 0x10000);
  write(bdcr, 0);
  EXPECT_EQ(read(bkp19) | read(bdcr), 0);
  EXPECT_EQ(read(backup_sram + 0xFFC), 0x5A000000);
}

TEST(LowSpeedCrystal, NeverStartsOnABoardWithoutOne) {
  Rig rig;
  rig.clock_everything();
  rig.write(pwr_cr, 0x100);
  rig.write(bdcr, 1);
  rig.run(5 * second);
  EXPECT_EQ(rig.read(bdcr), 1);
  EXPECT_THAT(rig.messages(), HasSubstr("no 32 kHz crystal"));
}

struct Watchdog : testing::Test, Rig {
  static constexpr u32 iwdg = 0x40003000, wwdg = 0x40002C00;

  Watchdog() {
    clock_everything();
    write(rcc_csr, 1U << 24);
    chip.request_reset = [this] { resets.push_back(context.seconds()); };
  }
  u32 causes_after_reset() {
    chip.reset();
    return read(rcc_csr) >> 24;
  }

  std::vector<double> resets;
};

TEST_F(Watchdog, TheIndependentOneCountsLsiFromItsLastReload) {
  write(iwdg, {{8, 1}, {0, 0x5555}, {4, 3}, {8, 99}, {0, 0xAAAA}, {8, 2}, {0, 0xCCCC}});
  run(second / 20 + 10);
  write(iwdg, 0xAAAA);
  start_pll();
  run(2 * 168'000'000);
  EXPECT_THAT(resets, ElementsAre(testing::DoubleNear(0.15, 1e-6)));
  EXPECT_THAT(findings(), ElementsAre(AllOf(StartsWith("note watchdog"), HasSubstr("every 100 ms"))));
  EXPECT_EQ(causes_after_reset(), 0x24);
  run(second);
  EXPECT_EQ(resets.size(), 1);
}

TEST_F(Watchdog, TheWindowOneWarnsAtItsLastCount) {
  write(wwdg, {{4, 0x2FF}, {0, 0xC5}});
  run(3 * 8192);
  EXPECT_EQ(read(wwdg), 0xC2);
  run(second);
  EXPECT_THAT(rises, ElementsAre(Pair(5 * 8192, 0)));
  EXPECT_THAT(resets, ElementsAre(testing::DoubleEq(6.0 * 8192 / second)));
  EXPECT_EQ(causes_after_reset(), 0x44);
}

TEST_F(Watchdog, TheWindowOneTakesAReloadOnlyInItsWindow) {
  write(wwdg, {{4, 0x50}, {0, 0xD2}});
  run(2 * 4096);
  write(wwdg, 0x52);
  run(4096);
  EXPECT_THAT(resets, testing::IsEmpty());
  write(wwdg, 0x52);
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("too early")));
}

}  // namespace
}  // namespace beamsim::stm32f4::test
