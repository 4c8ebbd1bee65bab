#include "peripherals/samd21/system/clocks.hpp"

#include <fmt/core.h>

#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

namespace sysctrl {

constexpr std::string_view status_layout =
    "(XOSCRDY) (XOSC32KRDY) (OSC32KRDY) (OSC8MRDY) (DFLLRDY) (DFLLOOB) (DFLLLCKF) (DFLLLCKC) (DFLLRCS) "
    "(BOD33RDY) (BOD33DET) (B33SRDY) -:3 (DPLLLCKR) (DPLLLCKF) (DPLLLTO)";
constexpr auto interrupts = interrupt_registers(0x00, 4, 4, status_layout);
constexpr Register PCLKSR{"PCLKSR", 0x0C, status_layout};
constexpr Register XOSC =
    register16("XOSC", 0x10, "- ENABLE XTALEN -:3 RUNSTDBY ONDEMAND GAIN:3 AMPGC STARTUP:4", 0x80);
constexpr Register XOSC32K = register16(
    "XOSC32K", 0x14, "- ENABLE XTALEN EN32K EN1K AAMPEN RUNSTDBY ONDEMAND STARTUP:3 - WRTLOCK", 0x80);
constexpr Register OSC32K{
    "OSC32K", 0x18, "- ENABLE EN32K EN1K -:2 RUNSTDBY ONDEMAND STARTUP:3 - WRTLOCK -:3 CALIB:7", 0x3F0080};
constexpr Register OSCULP32K = register8("OSCULP32K", 0x1C, "CALIB:5 -:2 WRTLOCK", 0x1F);
constexpr Register OSC8M{"OSC8M", 0x20, "- ENABLE -:4 RUNSTDBY ONDEMAND PRESC:2 -:6 CALIB:12 -:2 FRANGE:2",
                         0x87070382};
constexpr Register DFLLCTRL = register16(
    "DFLLCTRL", 0x24, "- ENABLE MODE STABLE LLAW USBCRM RUNSTDBY ONDEMAND CCDIS QLDIS BPLCKC WAITLOCK", 0x80);
constexpr Register DFLLVAL{"DFLLVAL", 0x28, "FINE:10 COARSE:6 (DIFF:16)"};
constexpr Register DFLLMUL{"DFLLMUL", 0x2C, "MUL:16 FSTEP:10 CSTEP:6"};
constexpr Register DFLLSYNC = register8("DFLLSYNC", 0x30, "-:7 (READREQ)");
constexpr Register BOD33{"BOD33", 0x34, "- ENABLE HYST ACTION:2 - RUNSTDBY - MODE CEN -:2 PSEL:4 LEVEL:6"};
constexpr Register VREG = register16("VREG", 0x3C, "-:6 RUNSTDBY -:6 FORCELDO");
constexpr Register VREF{"VREF", 0x40, "- TSEN BGOUTEN -:13 CALIB:11"};
constexpr Register DPLLCTRLA = register8("DPLLCTRLA", 0x44, "- ENABLE -:4 RUNSTDBY ONDEMAND", 0x80);
constexpr Register DPLLRATIO{"DPLLRATIO", 0x48, "LDR:12 -:4 LDRFRAC:4"};
constexpr Register DPLLCTRLB{"DPLLCTRLB", 0x4C,
                             "FILTER:2 LPEN WUF REFCLK:2 -:2 LTIME:3 - LBYPASS -:3 DIV:11"};
constexpr Register DPLLSTATUS = register8("DPLLSTATUS", 0x50, "(LOCK) (CLKRDY) (ENABLE) (DIV)");
constexpr std::array register_list{interrupts.clear,
                                   interrupts.set,
                                   interrupts.flags,
                                   PCLKSR,
                                   XOSC,
                                   XOSC32K,
                                   OSC32K,
                                   OSCULP32K,
                                   OSC8M,
                                   DFLLCTRL,
                                   DFLLVAL,
                                   DFLLMUL,
                                   DFLLSYNC,
                                   BOD33,
                                   VREG,
                                   VREF,
                                   DPLLCTRLA,
                                   DPLLRATIO,
                                   DPLLCTRLB,
                                   DPLLSTATUS};

constexpr u32 generic_reference = 2;
/// The data sheet's typical lock times, 1.3 ms from 32 kHz and 25 us from 2 MHz, are both about this.
constexpr double reference_cycles_to_lock = 50;

}  // namespace sysctrl

