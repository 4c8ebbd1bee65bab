#include "peripherals/samd21/system/small_devices.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

namespace dac {

constexpr Register CTRLA = register8("CTRLA", 0x0, "(SWRST) ENABLE RUNSTDBY");
constexpr Register CTRLB = register8("CTRLB", 0x1, "EOEN IOEN LEFTADJ VPD BDWP - REFSEL:2");
constexpr Register EVCTRL = register8("EVCTRL", 0x2, "STARTEI EMPTYEO");
constexpr auto interrupts = interrupt_registers(0x4, 1, 1, "(UNDERRUN) (EMPTY) (SYNCRDY)");
constexpr Register STATUS = register8("STATUS", 0x7, "-:7 (SYNCBUSY)");
constexpr Register DATA = register16("DATA", 0x8, "DATA:16");
constexpr Register DATABUF = register16("DATABUF", 0xC, "DATABUF:16");
constexpr std::array register_list{
    CTRLA, CTRLB, EVCTRL, STATUS, DATA, DATABUF, interrupts.clear, interrupts.set, interrupts.flags};

constexpr unsigned resolution = 10;
constexpr unsigned start_user = 0x1B;
constexpr unsigned empty_generator = 0x47;

}  // namespace dac

namespace wdt {

constexpr Register CTRL = register8("CTRL", 0x0, "- ENABLE WEN -:4 ALWAYSON");
constexpr Register CONFIG = register8("CONFIG", 0x1, "PER:4 WINDOW:4", 0xBB);
constexpr Register EWCTRL = register8("EWCTRL", 0x2, "EWOFFSET:4", 0x0B);
constexpr auto interrupts = interrupt_registers(0x4, 1, 1, "(EW)");
constexpr Register STATUS = register8("STATUS", 0x7, "-:7 (SYNCBUSY)");
constexpr Register CLEAR = register8("CLEAR", 0x8, "(CLEAR:8)");
constexpr std::array register_list{CTRL,  CONFIG,           EWCTRL,         STATUS,
                                   CLEAR, interrupts.clear, interrupts.set, interrupts.flags};

constexpr u32 clear_key = 0xA5;
constexpr u64 ticks_in(u32 field) { return u64{8} << field; }

}  // namespace wdt
}  // namespace

Dac::Dac(Context& context, const Gclk& gclk, Evsys& events, Wire interrupt,
         std::function<void()> rewire_timers)
    : Peripheral(context, "DAC", dac::register_list, dac::interrupts, std::move(interrupt)),
      gclk_(gclk),
      events_(events),
      rewire_timers_(std::move(rewire_timers)) {
  events.connect(dac::start_user, {[this] { start_conversion(); },
                                   [this] { return (enabled() | get(dac::EVCTRL["EMPTYEO"])) != 0; }});
}

void Dac::write(u32 offset, u32 data, u32 lanes) {
  using namespace dac;
  if (offset == DATA.offset) {
    store(offset, data, lanes);
    return publish();
  }
  const u32 enabled_before = enabled();
  Peripheral::write(offset, data, lanes);
  if (offset == DATABUF.offset) {
    buffer_full_ = true;
    lower(flag(interrupts.flags["EMPTY"]));
  }
  if (offset == CTRLA.offset && CTRLA["SWRST"].of(data) != 0) reset();
  if (offset == CTRLA.offset || enabled() != enabled_before) rewire_timers_();
  publish();
}

void Dac::start_conversion() {
  using namespace dac;
  if (get(CTRLA["ENABLE"]) == 0 || get(EVCTRL["STARTEI"]) == 0 || !clocked_) return;
  if (!buffer_full_) return raise(flag(interrupts.flags["UNDERRUN"]));
  buffer_full_ = false;
  value(DATA) = value(DATABUF);
  publish();
  raise(flag(interrupts.flags["EMPTY"]));
  if (get(EVCTRL["EMPTYEO"]) != 0) events_.fire(empty_generator);
}

