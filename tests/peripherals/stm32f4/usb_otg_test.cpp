// Drives the cores as RM0090's host programming model says. Offsets and bits are written out from the manual,
// apart from the model's own description, so that a slip in either shows.

#include "peripherals/stm32f4/usb/usb_otg.hpp"

#include <gmock/gmock.h>

#include <random>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/usb/input_devices.hpp"

namespace beamsim::stm32f4 {
namespace {

using testing::ElementsAre;
using Bytes = std::vector<u8>;

constexpr u32 gahbcfg = 0x08, gusbcfg = 0x0c, grstctl = 0x10, gintsts = 0x14, gintmsk = 0x18, grxstsr = 0x1c,
              grxstsp = 0x20, grxfsiz = 0x24, hnptxfsiz = 0x28, hnptxsts = 0x2c, gccfg = 0x38, hcfg = 0x400,
              hfir = 0x404, hfnum = 0x408, haint = 0x414, haintmsk = 0x418, hprt = 0x440;
// Channel 2.
constexpr u32 hcchar = 0x540, hcint = 0x548, hcintmsk = 0x54c, hctsiz = 0x550, fifo = 0x3000;

constexpr u32 host_mode = 1, sof = 1 << 3, rxflvl = 1 << 4, hprtint = 1 << 24, hc_int = 1 << 25,
              discint = 1 << 29;
constexpr u32 pcsts = 1, pcdet = 2, pena = 4, penchng = 8, psusp = 1 << 7, prst = 1 << 8, ppwr = 1 << 12;
constexpr u32 ep_in = 1 << 15, interrupt_type = 3 << 18, oddfrm = 1 << 29, chdis = 1 << 30, chena = 1U << 31;
constexpr u32 xfrc = 1, chh = 2, stall = 8, nak = 16, ack = 32, txerr = 128, bberr = 256, frmor = 512,
              dterr = 1024;
constexpr u32 data0 = 0, data1 = 2, setup = 3;

constexpr Cycle us = 168, ms = 1000 * us;

struct Host {
  explicit Host(UsbOtg::Variant variant) : core(context, variant, [this](bool level) { interrupt = level; }) {
    context.clock.set_hz(0, 168e6);
    core.reset();
  }

  u32 read(u32 offset) { return core.read(offset); }
  void write(u32 offset, u32 value) { core.write(offset, value, ~0U); }
  void wait(Cycle cycles) { context.scheduler.advance_to(context.now() + cycles); }

  void power_on() {
    write(gusbcfg, read(gusbcfg) | 1 << 6 | 1 << 29);
    write(gccfg, 1 << 16);
    write(gahbcfg, 1);
    write(hcfg, 1);
    write(hprt, ppwr);
    wait(20 * ms);
  }

  void reset_port() {
    write(hprt, ppwr | prst);
    wait(10 * ms);
    write(hprt, ppwr);
    wait(10 * ms + 500 * us);
    write(hprt, ppwr | pcdet | penchng);
    address = 0;
  }

  void attach(UsbDevice& device) {
    core.socket().plug(&device);
    power_on();
    if (device.speed() == UsbSpeed::low) write(hcfg, 2);
    reset_port();
  }

  void configure(UsbDevice& device) {
    attach(device);
    ASSERT_TRUE(control({0x00, 9, 1, 0, 0, 0, 0, 0}));
  }

  void start(u32 kind, u32 pid, u32 bytes, u32 max_packet = 8) {
    write(hcint, ~0U);
    write(hctsiz, pid << 29 | std::max(1U, (bytes + max_packet - 1) / max_packet) << 19 | bytes);
    write(hcchar, chena | address << 22 | kind | max_packet);
  }

  /// Serves the receive FIFO until the channel has something to say.
  u32 finish() {
    for (int step = 0; step < 500 && (read(hcint) & ~ack) == 0; ++step) {
      wait(10 * us);
      if ((read(gintsts) & rxflvl) == 0) continue;
      const u32 status = read(grxstsp);
      for (u32 i = 0, word = 0; i < bits(status, 14, 4); ++i, word >>= 8) {
        if (i % 4 == 0) word = read(fifo);
        received.push_back(static_cast<u8>(word));
      }
      if (bits(status, 20, 17) == 2 && bits(read(hctsiz), 28, 19) != 0) write(hcchar, read(hcchar));
    }
    return read(hcint) & ~ack;
  }

  u32 transfer(u32 kind, u32 pid, u32 length, const Bytes& out = {}, u32 max_packet = 8) {
    start(kind, pid, length, max_packet);
    for (size_t i = 0; i < out.size(); i += 4)
      write(fifo, out[i] | out[i + 1] << 8 | out[i + 2] << 16 | out[i + 3] << 24);
    const u32 outcome = finish();
    if (read(hcchar) & chena) {
      write(hcint, ~0U);
      write(hcchar, read(hcchar) | chdis);
      EXPECT_EQ(finish(), chh);
    }
    return outcome;
  }

