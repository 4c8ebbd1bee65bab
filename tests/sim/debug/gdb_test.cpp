#include <fmt/core.h>

#include <numeric>
#include <random>

#include "sim/debug/gdb/gdb_stub.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::test {
namespace {

using testing::HasSubstr;

struct Gdb : testing::Test, Debugged {
  Gdb() : Debugged("steps") {}

  static std::string framed(const std::string& payload) {
    return fmt::format("${}#{:02x}", payload,
                       static_cast<u8>(std::accumulate(payload.begin(), payload.end(), 0)));
  }
  std::string say(const std::string& bytes, int slices = 3) {
    stub.receive(bytes);
    while (slices-- > 0) {
      debugger.advance();
      stub.poll();
    }
    return std::exchange(stub.output, {});
  }

  GdbStub stub{debugger};
};

TEST_F(Gdb, PacketsAreCheckedRepeatedAndMayComeInPieces) {
  EXPECT_EQ(say("$?#00"), "-");
  EXPECT_EQ(say("$?#"), "");
  EXPECT_EQ(say("3f"), "+$T05#b9");
  EXPECT_EQ(say("-"), "$T05#b9");
  for (const char* clear : {"M20000000,4:00000000", "M2001ffff,1:00"}) say(framed(clear));
  EXPECT_EQ(say(framed("X20000001,2:}]}\x03")), "+$OK#9a");
  EXPECT_EQ(say(framed("m20000000,4")), "+" + framed("007d2300"));
  EXPECT_EQ(say(framed("m2001ffff,4")), "+" + framed("00"));
  for (const char* wrong :
       {"m30000000,4", "M2001ffff,2:0000", "M20000000,2:00", "P0=00", "p99", "mzz", "G00"}) {
    EXPECT_EQ(say(framed(wrong)), "+" + framed("E01")) << wrong;
  }
  EXPECT_EQ(say(framed("c")), "+");
  EXPECT_EQ(say("\x03"), framed("T02"));
  EXPECT_FALSE(stub.broken());
  say("$" + std::string(3 * GdbStub::max_packet, 'm'));
  EXPECT_TRUE(stub.broken());
}

TEST_F(Gdb, AKillIsAnsweredSinceLldbWaitsForThat) { EXPECT_EQ(say(framed("k")), "+" + framed("X09")); }

TEST_F(Gdb, RandomPacketsLeaveItAnswering) {
  const std::vector<std::string> verbs{"?",
                                       "g",
                                       "G",
                                       "p",
                                       "P",
                                       "m",
                                       "M",
                                       "X",
                                       "Z0,",
                                       "Z2,",
                                       "Z4,",
                                       "z0,",
                                       "z2,",
                                       "c",
                                       "s",
                                       "bs",
                                       "bc",
                                       "qRcmd,",
                                       "vCont;r",
                                       "vCont;",
                                       "vRun",
                                       "D",
                                       "qXfer:features:read:target.xml:"};
  const std::vector<std::string> pieces{
      "0",        "1",        "4",        "f",         "d",        "10", "2", "20000000", "8004200",
      "40010000", "e000ed00", "ffffffff", "100000000", "00000000", "-1", "",  "}",        "6c696e652031"};
  std::mt19937 random(3);
  step_frames(2);
  for (int round = 0; round < 3000; ++round) {
    std::string payload = verbs[random() % verbs.size()];
    for (unsigned field = 0, count = random() % 4; field < count; ++field) {
      if (field > 0) payload += ",,,:=;"[random() % 6];
      payload += pieces[random() % pieces.size()];
    }
    if (random() % 8 == 0) payload[random() % payload.size()] = static_cast<char>('%' + random() % 200);
    ASSERT_THAT(say(framed(payload) + (random() % 4 == 0 ? "\x03" : ""), 1), testing::StartsWith("+"))
        << payload;
  }
  EXPECT_THAT(say(framed("qSupported")), HasSubstr("ReverseStep+"));
}

}  // namespace
}  // namespace beamsim::test
