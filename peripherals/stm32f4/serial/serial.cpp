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
constexpr Register I2SPR{"I2SPR", 0x20, "I2SDIV:8 ODD MCKOE", 2};
constexpr auto registers = std::to_array<Register>({CR1,
                                                    CR2,
                                                    SR,
                                                    DR,
                                                    {"CRCPR", 0x10, "CRCPOLY:16", 7},
                                                    {"RXCRCR", 0x14, "(RXCRC:16)"},
                                                    {"TXCRCR", 0x18, "(TXCRC:16)"},
                                                    I2SCFGR,
                                                    I2SPR});
/// In the order of I2SCFG, after the two modes of a slave.
enum I2sMode : u8 { master_transmit = 2, master_receive };
}  // namespace spi

u32 reversed(u16 frame) {
  u32 word = frame >> 8 | (frame & 0xFF) << 8;
  word = (word >> 4 & 0x0F0F) | (word & 0x0F0F) << 4;
  word = (word >> 2 & 0x3333) | (word & 0x3333) << 2;
  return (word >> 1 & 0x5555) | (word & 0x5555) << 1;
}

}  // namespace

SerialPort::SerialPort(Context& context, std::string name, std::span<const Register> registers,
                       Wire interrupt, std::function<unsigned()> divider)
    : Device(context, std::move(name), registers),
      interrupt_(std::move(interrupt)),
      divider_(std::move(divider)),
      sent_(add_event("sent", [this] {
        frame_due();
        frame_sent(std::exchange(shifting_frame, {}).value_or(0));
        update();
      })) {
  for (DmaRequest& request : requests_) request.on_acknowledge = [this] { update(); };
}

void SerialPort::update() {
  if (const Cycle length = waiting_frame && !shifting_frame ? frame_cycles() : 0; length != 0) {
    std::swap(shifting_frame, waiting_frame);
    frame_end = now() + length;
    frame_began(shifting_frame.value_or(0), length);
    if (wiring != nullptr) wiring->frame_began(shifting_frame.value_or(0), length);
  }
  publish();
}

void SerialPort::update_after_write() {
  if (wiring != nullptr) wiring->configured();
  update();
}

void SerialPort::signal(bool interrupt, bool receive_by_dma, bool transmit_by_dma, bool quiet) {
  if (shifting_frame) scheduler().schedule(sent_, frame_end, quiet);
  interrupt_(interrupt);
  if (transmit_by_dma) requests_[transmit_request].drop_pulses();
  requests_[receive_request].raise(receive_by_dma ? DmaRequest::Size::burst : DmaRequest::Size::none);
  requests_[transmit_request].raise(transmit_by_dma ? DmaRequest::Size::burst : DmaRequest::Size::none);
}

void SerialPort::forecast(bool interrupt, Cycle frame_length) {
  scheduler().schedule(sent_, frame_end, true);
  interrupt_(interrupt);
  requests_[receive_request].lower();
  DmaRequest& request = requests_[transmit_request];
  if (waiting_frame) return request.raise_regularly(frame_end, frame_length);
  // The pulse that began this frame is still up, unless it has brought nothing.
  if (request.demand().due() <= now() && request.demand().period == frame_length) return;
  request.drop_pulses();
  request.raise();
}

void SerialPort::reset() {
  requests_[transmit_request].settle();
  Device::reset();
  waiting_frame = shifting_frame = std::nullopt;
  scheduler().cancel(sent_);
  if (wiring != nullptr) wiring->frame_ends();
  update_after_write();
}

void SerialPort::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(waiting_frame, shifting_frame, requests_[receive_request], requests_[transmit_request]);
  if (archive.loading()) frame_end = scheduler().due(sent_);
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

Cycle Usart::frame_cycles() const {
  using namespace usart;
  if (get(CR1["UE"]) == 0 || get(CR1["TE"]) == 0) return 0;
  constexpr std::array<u32, 4> stop_half_bits{2, 1, 4, 3};
  const u32 start_and_data_bits = 9 + get(CR1["M"]);
  return bit_clocks() * (2 * start_and_data_bits + stop_half_bits[get(CR2["STOP"])]) / 2 * Cycle{divider()};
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
         std::function<bool()> miso, std::function<double()> i2s_hz, bool in_bulk)
    : SerialPort(context, std::move(name), spi::registers, std::move(interrupt), std::move(divider)),
      miso_(std::move(miso)),
      i2s_hz_(std::move(i2s_hz)),
      in_bulk_(in_bulk) {
  request(transmit_request).is_level = true;
}

void Spi::clock_changed() {
  if (shifting_frame) publish();
}

bool Spi::has_bulk_register(u32 offset) const { return offset == spi::DR.offset; }

/// The items that came before the present frame began have been taken already.
void Spi::write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) {
  const Cycle last = first + (items.size() / size - 1) * period;
  if (last + frame_cycles() > frame_end)
    write(offset, bridged_word(size, little_endian(items.last(size))), ~0U);
}