namespace gclk {

constexpr Register CTRL = register8("CTRL", 0x0, "(SWRST)");
constexpr Register STATUS = register8("STATUS", 0x1, "-:7 (SYNCBUSY)");
constexpr Register CLKCTRL = register16("CLKCTRL", 0x2, "ID:6 -:2 GEN:4 -:2 CLKEN WRTLOCK");
constexpr Register GENCTRL{"GENCTRL", 0x4, "ID:4 -:4 SRC:5 -:3 GENEN IDC OOV OE DIVSEL RUNSTDBY"};
constexpr Register GENDIV{"GENDIV", 0x8, "ID:4 -:4 DIV:16"};
constexpr std::array register_list{CTRL, STATUS, CLKCTRL, GENCTRL, GENDIV};

constexpr std::array<unsigned, 9> divider_bits{8, 16, 5, 8, 8, 8, 8, 8, 8};
/// GCLK_IO of each generator, all in column H.
constexpr std::array<u32, 9> io_pins{1U << 14 | 1U << 27 | 1U << 28 | 1U << 30,
                                     1U << 15,
                                     1U << 16,
                                     1U << 17,
                                     1U << 10,
                                     1U << 11,
                                     1U << 22,
                                     1U << 23,
                                     0};
constexpr unsigned watchdog_generator = 2;

constexpr u32 running_from(Sysctrl::Source source) {
  return GENCTRL["GENEN"].mask() | static_cast<u32>(source) << GENCTRL["SRC"].low;
}

}  // namespace gclk

namespace pm {

constexpr Register CTRL = register8("CTRL", 0x00, "-:2 CFDEN - BKUPCLK");
constexpr Register SLEEP = register8("SLEEP", 0x01, "IDLE:2");
constexpr Register CPUSEL = register8("CPUSEL", 0x08, "CPUDIV:3");
constexpr std::array SEL{register8("APBASEL", 0x09, "APBADIV:3"), register8("APBBSEL", 0x0A, "APBBDIV:3"),
                         register8("APBCSEL", 0x0B, "APBCDIV:3")};
constexpr Register AHBMASK{"AHBMASK", 0x14, "HPB0 HPB1 HPB2 DSU NVMCTRL DMAC USB", 0x7F};
constexpr std::array MASK{
    Register{"APBAMASK", 0x18, "PAC0 PM SYSCTRL GCLK WDT RTC EIC", 0x7F},
    Register{"APBBMASK", 0x1C, "PAC1 DSU NVMCTRL PORT DMAC USB HMATRIX", 0x7F},
    Register{
        "APBCMASK", 0x20,
        "PAC2 EVSYS SERCOM0 SERCOM1 SERCOM2 SERCOM3 -:2 TCC0 TCC1 TCC2 TC3 TC4 TC5 -:2 ADC AC DAC PTC I2S",
        0x10000}};
constexpr auto interrupts = interrupt_registers(0x34, 1, 1, "(CKRDY) (CFD)");
constexpr Register RCAUSE = register8("RCAUSE", 0x38, "(POR) (BOD12) (BOD33) - (EXT) (WDT) (SYST)");
constexpr std::array register_list{
    CTRL,    SLEEP,   CPUSEL,  SEL[0], SEL[1],           SEL[2],         AHBMASK,
    MASK[0], MASK[1], MASK[2], RCAUSE, interrupts.clear, interrupts.set, interrupts.flags};

}  // namespace pm
}  // namespace