  std::optional<Bytes> control(const Bytes& request) {
    received.clear();
    const u32 length = request[6];
    if (transfer(0, setup, 8, request) != xfrc) return std::nullopt;
    if (length != 0 && transfer(ep_in, data1, length) != xfrc) return std::nullopt;
    if (transfer(length != 0 ? 0 : ep_in, data1, 0) != xfrc) return std::nullopt;
    return received;
  }

  u32 next_frame_in() { return ep_in | 1 << 11 | interrupt_type | (read(hfnum) % 2 == 0 ? oddfrm : 0); }

  /// The next report, or nothing.
  Bytes poll() {
    received.clear();
    if (transfer(next_frame_in(), toggle, 8) == xfrc) toggle = bits(read(hctsiz), 30, 29);
    return received;
  }

  Context context;
  bool interrupt = false;
  UsbOtg core;
  u32 address = 0;
  u32 toggle = data0;
  Bytes received;
  UsbGamepad pad;
  UsbKeyboard keyboard;
  UsbMouse mouse;
};

const Bytes get_device_descriptor{0x80, 6, 0, 1, 0, 0, 18, 0};

struct UsbCore : testing::TestWithParam<UsbOtg::Variant>, Host {
  UsbCore() : Host(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(Both, UsbCore, testing::Values(UsbOtg::Variant::fs, UsbOtg::Variant::hs),
                         [](const auto& test) { return test.index == 0 ? "fs" : "hs"; });

struct Usb : testing::Test, Host {
  Usb() : Host(UsbOtg::Variant::fs) {}
};

TEST_P(UsbCore, ResetsItselfAndBecomesAHost) {
  EXPECT_EQ(read(gintsts), 0x04000020U);
  EXPECT_EQ(core.has_register(0x600), GetParam() == UsbOtg::Variant::hs) << "channel 8";
  power_on();
  EXPECT_TRUE(read(gintsts) & host_mode);
  write(gintmsk, sof);
  write(grstctl, 1);
  EXPECT_EQ(read(grstctl), 0x80000000U);
  EXPECT_EQ(read(gintmsk), 0U);
  EXPECT_EQ(read(hcfg), 1U);
  EXPECT_TRUE(read(gintsts) & host_mode);
}

TEST_P(UsbCore, PortFollowsPowerResetAndUnplugging) {
  core.socket().plug(&pad);
  wait(1000 * ms);
  EXPECT_EQ(read(hprt), 0U);
  write(gintmsk, hprtint | discint);
  power_on();
  EXPECT_EQ(read(hprt), ppwr | pcsts | pcdet | 1 << 10 | 1 << 17);
  EXPECT_TRUE(interrupt);
  write(hprt, ppwr | pcdet | prst);
  EXPECT_FALSE(interrupt);
  write(hprt, ppwr);
  wait(ms);
  EXPECT_EQ(read(hprt) & 15, pcsts | pena | penchng);
  write(hprt, read(hprt));  // The well-known trap: writing the enable bit back disables the port.
  EXPECT_FALSE(read(hprt) & pena);

  reset_port();
  core.socket().plug(&keyboard);
  EXPECT_FALSE(read(hprt) & (pcsts | pena));
  EXPECT_TRUE(read(gintsts) & discint);
  wait(300 * ms);
  EXPECT_TRUE(read(hprt) & pcdet);
  EXPECT_EQ(bits(read(hprt), 18, 17), 2U) << "low speed";
}

TEST_P(UsbCore, EnumeratesEachDevice) {
  for (HidDevice* device : std::initializer_list<HidDevice*>{&pad, &keyboard, &mouse}) {
    core.reset();
    attach(*device);
    EXPECT_EQ(control(get_device_descriptor).value().size(), 18U);
    ASSERT_TRUE(control({0, 5, 7, 0, 0, 0, 0, 0}));
    EXPECT_EQ(transfer(0, setup, 8, get_device_descriptor), txerr) << "it has left address 0";
    address = 7;
    const Bytes configuration = control({0x80, 6, 0, 2, 0, 0, 255, 0}).value();
    ASSERT_EQ(configuration.size(), configuration[2]);

    // The report descriptor must add up to the endpoint's packet.
    const Bytes items = control({0x81, 6, 0, 0x22, 0, 0, 255, 0}).value();
    EXPECT_EQ(items.size(), configuration[25]);
    unsigned size = 0, count = 0, total = 0;
    for (size_t i = 0; i < items.size(); i += 1 + (items[i] & 3)) {
      if (items[i] == 0x75) size = items[i + 1];
      if (items[i] == 0x95) count = items[i + 1];
      if (items[i] == 0x81) total += size * count;
    }
    EXPECT_EQ(total, 8U * configuration[31]);
  }
}

TEST_F(Usb, CountsFramesWithoutEvents) {
  attach(pad);
  const u32 first = read(hfnum);
  context.scheduler.open_horizon(never);
  EXPECT_EQ(context.scheduler.horizon(), never);
  wait(20000 * ms + 250 * us);
  EXPECT_EQ(read(hfnum) & 0xffff, ((first & 0xffff) + 20000) % 0x4000);
  EXPECT_EQ(read(hfnum) >> 16, (first >> 16) - 12000);

  write(hprt, ppwr | psusp);
  const u32 suspended = read(hfnum);
  wait(5 * ms);
  EXPECT_EQ(read(hfnum), suspended);
}

TEST_F(Usb, InterruptsAtEachStartOfFrame) {
  attach(keyboard);
  write(gintmsk, sof);
  for (const u32 interval : {6000, 3000}) {
    write(hfir, interval);
    Cycle last = 0;
    for (int frame = 0; frame < 3; ++frame) {
      write(gintsts, sof);
      ASSERT_FALSE(interrupt);
      context.scheduler.open_horizon(never);
      context.scheduler.advance_to(context.scheduler.horizon());
      ASSERT_TRUE(interrupt);
      EXPECT_TRUE(frame == 0 || context.now() - last == interval * us / 6);
      last = context.now();
    }
  }
}

TEST_F(Usb, TransactionsTakeTheirTimeOnTheBus) {
  for (const auto& [device, bit_time] : {std::pair<HidDevice*, Cycle>{&pad, 14}, {&mouse, 112}}) {
    core.reset();
    attach(*device);
    write(hnptxfsiz, 96 << 16 | 128);
    start(0, setup, 8);
    write(fifo, 0x01000680);
    EXPECT_EQ(read(hnptxsts), 8U << 16 | 95);
    write(fifo, 0x00120000);
    wait(153 * bit_time);  // The three packets, with no gaps.
    EXPECT_EQ(read(hcint), 0U);
    wait(32 * bit_time);
    EXPECT_EQ(read(hcint), xfrc | ack);
    EXPECT_EQ(read(hctsiz), data1 << 29);
    EXPECT_EQ(read(hnptxsts), 8U << 16 | 96);
  }
}

TEST_F(Usb, InterruptInWaitsForItsFrameAndCompletesWhenPopped) {
  configure(pad);
  write(gintmsk, hc_int);
  write(haintmsk, 4);
  write(hcintmsk, xfrc);
  const u32 frame = read(hfnum) & 0xffff;
  start(next_frame_in(), data0, 8);
  while ((read(gintsts) & rxflvl) == 0) wait(us);
  EXPECT_EQ(read(hfnum) & 0xffff, frame + 1);
  EXPECT_EQ(read(grxstsr), 2U << 17 | 5 << 4 | 2);
  EXPECT_EQ(read(grxstsp), 2U << 17 | 5 << 4 | 2);
  EXPECT_EQ(read(fifo), 0x00f00000U);
  EXPECT_EQ(read(fifo), 0U);
  EXPECT_FALSE(interrupt);
  EXPECT_EQ(read(grxstsp), 3U << 17 | 2);
  EXPECT_TRUE(interrupt);
  EXPECT_EQ(read(haint), 4U);
  EXPECT_FALSE(read(hcchar) & chena);
}

TEST_F(Usb, ReportsWhatGoesWrong) {
  configure(keyboard);
  ASSERT_TRUE(control({0x21, 10, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(transfer(next_frame_in(), data0, 8), nak);
  keyboard.set_button(4, true);
  EXPECT_EQ(transfer(next_frame_in(), data1, 8), dterr);
  keyboard.set_button(4, false);
  EXPECT_EQ(transfer(next_frame_in(), data1, 4, {}, 4), bberr);

  while (read(hfnum) >> 16 > 100) wait(us);
  EXPECT_EQ(transfer(next_frame_in() ^ oddfrm, data0, 8), frmor);

  ASSERT_EQ(transfer(0, setup, 8, {0x80, 6, 0, 6, 0, 0, 10, 0}), xfrc);
  EXPECT_EQ(transfer(ep_in, data1, 10), stall) << "a USB 1.1 device has no qualifier";
  ASSERT_TRUE(control({0x02, 3, 0, 0, 0x81, 0, 0, 0}));
  EXPECT_EQ(transfer(next_frame_in(), data0, 8), stall);
  ASSERT_TRUE(control({0x02, 1, 0, 0, 0x81, 0, 0, 0}));
  EXPECT_EQ(transfer(next_frame_in(), data0, 8), nak);

  write(hcfg, 1);
  EXPECT_FALSE(control(get_device_descriptor));
  EXPECT_EQ(context.findings.all().at(0).kind, "usb-clock");
}

TEST_F(Usb, AsksForNoPacketThatTheFifoCannotHold) {
  configure(pad);
  write(grxfsiz, 3);
  start(next_frame_in(), data0, 8);
  wait(5 * ms);
  EXPECT_FALSE(read(gintsts) & rxflvl);
  write(grxfsiz, 4);
  wait(5 * ms);
  EXPECT_TRUE(read(gintsts) & rxflvl);
  write(grstctl, 1 << 4);
  EXPECT_FALSE(read(gintsts) & rxflvl);
}

TEST_F(Usb, PadGivesDirectionsOnBothHatAndStick) {
  configure(pad);
  pad.set_button(UsbGamepad::start, true);
  pad.set_button(UsbGamepad::up, true);
  pad.set_button(UsbGamepad::left, true);
  EXPECT_THAT(poll(), ElementsAre(0x80, 0, 0x70, 0x81, 0x81));
  pad.set_button(UsbGamepad::left, false);
  pad.set_stick(90, 90);
  EXPECT_THAT(poll(), ElementsAre(0x80, 0, 0x10, 90, 0x81));
  EXPECT_THAT(poll(), ElementsAre(0x80, 0, 0x10, 90, 0x81));
}

TEST_F(Usb, ShortPressesAllArriveInOrder) {
  keyboard.set_button(9, true);  // Nobody is listening yet, so this one is lost.
  keyboard.set_button(9, false);
  keyboard.set_button(0xe1, true);
  configure(keyboard);
  for (const u8 key : {4, 4, 5}) {
    keyboard.set_button(key, true);
    keyboard.set_button(key, false);
  }
  for (const u8 key : {4, 0, 4, 5, 0}) EXPECT_THAT(poll(), ElementsAre(2, 0, key, 0, 0, 0, 0, 0));
  EXPECT_THAT(poll(), ElementsAre());
  wait(500 * ms);
  EXPECT_EQ(poll().size(), 8U) << "the idle rate";
  for (u8 key = 4; key < 11; ++key) keyboard.set_button(key, true);
  EXPECT_THAT(poll(), ElementsAre(2, 0, 1, 1, 1, 1, 1, 1));
}

TEST_F(Usb, MouseSplitsLongMoves) {
  configure(mouse);
  mouse.move(200, -3);
  mouse.set_button(UsbMouse::right, true);
  EXPECT_THAT(poll(), ElementsAre(2, 127, 0xfd));
  EXPECT_THAT(poll(), ElementsAre(2, 73, 0));
  EXPECT_THAT(poll(), ElementsAre());
}

/// A few random accesses, mostly sparing the port so that traffic goes on. Returns a digest of what was read.
u32 abuse(Host& host, unsigned seed) {
  std::mt19937 random(seed);
  u32 digest = 0;
  for (int step = 0; step < 40; ++step) {
    const Register& reg = host.core.registers()[random() % host.core.registers().size()];
    const u32 offset = reg.at(random() % reg.count);
    const bool fatal =
        offset == hprt || offset == grstctl || offset == gusbcfg || offset == gccfg || offset == hcfg;
    if (!fatal || random() % 64 == 0) host.write(offset, random() >> (random() % 2 * 24));
    if (random() % 4 == 0) host.start(host.next_frame_in(), random() % 4, random() % 64);
    if (random() % 4 == 0) host.start(random() % 2 * ep_in, random() % 4, random() % 64, 1 + random() % 2047);
    if (random() % 2 == 0) host.write(fifo, random());
    host.pad.set_button(random() % 12, random() % 2 == 0);
    host.wait(random() % (400 * us));
    const u32 seen = host.core.peek(offset);
    EXPECT_EQ(host.read(offset), seen);
    digest = digest * 31 + seen + host.read(gintsts) + (host.interrupt ? 1 : 0);
  }
  return digest;
}

TEST_P(UsbCore, StaysBoundedAndResumesUnderRandomAccesses) {
  Host copy(GetParam());
  copy.core.socket().restore(&copy.pad);
  for (unsigned seed = 0; seed < 300; ++seed) {
    if (seed % 20 == 0) {
      core.reset();
      configure(pad);
    }
    const std::string state = save_state(context, core, pad);
    ASSERT_LT(state.size(), 16000U);
    load_state(state, copy.context, copy.core, copy.pad);
    copy.interrupt = interrupt;
    ASSERT_EQ(abuse(*this, seed), abuse(copy, seed));
    ASSERT_EQ(save_state(context, core, pad), save_state(copy.context, copy.core, copy.pad));
  }
}

}  // namespace
}  // namespace beamsim::stm32f4