void Spi::frame_due() {
  const BulkWriter::Item item = latest_item();
  if (item.size != 0) waiting_frame = spi::DR["DR"].of(bridged_word(item.size, item.data));
}

u32 Spi::peek(u32 offset) const {
  settle_writer();
  return Device::peek(offset);
}

void Spi::insert(sd::Card& card, Port& select_port, unsigned select_pin) {
  card_.emplace(context(), card);
  select_port_ = &select_port;
  select_pin_ = select_pin;
  select_port.drive(select_pin, true);  // A card pulls its select line up.
}

/// Nothing if no card listens.
std::optional<u16> Spi::exchange_with_card(u16 frame) {
  if (!card_ || is_i2s() || bit(select_port_->levels(), select_pin_)) return {};
  const bool lowest_first = get(spi::CR1["LSBFIRST"]) != 0;
  const auto in_order = [&](u32 word) { return lowest_first ? reversed(word) >> (16 - frame_bits()) : word; };
  const u32 sent = receives_only() ? ~0U : in_order(frame);
  u32 answer = 0;
  for (unsigned left = frame_bits(); left != 0; left -= 8)
    answer = answer << 8 | card_->exchange(sent >> (left - 8));
  return in_order(answer);
}

void Spi::route_output(std::vector<PinFunction> pins, bool restored) {
  if (!restored && pins == output_pins_) return;
  for (const PinFunction& pin : output_pins_) pin.port->shifted_bits.cancel(pin.pin);
  output_pins_ = std::move(pins);
  if (!restored) return drive_output();
  for (const PinFunction& pin : output_pins_)
    pin.port->shifted_bits.show(pin.pin, output_, output_.begun_by(now()));
}

/// Has the pins take up the frame that is under way, or releases them.
void Spi::drive_output() {
  const bool sends = is_master() && !receives_only();
  if (!sends) output_ = {.level_before = output_.level_at(now())};
  for (const PinFunction& pin : output_pins_) {
    pin.port->settle();
    pin.port->drive_alternate(pin.pin, sends ? std::optional(output_.level_at(now())) : std::nullopt);
    pin.port->shifted_bits.show(pin.pin, output_, output_.begun_by(now()));
  }
}

void Spi::frame_began(u16 frame, Cycle length) {
  using spi::CR1;
  if (is_i2s()) {
    const unsigned frames_a_channel = get(spi::I2SCFGR["DATLEN"]) != 0 ? 2 : 1;
    set(spi::SR["CHSIDE"], ++i2s_frames_ / frames_a_channel % 2);
  }
  if (receives_only()) return;
  const unsigned count = clocked_bits();
  const auto period = static_cast<u32>(std::clamp<Cycle>(length / count, 1, UINT32_MAX));
  const bool lowest_first = !is_i2s() && get(CR1["LSBFIRST"]) != 0;
  const bool waits_for_edge = !is_i2s() && get(CR1["CPHA"]) != 0;
  output_ = {.first = now() + (waits_for_edge ? period / 2 : 0),
             .period = period,
             .levels = lowest_first ? frame & low_bits(count) : reversed(frame) >> (16 - frame_bits()),
             .count = static_cast<u8>(count),
             .level_before = output_.level_at(now())};
  for (const PinFunction& pin : output_pins_) {
    pin.port->settle();
    pin.port->shifted_bits.show(pin.pin, output_, 0);
  }
}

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
  settle_writer();
  store(offset, data, lanes);
  if (offset == DR.offset) {
    waiting_frame = DR["DR"].of(data);
  } else {
    const bool enabled = is_i2s() ? get(I2SCFGR["I2SE"]) != 0 : get(CR1["SPE"]) != 0;
    if (enabled && !is_master()) note_unmodelled("slave mode");
    if (get(CR1["CRCEN"]) != 0) note_unmodelled("the CRC");
    if (get(I2SCFGR["I2SE"]) == 0) {
      i2s_frames_ = 0;
      set(SR["CHSIDE"], 0);
    }
    drive_output();
  }
  if (receives_only() && !shifting_frame && frame_cycles() != 0) waiting_frame = 0;
  update_after_write();
}

void Spi::reset() {
  SerialPort::reset();
  i2s_frames_ = 0;
  drive_output();
  output_ = {};
}

void Spi::serialize(Archive& archive) {
  SerialPort::serialize(archive);
  archive.section(name() + ".output", output_, i2s_frames_);
  if (card_) archive.section(name() + ".card", *card_);
}

Spi::Format Spi::format() const {
  using namespace spi;
  return {.enabled = is_master() && !is_i2s(),
          .sends = !receives_only(),
          .drives_select = get(CR2["SSOE"]) > get(CR1["SSM"]),
          .idles_high = get(CR1["CPOL"]) != 0,
          .samples_late = get(CR1["CPHA"]) != 0,
          .lowest_bit_first = get(CR1["LSBFIRST"]) != 0,
          .bits = frame_bits()};
}

