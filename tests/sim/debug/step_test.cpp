// Steps and breakpoints, in both directions.
#include "base/user_error.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::test {
namespace {

using enum Direction;
using enum Stop::Reason;
using testing::HasSubstr;

constexpr Cycle line_cycles = 5600;
constexpr unsigned late_line = 100;

struct Retracing : Debugged {
  using Debugged::Debugged;

  /// Takes the step so often, and then as often backwards, through the same states.
  void there_and_back(Step kind, int count) {
    std::vector<std::pair<Moment, size_t>> visited;
    for (int i = 0; i < count; ++i) {
      visited.emplace_back(debugger.now(), state_of(machine));
      ASSERT_EQ(step(kind).reason, arrived);
      ASSERT_GT(debugger.now(), visited.back().first);
    }
    for (; !visited.empty(); visited.pop_back()) {
      ASSERT_EQ(step(kind, backwards).reason, arrived);
      ASSERT_EQ(debugger.now().cycle, visited.back().first.cycle) << visited.size();
      ASSERT_EQ(state_of(machine), visited.back().second);
    }
  }
};

struct Steps : testing::Test, Retracing {
  Steps() : Retracing("steps") {}

  const Symbols& symbols = session.image().symbols;
  unsigned line() { return symbols.line_at(machine.reg(15)).value_or(SourceLine{}).line; }
  std::string function() { return symbols.function_at(machine.reg(15))->name; }
  Watchpoint stores_to(const char* name) { return {*symbols.address_of(name), 4, false, true}; }
};

TEST_F(Steps, InstructionsRetraceThroughAnInterrupt) {
  step_frames(2);
  run_to(Breakpoint::at(BeamPosition{300, line_cycles - 25}));
  there_and_back(Step::instruction, 40);
  EXPECT_EQ(machine.active_exception(), 0U);
  for (int i = 0; i < 40; ++i) step(Step::instruction);
  EXPECT_NE(machine.active_exception(), 0U);
  EXPECT_FALSE(debugger.in_past());
}

TEST_F(Steps, OwnInstructionsRunThroughAnInterrupt) {
  step_frames(2);
  run_to(Breakpoint::at(BeamPosition{300, line_cycles - 25}));
  const Cycle start = machine.now();
  for (int i = 0; i < 30; ++i) {
    step(Step::own_instruction);
    ASSERT_EQ(machine.active_exception(), 0U);
  }
  EXPECT_GT(machine.now(), start + 80);
  for (int i = 0; i < 30; ++i) step(Step::own_instruction, backwards);
  EXPECT_EQ(machine.now(), start);
}

TEST_F(Steps, ScanlinesAndFramesLandOnTheEdgeAndNeverDrift) {
  step_frames(2);
  for (int i = 0; i < 12; ++i) {
    const u64 frame = session.monitor().frames();
    step(Step::video_frame);
    ASSERT_EQ(session.monitor().frames(), frame + 1);
    ASSERT_LE(machine.now() - session.monitor().last_frame().end, 8U);
  }
  there_and_back(Step::video_frame, 4);
  for (int i = 0; i < 600; ++i) {
    const unsigned before = debugger.beam()->line;
    step(Step::scanline);
    ASSERT_EQ(debugger.beam()->line, (before + 1) % session.timing().mode().lines);
    ASSERT_LE(debugger.beam()->cycle, 30U);
  }
  step(Step::video_frame);
  for (int i = 0; i < 3; ++i) step(Step::scanline, backwards);
  there_and_back(Step::scanline, 6);
}

TEST_F(Steps, SeveralFramesAtOnceEndWhereSingleStepsDo) {
  const auto state_after = [&](unsigned count, Direction direction) {
    debugger.step_video_frames(count, direction);
    EXPECT_EQ(debugger.finish().reason, arrived);
    return test::state_of(machine);
  };
  const size_t seventh = state_after(7, forwards);
  EXPECT_EQ(session.monitor().frame_number(), 7U);
  const size_t third = state_after(4, backwards);
  step_frames(4);
  EXPECT_EQ(test::state_of(machine), seventh);
  for (int i = 0; i < 4; ++i) step(Step::video_frame, backwards);
  EXPECT_EQ(test::state_of(machine), third);
  EXPECT_EQ(state_after(4, forwards), seventh);
  debugger.step_video_frames(8, backwards);
  EXPECT_EQ(debugger.finish().reason, Stop::Reason::start_of_history);
}

TEST_F(Steps, GameFramesFollowTheMainLoopAndSayWhatTheyCost) {
  step_frames(6);
  step(Step::game_frame);
  for (int i = 0; i < 6; ++i) {
    const u32 turn = variable("turns") + 1;
    const Stop stop = step(Step::game_frame);
    ASSERT_EQ(variable("turns"), turn);
    ASSERT_TRUE(stop.game_frame);
    EXPECT_NEAR(stop.game_frame->logic, turn == 10 ? 3'000'000 : 30'000, turn == 10 ? 20'000 : 1000);
    EXPECT_EQ(stop.game_frame->overran, turn == 10);
  }
  const u32 turns = variable("turns");
  for (u32 back = 1; back <= 5; ++back) {
    ASSERT_TRUE(step(Step::game_frame, backwards).game_frame);
    ASSERT_EQ(variable("turns"), turns - back);
  }
  there_and_back(Step::game_frame, 3);
}

TEST_F(Steps, OverIntoAndOutInBothDirections) {
  step_frames(2);
  ASSERT_EQ(run_to(Breakpoint::at(marked("second"))).reason, arrived);
  const Moment second = debugger.now();
  const u32 total = variable("total");
  for (const char* next : {"third", "fourth"}) {
    step(Step::over);
    EXPECT_EQ(line(), marked(next).line);
  }
  EXPECT_EQ(variable("total"), total + 120);
  EXPECT_GT(debugger.cycles_since_stop(), 30'000);
  for (int i = 0; i < 2; ++i) step(Step::over, backwards);
  EXPECT_EQ(debugger.now(), second);
  EXPECT_LT(debugger.cycles_since_stop(), 0);

  there_and_back(Step::source_line, 12);
  step(Step::source_line);
  EXPECT_EQ(function(), "factorial");
  run_to(Breakpoint::at(marked("recurse")));
  run_to(Breakpoint::at(marked("recurse")));
  step(Step::out);
  EXPECT_EQ(machine.reg(0), 24U);
  step(Step::out);
  EXPECT_EQ(machine.reg(0), 120U);
  EXPECT_EQ(function(), "game_logic");
  step(Step::out, backwards);
  EXPECT_EQ(line(), marked("call").line);
}

TEST_F(Steps, OutOfAHandlerIsBackInTheMainProgram) {
  step_frames(2);
  step(Step::scanline);
  while (machine.active_exception() == 0) step(Step::instruction);
  step(Step::out);
  EXPECT_EQ(machine.active_exception(), 0U);
}

TEST_F(Steps, BreakpointsOnCodeAndMemoryStopInBothDirections) {
  const unsigned entry = debugger.add_breakpoint(Breakpoint::in("game_logic"));
  run_to(Breakpoint::in("main"));  // The start-up code clears the variable.
  const unsigned store = debugger.add_breakpoint(Breakpoint::on(stores_to("total")));
  std::vector<Moment> stops;
  for (u32 turn = 0; turn < 4; ++turn) {
    EXPECT_EQ(run().breakpoint, entry);
    EXPECT_EQ(variable("turns"), turn);
    stops.push_back(debugger.now());
    EXPECT_EQ(run().breakpoint, store);
    EXPECT_EQ(variable("total"), 120 * turn);
    stops.push_back(debugger.now());
  }
  for (stops.pop_back(); !stops.empty(); stops.pop_back()) {
    EXPECT_EQ(run(backwards).reason, breakpoint);
    EXPECT_EQ(debugger.now(), stops.back());
  }
  debugger.enable_breakpoint(store, false);
  EXPECT_EQ(run(backwards).reason, start_of_history);
  run();
  EXPECT_EQ(run().breakpoint, entry);
  EXPECT_THROW(debugger.add_breakpoint(Breakpoint::in("absent")), UserError);
  EXPECT_THROW(debugger.run_to(Breakpoint::at(SourceLine{"steps.c", 9999})), UserError);
}

TEST_F(Steps, ABeamBreakpointStopsOnceAFrame) {
  step_frames(2);
  debugger.add_breakpoint(Breakpoint::at(BeamPosition{300, 2000}));
  for (const Direction direction : {forwards, forwards, forwards, backwards, backwards, forwards}) {
    const u64 frame = session.monitor().frames() - (debugger.beam()->line == 300 ? 0 : 1);
    ASSERT_EQ(run(direction).reason, breakpoint);
    EXPECT_EQ(debugger.beam()->line, 300U);
    EXPECT_NEAR(debugger.beam()->cycle, 2008, 8);
    EXPECT_EQ(session.monitor().frames(), direction == forwards ? frame + 1 : frame - 1);
  }
}

TEST_F(Steps, AMissStopsAtTheStartOfItsLineAndAHazardAtItsInstruction) {
  const unsigned miss = debugger.add_breakpoint(Breakpoint::on_miss());
  const unsigned hazard = debugger.add_breakpoint(Breakpoint::on_hazard());
  ASSERT_EQ(run().breakpoint, miss);
  const Moment missed = debugger.now();
  EXPECT_EQ(debugger.beam()->line, late_line);
  EXPECT_LE(debugger.beam()->cycle, 30U);
  EXPECT_TRUE(debugger.frame(session.monitor().frame_number())->lines[late_line].missed);

  EXPECT_THAT(run().message, HasSubstr("TIM3"));
  EXPECT_EQ(debugger.last_stop().breakpoint, hazard);
  EXPECT_EQ(machine.reg(15), session.findings().back().pc);
  EXPECT_EQ(run(backwards).breakpoint, miss);
  EXPECT_EQ(debugger.now(), missed);
  EXPECT_EQ(run().breakpoint, hazard);
  EXPECT_EQ(session.timing().misses().count, 1U);
}

TEST_F(Steps, AnEditIsPartOfTheHistory) {
  step_frames(4);
  go_to(machine.now() - 1'000'000);
  const std::array<u8, 4> million{0x40, 0x42, 0x0F, 0};
  debugger.edit([&](Machine& edited) { edited.poke(*symbols.address_of("total"), million); });
  EXPECT_FALSE(debugger.in_past());
  step_frames(1);
  const Cycle later = machine.now();
  const size_t state = state_of(machine);
  step_frames(1);
  go_to(later - 4'000'000);
  EXPECT_LT(variable("total"), 1'000'000U);
  step_frames(2);
  EXPECT_EQ(machine.now(), later);
  EXPECT_EQ(state_of(machine), state);
}

TEST_F(Steps, WhatIsDroppedCountsNoMore) {
  const auto statistics = [](Session& of) {
    std::vector<u64> all{of.timing().misses().count, of.timing().misses().list.size(),
                         of.timing().damaged_lines(), of.timing().tightest()->cycles};
    for (const LineTiming::Line& timed : of.timing().lines())
      all.insert(all.end(), {timed.work.count, static_cast<u64>(timed.work.total), timed.work.min,
                             timed.work.max, timed.misses});
    return all;
  };
  step_frames(4);
  const Cycle before_the_miss = machine.now();
  const std::vector<u64> early = statistics(session);
  step_frames(8);
  ASSERT_EQ(session.timing().misses().count, 1);

  go_to(before_the_miss);
  debugger.edit([](Machine&) {});
  EXPECT_EQ(statistics(session), early);
  step_frames(8);
  EXPECT_EQ(session.timing().misses().count, 1);
  EXPECT_EQ(session.timing().lines()[100].work.count, 11);
}

TEST_F(Steps, AHazardOfADroppedFutureStopsTheRunAgain) {
  step_frames(2);
  const Cycle early = machine.now();
  const size_t findings = session.findings().size();
  const unsigned hazard = debugger.add_breakpoint(Breakpoint::on_hazard());
  ASSERT_EQ(run().breakpoint, hazard);
  const Cycle met = machine.now();

  go_to(early);
  debugger.edit([](Machine&) {});
  EXPECT_EQ(session.findings().size(), findings);
  EXPECT_EQ(run().breakpoint, hazard);
  EXPECT_EQ(machine.now(), met);
}

TEST_F(Steps, OutBackwardsFindsACallOfLongAgo) {
  run_to(Breakpoint::at(*symbols.address_of("main")));
  step(Step::instruction, backwards);
  const Moment call = debugger.now();
  step_frames(5);
  run_to(Breakpoint::at(*symbols.address_of("game_logic")));
  step(Step::out, backwards);
  EXPECT_EQ(function(), "main");
  step(Step::out, backwards);
  EXPECT_EQ(debugger.now(), call);
}

TEST_F(Steps, OutBackwardsFromALongFunctionFindsItsLatestCall) {
  while (variable("turns") != 9) run_to(Breakpoint::at(marked("fourth")));
  run_to(Breakpoint::in("game_logic"));
  step(Step::own_instruction, backwards);
  const Moment call = debugger.now();
  run_to(Breakpoint::at(marked("fourth")));
  ASSERT_GT(machine.now(), call.cycle + 3'000'000);
  step(Step::out, backwards);
  EXPECT_EQ(debugger.now(), call);
}

/// GCC does not describe the epilogues of a Cortex-M0+, so there the stack seems to hold another call.
TEST(UsvcSteps, OutBackwardsFromTheEpilogueOfALongFunctionFindsItsOwnCall) {
  Debugged rig("usvc_long_call");
  const Symbols& symbols = rig.session.image().symbols;
  rig.run_to(Breakpoint::at(*symbols.address_of("inner")));
  const u32 after_call = rig.machine.reg(14) & ~1U;
  rig.step(Step::instruction, backwards);
  const Moment call = rig.debugger.now();
  rig.run_to(Breakpoint::at(after_call));
  rig.step(Step::instruction, backwards);
  ASSERT_GT(rig.machine.now(), call.cycle + 1'000'000);
  rig.step(Step::out, backwards);
  EXPECT_EQ(rig.debugger.now(), call);
}

TEST_F(Steps, AStepAcrossAWaitEndsWhereItsInstructionsDo) {
  step_frames(3);
  run_to(Breakpoint::at(marked("call")));
  run_to(Breakpoint::at(marked("wait")));
  const Moment start = debugger.now();
  std::set<u32> places;
  for (int i = 0; i < 20; ++i) {
    step(Step::own_instruction);
    places.insert(machine.reg(15));
  }
  const AddressRange loop{*places.begin(), *places.rbegin() + 2 - *places.begin()};
  const Moment inside = debugger.now();
  debugger.step_out_of(loop);
  ASSERT_EQ(debugger.finish().reason, arrived);
  const Moment left = debugger.now();
  EXPECT_GT(left.cycle, inside.cycle + 100'000);

  go_to(left.cycle - 20'000);
  if (machine.active_exception() != 0) step(Step::out);
  ASSERT_TRUE(loop.holds(machine.reg(15)));
  while (loop.holds(machine.reg(15))) step(Step::own_instruction);
  EXPECT_EQ(debugger.now(), left);

  debugger.go_to(start);
  debugger.finish();
  there_and_back(Step::over, 1);
}

TEST_F(Steps, ABreakpointThatWasRemovedForOneStepStopsAgainOnlyIfItIsPutBack) {
  const Breakpoint entry = Breakpoint::in("factorial");
  const Breakpoint store = Breakpoint::on(stores_to("turns"));
  for (const Breakpoint& place : {entry, store}) {
    for (int hit = 0; hit < 3; ++hit) {
      const unsigned id = debugger.add_breakpoint(place);
      EXPECT_EQ(run().breakpoint, id);
      debugger.remove_breakpoint(id);
      for (int i = 0; i < 30; ++i) ASSERT_EQ(step(Step::own_instruction).reason, arrived);
    }
    step_frames(2);
  }
}

TEST_F(Steps, RunningBackwardsCrossesLongStretchesToTheLatestHit) {
  constexpr unsigned quiet_frames = 70;
  const auto play_on = [&] {
    debugger.step_video_frames(quiet_frames, forwards);
    ASSERT_EQ(debugger.finish().reason, arrived);
  };
  const u32 start = *symbols.address_of("main");
  run_to(Breakpoint::at(start));
  const Moment in_main = debugger.now();
  const unsigned miss = debugger.add_breakpoint(Breakpoint::on_miss());
  ASSERT_EQ(run().breakpoint, miss);
  const Moment missed = debugger.now();
  play_on();

  // The program reads this register only in its eighth turn, which an edit makes it repeat.
  const Breakpoint load = Breakpoint::on({0x4000'0400, 4, true, false});
  const std::array<u8, 4> before_the_hazard{7, 0, 0, 0};
  debugger.edit([&](Machine& edited) { edited.poke(*symbols.address_of("turns"), before_the_hazard); });
  const unsigned access = debugger.add_breakpoint(load);
  ASSERT_EQ(run().breakpoint, access);
  const Moment second_load = debugger.now();
  play_on();

  const unsigned entry = debugger.add_breakpoint(Breakpoint::at(start));
  EXPECT_EQ(run(backwards).breakpoint, access);
  EXPECT_EQ(debugger.now(), second_load);
  debugger.remove_breakpoint(access);
  EXPECT_EQ(run(backwards).breakpoint, miss);
  EXPECT_EQ(debugger.now(), missed);

  debugger.remove_breakpoint(miss);
  debugger.go_to_present();
  EXPECT_EQ(run(backwards).breakpoint, entry);
  EXPECT_EQ(debugger.now(), in_main);
}

TEST_F(Steps, AReplayTracesThePastAndDisturbsNothing) {
  struct Counter : CpuObserver {
    void executed(Cycle /*start*/, std::span<const Executed> batch) override {
      stores += std::ranges::count_if(batch, [&](const Executed& one) {
        return one.kind == Executed::Kind::store && one.data_address == address;
      });
    }
    u32 address = 0;
    size_t stores = 0;
  } counter;
  counter.address = *symbols.address_of("rows");
  step_frames(6);
  const size_t state = state_of(machine);
  ASSERT_TRUE(debugger.replay(debugger.frame(3)->start, debugger.frame(3)->end, counter));
  EXPECT_EQ(counter.stores, 480U);
  EXPECT_EQ(state_of(machine), state);
  EXPECT_FALSE(debugger.replay(machine.now() + 1, never, counter));
}

TEST(Debugger, StepsRetraceThroughSleep) {
  Retracing rig("burn");
  rig.step_frames(10);
  rig.step(Step::game_frame);
  rig.there_and_back(Step::game_frame, 2);
  for (const Step step : {Step::instruction, Step::own_instruction}) {
    rig.step(Step::game_frame);
    rig.there_and_back(step, 30);
  }
  EXPECT_EQ(rig.machine.active_exception(), 0U);
}

}  // namespace
}  // namespace beamsim::test
