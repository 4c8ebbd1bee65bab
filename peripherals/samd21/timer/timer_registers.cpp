// The two kinds of timer differ mostly in how their registers are laid out.
#include "peripherals/samd21/timer/timer.hpp"

namespace beamsim::samd21 {
namespace {

enum Command : u8 { retrigger_command = 1, stop_command, update_command };

/// A CTRLB, from a write to the word that has its clearing and its setting register.
constexpr u32 control_after(u32 control, const Register& clear, const Register& set, u32 data) {
  return (control & ~clear.of(data)) | set.of(data);
}

namespace tcc {

constexpr Register CTRLA{
    "CTRLA", 0x00,
    "(SWRST) ENABLE -:3 RESOLUTION:2 - PRESCALER:3 RUNSTDBY PRESCSYNC:2 ALOCK MSYNC -:8 CPTEN:4"};
constexpr std::string_view ctrlb_layout = "(DIR) (LUPD) (ONESHOT) (IDXCMD:2) (CMD:3)";
constexpr Register CTRLBCLR = register8("CTRLBCLR", 0x04, ctrlb_layout);
constexpr Register CTRLBSET = register8("CTRLBSET", 0x05, ctrlb_layout);
constexpr Register SYNCBUSY{"SYNCBUSY", 0x08,
                            "(SWRST) (ENABLE) (CTRLB) (STATUS) (COUNT) (PATT) (WAVE) (PER) (CC:4)"};
constexpr std::string_view fault_layout =
    "SRC:2 - KEEP QUAL BLANK:2 RESTART HALT:2 CHSEL:2 CAPTURE:3 - BLANKVAL:8 FILTERVAL:4";
constexpr Register FCTRLA{"FCTRLA", 0x0C, fault_layout};
constexpr Register FCTRLB{"FCTRLB", 0x10, fault_layout};
constexpr Register WEXCTRL{"WEXCTRL", 0x14, "OTMX:2 -:6 DTIEN:4 -:4 DTLS:8 DTHS:8"};
constexpr Register DRVCTRL{"DRVCTRL", 0x18, "NRE:8 NRV:8 INVEN:8 FILTERVAL0:4 FILTERVAL1:4"};
constexpr Register DBGCTRL = register8("DBGCTRL", 0x1E, "DBGRUN - FDDBD");
constexpr Register EVCTRL{
    "EVCTRL", 0x20,
    "EVACT0:3 EVACT1:3 CNTSEL:2 OVFEO TRGEO CNTEO - TCINV0 TCINV1 TCEI0 TCEI1 MCEI:4 -:4 MCEO:4"};
constexpr auto interrupts = interrupt_registers(
    0x24, 4, 4,
    "(OVF) (TRG) (CNT) (ERR) -:7 (DFS) (FAULTA) (FAULTB) (FAULT0) (FAULT1) (MC0) (MC1) (MC2) (MC3)");
constexpr Register STATUS{"STATUS", 0x30, "(STOP) (IDX) -:5 (PERBV) -:8 (CCBV:4) -:4 (CMP:4)", 1};
constexpr Register COUNT{"COUNT", 0x34, "(COUNT:24)"};
constexpr Register PATT = register16("PATT", 0x38, "PGE:8 PGV:8");
constexpr Register WAVE{"WAVE", 0x3C, "WAVEGEN:3 - RAMP:2 - CIPEREN CICCEN:4 -:4 POL:4 -:4 SWAP:4"};
constexpr Register PER{"PER", 0x40, "(PER:24)", 0xFFFFFF};
constexpr Register CC{"CCx", 0x44, "(CC:24)", 0, 4};
constexpr Register PERB{"PERB", 0x6C, "(PERB:24)", 0xFFFFFF};
constexpr Register CCB{"CCBx", 0x70, "(CCB:24)", 0, 4};

constexpr auto registers_for(u32 channels) {
  std::array list{CC,     CCB,     CTRLA,   CTRLBCLR, CTRLBSET,         SYNCBUSY,       FCTRLA,
                  FCTRLB, WEXCTRL, DRVCTRL, DBGCTRL,  EVCTRL,           STATUS,         COUNT,
                  PATT,   WAVE,    PER,     PERB,     interrupts.clear, interrupts.set, interrupts.flags};
  list[0].count = list[1].count = channels;
  return list;
}
constexpr auto two_channels = registers_for(2);
constexpr auto four_channels = registers_for(4);

enum Wave : u8 { nfrq, mfrq, npwm, dscritical = 4, dsbottom, dsboth, dstop };

/// The index in `Counter::Values` of the period register, or of a compare register after it.
constexpr unsigned value_index(u32 offset, const Register& period) {
  return offset == period.offset ? Counter::period : (offset - period.offset) / 4 - 1;
}

}  // namespace tcc

namespace tc {

constexpr Register CTRLA =
    register16("CTRLA", 0x00, "(SWRST) ENABLE MODE:2 - WAVEGEN:2 - PRESCALER:3 RUNSTDBY PRESCSYNC:2");
constexpr Register READREQ = register16("READREQ", 0x02, "ADDR:5 -:9 RCONT (RREQ)");
constexpr std::string_view ctrlb_layout = "(DIR) - (ONESHOT) -:3 (CMD:2)";
constexpr Register CTRLBCLR = register8("CTRLBCLR", 0x04, ctrlb_layout);
constexpr Register CTRLBSET = register8("CTRLBSET", 0x05, ctrlb_layout);
constexpr Register CTRLC = register8("CTRLC", 0x06, "INVEN:2 -:2 CPTEN:2");
constexpr Register DBGCTRL = register8("DBGCTRL", 0x08, "DBGRUN");
constexpr Register EVCTRL = register16("EVCTRL", 0x0A, "EVACT:3 - TCINV TCEI -:2 OVFEO -:3 MCEO:2");
constexpr auto interrupts = interrupt_registers(0x0C, 1, 1, "(OVF) (ERR) - (SYNCRDY) (MC0) (MC1)");
constexpr Register STATUS = register8("STATUS", 0x0F, "-:3 (STOP) (SLAVE) -:2 (SYNCBUSY)", 0x08);
constexpr Register COUNT{"COUNT", 0x10, "(COUNT:32)"};
constexpr Register PER = register8("PER", 0x14, "PER:8", 0xFF);
/// In the 8-bit and 16-bit modes, both compare values lie side by side in CC0.
constexpr Register CC{"CCx", 0x18, "CC:32", 0, 2};
constexpr std::array register_list{CTRLA,   READREQ,          CTRLBCLR,       CTRLBSET,        CTRLC,
                                   DBGCTRL, EVCTRL,           STATUS,         COUNT,           PER,
                                   CC,      interrupts.clear, interrupts.set, interrupts.flags};

enum Mode : u8 { count16, count8, count32 };
enum Wave : u8 { nfrq, mfrq, npwm, mpwm };
constexpr unsigned first_match_bit = interrupts.flags["MC0"].low - interrupts.flags.shift();

}  // namespace tc
}  // namespace

Tcc::Tcc(const Instance& instance, const Connections& connections, Wire line)
    : Timer(instance, connections, instance.channels == 4 ? tcc::four_channels : tcc::two_channels,
            tcc::interrupts, std::move(line)) {
  connect_input(0);
  connect_input(1);
}

unsigned Tcc::generator_of(unsigned flag_bit) const {
  constexpr unsigned before_matches = 3;  // OVF, TRG and CNT.
  return flag_bit < Counter::first_match_bit ? flag_bit
                                             : flag_bit - Counter::first_match_bit + before_matches;
}

Timer::Setup Tcc::decode_setup() const {
  using namespace tcc;
  using enum Action;
  constexpr std::array<Action, 8> first{none, retrigger, count, start, increment};
  constexpr std::array<Action, 8> second{none, retrigger, none, stop, decrement};
  const u32 channels = low_bits(instance().channels);
  // Outputs take their channels in turn.
  const u32 polarity = (get(WAVE["POL"]) & channels) * (low_bits(max_outputs) / channels);
  return {.enabled = get(CTRLA["ENABLE"]) != 0,
          .prescaler = prescaler_of(get(CTRLA["PRESCALER"])),
          .interrupts = enabled(),
          .event_outputs = get(EVCTRL["OVFEO"]) * Counter::overflow | get(EVCTRL["TRGEO"]) * retriggered |
                           (get(EVCTRL["MCEO"]) & channels) << Counter::first_match_bit,
          .inverted = static_cast<u8>(get(DRVCTRL["INVEN"]) ^ get(CTRLA["ENABLE"]) * polarity),
          .actions = {first[get(EVCTRL["TCEI0"]) * get(EVCTRL["EVACT0"])],
                      second[get(EVCTRL["TCEI1"]) * get(EVCTRL["EVACT1"])]}};
}

u32 Tcc::peek(u32 offset) const {
  using namespace tcc;
  const auto [counter, flags] = present();
  switch (offset) {
    case interrupts.flags.offset: return Device::peek(offset) | flags;
    case COUNT.offset: return counter.count;
    case CTRLBCLR.offset: {
      const u32 control = (counter.down ? CTRLBCLR["DIR"].mask() : 0) |
                          (counter.update_locked ? CTRLBCLR["LUPD"].mask() : 0) |
                          (counter.one_shot ? CTRLBCLR["ONESHOT"].mask() : 0);
      return control | control << CTRLBSET.shift();
    }
    case STATUS.offset:
      return (counter.running ? 0 : STATUS["STOP"].mask()) | counter.waveforms() << STATUS["CMP"].low |
             (bit(counter.buffered, Counter::period) ? STATUS["PERBV"].mask() : 0) |
             (u32{counter.buffered} << STATUS["CCBV"].low & STATUS["CCBV"].mask());
    default:
      if (offset >= PERB.offset) return counter.buffers[value_index(offset, PERB)];
      return offset >= PER.offset ? counter.values[value_index(offset, PER)] : Device::peek(offset);
  }
}

void Tcc::write(u32 offset, u32 data, u32 lanes) {
  using namespace tcc;
  catch_up();
  if (offset == interrupts.flags.offset) return lower(data);
  const auto replace = [&](u32& old) { old = merge_bits(old, data, lanes) & counter_.max; };
  if (offset >= PERB.offset) {
    replace(counter_.buffers[value_index(offset, PERB)]);
    counter_.buffered |= 1U << value_index(offset, PERB);
  } else if (offset >= PER.offset) {
    replace(counter_.values[value_index(offset, PER)]);
  } else if (offset == COUNT.offset) {
    replace(counter_.count);
  } else if (offset == CTRLBCLR.offset) {
    write_control(data);
  } else if (offset == STATUS.offset) {
    counter_.buffered &= ~(STATUS["CCBV"].of(data) | STATUS["PERBV"].of(data) << Counter::period);
  } else if (offset == CTRLA.offset && CTRLA["SWRST"].of(data) != 0) {
    reset();
  } else {
    // While it is enabled, it can only be disabled.
    const bool is_protected = is_enabled() && offset <= EVCTRL.offset && offset != DBGCTRL.word();
    const u32 open = !is_protected ? ~0U : offset == CTRLA.offset ? CTRLA["ENABLE"].mask() : 0;
    Peripheral::write(offset, data, lanes & open);
    configure_counter();
  }
  apply_changes();
}

void Tcc::write_control(u32 data) {
  using namespace tcc;
  const u32 control = control_after(CTRLBCLR.of(peek(CTRLBCLR.offset)), CTRLBCLR, CTRLBSET, data);
  counter_.down = CTRLBCLR["DIR"].of(control) != 0;
  counter_.update_locked = CTRLBCLR["LUPD"].of(control) != 0;
  counter_.one_shot = CTRLBCLR["ONESHOT"].of(control) != 0;
  switch (CTRLBSET["CMD"].of(data)) {
    case retrigger_command: return act(Action::retrigger);
    case stop_command: return act(Action::stop);
    case update_command: return counter_.update();
    default: break;
  }
}

void Tcc::configure_counter() {
  using namespace tcc;
  const u32 wave = get(WAVE["WAVEGEN"]);
  counter_.toggles = wave <= mfrq;
  counter_.top_is_compare_0 = wave == mfrq;
  counter_.dual_slope = wave >= dscritical;
  counter_.overflows_at_top = wave >= dsboth;
  counter_.overflows_at_zero = wave != dstop;

  if (get(CTRLA["ENABLE"]) == 0) return;
  const Setup setup = decode_setup();
  const auto unknown = [&](unsigned input, u32 on, u32 action) {
    return on * action != 0 && setup.actions[input] == Action::none;
  };
  if (unknown(0, get(EVCTRL["TCEI0"]), get(EVCTRL["EVACT0"])) ||
      unknown(1, get(EVCTRL["TCEI1"]), get(EVCTRL["EVACT1"])) || get(EVCTRL["CNTEO"]) != 0) {
    note_unmodelled("that use of events");
  }
  if ((get(CTRLA["CPTEN"]) | value(FCTRLA) | value(FCTRLB)) != 0)
    note_unmodelled("capture or fault handling");
  if ((get(CTRLA["RESOLUTION"]) | get(CTRLA["ALOCK"]) | value(WEXCTRL) | value(PATT)) != 0 ||
      wave == dscritical || (value(WAVE) & ~(WAVE["WAVEGEN"].mask() | WAVE["POL"].mask())) != 0) {
    note_unmodelled("that waveform extension");
  }
}

void Tcc::reset() {
  Timer::reset();
  counter_.max = low_bits(instance().width);
  counter_.values[Counter::period] = counter_.buffers[Counter::period] = counter_.max;
  configure_counter();
}

Tc::Tc(const Instance& instance, const Connections& connections, Wire line, const Tc* master)
    : Timer(instance, connections, tc::register_list, tc::interrupts, std::move(line)), master_(master) {
  connect_input(0);
}

unsigned Tc::width() const {
  const u32 mode = get(tc::CTRLA["MODE"]);
  return std::min<unsigned>(mode == tc::count8 ? 8 : mode == tc::count32 ? 32 : 16, instance().width);
}

u32 Tc::to_intflag(u32 occurred) const {
  return (occurred & Counter::overflow) | occurred >> Counter::first_match_bit << tc::first_match_bit;
}

unsigned Tc::generator_of(unsigned flag_bit) const {
  return flag_bit == 0 ? 0 : flag_bit - Counter::first_match_bit + 1;
}

Timer::Setup Tc::decode_setup() const {
  using namespace tc;
  using enum Action;
  constexpr std::array<Action, 8> actions{none, retrigger, count, start};
  return {.enabled = get(CTRLA["ENABLE"]) != 0 && !is_slave(),
          .prescaler = prescaler_of(get(CTRLA["PRESCALER"])),
          .interrupts = (enabled() & Counter::overflow) | enabled() >> first_match_bit
                                                                           << Counter::first_match_bit,
          .event_outputs = get(EVCTRL["OVFEO"]) * Counter::overflow | get(EVCTRL["MCEO"])
                                                                          << Counter::first_match_bit,
          .inverted = static_cast<u8>(get(CTRLC["INVEN"])),
          .actions = {actions[get(EVCTRL["TCEI"]) * get(EVCTRL["EVACT"])]}};
}

u32 Tc::peek(u32 offset) const {
  using namespace tc;
  const auto [counter, flags] = present();
  const u32 stored = Device::peek(offset);
  switch (offset) {
    case COUNT.offset: return counter.count;
    case CTRLBCLR.offset: {
      const u32 control =
          (counter.down ? CTRLBCLR["DIR"].mask() : 0) | (counter.one_shot ? CTRLBCLR["ONESHOT"].mask() : 0);
      return stored | control | control << CTRLBSET.shift();
    }
    case STATUS.word():
      return (stored & ~STATUS.lanes()) | flags << interrupts.flags.shift() |
             (counter.running ? 0 : STATUS["STOP"].mask()) | (is_slave() ? STATUS["SLAVE"].mask() : 0);
    default: return stored;
  }
}

void Tc::write(u32 offset, u32 data, u32 lanes) {
  using namespace tc;
  catch_up();
  if (offset == interrupts.flags.word() && lanes == interrupts.flags.lanes())
    return lower(interrupts.flags.of(data));
  if (offset == CTRLA.offset && CTRLA["SWRST"].of(data) != 0) {
    reset();
  } else {
    const bool is_protected = is_enabled() && offset == CTRLA.offset;
    Peripheral::write(offset, data,
                      is_protected ? lanes & (CTRLA["ENABLE"].mask() | READREQ.lanes()) : lanes);
    if (offset == COUNT.offset) counter_.count = merge_bits(counter_.count, data, lanes);
    configure_counter();
    if (offset == CTRLBCLR.offset) write_control(data);
  }
  apply_changes();
}

void Tc::write_control(u32 data) {
  using namespace tc;
  const u32 control = control_after(CTRLBCLR.of(peek(CTRLBCLR.offset)), CTRLBCLR, CTRLBSET, data);
  counter_.down = CTRLBCLR["DIR"].of(control) != 0;
  counter_.one_shot = CTRLBCLR["ONESHOT"].of(control) != 0;
  if (CTRLBSET["CMD"].of(data) == retrigger_command) act(Action::retrigger);
  if (CTRLBSET["CMD"].of(data) == stop_command) act(Action::stop);
}

void Tc::configure_counter() {
  using namespace tc;
  const u32 wave = get(CTRLA["WAVEGEN"]);
  counter_.toggles = wave <= mfrq;
  counter_.top_is_compare_0 = wave == mfrq || wave == mpwm;
  counter_.max = low_bits(width());
  counter_.count &= counter_.max;
  counter_.values[Counter::period] = width() == 8 ? get(PER) : counter_.max;
  counter_.values[0] = value(CC) & counter_.max;
  counter_.values[1] = width() == 32 ? value(CC, 1) : value(CC) >> width() & counter_.max;
  if (get(CTRLA["ENABLE"]) != 0 && get(CTRLC["CPTEN"]) != 0) note_unmodelled("capture");
}

void Tc::reset() {
  Timer::reset();
  configure_counter();
}

}  // namespace beamsim::samd21
