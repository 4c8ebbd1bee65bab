// Where the window's links lead and what its charts are given, on firmware whose slow places are known.

#include "debugger_ui/control/focus.hpp"

#include "debugger_ui/control/navigator.hpp"
#include "debugger_ui/control/notices.hpp"
#include "debugger_ui/control/old_build.hpp"
#include "debugger_ui/control/player.hpp"
#include "sim/media/demos/picture_game.hpp"
#include "sim/media/demos/picture_legend.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::ui {
namespace {

struct FocusTest : testing::Test {
  explicit FocusTest(const char* firmware = "timed_game") : console(firmware) {}

  static Session& without_sound(Session& session) {
    setenv("SDL_AUDIODRIVER", "none", 1);
    return session;
  }

  void arrive() {
    do {
      player.advance();
      navigator.advance();
    } while (!player.halted());
    focus.update();
  }
  void go_to(LineAddress destination) {
    navigator.go_to(destination);
    arrive();
  }
  std::string text_of(const SourceLine& source) { return *focus.sources().text_of(source); }
  std::string chosen_source() { return text_of(symbols.line_at(focus.code.address).value()); }

  test::Console console;
  const Symbols& symbols = console.session.image().symbols;
  Notices notices;
  Player player{without_sound(console.session)};
  Focus focus{player};
  Navigator navigator{player, focus, notices};
};

TEST_F(FocusTest, ItGoesToAnyFrameAndLine) {
  go_to({1});
  EXPECT_EQ(console.session.monitor().frames(), 1U);
  EXPECT_FALSE(focus.mid_frame());
  for (const u64 frame : {6, 3}) {
    go_to({frame, LineNumber{200}});
    EXPECT_EQ(console.session.monitor().frame_number(), frame);
    EXPECT_EQ(player.debugger().beam()->line, 200U);
  }
  go_to(LineAddress::parse("4:vga_line 100"));
  EXPECT_THAT(player.debugger().describe_beam(), testing::StartsWith("frame 4, vga_line 100 (line 99),"));
  EXPECT_THAT(chosen_source(), testing::HasSubstr("The usual line"));
  go_to(LineAddress::parse("4:100"));
  EXPECT_EQ(player.debugger().beam()->line, 100U);
  EXPECT_THAT(notices.text(), testing::EndsWith("For vga_line 100, give 4:vga_line100."));
  go_to(LineAddress::parse("3:500"));
  EXPECT_EQ(notices.text(), "Frame 3 has no line 500.");
  for (const char* words : {"", "0", "x", "1:", "1:-2", "1:2x", "99999999999999999999"})
    EXPECT_THROW(LineAddress::parse(words), UserError) << words;
}

struct FocusOnUsvc : FocusTest {
  FocusOnUsvc() : FocusTest("usvc_pattern") {}
};

// A timer makes its vertical sync, so a run can stop on that very cycle.
TEST_F(FocusOnUsvc, ItRunsOnToTheEndOfTheFrameThatWasAskedFor) {
  for (const u64 frame : {3, 5, 6, 9}) {
    go_to({frame});
    EXPECT_EQ(console.session.monitor().frames(), frame);
  }
}

TEST_F(FocusTest, TroubleLeadsToTheLineThatHasGrownAndNotToTheCostliest) {
  go_to({24});
  ASSERT_TRUE(navigator.go_to_trouble(Direction::backwards));
  arrive();
  EXPECT_THAT(chosen_source(), testing::HasSubstr("The slow frame"));
  EXPECT_TRUE(focus.game_frame()->frame.overran);
  EXPECT_THAT(text_of(focus.game_culprit()->places.at(1)), testing::HasSubstr("The call"));

  ASSERT_TRUE(navigator.go_to_trouble(Direction::backwards));
  arrive();
  EXPECT_THAT(chosen_source(), testing::HasSubstr("The slow line"));
  EXPECT_EQ(focus.record()->number, 15U);
  EXPECT_EQ(focus.line_number(), 99U);
  EXPECT_THAT(text_of(find_culprit(focus.line()->profile)->places.at(0)),
              testing::HasSubstr("The usual line"));
  EXPECT_FALSE(navigator.go_to_trouble(Direction::backwards));
}

TEST_F(FocusTest, ALoopThatCallsAShortFunctionIsToBlameItselfAndAPauseLeavesItInView) {
  go_to({13});
  ASSERT_TRUE(
      navigator.go_to_culprit(std::ranges::max(player.debugger().game_frames(), {}, &GameFrame::busy)));
  arrive();
  EXPECT_THAT(chosen_source(), testing::HasSubstr("The busy call"));
  EXPECT_GT(focus.game_culprit()->cycles, focus.game_frame()->frame.logic / 2);

  player.step(Step::video_frame, Direction::forwards);
  arrive();
  go_to({12});
  EXPECT_THAT(chosen_source(), testing::HasSubstr("The busy call"));
}

TEST_F(FocusTest, CostlyCodeIsSuggestedUntilTheUserChoosesOther) {
  const auto source_after = [&](u64 frame) {
    go_to({frame});
    focus.frame();
    return chosen_source();
  };
  const char* const wait = "vga_frame == frame";
  EXPECT_THAT(source_after(1), testing::HasSubstr(wait));  // It is not yet known to be one.
  EXPECT_THAT(source_after(8), testing::Not(testing::HasSubstr(wait)));
  EXPECT_THAT(source_after(21), testing::HasSubstr("The slow frame"));
  const u64 serial = focus.code.serial;
  source_after(22);
  EXPECT_EQ(focus.code.serial, serial);  // Showing it again would undo the user's scrolling.

  focus.code.show(symbols.addresses_of(test::marked("The unrolled line.", "timed_game.c")).at(0));
  EXPECT_THAT(source_after(20), testing::HasSubstr("The unrolled line"));
}

TEST_F(FocusTest, ABreakpointStopsAtTheStartOfAGameFrameThatWillOverrun) {
  player.debugger().add_breakpoint(Breakpoint::on_overrun());
  go_to({30});
  EXPECT_EQ(player.debugger().last_stop().reason, Stop::Reason::breakpoint);
  EXPECT_EQ(focus.game_frame()->frame.video_frame, 20U);
  EXPECT_EQ(focus.game_frame()->frame.start, player.debugger().now().cycle);
}

TEST_F(FocusTest, AProfileHasTheLoopsCallsAndRunsOfTheSource) {
  go_to({8});
  const GameFrameProfile& logic = *focus.game_frame();
  std::vector<std::pair<std::string, u64>> loops;
  for (const CallProfile::Node& node : logic.profile.nodes) {
    const bool is_loop = node.kind == CallProfile::Kind::loop;
    if (is_loop && symbols.function_at(node.first.pc)->name == "plan")
      loops.emplace_back(text_of(*node.source).substr(text_of(*node.source).find("//")), node.runs);
  }
  EXPECT_THAT(loops, testing::ElementsAre(testing::Pair("// The outer loop.", 3),
                                          testing::Pair("// The inner loop.", 192)));

  std::map<std::string, CallProfile::Row> functions;
  Cycle own_cycles = 0;
  for (const CallProfile::Row& row : logic.profile.by_function())
    own_cycles += (functions[row.name] = row).self;
  EXPECT_EQ(own_cycles, logic.frame.logic);
  EXPECT_EQ(functions["depth_of"].calls, 7U);
  EXPECT_EQ(functions["depth_of"].total, functions["depth_of"].self);
  EXPECT_EQ(functions["think"].total, functions["think"].self + functions["plan"].self +
                                          functions["add_up"].self + functions["depth_of"].self);

  const std::vector<CallProfile::Row> lines = logic.profile.by_line();
  const auto unrolled = std::ranges::find_if(lines, [&](const CallProfile::Row& row) {
    return text_of(*row.source).ends_with("The unrolled line.");
  });
  ASSERT_NE(unrolled, lines.end());
  EXPECT_LT(logic.costs.at(unrolled->pc).runs, 40U);
  EXPECT_EQ(runs_of_statements(*unrolled->source, logic.costs, symbols), 40U);
}

TEST_F(FocusTest, EachSpanOfALineLiesWithinItsParent) {
  go_to({15, LineNumber{99}});
  const FlameChart& chart = focus.line()->chart;
  EXPECT_LT(chart.spans.size(), 200U);
  for (const FlameSpan& span : chart.spans) {
    const u32 parent = chart.profile.nodes[span.node].parent;
    const auto holds_it = [&](const FlameSpan& other) {
      return other.node == parent && other.start <= span.start && span.end <= other.end;
    };
    EXPECT_TRUE(parent == CallProfile::none || std::ranges::any_of(chart.spans, holds_it));
  }
}

TEST_F(FocusTest, TheWorkOfAnUnfinishedFrameIsItsOwnAndIsAsTheHistoryWillHaveIt) {
  go_to({14});
  player.step(Step::game_frame, Direction::forwards);
  arrive();
  const FrameRecord forecast = *focus.record();
  EXPECT_EQ(forecast.number, 15U);
  EXPECT_EQ(focus.survey_age(), 0U);
  go_to({17});
  EXPECT_EQ(focus.survey_age(), 2U);
  const FrameRecord& actual = *player.debugger().frame(15);
  EXPECT_EQ(forecast.worst_slack, actual.worst_slack);
  for (unsigned line = 0; line < 480; ++line) EXPECT_EQ(forecast.lines[line].work, actual.lines[line].work);
}

TEST_F(FocusTest, TheOldBuildIsKeptOnlyForAChangedImageOfTheSameName) {
  const test::Scratch scratch;
  const auto build = [&](const char* name) {
    return SessionOptions{.path = scratch.write("game.elf", test::read_file(test::firmware(name)))};
  };
  test::Debugged old(build("burn"));
  old.step_frames(3);
  OldBuild kept;
  kept.note_change(old.debugger, nullptr, Session(build("burn")));
  EXPECT_TRUE(kept.frame_near(2).work.empty());
  kept.note_change(old.debugger, nullptr, Session(build("late_line")));
  EXPECT_EQ(kept.frame_near(2).work[200], old.debugger.frame(2)->lines[200].work);
  kept.note_change(old.debugger, nullptr, console.session);
  EXPECT_TRUE(kept.frame_near(2).work.empty());
}

TEST(SourceFiles, AFileThatIsNewerThanItsImageIsKnown) {
  const test::Scratch scratch;
  const std::string image = scratch.write("game.elf", test::read_file(test::firmware("timed_game")));
  const auto built = std::filesystem::last_write_time(image);
  std::filesystem::last_write_time(scratch.write("old.c", "\tint a;\r\n"), built - std::chrono::seconds(5));
  std::filesystem::last_write_time(scratch.write("new.c", ""), built + std::chrono::seconds(5));
  SourceFiles files(load_image(image).symbols);
  EXPECT_EQ(*files.text_of({"/elsewhere/old.c", 1}), "    int a;");
  EXPECT_FALSE(files.read("/elsewhere/old.c").is_newer);
  EXPECT_TRUE(files.read("/elsewhere/new.c").is_newer);
}

TEST(PictureLegend, ItNamesThePlacesThatTheManualDoes) {
  const picture_layout::Pixels pixels = read_painting(BEAMSIM_FIRMWARE "/blank.bmp").pixels;
  const auto meaning = [&](u32 x, u32 y) { return picture_layout::meaning_of(pixels, x, y); };
  EXPECT_EQ(meaning(16, 240).place, "Level 1's colour");
  EXPECT_EQ(meaning(18, 243).place, "Level 4's controls");
  EXPECT_EQ(meaning(17, 245).place, "Object type 1's movement");
  EXPECT_EQ(meaning(243, 242).effect, "Paint with it for tile 35");
  unsigned starts = 0;
  for (u32 place = 0; place < pixels.size(); ++place)
    starts += meaning(place % 256, place / 256).effect == "The player starts here" ? 1 : 0;
  EXPECT_EQ(starts, 1U);
}

}  // namespace
}  // namespace beamsim::ui
