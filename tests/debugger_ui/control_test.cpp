// The window's policies, without a display.

#include <gmock/gmock.h>

#include <thread>

#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/control/redraw_timer.hpp"
#include "debugger_ui/control/reloader.hpp"
#include "debugger_ui/control/saver.hpp"
#include "sim/session/run.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::ui {
namespace {

using testing::HasSubstr;

double test_seconds = 0;

struct ControlTest : testing::Test {
  ControlTest() {
    reloader.before_change = [this] { saver.script.close(); };
    reloader.after_change = [this] { saver.script.open(); };
  }

  RunOptions options() {
    setenv("SDL_AUDIODRIVER", "none", 1);
    setenv("XDG_CONFIG_HOME", scratch.path.c_str(), 1);
    RunOptions result;
    result.session.path = scratch.write("game.elf", image);
    result.session.usb[1] = UsbKind::mouse;
    result.session.console = nullptr;
    return result;
  }

  void play(double seconds) {
    test_seconds += seconds;
    player.advance();
  }
  void pause() {
    player.pause();
    play(0);
  }
  /// Writes the image again, and polls until the reloader has reloaded it or offers to.
  void rebuild(const std::string& bytes, bool must_ask = false) {
    reloader.poll(must_ask);
    const u64 sessions = player.sessions_opened();
    scratch.write("game.elf", bytes + std::string(++rebuilds, '\0'));
    const double deadline = host_seconds() + 20;
    while (player.sessions_opened() == sessions && !reloader.offers.reload && !notices.is_error()) {
      ASSERT_LT(host_seconds(), deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      reloader.poll(must_ask);
    }
  }

  const std::string image = test::read_file(test::firmware("usb_input"));
  size_t rebuilds = 0;
  test::Scratch scratch;
  beamsim::Run run{options()};
  Notices notices;
  Player player{run.session(), [] { return test_seconds; }};
  Reloader reloader{run, player, notices};
  Saver saver{run, player, notices};
};

TEST_F(ControlTest, PlayFollowsTheHostsClockAtTheChosenSpeed) {
  for (int tick = 0; tick < 10; ++tick) play(0.01);
  EXPECT_NEAR(run.session().seconds(), 0.1, 0.002);
  player.wanted_speed = 0.5;
  for (int tick = 0; tick < 10; ++tick) play(0.01);
  EXPECT_NEAR(run.session().seconds(), 0.15, 0.002);
}

TEST_F(ControlTest, NeitherAStallNorAPauseIsCaughtUpWith) {
  play(60);
  EXPECT_NEAR(run.session().seconds(), 0.2, 0.002);
  pause();
  const double paused_at = run.session().seconds();
  play(60);
  player.resume();
  play(0.01);
  EXPECT_NEAR(run.session().seconds(), paused_at + 0.01, 0.002);
}

TEST_F(ControlTest, ARebuildReloadsAndOffersTheInputAgain) {
  play(0.1);
  const InputEvent press = InputEvent::button(InputEvent::Target::pad1, 0, true);
  run.session().input().send(press);
  play(0.1);
  const u64 frames = run.session().monitor().frames();
  player.debugger().add_breakpoint(Breakpoint::on_miss());

  rebuild(image);
  EXPECT_EQ(run.session().monitor().frames(), 0U);
  EXPECT_EQ(player.debugger().breakpoints().size(), 1U);
  rebuild(image);
  ASSERT_TRUE(reloader.offers.replay);
  EXPECT_EQ(reloader.offers.replay->frames, frames);

  pause();
  reloader.reload_and_replay();
  while (!player.halted()) play(0.01);
  EXPECT_EQ(run.session().monitor().frames(), frames);
  EXPECT_TRUE(run.session().input().is_held(press.target, press.code));
  EXPECT_FALSE(reloader.offers.replay);
}

TEST_F(ControlTest, TheDevicesOfTheCommandLineOutlastAReplay) {
  play(0.1);
  reloader.reload_and_replay();
  reloader.reload();
  play(0.1);
  EXPECT_EQ(run.session().controls().plugged(1), UsbKind::mouse);
}

TEST_F(ControlTest, EmptySocketsOutlastAReloadButNotAnotherImage) {
  reloader.reload_with_empty_sockets();
  reloader.reload();
  play(0.1);
  EXPECT_EQ(run.session().controls().plugged(0), UsbKind::none);
  ASSERT_TRUE(reloader.open(test::firmware("usb_input")));
  play(0.1);
  EXPECT_EQ(run.session().controls().plugged(0), UsbKind::gamepad);
}

TEST_F(ControlTest, EmptySocketsAreOfferedOnlyIfTheyWouldBringThePictureBack) {
  for (const auto& [name, helps] : {std::pair{"dies_of_pads", true}, {"slow_loading", false}}) {
    ASSERT_TRUE(reloader.open(test::firmware(name)));
    while (run.session().seconds_without_frame() < 1.2) play(0.1);
    reloader.poll(false);
    EXPECT_EQ(reloader.offers.empty_sockets, helps) << name;
  }
}

TEST_F(ControlTest, ARebuildIsOnlyOfferedWhilePausedOrUnderGdb) {
  rebuild(image, true);
  EXPECT_TRUE(reloader.offers.reload);
  reloader.offers = {};
  pause();
  rebuild(image);
  EXPECT_TRUE(reloader.offers.reload);
  EXPECT_EQ(player.sessions_opened(), 1U);
}

TEST_F(ControlTest, ABrokenBuildLeavesTheOldOneRunning) {
  play(0.1);
  rebuild(image.substr(0, 100));
  EXPECT_THAT(notices.text(), HasSubstr("game.elf"));
  play(0.1);
  EXPECT_NEAR(run.session().seconds(), 0.2, 0.002);
}

TEST_F(ControlTest, ASlotBringsItsMomentBackAndAnEmptyOneChangesNothing) {
  play(0.1);
  const Moment saved = player.debugger().now();
  saver.save_state(2);
  play(0.1);
  EXPECT_FALSE(saver.load_state(1));
  EXPECT_GT(player.debugger().now(), saved);
  EXPECT_TRUE(saver.load_state(2));
  EXPECT_EQ(player.debugger().now(), saved);
}

TEST_F(ControlTest, ACardThatCannotBeSavedHoldsReloadsBackAndIsClosedAtTheSecondRequest) {
  scratch.write("card/.beamsim-undo", "");  // No save is made without this folder.
  SessionOptions with_card = run.session().options();
  with_card.path = test::firmware("sd_card");
  with_card.card = scratch.path + "/card";
  const std::unique_ptr<Session> old = run.restart(with_card);
  reloader.before_change();
  player.open(run.session());
  reloader.after_change();
  while (!player.halted()) play(0.1);

  EXPECT_FALSE(saver.request_close());
  EXPECT_EQ(reloader.question(), Question::unsaved_card);
  EXPECT_FALSE(reloader.reload());
  EXPECT_TRUE(saver.request_close());

  std::filesystem::remove(scratch.path + "/card/.beamsim-undo");
  saver.update_card(100);
  EXPECT_EQ(reloader.question(), Question::none);
  EXPECT_EQ(test::read_file(scratch.path + "/card/save.dat"), "1 runs");
}

TEST(RedrawTimer, AnIdleWindowIsDrawnOnceASecondAndATouchedOneAtOnce) {
  using Change = RedrawTimer::Change;
  RedrawTimer timer;
  double now = 0;
  const auto idle_drawings = [&](int ticks) {
    int count = 0;
    for (int tick = 0; tick < ticks; ++tick) {
      now += 1.0 / 32;
      if (timer.take_turn(now, Change::none)) ++count;
    }
    return count;
  };
  EXPECT_EQ(idle_drawings(320), 10);
  EXPECT_TRUE(timer.take_turn(now, Change::input));
  EXPECT_TRUE(timer.take_turn(now, Change::input));
  EXPECT_EQ(idle_drawings(16), 4);
}

}  // namespace
}  // namespace beamsim::ui