Sysctrl::Sysctrl(Context& context, Wire interrupt, ClocksChanged changed)
    : Peripheral(context, "SYSCTRL", sysctrl::register_list, sysctrl::interrupts, std::move(interrupt)),
      changed_(std::move(changed)),
      locked_(add_event("locked", [this] {
        using namespace sysctrl;
        value(DPLLSTATUS) |= DPLLSTATUS["LOCK"].mask() | DPLLSTATUS["CLKRDY"].mask();
        update_status();
        changed_();
      })) {}

double Sysctrl::hz(Source source) const {
  using namespace sysctrl;
  constexpr double watch_crystal_hz = 32768;
  switch (source) {
    case Source::osculp32k: return watch_crystal_hz;
    case Source::osc32k: return get(OSC32K["ENABLE"]) * get(OSC32K["EN32K"]) * watch_crystal_hz;
    case Source::osc8m: return get(OSC8M["ENABLE"]) * 8e6 / (1U << get(OSC8M["PRESC"]));
    case Source::dpll: return get(DPLLSTATUS["CLKRDY"]) * dpll_target_hz();
    case Source::dfll: {
      const bool follows = get(DFLLCTRL["MODE"]) != 0 && get(DFLLCTRL["USBCRM"]) == 0;
      const double asked = follows ? dfll_reference_ * get(DFLLMUL["MUL"]) : 0;
      // The DFLL's tuning range is limited.
      return get(DFLLCTRL["ENABLE"]) * (asked != 0 ? std::clamp(asked, 24e6, 96e6) : 48e6);
    }
    default: return 0;
  }
}

double Sysctrl::dpll_target_hz() const {
  using namespace sysctrl;
  if (get(DPLLCTRLA["ENABLE"]) == 0 || get(DPLLCTRLB["REFCLK"]) != generic_reference) return 0;
  constexpr double fastest = 200e6;  // An assumed limit, at twice the specified frequency.
  return std::min(fastest, dpll_reference_ * (get(DPLLRATIO["LDR"]) + 1 + get(DPLLRATIO["LDRFRAC"]) / 16.0));
}

bool Sysctrl::set_references(double dfll_hz, double dpll_hz) {
  if (dfll_hz == dfll_reference_ && dpll_hz == dpll_reference_) return false;
  dfll_reference_ = dfll_hz;
  dpll_reference_ = dpll_hz;
  update_status();
  return true;
}

void Sysctrl::update_status() {
  using namespace sysctrl;
  set(DPLLSTATUS["ENABLE"], get(DPLLCTRLA["ENABLE"]));
  if (dpll_target_hz() == 0) {
    value(DPLLSTATUS) &= DPLLSTATUS["ENABLE"].mask();
    scheduler().cancel(locked_);
  } else if (get(DPLLSTATUS["LOCK"]) == 0 && scheduler().due(locked_) == never) {
    scheduler().schedule(locked_,
                         now() + context().clock.cycles_in(reference_cycles_to_lock / dpll_reference_));
  }

  const u32 before = value(PCLKSR);
  const u32 was_locked = get(PCLKSR["DPLLLCKR"]);
  const u32 dfll_locked = get(DFLLCTRL["ENABLE"]) & get(DFLLCTRL["MODE"]) & (dfll_reference_ != 0 ? 1 : 0);
  set(PCLKSR["OSC32KRDY"], get(OSC32K["ENABLE"]));
  set(PCLKSR["OSC8MRDY"], get(OSC8M["ENABLE"]));
  set(PCLKSR["DFLLRDY"], 1);
  set(PCLKSR["DFLLLCKC"], dfll_locked);
  set(PCLKSR["DFLLLCKF"], dfll_locked);
  set(PCLKSR["BOD33RDY"], get(BOD33["ENABLE"]));
  set(PCLKSR["B33SRDY"], 1);
  set(PCLKSR["DPLLLCKR"], get(DPLLSTATUS["LOCK"]));
  set(PCLKSR["DPLLLCKF"], (was_locked | get(PCLKSR["DPLLLCKF"])) & ~get(DPLLSTATUS["LOCK"]));
  raise(value(PCLKSR) & ~before);
}

