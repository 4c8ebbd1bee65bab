#include "peripherals/samd21/sercom.hpp"

#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

// Where the modes name a field differently, this is SPI's name: DOPO is the USART's TXPO.
constexpr Register CTRLA{
    "CTRLA", 0x00,
    "(SWRST) ENABLE MODE:3 -:2 RUNSTDBY IBON -:4 SAMPR:3 DOPO:2 -:2 DIPO:2 SAMPA:2 FORM:4 CPHA CPOL DORD"};
constexpr Register CTRLB{"CTRLB", 0x04, "CHSIZE:3 -:3 SBMODE - COLDEN SSDE ENC -:2 MSSEN AMODE:2 TXEN RXEN"};
constexpr Register BAUD = register16("BAUD", 0x0c, "BAUD:16");
constexpr auto interrupts =
    interrupt_registers(0x14, 2, 1, "(DRE) (TXC) (RXC) (SSL) (CTSIC) (RXBRK) - (ERROR)");
constexpr Register INTFLAG = interrupts.flags;
constexpr Register STATUS = register16("STATUS", 0x1a, "(PERR) (FERR) (BUFOVF)");
constexpr Register SYNCBUSY{"SYNCBUSY", 0x1c, "(SWRST) (ENABLE) (CTRLB)"};
constexpr Register ADDR{"ADDR", 0x24, "ADDR:8 -:8 ADDRMASK:8"};
constexpr Register DATA{"DATA", 0x28, "(DATA:9)"};
constexpr Register DBGCTRL = register8("DBGCTRL", 0x30, "DBGSTOP");
constexpr std::array all_registers{CTRLA,    CTRLB, BAUD, interrupts.clear, interrupts.set, INTFLAG, STATUS,
                                   SYNCBUSY, ADDR,  DATA, DBGCTRL};

constexpr u32 usart_mode = 1;  // With its own clock.
constexpr u32 spi_master_mode = 3;
constexpr size_t receive_buffer_size = 2;

/// The pin of each pad under functions C and D, from the data sheet's multiplexing table.
constexpr u8 absent = 32;
using Pads = std::array<u8, 4>;
constexpr std::array<Pads, Sercom::count> function_c{
    {{8, 9, 10, 11}, {16, 17, 18, 19}, {absent, absent, 14, 15}, {22, 23, 24, 25}}};
constexpr std::array<Pads, Sercom::count> function_d{
    {{4, 5, 6, 7}, {0, 1, 30, 31}, {8, 9, 10, 11}, {16, 17, 18, 19}}};

// By DOPO.
constexpr Pads usart_output_pads{0, 2, 0, 0};
constexpr Pads spi_output_pads{0, 2, 3, 0};
constexpr Pads clock_pads{1, 3, 1, 3};

u8 reversed(u8 byte) {
  u8 result = 0;
  for (unsigned i = 0; i < 8; ++i) result = static_cast<u8>(result << 1 | bits(byte, i, i));
  return result;
}

}  // namespace

Sercom::Sercom(Context& context, unsigned number, PortA& port, Wire interrupt,
               std::function<double()> clock_hz)
    : Peripheral(context, "SERCOM" + std::to_string(number), all_registers, interrupts, std::move(interrupt)),
      number_(number),
      port_(port),
      clock_hz_(std::move(clock_hz)),
      shifted_(add_event("shifted", [this] { end_character(); })) {}

void Sercom::insert(sd::Card& card, Port& select_port, unsigned select_pin) {
  card_.emplace(context(), card);
  select_port_ = &select_port;
  select_pin_ = select_pin;
  select_port.drive(select_pin, true);  // A card pulls its select line up.
}

bool Sercom::runs_as(u32 mode) const { return get(CTRLA["ENABLE"]) != 0 && get(CTRLA["MODE"]) == mode; }

u32 Sercom::pins_of(unsigned pad) const {
  const auto given = [&](u8 pin, PinFunction function) {
    return static_cast<u32>(u64{1} << pin) & port_.pins_with(function);
  };
  return given(function_c[number_][pad], PinFunction::c) | given(function_d[number_][pad], PinFunction::d);
}

u32 Sercom::output_pins() const {
  return pins_of((runs_as(usart_mode) ? usart_output_pads : spi_output_pads)[get(CTRLA["DOPO"])]);
}

u32 Sercom::clock_pins() const { return pins_of(clock_pads[get(CTRLA["DOPO"])]); }

unsigned Sercom::character_bits() const {
  constexpr std::array<u8, 8> by_size{8, 9, 8, 8, 8, 5, 6, 7};
  return by_size[get(CTRLB["CHSIZE"])];
}

/// In periods of the generic clock. 0 while it cannot send.
double Sercom::character_clocks() const {
  const u32 baud = get(BAUD);
  if (runs_as(spi_master_mode)) return character_bits() * 2.0 * (bits(baud, 7, 0) + 1);
  if (!runs_as(usart_mode) || get(CTRLB["TXEN"]) == 0) return 0;
  constexpr std::array<u8, 8> samples{16, 16, 8, 8, 3, 3, 3, 3};
  const u32 rate = get(CTRLA["SAMPR"]);
  const bool fractional = rate == 1 || rate == 3;
  const double divider = fractional ? bits(baud, 12, 0) + bits(baud, 15, 13) / 8.0 : 65536.0 / (65536 - baud);
  const unsigned parity_bits = bits(get(CTRLA["FORM"]), 0, 0);
  return (2 + character_bits() + parity_bits + get(CTRLB["SBMODE"])) * samples[rate] * divider;
}

