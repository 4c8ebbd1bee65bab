#include <fmt/core.h>
#include <xxhash.h>

#include <numeric>
#include <random>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/debug/gdb/gdb_stub.hpp"
#include "sim/session/state/state_file.hpp"
#include "tests/sim/debug/debug_rig.hpp"

namespace beamsim::test {
namespace {

using testing::HasSubstr;

constexpr Watchpoint usb_fifo{0x4004'1000, 0x8000, true, true};
constexpr Watchpoint sdio_data_control{0x4001'2C2C, 4, false, true};

/// Saves at each of the moments. A new session that loads it must reach the same state as the first run.
void expect_seamless(const SessionOptions& options, const std::vector<Cycle>& cuts, Cycle end) {
  const Scratch scratch;
  Console straight(options);
  straight.machine.run_until(end);
  Console first(options);
  for (const Cycle cut : cuts) {
    first.machine.run_until(cut);
    first.machine.step(end);  // Which may end inside an IT block.
    save_state_file(first.session, scratch.path + "/state");
    Console second(options);
    StateFile(scratch.path + "/state", second.session).load();
    second.machine.run_until(end);
    ASSERT_EQ(state_of(second.machine), state_of(straight.machine)) << "cut at " << cut;
    ASSERT_EQ(first.printed() + second.printed(), straight.printed());
  }
}

std::vector<Cycle> cuts_from(Cycle start, Cycle gap, size_t count) {
  std::vector<Cycle> cuts;
  while (cuts.size() < count) cuts.push_back(start + gap * cuts.size());
  return cuts;
}

TEST(StateFile, IsSeamlessAnywhereInALine) {
  expect_seamless({.path = firmware("lighthouse")}, cuts_from(30'000'000, 467, 12), 34'000'000);
}

TEST(StateFile, IsSeamlessInAUsbTransfer) {
  Debugged rig("usb_input");
  ASSERT_EQ(rig.run_to(Breakpoint::on(usb_fifo)).reason, Stop::Reason::arrived);
  expect_seamless(rig.session.options(), cuts_from(rig.machine.now() - 100, 450, 10),
                  rig.machine.now() + 20'000'000);
}

TEST(StateFile, IsSeamlessInACardWrite) {
  const Scratch scratch;
  Debugged rig({.path = firmware("sd_card"), .card = scratch.path + "/card"});
  ASSERT_EQ(rig.run().reason, Stop::Reason::exited);
  const Cycle end = rig.machine.now();
  rig.debugger.add_breakpoint(Breakpoint::on(sdio_data_control));
  // Back to the start of the transfer that writes.
  do ASSERT_EQ(rig.run(Direction::backwards).reason, Stop::Reason::breakpoint);
  while (!rig.machine.console().card_contents()->written().empty());
  std::vector<Cycle> cuts = cuts_from(rig.machine.now(), 1500, 8);
  cuts.push_back(std::midpoint(cuts.back(), end));
  expect_seamless(rig.session.options(), cuts, end + 1);
}

TEST(StateFile, ALoadStartsANewHistoryAndARefusalChangesNothing) {
  const Scratch scratch;
  Debugged rig("steps");
  rig.step_frames(3);
  save_state_file(rig.session, scratch.path + "/state");
  rig.step_frames(2);
  const size_t later = state_of(rig.machine);
  EXPECT_THROW(rig.debugger.load_state(scratch.write("junk", "junk")), UserError);
  EXPECT_EQ(state_of(rig.machine), later);
  rig.debugger.load_state(scratch.path + "/state");
  EXPECT_EQ(rig.debugger.oldest(), rig.debugger.now());
  rig.step_frames(2);
  EXPECT_EQ(state_of(rig.machine), later);
}

TEST(StateFile, AnyDamageIsRefused) {
  Console rig("hello");
  const std::string good = encode_state(rig.session);
  for (size_t at = 0; at < good.size(); at += 1 + at / 16) {
    std::string bad = good;
    bad[at] ^= 1;
    EXPECT_THROW(state_format::decode(bad), UserError) << at;
    EXPECT_THROW(state_format::decode(good.substr(0, at)), UserError) << at;
  }
}

/// Takes the hash of what is written, and of how it is cut into values.
struct Fingerprint : std::streambuf {
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    *hash = XXH3_64bits_withSeed(bytes, size, *hash + size);
    return size;
  }
  u64* hash = nullptr;
};

/// The argument lists of all calls of an archive. They show what a machine at power-on does not: the order of
/// values that are zero, and what is in lists that are empty.
u64 fingerprint_of_lists(std::string source) {
  std::erase_if(source, [](u8 character) { return std::isspace(character) != 0; });
  std::string lists;
  for (size_t at = 0; (at = source.find("archive(", at)) != std::string::npos; ++at) {
    lists += source.substr(at, source.find(';', at) - at);
  }
  return lists.empty() ? 0 : XXH3_64bits(lists.data(), lists.size());
}

std::string present_layout() {
  const Scratch scratch;
  Firmware image{.segments = {{0x0800'0000, {0, 0x10, 0, 0x20, 9, 0, 0, 8, 0xFE, 0xE7}}},
                 .vector_table = 0x0800'0000};
  const auto card = card::HostCard::open(scratch.path + "/card", [](const std::string&) {});
  Machine machine(image);
  machine.console().insert_card(*card);

  std::map<std::string, u64> hashes;
  Fingerprint fingerprint;
  std::ostream out(&fingerprint);
  Archive archive(out);
  archive.on_section = [&](std::string_view name) {
    const auto [entry, is_new] =
        hashes.try_emplace(fmt::format("section {} version {}", name, state_format::version_of(name)));
    EXPECT_TRUE(is_new) << name;
    fingerprint.hash = &entry->second;
  };
  archive(machine);
  for (const std::string layer : {BEAMSIM_SOURCE "/peripherals", BEAMSIM_SOURCE "/sim"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(layer)) {
      if (!file.is_regular_file() || file.path().string().starts_with(BEAMSIM_SOURCE "/sim/debug")) continue;
      const u64 hash = fingerprint_of_lists(read_file(file.path()));
      if (hash != 0) hashes["lists in " + file.path().lexically_relative(BEAMSIM_SOURCE).string()] = hash;
    }
  }
  std::string text;
  for (const auto& [name, hash] : hashes) text += fmt::format("{} {:08x}\n", name, static_cast<u32>(hash));
  return text;
}

TEST(StateFile, TheLayoutChangesOnlyWithAVersion) {
  const std::string layout = present_layout();
  std::ofstream(BEAMSIM_FIRMWARE "/../state_layout.txt") << layout;
  EXPECT_EQ(layout, read_file(BEAMSIM_SOURCE "/tests/sim/debug/state_layout.txt"))
      << "What a state holds has changed. If a release has written the old form, add a migration for the "
         "section to "
         "sim/session/state/state_format.cpp. Then copy state_layout.txt from the build folder to "
         "tests/sim/debug.";
}

TEST(StateFile, WrongValuesUnderAGoodChecksumAreRefusedOrRun) {
  const Scratch scratch;
  const SessionOptions options{.path = firmware("sd_card"), .card = scratch.path + "/card"};
  Console first(options);
  first.session.run_until(1, 2);
  first.machine.run_until(first.machine.now() + 1'000'000);
  const state_format::Sections good = state_format::decode(encode_state(first.session));
  std::mt19937 random(1);
  size_t refused = 0;
  for (int round = 0; round < 30; ++round) {
    state_format::Sections bad = good;
    for (int change = 0; change < 8; ++change) {
      std::string& bytes = bad[random() % bad.size()].bytes;
      if (!bytes.empty()) bytes[random() % bytes.size()] = static_cast<char>(random());
    }
    Console second(options);
    try {
      StateFile(scratch.write("state", state_format::encode(bad)), second.session).load();
      second.machine.run_until(second.machine.now() + 100'000);
    } catch (const UserError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0U);
  EXPECT_LT(refused, 30U);
}

TEST(StateFile, OneThatWouldHangOrCrashTheHostIsRefused) {
  const Scratch scratch;
  Console rig("burn");
  rig.session.run_until(1, 2);
  state_format::Sections sections = state_format::decode(encode_state(rig.session));
  // Every event is due at once, for devices that have nothing under way.
  std::string& time = std::ranges::find(sections, "time", &state_format::Section::name)->bytes;
  constexpr size_t clock_size = 24;
  std::fill(time.begin() + sizeof(Cycle), time.end() - clock_size, '\0');
  EXPECT_THAT([&] { StateFile(scratch.write("state", state_format::encode(sections)), rig.session); },
              testing::ThrowsMessage<UserError>(HasSubstr("a DMA grant is out of range")));
}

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
      stub.look();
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
