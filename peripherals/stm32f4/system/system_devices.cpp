#include "peripherals/stm32f4/system/system_devices.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {
namespace {

namespace pwr {
constexpr Register CR{"CR", 0x00, "LPDS PDDS (CWUF) (CSBF) PVDE PLS:3 DBP FPDS -:4 VOS", 0x4000};
constexpr Register CSR{"CSR", 0x04, "(WUF) (SBF) (PVDO) (BRR) -:4 EWUP BRE -:4 (VOSRDY)", 0x4000};
constexpr std::array registers{CR, CSR};
}  // namespace pwr

namespace syscfg {
constexpr Register MEMRMP{"MEMRMP", 0x00, "MEM_MODE:2"};
constexpr Register EXTICR1{"EXTICR1", 0x08, "EXTI0:4 EXTI1:4 EXTI2:4 EXTI3:4"};
constexpr Register CMPCR{"CMPCR", 0x20, "CMP_PD -:7 (READY)"};
constexpr auto registers = std::to_array<Register>({MEMRMP,
                                                    {"PMC", 0x04, "-:23 MII_RMII_SEL"},
                                                    EXTICR1,
                                                    {"EXTICR2", 0x0C, "EXTI4:4 EXTI5:4 EXTI6:4 EXTI7:4"},
                                                    {"EXTICR3", 0x10, "EXTI8:4 EXTI9:4 EXTI10:4 EXTI11:4"},
                                                    {"EXTICR4", 0x14, "EXTI12:4 EXTI13:4 EXTI14:4 EXTI15:4"},
                                                    CMPCR});
}  // namespace syscfg

namespace exti {
constexpr Register IMR{"IMR", 0x00, "MR:23"};
constexpr Register EMR{"EMR", 0x04, "MR:23"};
constexpr Register RTSR{"RTSR", 0x08, "TR:23"};
constexpr Register FTSR{"FTSR", 0x0C, "TR:23"};
constexpr Register SWIER{"SWIER", 0x10, "(SWIER:23)"};
constexpr Register PR{"PR", 0x14, "(PR:23)"};
constexpr std::array registers{IMR, EMR, RTSR, FTSR, SWIER, PR};
}  // namespace exti

namespace crc {
constexpr Register DR{"DR", 0x00, "(DR:32)", 0xFFFFFFFF};
constexpr Register CR{"CR", 0x08, "(RESET)"};
constexpr std::array registers{DR, Register{"IDR", 0x04, "IDR:8"}, CR};
constexpr u32 polynomial = 0x04C11DB7;
/// What each of the sum's four bytes leaves in it, once a word has been shifted out at the top.
constexpr auto remainders = [] {
  std::array<std::array<u32, 256>, 4> tables{};
  for (u32 place = 0; place < tables.size(); ++place) {
    for (u32 byte = 0; byte < 256; ++byte) {
      u32& sum = tables[place][byte] = byte << 24;
      for (unsigned i = 0; i < 8 * (place + 1); ++i) sum = (sum << 1) ^ (bit(sum, 31) ? polynomial : 0);
    }
  }
  return tables;
}();
}  // namespace crc

namespace rng {
constexpr Register CR{"CR", 0x00, "-:2 RNGEN IE"};
constexpr Register SR{"SR", 0x04, "(DRDY) (CECS) (SECS) -:2 (CEIS) (SEIS)"};
constexpr Register DR{"DR", 0x08, "(RNDATA:32)"};
constexpr std::array registers{CR, SR, DR};
constexpr double clocks_per_number = 40;
}  // namespace rng

}  // namespace

Pwr::Pwr(Context& context) : Device(context, "PWR", pwr::registers) {}

bool Pwr::admits_backup_write() const {
  if (get(pwr::CR["DBP"]) != 0) return true;
  context().findings.note("backup-locked",
                          "a write to RCC.BDCR, the RTC or backup SRAM was ignored: set PWREN in RCC.APB1ENR "
                          "and then DBP in PWR.CR first");
  return false;
}

void Pwr::write(u32 offset, u32 data, u32 lanes) {
  store(offset, data, lanes);
  if (get(pwr::CR["PDDS"]) != 0) note_unmodelled("standby");
}

u32 Pwr::peek(u32 offset) const {
  using pwr::CSR;
  return Device::peek(offset) | (offset == CSR.offset ? get(CSR["BRE"]) * CSR["BRR"].mask() : 0);
}

Syscfg::Syscfg(Context& context, SystemMemory& memory, Reconfigure reconfigure)
    : Device(context, "SYSCFG", syscfg::registers), memory_(memory), reconfigure_(std::move(reconfigure)) {}

unsigned Syscfg::exti_port(unsigned line) const {
  return bits(value(syscfg::EXTICR1, line / 4), line % 4 * 4 + 3, line % 4 * 4);
}

u32 Syscfg::peek(u32 offset) const {
  using syscfg::CMPCR;
  return Device::peek(offset) | (offset == CMPCR.offset ? get(CMPCR["CMP_PD"]) * CMPCR["READY"].mask() : 0);
}