u32 Sercom::peek(u32 offset) const {
  return offset == DATA.offset && !received_.empty() ? received_.front() : Device::peek(offset);
}

u32 Sercom::read(u32 offset) {
  const u32 data = peek(offset);
  if (offset == DATA.offset && !received_.empty()) {
    received_.erase(received_.begin());
    if (received_.empty()) lower(flag(INTFLAG["RXC"]));
  }
  return data;
}

void Sercom::write(u32 offset, u32 data, u32 lanes) {
  if (offset == DATA.offset) {
    if (character_clocks() == 0) return;
    waiting_ = data & low_bits(character_bits());
    lower(flag(INTFLAG["DRE"]) | flag(INTFLAG["TXC"]));
    shift_next();
  } else if (interrupts.in(offset)) {
    if (offset == INTFLAG.word()) {
      set(STATUS, get(STATUS) & ~STATUS.of(data));
      data &= ~(INTFLAG["DRE"].mask() | INTFLAG["RXC"].mask());  // These follow the buffers.
    }
    Peripheral::write(offset, data, lanes);
    scheduler().schedule(shifted_, scheduler().due(shifted_), enabled() == 0);
  } else if (offset == CTRLA.offset && CTRLA["SWRST"].of(data) != 0) {
    reset();
  } else {
    write_control(offset, data, lanes);
  }
}

void Sercom::write_control(u32 offset, u32 data, u32 lanes) {
  const bool was_enabled = get(CTRLA["ENABLE"]) != 0;
  if (was_enabled && offset != DBGCTRL.offset) {  // The rest is protected.
    const u32 switches = offset == CTRLB.offset ? CTRLB["TXEN"].mask() | CTRLB["RXEN"].mask() : 0;
    lanes &= offset == CTRLA.offset ? CTRLA["ENABLE"].mask() : switches;
  }
  store(offset, data, lanes);
  const bool is_enabled = get(CTRLA["ENABLE"]) != 0;
  if (is_enabled && !was_enabled) raise(flag(INTFLAG["DRE"]));
  if (is_enabled && !runs_as(usart_mode) && !runs_as(spi_master_mode)) {
    context().findings.note("unmodelled", name() + " is modelled only as an SPI master or a USART");
  }
  if (!is_enabled) {
    waiting_ = shifting_ = std::nullopt;
    scheduler().cancel(shifted_);
    lower(flag(INTFLAG["DRE"]));
  }
  if (!is_enabled || get(CTRLB["RXEN"]) == 0) {
    received_.clear();
    lower(flag(INTFLAG["RXC"]));
  }
  update();
}

void Sercom::update() {
  drive_pins();
  shift_next();
}

void Sercom::drive_pins() {
  const u32 output = character_clocks() != 0 ? output_pins() : 0;
  const u32 clock = runs_as(spi_master_mode) ? clock_pins() : 0;
  const u32 unused = (pins_of(0) | pins_of(1) | pins_of(2) | pins_of(3)) & ~(output | clock);
  if (output != 0) port_.drive_function(output, true);
  if (clock != 0) port_.drive_function(clock, get(CTRLA["CPOL"]) != 0);
  if (unused != 0) port_.drive_function(unused, {});
}

void Sercom::shift_next() {
  if (shifting_ || !waiting_) return;
  const double hz = clock_hz_();
  if (hz == 0) return;
  shifting_ = std::exchange(waiting_, {});
  raise(flag(INTFLAG["DRE"]));
  scheduler().schedule(shifted_, now() + context().clock.cycles_in(character_clocks() / hz), enabled() == 0);
}

void Sercom::end_character() {
  const u16 character = std::exchange(shifting_, {}).value_or(0);
  u32 raised = waiting_ ? 0 : flag(INTFLAG["TXC"]);
  if (runs_as(spi_master_mode)) {
    const u16 answer = exchange(character);
    if (received_.size() >= receive_buffer_size) {
      set(STATUS["BUFOVF"], 1);
      raised |= flag(INTFLAG["ERROR"]);
    } else if (get(CTRLB["RXEN"]) != 0) {
      received_.push_back(answer);
      raised |= flag(INTFLAG["RXC"]);
    }
  } else if (on_transmit && output_pins() != 0) {
    on_transmit(static_cast<u8>(character));
  }
  raise(raised);
  shift_next();
}

// With no card listening, the input is pulled high.
u16 Sercom::exchange(u16 character) {
  const bool understood = character_bits() == 8 && get(CTRLA["CPHA"]) == get(CTRLA["CPOL"]);
  const bool selected = card_ && !bit(select_port_->levels(), select_pin_);
  const auto in_order = [&](u8 byte) { return get(CTRLA["DORD"]) != 0 ? reversed(byte) : byte; };
  u16 answer = low_bits(character_bits());
  if (selected && understood && output_pins() != 0 && clock_pins() != 0) {
    answer = in_order(card_->exchange(in_order(static_cast<u8>(character))));
  }
  return pins_of(get(CTRLA["DIPO"])) != 0 ? answer : 0;
}

void Sercom::reset() {
  Peripheral::reset();
  waiting_ = shifting_ = std::nullopt;
  received_.clear();
  scheduler().cancel(shifted_);
  drive_pins();
}

void Sercom::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(waiting_, shifting_, received_);
  if (card_) archive(*card_);
}

}  // namespace beamsim::samd21