bool Spi::is_i2s() const { return get(spi::I2SCFGR["I2SMOD"]) != 0; }

/// It is also enabled.
bool Spi::is_master() const {
  using namespace spi;
  if (is_i2s()) return get(I2SCFGR["I2SE"]) != 0 && get(I2SCFGR["I2SCFG"]) >= master_transmit;
  return get(CR1["SPE"]) != 0 && get(CR1["MSTR"]) != 0;
}

unsigned Spi::frame_bits() const { return is_i2s() || get(spi::CR1["DFF"]) != 0 ? 16 : 8; }

/// I2S pads 16 bits of data with zeros to fill a channel of 32.
unsigned Spi::clocked_bits() const {
  using spi::I2SCFGR;
  return is_i2s() && get(I2SCFGR["DATLEN"]) == 0 && get(I2SCFGR["CHLEN"]) != 0 ? 32 : frame_bits();
}

/// In a receive-only mode the clock runs without any write to DR.
bool Spi::receives_only() const {
  using namespace spi;
  if (is_i2s()) return get(I2SCFGR["I2SCFG"]) == master_receive;
  return get(CR1["BIDIMODE"]) != 0 ? get(CR1["BIDIOE"]) == 0 : get(CR1["RXONLY"]) != 0;
}

Cycle Spi::frame_cycles() const {
  using namespace spi;
  if (!is_master()) return 0;
  if (!is_i2s()) return Cycle{frame_bits()} * divider() * (2U << get(CR1["BR"]));
  const double hz = i2s_hz_();
  if (hz == 0 || get(I2SPR["I2SDIV"]) < 2) return 0;
  // The master clock, if it is on, runs at 256 times the sample rate.
  const unsigned sample_bits = get(I2SCFGR["DATLEN"]) != 0 || get(I2SCFGR["CHLEN"]) != 0 ? 64 : 32;
  const unsigned bit_clocks =
      (2 * get(I2SPR["I2SDIV"]) + get(I2SPR["ODD"])) * (get(I2SPR["MCKOE"]) != 0 ? 256 / sample_bits : 1);
  return std::max<Cycle>(context().clock.cycles_in(clocked_bits() * bit_clocks / hz), clocked_bits());
}

void Spi::frame_sent(u16 frame) {
  using namespace spi;
  // A card's module pulls the input up.
  const u32 steady = card_ || miso_() ? low_bits(frame_bits()) : 0;
  const u16 on_pin = wiring != nullptr ? wiring->frame_ends() : steady;
  const u32 received = exchange_with_card(frame).value_or(on_pin);
  if (receives_only() && frame_cycles() != 0) waiting_frame = 0;
  if ((is_i2s() || get(CR1["BIDIMODE"]) != 0) && !receives_only()) return;
  if (get(SR["RXNE"]) != 0) return set(SR["OVR"], 1);
  value(DR) = received;
  set(SR["RXNE"], 1);
}

/// Whether the end of a frame can change no interrupt, and reaches no receiver by DMA and nothing plugged in.
bool Spi::is_unheard() const {
  using namespace spi;
  // ST's library leaves the error interrupt enabled while it sends, and the overrun standing.
  const bool may_overrun = get(SR["OVR"]) == 0 && (get(CR1["BIDIMODE"]) == 0 || receives_only());
  const u32 signals = CR2["TXEIE"].mask() | CR2["RXNEIE"].mask() | CR2["RXDMAEN"].mask() |
                      (may_overrun ? CR2["ERRIE"].mask() : 0);
  return (value(CR2) & signals) == 0 && in_bulk_ && wiring == nullptr && !card_;
}

/// Whether a frame is on its way, and DMA is to bring the next.
bool Spi::streams() const {
  return get(spi::CR2["TXDMAEN"]) != 0 && shifting_frame && !is_i2s() && is_master() && !receives_only();
}

void Spi::publish() {
  using namespace spi;
  set(SR["TXE"], waiting_frame ? 0 : 1);
  set(SR["BSY"], shifting_frame ? 1 : 0);
  const bool interrupt = ((get(SR["TXE"]) & get(CR2["TXEIE"])) | (get(SR["RXNE"]) & get(CR2["RXNEIE"])) |
                          (get(SR["OVR"]) & get(CR2["ERRIE"]))) != 0;
  const bool unheard = is_unheard();
  if (unheard && streams()) return forecast(interrupt, frame_cycles());
  signal(interrupt, (get(CR2["RXDMAEN"]) & get(SR["RXNE"])) != 0, (get(CR2["TXDMAEN"]) & get(SR["TXE"])) != 0,
         unheard && get(CR2["TXDMAEN"]) == 0);
}

}  // namespace beamsim::stm32f4