void Syscfg::write(u32 offset, u32 data, u32 lanes) {
  store(offset, data, lanes);
  apply();
}

void Syscfg::reset() {
  Device::reset();
  apply();
}

void Syscfg::apply() {
  reconfigure_([this] {
    memory_.map_at_zero(static_cast<SystemMemory::BootMemory>(get(syscfg::MEMRMP["MEM_MODE"])));
  });
}

Exti::Exti(Context& context, Reconfigure reconfigure)
    : Device(context, "EXTI", exti::registers), reconfigure_(std::move(reconfigure)) {}

u16 Exti::armed() const { return value(exti::RTSR) | value(exti::FTSR); }

void Exti::edges(u32 changed, u32 levels) {
  using namespace exti;
  const u32 lines = changed & merge_bits(value(FTSR), value(RTSR), levels);
  value(PR) |= lines & value(IMR);
  publish_interrupts();
  if (on_event) on_event(lines);
}

void Exti::write(u32 offset, u32 data, u32 lanes) {
  using namespace exti;
  switch (offset) {
    case SWIER.offset:
      value(PR) |= data & ~value(SWIER) & value(IMR);
      value(SWIER) = SWIER["SWIER"].of(data);
      break;
    case PR.offset:
      value(PR) &= ~data;
      value(SWIER) &= ~data;
      break;
    case EMR.offset:
      if (data != 0) note_unmodelled("waking the CPU by an event");
      [[fallthrough]];
    default: reconfigure_([&] { store(offset, data, lanes); });
  }
  publish_interrupts();
}

void Exti::reset() {
  reconfigure_([this] { Device::reset(); });
  publish_interrupts();
}

void Exti::publish_interrupts() {
  for (const auto& [lines, wire] : interrupts_) wire((value(exti::PR) & value(exti::IMR) & lines) != 0);
}

Crc::Crc(Context& context) : Device(context, "CRC", crc::registers) {}

bool Crc::has_bulk_register(u32 offset) const { return offset == crc::DR.offset; }

void Crc::write_run(u32 /*offset*/, unsigned size, Cycle /*first*/, u32 /*period*/,
                    std::span<const u8> items) {
  for (size_t at = 0; at < items.size(); at += size) add(little_endian(items.subspan(at, size)));
}

u32 Crc::peek(u32 offset) const {
  settle_writer();
  return Device::peek(offset);
}

void Crc::write(u32 offset, u32 data, u32 lanes) {
  using namespace crc;
  settle_writer();
  store(offset, data, lanes);
  if (offset == CR.offset && CR["RESET"].of(data) != 0) value(DR) = DR.reset;
  if (offset == DR.offset) add(data);
}

void Crc::reset() {
  settle_writer();
  Device::reset();
}

void Crc::add(u32 word) {
  word ^= value(crc::DR);
  u32 sum = 0;
  for (unsigned place = 0; place < sizeof sum; ++place)
    sum ^= crc::remainders[place][static_cast<u8>(word >> 8 * place)];
  value(crc::DR) = sum;
}

Rng::Rng(Context& context, const Rcc& rcc, Wire interrupt)
    : Device(context, "RNG", rng::registers),
      rcc_(rcc),
      interrupt_(std::move(interrupt)),
      generated_(add_event("generated", [this] { generate(); })) {}

u32 Rng::read(u32 offset) {
  const u32 word = peek(offset);
  if (offset == rng::DR.offset) {
    set(rng::SR["DRDY"], 0);
    value(rng::DR) = 0;
  }
  update();
  return word;
}

void Rng::write(u32 offset, u32 data, u32 lanes) {
  using namespace rng;
  store(offset, data, lanes);
  if (offset == SR.offset) value(SR) &= data | ~lanes | ~SR["CEIS"].mask();
  update();
}

/// SplitMix64.
void Rng::generate() {
  u64 mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  value(rng::DR) = (mixed ^ (mixed >> 31)) >> 32;
  set(rng::SR["DRDY"], 1);
  update();
}

void Rng::update() {
  using namespace rng;
  const bool enabled = get(CR["RNGEN"]) != 0;
  const bool unclocked = enabled && rcc_.pll48_hz() == 0;
  if (unclocked && get(SR["CECS"]) == 0) set(SR["CEIS"], 1);
  set(SR["CECS"], unclocked ? 1 : 0);
  if (!enabled || unclocked || get(SR["DRDY"]) != 0) {
    scheduler().cancel(generated_);
  } else if (scheduler().due(generated_) == never) {
    scheduler().schedule(generated_,
                         now() + 1 + context().clock.cycles_in(clocks_per_number / rcc_.pll48_hz()));
  }
  interrupt_(get(CR["IE"]) != 0 && (get(SR["DRDY"]) != 0 || get(SR["CEIS"]) != 0));
}

void Rng::reset() {
  Device::reset();
  update();
}

void Rng::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(state_);
}

}  // namespace beamsim::stm32f4
