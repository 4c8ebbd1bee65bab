#include <gmock/gmock.h>

#include <random>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/host/output_file.hpp"
#include "sim/machine/input/input_timeline.hpp"
#include "sim/media/scripts/input_script.hpp"
#include "tests/peripherals/devices/video_source.hpp"

namespace beamsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;
using Action = InputEvent::Action;
using Target = InputEvent::Target;

InputScript parse(std::string_view text) { return parse_input_script(text, "play.input"); }

TEST(InputScript, ReadsEachKindOfEventAndWritesItBack) {
  const std::string text =
      "0 button press\n"
      "0+250 button release\n"
      "120 pad1 press start\n"
      "126 pad2 release right\n"
      "130 pad1 stick -127 64\n"
      "200 keyboard press enter\n"
      "200 keyboard release 0x64\n"
      "210 mouse move 12 -3\n"
      "211 mouse press middle\n"
      "400 usb2 plug keyboard\n";
  const InputScript events{
      {{0}, {Target::button, Action::press}},
      {{0, 250}, {Target::button, Action::release}},
      {{120}, {Target::pad1, Action::press, 7}},
      {{126}, {Target::pad2, Action::release, 11}},
      {{130}, {Target::pad1, Action::stick, 0, -127, 64}},
      {{200}, {Target::keyboard, Action::press, 0x28}},
      {{200}, {Target::keyboard, Action::release, 0x64}},
      {{210}, {Target::mouse, Action::move, 0, 12, -3}},
      {{211}, {Target::mouse, Action::press, 2}},
      {{400}, InputEvent::plug(1, UsbKind::keyboard)},
  };
  EXPECT_EQ(parse(text), events);
  EXPECT_EQ(format_input_script(events), text);
}

TEST(InputScript, EveryKeySurvivesBeingWritten) {
  InputScript keys;
  for (u8 usage = 4; usage <= 0xe7; ++usage)
    keys.push_back({{1}, InputEvent::button(Target::keyboard, usage, true)});
  EXPECT_EQ(parse(format_input_script(keys)), keys);
}

TEST(InputScript, TakesTextAsPeopleWriteIt) {
  EXPECT_EQ(format_input_script(parse("\xef\xbb\xbf# Caf\xe9\r\n\r\n 020\tPAD1  Press B a# both\r\n"
                                      "10 mouse\xc2\xa0move +5 0\r10 keyboard press Esc")),
            "10 mouse move 5 0\n10 keyboard press escape\n20 pad1 press b\n20 pad1 press a\n");
  EXPECT_EQ(parse(""), InputScript{});
}

TEST(InputScript, ARecordingPastedFromAWebPageKeepsItsLength) {
  const std::string path = testing::TempDir() + "beamsim-pasted.input";
  write_file(path,
             "# The run ended after\xc2\xa0"
             "frame 500.\n10 pad1 press a\n");
  EXPECT_EQ(read_recording(path).frames, 500U);
  std::remove(path.c_str());
}

TEST(InputScript, NamesTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"pad1 press a", "a frame number"},
      {"-1 pad1 press a", "not \"-1\""},
      {"1.5 pad1 press a", "a frame number"},
      {"99999999999999999999 pad1 press a", "a frame number"},
      {"1+ pad1 press a", "a frame number"},
      {"1 pad3 press a", "a device (pad1, pad2, keyboard"},
      {"1 pad1 move 1 1", "an action (press, release or stick), not \"move\""},
      {"1 pad1 press", "but the line ends"},
      {"1 pad1 press a fire", "l2 or r2), not \"fire\""},
      {"1 pad1 stick 128 0", "x as a whole number from -127 to 127"},
      {"1 mouse move 1", "expected y"},
      {"1 keyboard press 0x03", "0x04 to 0xe7"},
      {"1 button press a", "the end of the line"},
      {"1 usb1 plug \x1b[2J", R"(not "\x1b[2J")"},
      {std::string(2000, '1'), "over 1000 characters"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT(
        [&] { parse("# one\r\n\n" + bad.first); },
        ThrowsMessage<UserError>(AllOf(testing::StartsWith("play.input:3: "), HasSubstr(bad.second))));
  }
  EXPECT_THAT([] { parse({"\xff\xfe#\0", 4}); }, ThrowsMessage<UserError>(HasSubstr("UTF-8")));
}

constexpr Cycle ms = 168'000;

struct Console : VideoSource {
  Console() { context.scheduler.advance_to(0); }

  void play(std::string_view text) { timeline.play(parse(text)); }
  void wait(Cycle cycles) { context.scheduler.advance_to(time += cycles); }

