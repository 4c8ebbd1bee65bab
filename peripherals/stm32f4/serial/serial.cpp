#include "peripherals/stm32f4/serial/serial.hpp"

#include <bit>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {
namespace {

namespace usart {
constexpr Register SR{"SR", 0x00, "(PE) (FE) (NF) (ORE) (IDLE) (RXNE) (TC) (TXE) (LBD) (CTS)", 0xC0};
constexpr Register DR{"DR", 0x04, "(DR:9)"};
constexpr Register BRR{"BRR", 0x08, "FRACTION:4 MANTISSA:12"};
constexpr Register CR1{"CR1", 0x0C, "SBK RWU RE TE IDLEIE RXNEIE TCIE TXEIE PEIE PS PCE WAKE M UE - OVER8"};
constexpr Register CR2{"CR2", 0x10, "ADD:4 - LBDL LBDIE - LBCL CPHA CPOL CLKEN STOP:2 LINEN"};
constexpr Register CR3{"CR3", 0x14, "EIE IREN IRLP HDSEL NACK SCEN DMAR DMAT RTSE CTSE CTSIE ONEBIT"};
constexpr std::array registers{SR, DR, BRR, CR1, CR2, CR3, Register{"GTPR", 0x18, "PSC:8 GT:8"}};
}  // namespace usart

namespace spi {
constexpr Register CR1{"CR1", 0x00,
                       "CPHA CPOL MSTR BR:3 SPE LSBFIRST SSI SSM RXONLY DFF CRCNEXT CRCEN BIDIOE BIDIMODE"};
constexpr Register CR2{"CR2", 0x04, "RXDMAEN TXDMAEN SSOE - FRF ERRIE RXNEIE TXEIE"};
constexpr Register SR{"SR", 0x08, "(RXNE) (TXE) (CHSIDE) (UDR) (CRCERR) (MODF) (OVR) (BSY) (FRE)", 0x2};
constexpr Register DR{"DR", 0x0C, "(DR:16)"};
constexpr Register I2SCFGR{"I2SCFGR", 0x1C, "CHLEN DATLEN:2 CKPOL I2SSTD:2 - PCMSYNC I2SCFG:2 I2SE I2SMOD"};
constexpr std::array registers{CR1, CR2, SR, DR, Register{"CRCPR", 0x10, "CRCPOLY:16", 7}, I2SCFGR};
}  // namespace spi

}  // namespace

SerialPort::SerialPort(Context& context, std::string name, std::span<const Register> registers,
                       Wire interrupt, std::function<unsigned()> divider)
    : Device(context, std::move(name), registers),
      interrupt_(std::move(interrupt)),
      divider_(std::move(divider)),
      sent_(add_event("sent", [this] {
        frame_sent(std::exchange(shifting_frame, {}).value_or(0));
        update();
      })) {
  for (DmaRequest& request : requests_) request.on_acknowledge = [this] { update(); };
}

void SerialPort::update() {
  if (waiting_frame && !shifting_frame && frame_clocks() != 0) {
    std::swap(shifting_frame, waiting_frame);
    const Cycle length = Cycle{frame_clocks()} * divider_();
    scheduler().schedule(sent_, now() + length);
    if (wiring != nullptr) wiring->frame_began(shifting_frame.value_or(0), length);
  }
  publish();
}

void SerialPort::update_after_write() {
  if (wiring != nullptr) wiring->configured();
  update();
}

void SerialPort::signal(bool interrupt, bool receive_by_dma, bool transmit_by_dma) {
  interrupt_(interrupt);
  requests_[receive_request].raise(receive_by_dma ? DmaRequest::Size::burst : DmaRequest::Size::none);
  requests_[transmit_request].raise(transmit_by_dma ? DmaRequest::Size::burst : DmaRequest::Size::none);
}

void SerialPort::reset() {
  Device::reset();
  waiting_frame = shifting_frame = std::nullopt;
  scheduler().cancel(sent_);
  if (wiring != nullptr) wiring->frame_ends();
  update_after_write();
}