void Dac::publish() {
  using namespace dac;
  const bool drives = get(CTRLA["ENABLE"]) != 0 && get(CTRLB["EOEN"]) != 0 && clocked_;
  const u32 code = value(DATA) >> (get(CTRLB["LEFTADJ"]) * (16 - resolution)) & low_bits(resolution);
  const u16 level = drives ? code : 0;
  if (level == level_) return;
  level_ = level;
  if (listener_ == nullptr) return;
  listener_->level_changed(0, now(), static_cast<float>(level) / static_cast<float>(low_bits(resolution)));
}

void Dac::reset() {
  Peripheral::reset();
  buffer_full_ = false;
  publish();
}

void Dac::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(buffer_full_, level_);
}

Wdt::Wdt(Context& context, const Gclk& gclk, Wire interrupt, std::function<void()> reset_system)
    : Peripheral(context, "WDT", wdt::register_list, wdt::interrupts, std::move(interrupt)),
      gclk_(gclk),
      reset_system_(std::move(reset_system)),
      next_(add_event("timeout", [this] {
        ticks_ += clock_.take(now());
        if (ticks_ >= timeout_ticks()) return reset_chip("it was not cleared in time");
        raise(flag(wdt::interrupts.flags["EW"]));
        plan();
      })) {}

bool Wdt::running() const { return (get(wdt::CTRL["ENABLE"]) | get(wdt::CTRL["ALWAYSON"])) != 0; }

u64 Wdt::closed_ticks() const { return get(wdt::CTRL["WEN"]) * wdt::ticks_in(get(wdt::CONFIG["WINDOW"])); }
u64 Wdt::timeout_ticks() const { return closed_ticks() + wdt::ticks_in(get(wdt::CONFIG["PER"])); }
u64 Wdt::warning_ticks() const {
  return closed_ticks() != 0 ? closed_ticks() : wdt::ticks_in(get(wdt::EWCTRL["EWOFFSET"]));
}

void Wdt::plan() {
  ticks_ += clock_.take(now());
  clock_.set_rate(now(), context().clock.hz(), running() ? gclk_.hz(GenericClock::wdt) : 0, 1);
  const u64 next = ticks_ < warning_ticks() ? std::min(warning_ticks(), timeout_ticks()) : timeout_ticks();
  scheduler().schedule(next_, clock_.running() && next <= ticks_ ? now() : clock_.time_of(next - ticks_));
}

void Wdt::write(u32 offset, u32 data, u32 lanes) {
  using namespace wdt;
  ticks_ += clock_.take(now());
  if (offset == CTRL.offset && running()) {
    lanes &=
        get(CTRL["ALWAYSON"]) != 0 ? CTRL["WEN"].mask() : CTRL["ENABLE"].mask() | CTRL["ALWAYSON"].mask();
  }
  Peripheral::write(offset, data, lanes);
  if (offset == CLEAR.offset && running()) {
    if (CLEAR.of(data) != clear_key) return reset_chip("WDT.CLEAR was written with the wrong key");
    if (ticks_ < closed_ticks()) return reset_chip("it was cleared before its window opened");
  }
  if (offset == CLEAR.offset || !running()) ticks_ = 0;
  plan();
}

void Wdt::reset_chip(std::string_view why) {
  context().findings.note("watchdog", "the watchdog reset the chip, as " + std::string(why));
  reset_system_();
}

void Wdt::reset() {
  Peripheral::reset();
  clock_ = {};
  ticks_ = 0;
}

void Wdt::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(clock_, ticks_);
}

std::span<const Register> bus_matrix_registers() {
  static constexpr std::array list{Register{"PRASx", 0x80, "PRAS:32", 0, 16, 8},
                                   Register{"PRBSx", 0x84, "PRBS:32", 0, 16, 8},
                                   Register{"SFRx", 0x110, "SFR:32", 0, 16}};
  return list;
}

std::span<const Register> dmac_registers() {
  static constexpr std::array list{register8("QOSCTRL", 0x0E, "WRBQOS:2 FQOS:2 DQOS:2", 0x15)};
  return list;
}

}  // namespace beamsim::samd21