void Sysctrl::write(u32 offset, u32 data, u32 lanes) {
  using namespace sysctrl;
  Peripheral::write(offset, data, lanes);
  if ((offset == XOSC.offset || offset == XOSC32K.offset) && XOSC["ENABLE"].of(data) != 0) {
    context().findings.note("clock",
                            "SYSCTRL: the board has no crystal, so that oscillator never becomes ready");
  }
  update_status();
  changed_();
}

void Sysctrl::reset() {
  Peripheral::reset();
  update_status();
}

void Sysctrl::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(dfll_reference_, dpll_reference_);
  for (const double hz : {dfll_reference_, dpll_reference_}) archive.require(hz >= 0 && hz < 1e9, "a clock");
}

Gclk::Gclk(Context& context, const Sysctrl& sources, PortA& port, Input input, ClocksChanged changed)
    : Device(context, "GCLK", gclk::register_list),
      sources_(sources),
      port_(port),
      input_(input),
      changed_(std::move(changed)) {}

double Gclk::hz(GenericClock clock) const {
  using namespace gclk;
  const u32 control = clocks_[static_cast<u8>(clock)];
  return CLKCTRL["CLKEN"].of(control) != 0 ? generator_hz(CLKCTRL["GEN"].of(control)) : 0;
}

double Gclk::generator_hz(unsigned generator) const {  // NOLINT(misc-no-recursion): one level, to generator 1
  using namespace gclk;
  if (generator >= generator_count) return 0;
  const u32 control = controls_[generator];
  // Generator 0 clocks the CPU, and cannot be turned off.
  if (GENCTRL["GENEN"].of(control) == 0 && generator != 0) return 0;
  const auto source = static_cast<Sysctrl::Source>(GENCTRL["SRC"].of(control));
  double hz = sources_.hz(source);
  if (source == Sysctrl::Source::generator_1 && generator != 1) hz = generator_hz(1);
  if (source == Sysctrl::Source::pin &&
      bit(io_pins[generator] & port_.pins_with(PinFunction::h), input_.pin)) {
    hz = input_.hz;
  }
  const u32 divider = GENDIV["DIV"].of(dividers_[generator]);
  if (GENCTRL["DIVSEL"].of(control) == 0) return hz / std::max(divider, 1U);
  return hz / (2U << std::min(divider, divider_bits[generator]));
}

void Gclk::drive_pins() {
  using namespace gclk;
  for (unsigned generator = 0; generator < generator_count; ++generator) {
    const u32 pins = io_pins[generator] & port_.pins_with(PinFunction::h);
    if (pins == 0) continue;
    const u32 control = controls_[generator];
    const bool is_input = static_cast<Sysctrl::Source>(GENCTRL["SRC"].of(control)) == Sysctrl::Source::pin;
    port_.drive_function(pins, is_input ? std::nullopt : std::optional(GENCTRL["OOV"].of(control) != 0));
    if (!is_input && GENCTRL["OE"].of(control) != 0 && generator_hz(generator) != 0) {
      context().findings.note(
          "unmodelled",
          fmt::format("GCLK: the clock on GCLK_IO{} is not modelled, so it stays at OOV", generator));
    }
  }
}

/// Each register shows the one of its kind whose ID was written last.
u32 Gclk::peek(u32 offset) const {
  using namespace gclk;
  const auto chosen = [&](const auto& all, const Field& id) {
    return merge_bits(get(id) < all.size() ? all[get(id)] : 0, Device::peek(offset), id.mask());
  };
  if (offset == CLKCTRL.word()) return chosen(clocks_, CLKCTRL["ID"]);
  return chosen(offset == GENCTRL.offset ? controls_ : dividers_,
                offset == GENCTRL.offset ? GENCTRL["ID"] : GENDIV["ID"]);
}