void SerialPort::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(waiting_frame, shifting_frame, requests_[receive_request], requests_[transmit_request]);
}

Usart::Usart(Context& context, std::string name, Wire interrupt, std::function<unsigned()> divider)
    : SerialPort(context, std::move(name), usart::registers, std::move(interrupt), std::move(divider)) {}

Usart::Format Usart::format() const {
  using usart::CR1;
  const bool enabled = get(CR1["UE"]) != 0;
  return {.sends = enabled && get(CR1["TE"]) != 0,
          .receives = enabled && get(CR1["RE"]) != 0 && bit_clocks() != 0,
          .bits = 8 + get(CR1["M"]),
          .has_parity = get(CR1["PCE"]) != 0,
          .odd_parity = get(CR1["PS"]) != 0,
          .bit_cycles = Cycle{bit_clocks()} * divider()};
}

void Usart::receive(u16 frame, bool stop_bit) {
  using namespace usart;
  if (get(CR1["UE"]) == 0 || get(CR1["RE"]) == 0) return;
  if (get(SR["RXNE"]) != 0) {
    set(SR["ORE"], 1);
  } else {
    value(DR) = frame;
    set(SR["FE"], stop_bit ? 0 : 1);
    set(SR["PE"], get(CR1["PCE"]) & (std::popcount(frame) ^ get(CR1["PS"])));
    set(SR["RXNE"], 1);
  }
  update();
}

u32 Usart::read(u32 offset) {
  using namespace usart;
  if (offset == DR.offset) {
    value(SR) &= ~(SR["RXNE"].mask() | SR["ORE"].mask() | SR["FE"].mask() | SR["PE"].mask());
    update();
  }
  return peek(offset);
}

void Usart::write(u32 offset, u32 data, u32 lanes) {
  using namespace usart;
  store(offset, data, lanes);
  if (offset == SR.offset) value(SR) &= data | ~(SR["RXNE"].mask() | SR["TC"].mask());
  if (offset == DR.offset) {
    waiting_frame = DR["DR"].of(data);
    set(SR["TC"], 0);
  }
  set(CR1["SBK"], 0);
  if (get(CR2["LINEN"]) != 0 || get(CR2["CLKEN"]) != 0 || get(CR3["IREN"]) != 0 || get(CR3["SCEN"]) != 0) {
    context().findings.note("unmodelled", name() + ": only the plain asynchronous mode is modelled");
  }
  update_after_write();
}

u32 Usart::bit_clocks() const {
  using namespace usart;
  if (get(BRR["MANTISSA"]) == 0) return 0;
  const u32 samples = get(CR1["OVER8"]) != 0 ? 8 : 16;
  return get(BRR["MANTISSA"]) * samples + get(BRR["FRACTION"]) % samples;
}

u32 Usart::frame_clocks() const {
  using namespace usart;
  if (get(CR1["UE"]) == 0 || get(CR1["TE"]) == 0) return 0;
  constexpr std::array<u32, 4> stop_half_bits{2, 1, 4, 3};
  const u32 start_and_data_bits = 9 + get(CR1["M"]);
  return bit_clocks() * (2 * start_and_data_bits + stop_half_bits[get(CR2["STOP"])]) / 2;
}

void Usart::frame_sent(u16 frame) {
  using namespace usart;
  if (wiring != nullptr) wiring->frame_ends();
  if (!waiting_frame) set(SR["TC"], 1);
  // A parity bit takes the place of the top data bit.
  if (on_transmit) on_transmit(frame & low_bits(8 + get(CR1["M"]) - get(CR1["PCE"])));
}