  std::vector<std::pair<Cycle, bool>> button;
  unsigned replugs = 0;
  UsbSocket usb1{[this] { ++replugs; }}, usb2{[] {}};
  Controls controls{context, {.usb = {&usb1, &usb2}, .button = [this](bool down) {
                                button.emplace_back(context.now(), down);
                              }}};
  InputTimeline timeline{context, monitor, controls};
};

TEST(InputTimeline, FrameZeroIsPowerOn) {
  VideoSource video;
  bool held = false;
  Controls controls(video.context, {.button = [&](bool down) { held = down; }});
  InputTimeline timeline(video.context, video.monitor, controls);
  timeline.play(parse("0 button press"));
  video.context.scheduler.advance_to(0);
  EXPECT_TRUE(held);
}

TEST(InputTimeline, AppliesEventsAsTheirFrameBegins) {
  Console console;
  console.play("1 button press\n1+1000 button release\n3 button press\n9 button release");
  console.send(4);
  const Cycle first = console.line_cycles, frame = console.lines * first;
  EXPECT_THAT(console.button,
              ElementsAre(Pair(first, true), Pair(first + frame, false), Pair(first + 2 * frame, true)));
  EXPECT_EQ(console.timeline.history().size(), 3U);
}

TEST(InputTimeline, GoesByTimeWhileThereIsNoVideo) {
  Console console;
  console.play("0+120 button press");
  console.wait(170 * ms);
  console.timeline.send(InputEvent::button(Target::button, 0, false));
  console.context.clock.set_hz(console.time, 2 * 168e6);
  console.wait(1000 * ms);
  EXPECT_THAT(console.button, ElementsAre(Pair(150 * ms, true), Pair((170 + 2 * 30) * ms, false)));
  EXPECT_EQ(format_input_script(console.timeline.history()), "0+120 button press\n0+200 button release\n");
}

TEST(InputTimeline, MergesMotionAndKeepsATapForAFrame) {
  Console console;
  for (const TimedInput& input :
       parse("0 mouse move 1 2\n0 mouse move 3 4\n0 button press\n0 button release")) {
    console.timeline.send(input.event);
  }
  console.send(2);
  EXPECT_EQ(format_input_script(console.timeline.history()),
            "1 mouse move 4 6\n1 button press\n2 button release\n");
}

TEST(InputTimeline, ARecordingReplaysToTheSameCycle) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const auto run = [&](Console& console, bool live) {
      std::mt19937 random(seed);
      for (unsigned line = 0; line < 1500; ++line) {
        const InputEvent event = random() % 4 == 0 ? InputEvent::plug(0, UsbKind(random() % 4))
                                                   : InputEvent::button(Target::button, 0, random() % 2 == 0);
        if (random() % 30 == 0 && live) console.timeline.send(event);
        if (random() % 400 == 0) console.wait(random() % (200 * ms));  // The picture is lost for a while.
        console.send_line(line % console.lines);
      }
    };
    Console player;
    Console replay;
    run(player, true);
    replay.play(format_input_script(player.timeline.history()));
    run(replay, false);
    EXPECT_GT(player.button.size(), 5U);
    EXPECT_EQ(replay.button, player.button);
    EXPECT_EQ(replay.replugs, player.replugs);
  }
}

TEST(InputTimeline, CarriesOnFromASavedState) {
  const std::string_view script = "0+50 usb1 plug mouse\n0+50 button press\n0+100 button release";
  Console first;
  first.play(script);
  first.wait(60 * ms);

  Console second;
  second.play(script);
  load_state(save_state(first.context, first.controls, first.timeline), second.context, second.controls,
             second.timeline);
  EXPECT_EQ(second.controls.plugged(0), UsbKind::mouse);
  EXPECT_EQ(second.usb1.device()->speed(), UsbSpeed::low);
  EXPECT_EQ(second.replugs, 1U) << "the controller is not told of a device that it already had";
  second.wait(200 * ms);
  EXPECT_THAT(second.button, ElementsAre(Pair(100 * ms, false)));
}

TEST(Controls, SaysWhenInputGoesNowhere) {
  Console console;
  console.play("1 keyboard press a\n1 usb2 plug none\n1 pad2 press a\n1 pad1 press a\n2 pad1 release a");
  console.send(2);
  const auto says = [](const char* text) { return testing::Field(&Finding::message, HasSubstr(text)); };
  EXPECT_THAT(console.context.findings.all(),
              ElementsAre(says("--usb1 keyboard"), says("--usb2 gamepad"), says("pad1 came before")));
}

}  // namespace
}  // namespace beamsim
