#include "sim/report/report.hpp"

#include <gmock/gmock.h>

#include "base/user_error.hpp"
#include "sim/session/batch.hpp"

namespace beamsim {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

/// The session is gone by the time the result is used.
RunResult run(const std::string& name, const BatchOptions& options) {
  SessionOptions session_options{.path = BEAMSIM_FIRMWARE "/" + name + ".elf", .console = nullptr};
  session_options.profile.emplace();
  Session session(session_options);
  Batch batch(session, options);
  std::optional<EndReason> reason;
  while (!reason) reason = batch.advance();
  return batch.judge(*reason);
}

TEST(Report, AResultIsShownAfterItsSessionHasGone) {
  const RunResult result = run("rainbow", {.frames = 2, .check = true});
  EXPECT_EQ(result.end.reason, EndReason::frames);
  EXPECT_EQ(result.end.status, ExitStatus::failed);
  EXPECT_THAT(to_text(result), HasSubstr("flash misses on `palette`"));
  EXPECT_THAT(to_diagnostics(result), HasSubstr("check failed"));
  EXPECT_THAT(to_html(result), HasSubstr("<td>draw</td>"));
  EXPECT_THAT(to_json(result), HasSubstr(R"("name": "draw")"));
}

TEST(Report, WhatIsComparedSurvivesTheJson) {
  const RunResult before = run("rainbow", {.frames = 2});
  const RunResult read = from_json(to_json(before));
  EXPECT_EQ(read.timing.misses.count, before.timing.misses.count);
  EXPECT_EQ(read.timing.tightest->slack(), before.timing.tightest->slack());
  EXPECT_THAT(compare(read, before), ContainsRegex("is the same(.|\n)*500 lines unchanged"));
  EXPECT_THAT(compare(read, run("rainbow_fixed", {.frames = 2})), HasSubstr("lines faster"));
  EXPECT_THROW(from_json(R"({"format": 1})"), UserError);
}

}  // namespace
}  // namespace beamsim