void Usart::publish() {
  using namespace usart;
  set(SR["TXE"], waiting_frame ? 0 : 1);
  // These flags are in the same places as their enable bits.
  constexpr u32 interrupts = SR["RXNE"].mask() | SR["TC"].mask() | SR["TXE"].mask();
  signal(((value(SR) & value(CR1) & interrupts) | (get(SR["ORE"]) & get(CR1["RXNEIE"])) |
          (get(SR["PE"]) & get(CR1["PEIE"]))) != 0,
         (get(CR3["DMAR"]) & get(SR["RXNE"])) != 0, (get(CR3["DMAT"]) & get(SR["TXE"])) != 0);
}

Spi::Spi(Context& context, std::string name, Wire interrupt, std::function<unsigned()> divider,
         std::function<bool()> miso)
    : SerialPort(context, std::move(name), spi::registers, std::move(interrupt), std::move(divider)),
      miso_(std::move(miso)) {}

u32 Spi::read(u32 offset) {
  using namespace spi;
  const u32 word = peek(offset);
  if (offset == DR.offset) set(SR["RXNE"], 0);
  // An overrun is cleared by reading the data and then the status.
  if (offset == SR.offset && get(SR["RXNE"]) == 0) set(SR["OVR"], 0);
  if (peek(SR.offset) != word || offset == DR.offset) update();
  return word;
}

void Spi::write(u32 offset, u32 data, u32 lanes) {
  using namespace spi;
  store(offset, data, lanes);
  if (offset == DR.offset) waiting_frame = DR["DR"].of(data);
  if (get(I2SCFGR["I2SMOD"]) != 0 || get(CR1["CRCEN"]) != 0 || get(CR1["SPE"]) > get(CR1["MSTR"])) {
    context().findings.note("unmodelled", name() + ": slave mode, CRC and I2S are not modelled");
  }
  if (receives_only() && !shifting_frame && frame_clocks() != 0) waiting_frame = 0;
  update_after_write();
}

Spi::Format Spi::format() const {
  using namespace spi;
  return {.enabled = frame_clocks() != 0,
          .sends = !receives_only(),
          .drives_select = get(CR2["SSOE"]) > get(CR1["SSM"]),
          .idles_high = get(CR1["CPOL"]) != 0,
          .samples_late = get(CR1["CPHA"]) != 0,
          .lowest_bit_first = get(CR1["LSBFIRST"]) != 0,
          .bits = frame_bits()};
}

unsigned Spi::frame_bits() const { return get(spi::CR1["DFF"]) != 0 ? 16 : 8; }

/// In a receive-only mode the clock runs without any write to DR.
bool Spi::receives_only() const {
  using spi::CR1;
  return get(CR1["BIDIMODE"]) != 0 ? get(CR1["BIDIOE"]) == 0 : get(CR1["RXONLY"]) != 0;
}

u32 Spi::frame_clocks() const {
  using spi::CR1;
  return get(CR1["SPE"]) != 0 && get(CR1["MSTR"]) != 0 ? frame_bits() * (2U << get(CR1["BR"])) : 0;
}

void Spi::frame_sent(u16 /*frame*/) {
  using namespace spi;
  const u32 steady = miso_() ? low_bits(frame_bits()) : 0;
  const u32 received = wiring != nullptr ? wiring->frame_ends() : steady;
  if (receives_only() && frame_clocks() != 0) waiting_frame = 0;
  if (get(CR1["BIDIMODE"]) != 0 && !receives_only()) return;
  if (get(SR["RXNE"]) != 0) return set(SR["OVR"], 1);
  value(DR) = received;
  set(SR["RXNE"], 1);
}

void Spi::publish() {
  using namespace spi;
  set(SR["TXE"], waiting_frame ? 0 : 1);
  set(SR["BSY"], shifting_frame ? 1 : 0);
  signal(((get(SR["TXE"]) & get(CR2["TXEIE"])) | (get(SR["RXNE"]) & get(CR2["RXNEIE"])) |
          (get(SR["OVR"]) & get(CR2["ERRIE"]))) != 0,
         (get(CR2["RXDMAEN"]) & get(SR["RXNE"])) != 0, (get(CR2["TXDMAEN"]) & get(SR["TXE"])) != 0);
}

}  // namespace beamsim::stm32f4
