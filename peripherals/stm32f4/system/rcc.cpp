#include "peripherals/stm32f4/system/rcc.hpp"

#include <fmt/core.h>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Register CR{"CR", 0x00,
                      "HSION (HSIRDY) - HSITRIM:5 (HSICAL:8) HSEON (HSERDY) HSEBYP CSSON -:4 PLLON (PLLRDY) "
                      "PLLI2SON (PLLI2SRDY)",
                      0x83};
constexpr Register PLLCFGR{"PLLCFGR", 0x04, "PLLM:6 PLLN:9 - PLLP:2 -:4 PLLSRC - PLLQ:4", 0x24003010};
constexpr Register CFGR{
    "CFGR", 0x08,
    "SW:2 (SWS:2) HPRE:4 -:2 PPRE1:3 PPRE2:3 RTCPRE:5 MCO1:2 I2SSRC MCO1PRE:3 MCO2PRE:3 MCO2:2"};
constexpr Register CIR{"CIR", 0x0C, "(RDYF:6) - (CSSF) RDYIE:6 -:2 (RDYC:6) - (CSSC)"};
constexpr Register AHB1RSTR{"AHB1RSTR", 0x10};
constexpr Register AHB1ENR{"AHB1ENR", 0x30, "VALUE:32", 0x00100000};
constexpr Register BDCR{"BDCR", 0x70, "LSEON (LSERDY) LSEBYP -:5 RTCSEL:2 -:5 RTCEN BDRST"};
constexpr Register CSR{
    "CSR", 0x74,
    "LSION (LSIRDY) -:22 (RMVF) (BORRSTF) (PINRSTF) (PORRSTF) (SFTRSTF) (IWDGRSTF) (WWDGRSTF) "
    "(LPWRRSTF)",
    0x0E000000};
constexpr auto register_list = std::to_array<Register>({
    CR,
    PLLCFGR,
    CFGR,
    CIR,
    AHB1RSTR,
    {"AHB2RSTR", 0x14},
    {"AHB3RSTR", 0x18},
    {"APB1RSTR", 0x20},
    {"APB2RSTR", 0x24},
    AHB1ENR,
    {"AHB2ENR", 0x34},
    {"AHB3ENR", 0x38},
    {"APB1ENR", 0x40},
    {"APB2ENR", 0x44},
    {"AHB1LPENR", 0x50, "VALUE:32", 0x7E6791FF},
    {"AHB2LPENR", 0x54, "VALUE:32", 0xF1},
    {"AHB3LPENR", 0x58, "VALUE:32", 0x1},
    {"APB1LPENR", 0x60, "VALUE:32", 0x36FEC9FF},
    {"APB2LPENR", 0x64, "VALUE:32", 0x75F33},
    BDCR,
    CSR,
    {"SSCGR", 0x80, "MODPER:13 INCSTEP:15 -:2 SPREADSEL SSCGEN"},
    {"PLLI2SCFGR", 0x84, "-:6 PLLI2SN:9 -:13 PLLI2SR:3", 0x20003000},
});
constexpr u32 reset_causes = ~low_bits(CSR["BORRSTF"].low);

struct Oscillator {
  Field on;
  Field ready;
  unsigned interrupt_bit;
  double start_seconds;  ///< Typical, from the data sheet.
};
// The data sheet gives a crystal 2 ms. But ST's older start-up code waits only 1.4 ms, and boards run with
// it.
constexpr std::array<Oscillator, 5> oscillators{{{CR["HSION"], CR["HSIRDY"], 2, 2.2e-6},
                                                 {CR["HSEON"], CR["HSERDY"], 3, 1e-3},
                                                 {CR["PLLON"], CR["PLLRDY"], 4, 100e-6},
                                                 {CR["PLLI2SON"], CR["PLLI2SRDY"], 5, 100e-6},
                                                 {CSR["LSION"], CSR["LSIRDY"], 0, 15e-6}}};

constexpr double hsi_hz = 16e6;
// Far wider than the data sheet's 100 to 432 MHz, since firmware gets away with 720.
constexpr double lowest_vco_hz = 20e6;
constexpr double highest_vco_hz = 1000e6;

unsigned ahb_divider(u32 code) { return code < 8 ? 1 : code < 12 ? 2U << (code - 8) : 64U << (code - 12); }
unsigned apb_divider(u32 code) { return code < 4 ? 1 : 2U << (code - 4); }

}  // namespace

Rcc::Rcc(Context& context, PeripheralBus& bus, double crystal_hz, Wire interrupt, Reconfigure reconfigure)
    : Device(context, "RCC", register_list),
      bus_(bus),
      crystal_hz_(crystal_hz),
      interrupt_(std::move(interrupt)),
      reconfigure_(std::move(reconfigure)) {
  for (unsigned source = 0; source < source_count; ++source) {
    started_[source] = add_event(oscillators[source].ready.name,
                                 [this, source] { become_ready(static_cast<Source>(source)); });
  }
  context.findings.add_check([this] {
    if (on(pll)) can_start(pll);  // This reports a PLL that cannot lock.
    check_bus_speeds();
  });
}

bool Rcc::on(Source source) const { return get(oscillators[source].on) != 0; }
bool Rcc::ready(Source source) const { return get(oscillators[source].ready) != 0; }
Rcc::Source Rcc::pll_input() const { return get(PLLCFGR["PLLSRC"]) != 0 ? hse : hsi; }

bool Rcc::in_use(Source source) const {
  const u32 system = get(CFGR["SWS"]);
  return source == system || (system == pll && source == pll_input());
}