void Gclk::write(u32 offset, u32 data, u32 lanes) {
  using namespace gclk;
  store(offset, data, lanes);
  // A write of the ID alone only chooses what to read.
  const auto sets = [&](const Register& reg) {
    return offset == reg.word() && (lanes & reg.lanes()) == reg.lanes();
  };
  if (offset == CTRL.word() && CTRL["SWRST"].of(data) != 0) restore_defaults(true);
  if (const u32 id = get(CLKCTRL["ID"]); sets(CLKCTRL) && id < clock_count) {
    if (CLKCTRL["WRTLOCK"].of(clocks_[id]) == 0) clocks_[id] = value(CLKCTRL);
  }
  if (const u32 id = get(GENCTRL["ID"]); sets(GENCTRL) && id < generator_count && !locked(id)) {
    controls_[id] = value(GENCTRL);
  }
  if (const u32 id = get(GENDIV["ID"]); sets(GENDIV) && id < generator_count && !locked(id)) {
    dividers_[id] = value(GENDIV) & low_bits(GENDIV["DIV"].low + divider_bits[id]);
  }
  changed_();
}

/// A locked clock locks its generator too, unless that is the CPU's.
bool Gclk::locked(unsigned generator) const {
  using namespace gclk;
  return generator != 0 && std::ranges::any_of(clocks_, [&](u32 control) {
           return CLKCTRL["WRTLOCK"].of(control) != 0 && CLKCTRL["GEN"].of(control) == generator;
         });
}

void Gclk::restore_defaults(bool keep_locked) {
  using namespace gclk;
  Device::reset();
  for (unsigned id = 0; id < clock_count; ++id) {
    if (keep_locked && CLKCTRL["WRTLOCK"].of(clocks_[id]) != 0) continue;
    clocks_[id] =
        static_cast<GenericClock>(id) == GenericClock::wdt ? watchdog_generator << CLKCTRL["GEN"].low : 0;
  }
  for (unsigned id = 0; id < generator_count; ++id) {
    if (!locked(id)) controls_[id] = dividers_[id] = 0;
  }
  controls_[0] = running_from(Sysctrl::Source::osc8m);
  if (!locked(watchdog_generator)) controls_[watchdog_generator] = running_from(Sysctrl::Source::osculp32k);
}

void Gclk::reset() { restore_defaults(false); }

void Gclk::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(controls_, dividers_, clocks_);
}

Pm::Pm(Context& context, Wire interrupt, ClocksChanged changed)
    : Peripheral(context, "PM", pm::register_list, pm::interrupts, std::move(interrupt)),
      changed_(std::move(changed)),
      next_cause_(pm::RCAUSE["POR"].mask()) {}

unsigned Pm::cpu_divider() const { return 1U << get(pm::CPUSEL["CPUDIV"]); }

unsigned Pm::bridge_divider(unsigned bridge) const {
  return std::max(1U, (1U << get(pm::SEL[bridge]) % 8) / cpu_divider());
}

bool Pm::clocked(unsigned bridge, unsigned gate) const {
  return bit(value(pm::AHBMASK), bridge) && bit(value(pm::MASK[bridge]), gate);
}

void Pm::note_watchdog_reset() { next_cause_ = pm::RCAUSE["WDT"].mask(); }

void Pm::write(u32 offset, u32 data, u32 lanes) {
  Peripheral::write(offset, data, lanes);
  if (offset == pm::CPUSEL.word()) raise(flag(pm::interrupts.flags["CKRDY"]));
  changed_();
}

void Pm::reset() {
  Peripheral::reset();
  set(pm::RCAUSE, std::exchange(next_cause_, pm::RCAUSE["SYST"].mask()));
}

void Pm::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(next_cause_);
}

}  // namespace beamsim::samd21
