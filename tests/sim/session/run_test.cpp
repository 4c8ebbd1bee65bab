// What the window does with a run, without a window.

#include "sim/session/run.hpp"

#include "base/user_error.hpp"
#include "peripherals/devices/usb/input_devices.hpp"
#include "sim/host/output_file.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Window : public testing::Test {
 protected:
  void SetUp() override { setenv("XDG_CONFIG_HOME", scratch.path.c_str(), 1); }

  void open(RunOptions options) {
    options.session.console = nullptr;
    options.save_card = true;
    run.emplace(std::move(options));
    debugger.emplace(run->session());
    run->begin();
  }
  void play_until_saved_in_memory() {
    open({.session = {.path = firmware("sd_card"), .card = card}});
    debugger->run();
    ASSERT_EQ(debugger->finish().reason, Stop::Reason::exited);
  }
  void step(Direction direction) {
    debugger->step(Step::video_frame, direction);
    debugger->finish();
  }
  void press(u8 button) {
    run->session().input().send(InputEvent::button(InputEvent::Target::pad1, button, true));
    for (int frame = 0; frame < 2; ++frame) step(Direction::forwards);
  }
  void reload() {
    const std::unique_ptr<Session> old = run->restart(run->session().options());
    debugger.emplace(run->session());
  }
  bool close() {
    debugger.reset();
    return run->finish();
  }
  /// No save is made without its history, and a file stands in the way of that.
  void block_saves() { scratch.write("card/.beamsim-undo", ""); }
  void allow_saves() { fs::remove(card + "/.beamsim-undo"); }
  std::string saved() const { return read_file(card + "/save.dat"); }

  const Scratch scratch;
  const std::string card = scratch.path + "/card";
  std::optional<beamsim::Run> run;
  std::optional<Debugger> debugger;
};

TEST_F(Window, ASaveIsNoChangeOfTheCardButAnEditAtTheSameMomentIs) {
  const auto notices_change = [&] {
    for (int poll = 0; poll < 30; ++poll) {
      if (run->inputs_have_changed()) return true;
      usleep(50'000);
    }
    return false;
  };
  play_until_saved_in_memory();
  EXPECT_FALSE(run->inputs_have_changed());
  ASSERT_TRUE(run->save_card());
  EXPECT_FALSE(notices_change());

  reload();
  debugger->run();
  debugger->finish();
  ASSERT_TRUE(run->save_card());
  scratch.write("card/save.dat", "the user's");
  bool noticed = false;
  for (int attempt = 0; attempt < 20 && !noticed; ++attempt)
    noticed = notices_change();  // Polls are rarer on a busy host.
  EXPECT_TRUE(noticed);
}

TEST_F(Window, AReloadInThePastKeepsTheSavesOfThePresent) {
  play_until_saved_in_memory();
  step(Direction::backwards);
  step(Direction::backwards);
  reload();
  EXPECT_EQ(saved(), "1 runs");
}

TEST_F(Window, SavesReachTheCardWhileTheDebuggerIsInThePast) {
  play_until_saved_in_memory();
  step(Direction::backwards);
  run->autosave_card(1);
  EXPECT_EQ(saved(), "0 runs");
  run->autosave_card(2);
  EXPECT_EQ(saved(), "1 runs");
  EXPECT_TRUE(debugger->in_past());
}

TEST_F(Window, AFailedSaveIsTriedAgainAndItsSessionIsNotGivenUp) {
  block_saves();
  play_until_saved_in_memory();
  EXPECT_THROW(reload(), UserError);
  EXPECT_THROW(run->save_progress(), UserError);
  EXPECT_TRUE(run->card_is_failing());
  allow_saves();
  run->autosave_card(5);
  EXPECT_FALSE(run->card_is_failing());
  EXPECT_EQ(saved(), "1 runs");
  EXPECT_TRUE(close());
}

TEST_F(Window, ClosingFailsWhileTheCardCannotBeSaved) {
  block_saves();
  play_until_saved_in_memory();
  EXPECT_FALSE(run->save_card());
  EXPECT_FALSE(close());
  EXPECT_TRUE(fs::exists(scratch.path + "/beamsim/states/sd_card.elf-unsaved.state"));
}

TEST_F(Window, TheUserMayDoWithoutTheSaves) {
  block_saves();
  play_until_saved_in_memory();
  run->session().card().abandon_writes();
  reload();
  EXPECT_TRUE(close());
  EXPECT_EQ(saved(), "0 runs");
}

TEST_F(Window, ARunThatIsCutShortStillSavesItsCard) {
  play_until_saved_in_memory();
  debugger.reset();
  run.reset();
  EXPECT_EQ(saved(), "1 runs");
}

TEST_F(Window, EveryRunWithInputKeepsItsRecording) {
  open({.session = {.path = firmware("usb_input")}, .record = scratch.path + "/play.input"});
  press(UsbGamepad::a);
  press(UsbGamepad::x);
  for (int frame = 0; frame < 3; ++frame) step(Direction::backwards);
  reload();
  press(UsbGamepad::b);
  reload();
  EXPECT_TRUE(close());
  const std::string earlier = read_file(scratch.path + "/play-earlier.input");
  EXPECT_THAT(earlier, testing::AllOf(HasSubstr("press a"), HasSubstr("press x")));
  EXPECT_THAT(read_file(scratch.path + "/play.input"), HasSubstr("press b"));
  EXPECT_FALSE(fs::exists(scratch.path + "/play-earlier-2.input"));
}

TEST_F(Window, ImagesOfOneNameHaveSlotsOfTheirOwnAndOldSlotsAreFound) {
  std::vector<std::string> slots;
  for (const char* folder : {"/a", "/b"}) {
    fs::create_directory(scratch.path + folder);
    fs::copy(firmware("hello"), scratch.path + folder + "/game.elf");
    slots.push_back(beamsim::Run({.session = {.path = scratch.path + folder + "/game.elf"}}).slot_path(1));
  }
  EXPECT_NE(slots[0], slots[1]);

  open({.session = {.path = scratch.path + "/b/../a/game.elf"}});
  EXPECT_EQ(run->slot_path(1), slots[0]);
  EXPECT_EQ(run->saved_slot(1), "");
  fs::create_directories(scratch.path + "/beamsim/states");
  const std::string old_slot = scratch.write("beamsim/states/game.elf-1.state", "");
  EXPECT_EQ(run->saved_slot(1), old_slot);
  write_file(slots[0], "");
  EXPECT_EQ(run->saved_slot(1), slots[0]);
}

}  // namespace
}  // namespace beamsim::test