double Rcc::vco_hz() const {
  const u32 divider = get(PLLCFGR["PLLM"]);
  return divider < 2 ? 0 : (pll_input() == hse ? crystal_hz_ : hsi_hz) * get(PLLCFGR["PLLN"]) / divider;
}

bool Rcc::pll_can_lock() const { return vco_hz() >= lowest_vco_hz && vco_hz() <= highest_vco_hz; }

double Rcc::pll48_hz() const {
  const u32 divider = get(PLLCFGR["PLLQ"]);
  return ready(pll) && divider >= 2 ? vco_hz() / divider : 0;
}

bool Rcc::can_start(Source source) {
  if (source == hse) return crystal_hz_ > 0;
  if (source != pll && source != pll_i2s) return true;
  if (source == pll && !pll_can_lock()) {
    context().findings.hazard("clock",
                              fmt::format("the PLL cannot lock with PLLM = {} and PLLN = {}: its VCO is "
                                          "made for 100 to 432 MHz",
                                          get(PLLCFGR["PLLM"]), get(PLLCFGR["PLLN"])));
    return false;
  }
  return ready(pll_input());
}

void Rcc::write(u32 offset, u32 data, u32 lanes) {
  if (offset == PLLCFGR.offset && on(pll)) return;
  const u32 before = Device::peek(offset);
  store(offset, data, lanes);
  switch (offset) {
    case CIR.offset: value(CIR) &= ~CIR["RDYC"].of(data); break;
    case CSR.offset:
      if (CSR["RMVF"].of(data) != 0) value(CSR) &= ~reset_causes;
      break;
    case BDCR.offset:
      if (get(BDCR["LSEON"]) != 0) {
        context().findings.note("unmodelled", "RCC: there is no 32 kHz crystal, so LSE never becomes ready");
      }
      break;
    default: break;
  }
  if (Device::peek(offset) == before) return;
  update();
  for (Block& block : bus_.blocks()) {
    const bool entered = offset == AHB1RSTR.at(static_cast<u8>(block.bus)) && held_in_reset(block);
    if (entered) block.device->reset();
  }
}

void Rcc::become_ready(Source source) {
  const Oscillator& oscillator = oscillators[source];
  set(oscillator.ready, 1);
  value(CIR) |= get(CIR["RDYIE"]) & (1U << oscillator.interrupt_bit);
  update();
}

void Rcc::update() {
  for (unsigned index = 0; index < source_count; ++index) {
    const auto source = static_cast<Source>(index);
    if (in_use(source)) set(oscillators[source].on, 1);
    if (!on(source) || !can_start(source)) {
      set(oscillators[source].ready, 0);
      scheduler().cancel(started_[source]);
    } else if (!ready(source) && scheduler().due(started_[source]) == never) {
      scheduler().schedule(started_[source],
                           now() + context().clock.cycles_in(oscillators[source].start_seconds));
    }
  }
  const u32 wanted = get(CFGR["SW"]);
  if (wanted <= pll && ready(static_cast<Source>(wanted))) set(CFGR["SWS"], wanted);
  interrupt_((get(CIR["RDYF"]) & get(CIR["RDYIE"])) != 0);

  reconfigure_([this] {
    const u32 system = get(CFGR["SWS"]);
    const double pll_hz = vco_hz() / (2 * (get(PLLCFGR["PLLP"]) + 1));
    const double hz = (system == pll   ? pll_hz
                       : system == hse ? crystal_hz_
                                       : hsi_hz) /
                      ahb_divider(get(CFGR["HPRE"]));
    if (hz != context().clock.hz()) context().clock.set_hz(now(), hz);
    distribute_clocks();
  });
  check_bus_speeds();
}

void Rcc::check_bus_speeds() const {
  struct Limit {
    Bus bus;
    unsigned number;
    double hz;
  };
  // The Bitbox's SDK runs both buses 14% over the data sheet's limits, so only much more is reported.
  constexpr double tolerated = 1.5;
  for (const auto& [bus, number, hz] : {Limit{Bus::apb1, 1, 42e6}, Limit{Bus::apb2, 2, 84e6}}) {
    const double actual = context().clock.hz() / bus_.divider(bus);
    if (actual <= tolerated * hz) continue;
    context().findings.hazard(
        "bus-too-fast",
        fmt::format("APB{0} runs at {1:.0f} MHz, and is made for {2:.0f} MHz: set RCC.CFGR's PPRE{0} "
                    "before the clock speeds up",
                    number, actual / 1e6, hz / 1e6));
  }
}

bool Rcc::held_in_reset(const Block& block) const {
  return block.gate && bit(value(AHB1RSTR, static_cast<u8>(block.bus)), *block.gate);
}

void Rcc::distribute_clocks() {
  bus_.set_divider(Bus::apb1, apb_divider(get(CFGR["PPRE1"])));
  bus_.set_divider(Bus::apb2, apb_divider(get(CFGR["PPRE2"])));
  for (Block& block : bus_.blocks()) {
    if (!block.gate) continue;
    block.clocked = bit(value(AHB1ENR, static_cast<u8>(block.bus)), *block.gate) && !held_in_reset(block);
  }
}

void Rcc::reset() {
  // The causes add up until firmware clears them. Any reset after power-on counts as one by software.
  const u32 causes = value(CSR) & reset_causes;
  Device::reset();
  if (now() != 0) value(CSR) = causes | CSR["SFTRSTF"].mask() | CSR["PINRSTF"].mask();
  update();
}

void Rcc::serialize(Archive& archive) {
  Device::serialize(archive);
  archive.require(pll_can_lock() || (!ready(pll) && get(CFGR["SWS"]) != pll), "the PLL's frequency");
  distribute_clocks();
}

}  // namespace beamsim::stm32f4
