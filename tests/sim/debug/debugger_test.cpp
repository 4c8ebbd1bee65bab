// What the debugger does to a whole run: its end, its input, its card and its history.
#include <random>

#include "peripherals/devices/usb/input_devices.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/media/scripts/input_script.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::test {
namespace {

using enum Direction;
using enum Stop::Reason;
using testing::HasSubstr;

TEST(Replays, CountEachHazardOnce) {
  Debugged run("mistake_dma_to_ccm");
  const auto count = [&] { return run.session.findings().at(0).count; };
  run.step_frames(4);
  const Cycle early = run.machine.now();
  const u64 early_count = count();
  run.step_frames(2);
  ASSERT_EQ(count(), early_count + 2);

  run.go_to(early);
  run.step_frames(2);
  EXPECT_EQ(count(), early_count + 2);

  run.go_to(early);
  run.debugger.edit([](Machine&) {});
  EXPECT_EQ(count(), early_count);
  run.step_frames(2);
  EXPECT_EQ(count(), early_count + 2);
}

TEST(Debugger, ACrashStopsAtTheFaultAndEveryStepAfterItEnds) {
  Debugged rig("crash");
  EXPECT_EQ(rig.run().reason, crashed);
  EXPECT_EQ(rig.session.image().symbols.function_at(rig.machine.reg(15))->name, "read_nowhere");
  EXPECT_FALSE(rig.machine.fault());
  EXPECT_EQ(rig.run().reason, crashed);
  EXPECT_EQ(rig.step(Step::video_frame).reason, gave_up);
  EXPECT_EQ(rig.step(Step::instruction).reason, arrived);
  EXPECT_EQ(rig.run_to(Breakpoint::in("main")).reason, gave_up);
}

TEST(Debugger, AnExitEndsEveryCommandAndIsPrintedOnce) {
  Debugged rig("hello");
  EXPECT_EQ(rig.step(Step::instruction, backwards).reason, start_of_history);
  EXPECT_EQ(rig.run().reason, exited);
  const std::string printed = rig.printed();
  for (int step = 0; step <= static_cast<int>(Step::game_frame); ++step) {
    EXPECT_EQ(rig.step(Step{step}).reason, exited) << step;
    rig.step(Step{step}, backwards);
    EXPECT_EQ(rig.run().reason, exited) << step;
  }
  EXPECT_NE(printed, "");
  EXPECT_EQ(rig.printed(), printed);
}

TEST(Debugger, LookingNeverChangesTheRun) {
  constexpr u64 last_frame = 60;
  const Scratch scratch;
  const SessionOptions options{
      .path = firmware("usb_input"),
      .input = scratch.write("input", "40 pad1 press a\n44 pad1 release a\n50 button press\n")};
  Console straight(options);
  straight.session.run_until(10, last_frame);
  const Cycle end = straight.machine.now() + 100'000;
  straight.machine.run_until(end);

  Debugged rig(options);
  std::mt19937 random(7);
  const Symbols& symbols = rig.session.image().symbols;
  const std::array places{Breakpoint::in("usb_update"), Breakpoint::at(BeamPosition{17, 900}),
                          Breakpoint::on({*symbols.address_of("vga_frame"), 4, true, true})};
  for (int round = 0; round < 60; ++round) {
    rig.go_to(random() % (end - 30'000'000));
    const unsigned id = rig.debugger.add_breakpoint(places[random() % places.size()]);
    const Direction direction = random() % 2 == 0 ? forwards : backwards;
    const auto step = Step{static_cast<int>(random() % (static_cast<int>(Step::game_frame) + 1))};
    rig.debugger.step(step, direction);
    for (int slice = 0; slice < 20; ++slice) rig.debugger.advance();
    rig.debugger.pause();
    rig.debugger.remove_breakpoint(id);
  }
  rig.go_to(straight.machine.now());
  EXPECT_EQ(state_of(rig.machine), state_of(straight.machine));
  EXPECT_THAT(rig.printed(), HasSubstr("usb1 gamepad 1 "));
  EXPECT_EQ(rig.printed(), straight.printed());
  for (const unsigned line : {0, 17, 300}) {
    EXPECT_EQ(rig.session.timing().lines()[line].work.total,
              straight.session.timing().lines()[line].work.total);
  }
}

TEST(Debugger, ButtonsCountForTheSteppedFrameAndTheRecordingRepeatsTheRun) {
  Debugged rig("usb_input");
  rig.debugger.hold_buttons(0, 1 << UsbGamepad::b);  // Long before the firmware can poll.
  rig.step_frames(2);
  rig.debugger.hold_buttons(0, 0);
  rig.step_frames(45);
  EXPECT_THAT(rig.printed(), HasSubstr("usb1 gamepad 2 "));
  EXPECT_FALSE(rig.session.input().is_held(InputEvent::Target::pad1, UsbGamepad::b));

  const u64 frame = rig.session.monitor().frame_number();
  rig.debugger.hold_buttons(0, 1 << UsbGamepad::a);
  rig.step_frames(1);
  EXPECT_EQ(rig.session.input().history().back().at.frame, frame);
  rig.debugger.hold_buttons(0, 0);
  rig.step_frames(4);
  EXPECT_THAT(rig.printed(), HasSubstr("usb1 gamepad 1 "));

  // A press in the past takes the run over, and what the player has let go of comes up.
  rig.go_to(rig.debugger.frame(frame)->start + 100'000);
  rig.session.input().send(InputEvent::button(InputEvent::Target::pad1, UsbGamepad::x, true));
  rig.step_frames(1);
  EXPECT_FALSE(rig.debugger.in_past());
  EXPECT_FALSE(rig.session.input().is_held(InputEvent::Target::pad1, UsbGamepad::a));
  rig.step_frames(4);

  const Scratch scratch;
  Console again({.path = firmware("usb_input"),
                 .input = scratch.write("input", format_recording(rig.session.recording()))});
  again.machine.run_until(rig.machine.now());
  EXPECT_EQ(state_of(again.machine), state_of(rig.machine));
}

TEST(Debugger, TheCardIsWrittenOnce) {
  const Scratch scratch;
  Debugged rig({.path = firmware("sd_card"), .card = scratch.path + "/card"});
  ASSERT_EQ(rig.run().reason, exited);
  ASSERT_EQ(rig.session.card().save(), card::SaveResult::saved);
  rig.run(backwards);
  EXPECT_FALSE(rig.session.card().is_unsaved());
  rig.run();
  if (rig.session.card().is_unsaved()) rig.session.card().save();
  EXPECT_EQ(read_file(scratch.path + "/card/save.dat"), "1 runs");
  const std::filesystem::path steps = scratch.path + "/card/.beamsim-undo";
  EXPECT_TRUE(std::filesystem::exists(steps / "1"));
  EXPECT_FALSE(std::filesystem::exists(steps / "2"));
}

TEST(Debugger, GoingBackTakesWritesToTheCardBackAndNoSnapshotCopiesThem) {
  const Scratch scratch;
  Debugged rig({.path = firmware("fill_card"), .card = scratch.path + "/card"});
  const sd::Overlay& card = *rig.machine.console().card_contents();
  rig.go_to(20'000'000);
  const auto early = card.written();
  const size_t early_state = state_of(rig.machine);
  rig.go_to(40'000'000);
  ASSERT_GT(card.written().size(), early.size() + 100);
  PlainState plain;
  plain.save(rig.machine);
  EXPECT_LT(plain.bytes.size() + card.written().size() * sd::sector_size, save_state(rig.machine).size());
  rig.go_to(20'000'000);
  EXPECT_TRUE(card.written() == early);
  EXPECT_EQ(state_of(rig.machine), early_state);
}

TEST(Debugger, ShortOfMemoryTheHistoryGetsThinnerNotShorter) {
  constexpr size_t budget = size_t{3} << 20;
  Console rig("lighthouse");
  Debugger debugger(rig.session, budget);
  const auto state_at = [&](Cycle cycle) {
    debugger.go_to(cycle);
    debugger.finish();
    return state_of(rig.machine);
  };
  const size_t early = state_at(30'000'000);
  state_at(200'000'000);
  EXPECT_LT(debugger.history_bytes(), budget + (size_t{1} << 20));
  EXPECT_LT(debugger.oldest().cycle, 100U);
  EXPECT_EQ(state_at(30'000'000), early);
}

}  // namespace
}  // namespace beamsim::test
