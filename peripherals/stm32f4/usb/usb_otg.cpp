#include "peripherals/stm32f4/usb/usb_otg.hpp"

#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using namespace otg;

namespace {

constexpr u32 fs_channels = 8;

constexpr Register fs(Register reg) {
  reg.count = fs_channels;
  return reg;
}
constexpr Register resetting_to(u32 reset, Register reg) {
  reg.reset = reset;
  return reg;
}

// clang-format off
constexpr std::array hs_registers{
    GOTGCTL, GOTGINT, GAHBCFG, GUSBCFG, GRSTCTL, GINTSTS, GINTMSK, GRXSTSR, GRXSTSP, GRXFSIZ, HNPTXFSIZ,
    HNPTXSTS, GCCFG, CID, HPTXFSIZ, HCFG, HFIR, HFNUM, HPTXSTS, HAINT, HAINTMSK, HPRT,
    HCCHAR, HCSPLT, HCINT, HCINTMSK, HCTSIZ, HCDMA, PCGCCTL, DFIFO};
constexpr std::array fs_registers{
    GOTGCTL, GOTGINT, GAHBCFG, resetting_to(GUSBCFG.reset | GUSBCFG["PHYSEL"].mask(), GUSBCFG), GRSTCTL,
    GINTSTS, GINTMSK, GRXSTSR, GRXSTSP, GRXFSIZ, HNPTXFSIZ,
    HNPTXSTS, GCCFG, resetting_to(0x1200, CID), HPTXFSIZ, HCFG, HFIR, HFNUM, HPTXSTS, HAINT, HAINTMSK, HPRT,
    fs(HCCHAR), fs(HCINT), fs(HCINTMSK), fs(HCTSIZ), PCGCCTL, fs(DFIFO)};
// clang-format on

constexpr u32 port_changes = HPRT["PCDET"].mask() | HPRT["PENCHNG"].mask() | HPRT["POCCHNG"].mask();
constexpr u32 last_frame_number = 0x3fff;

/// From power to the device's pull-up being seen.
constexpr double power_up_seconds = 0.01;
/// A hand takes a while to swap devices, and drivers that poll need that to notice the gap.
constexpr double plug_in_seconds = 0.25;
constexpr double reset_recovery_seconds = 10e-6;
/// No USB frame is shorter, whatever HFIR says.
constexpr double shortest_frame_seconds = 125e-6;

}  // namespace

UsbOtg::UsbOtg(Context& context, Variant variant, Wire interrupt)
    : Device(context, variant == Variant::fs ? "OTG_FS" : "OTG_HS",
             variant == Variant::fs ? std::span<const Register>(fs_registers) : hs_registers),
      variant_(variant),
      channel_count_(variant == Variant::fs ? fs_channels : max_channels),
      interrupt_(std::move(interrupt)),
      socket_([this] {
        count_frames();
        sense_device(plug_in_seconds);
        update();
      }),
      connect_event_(add_core_event("connect", &UsbOtg::connect)),
      enable_event_(add_core_event("enable", &UsbOtg::enable_port)),
      transaction_event_(add_core_event("transaction", &UsbOtg::end_transaction)),
      frame_event_(add_core_event("frame", &UsbOtg::time_frames)) {}

Scheduler::EventId UsbOtg::add_core_event(std::string_view name, void (UsbOtg::*action)()) {
  return add_event(name, [this, action] {
    count_frames();
    (this->*action)();
    update();
  });
}

u32 UsbOtg::peek(u32 offset) const {
  if (offset == HFNUM.offset) return frame_register();  // First, because wait loops poll it.
  const u32 oldest_received = receive_fifo_.empty() ? 0 : receive_fifo_.front();
  switch (offset) {
    case GOTGCTL.offset: return value(GOTGCTL) & ~place(GOTGCTL["CIDSTS"], is_host());
    case GINTSTS.offset: return interrupt_status();
    case GRXSTSR.offset:
    case GRXSTSP.offset: return oldest_received;
    case HNPTXSTS.offset: return transmit_status(false);
    case HPTXSTS.offset: return transmit_status(true);
    case HAINT.offset: return channel_interrupts();
    default: return offset >= DFIFO.offset ? oldest_received : Device::peek(offset);
  }
}

u32 UsbOtg::read(u32 offset) {
  if (offset != GRXSTSP.offset && offset < DFIFO.offset) return UsbOtg::peek(offset);
  count_frames();
  const u32 word = offset == GRXSTSP.offset ? pop_status() : pop_receive_word();
  update();
  return word;
}

void UsbOtg::write(u32 offset, u32 data, u32 lanes) {
  count_frames();
  const bool was_live = port_is_live();
  if (offset >= DFIFO.offset) {
    push_transmit_word((offset - DFIFO.offset) / DFIFO.stride, data);
  } else if (offset >= HCCHAR.offset && offset < HCCHAR.at(max_channels)) {
    origin_ = context().findings.here();
    write_channel(offset, data, lanes);
  } else if (offset == HPRT.offset) {
    write_port(data, lanes);
  } else {
    store(offset, data, lanes);
  }

  switch (offset) {
    case GINTSTS.offset: value(GINTSTS) &= ~data; break;
    case GRSTCTL.offset: write_reset_control(data); break;
    case HCFG.offset:
    case HFIR.offset: time_frames(); break;
    case GAHBCFG.offset:
      if (variant_ == Variant::hs && get(GAHBCFG["DMAEN"])) {
        context().findings.note("unmodelled", "OTG_HS's own DMA is not modelled: only the FIFOs move data");
      }
      break;
    case GUSBCFG.offset:
      if (variant_ == Variant::fs) set(GUSBCFG["PHYSEL"], 1);
      if (get(GUSBCFG["FDMOD"])) {
        context().findings.note("unmodelled", name() + " is forced to device mode, which is not modelled");
      }
      break;
    default: break;
  }
  if (port_is_live() != was_live) sense_device(power_up_seconds);
  update();
}

void UsbOtg::reset() {
  disconnect();
  Device::reset();
  channels_ = {};
  receive_fifo_.clear();
  update();
}

void UsbOtg::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(interrupt_level_, frame_start_, frame_cycles_, frame_phy_clocks_, channels_, requests_,
          receive_fifo_, on_bus_, bus_channel_);
  const auto has_channel = [&](const Request& request) { return request.channel < channel_count_; };
  archive.require(frame_cycles_ > 0 && bus_channel_ < channel_count_ &&
                      std::ranges::all_of(requests_[0], has_channel) &&
                      std::ranges::all_of(requests_[1], has_channel),
                  "a USB channel");
  archive.require(std::max(requests_[0].size(), requests_[1].size()) <= queue_depth, "a USB queue");
}

u32 UsbOtg::interrupt_status() const {
  return value(GINTSTS) | place(GINTSTS["CMOD"], is_host()) | place(GINTSTS["SOF"], frames_passed() != 0) |
         place(GINTSTS["RXFLVL"], !receive_fifo_.empty()) |
         place(GINTSTS["NPTXFE"], transmit_fifo_is_empty(false)) |
         place(GINTSTS["PTXFE"], transmit_fifo_is_empty(true)) |
         place(GINTSTS["HPRTINT"], (value(HPRT) & port_changes) != 0) |
         place(GINTSTS["HCINT"], (channel_interrupts() & value(HAINTMSK)) != 0);
}

// Each of these takes a few PHY clocks on the chip, and is over here before the CPU can read the register.
void UsbOtg::write_reset_control(u32 data) {
  constexpr u32 all_fifos = 0x10;
  if (GRSTCTL["TXFFLSH"].of(data)) {
    for (const u32 fifo : {0, 1}) {
      if (get(GRSTCTL["TXFNUM"]) == fifo || get(GRSTCTL["TXFNUM"]) == all_fifos)
        flush_transmit_fifo(fifo == 1);
    }
  }
  if (GRSTCTL["RXFFLSH"].of(data)) receive_fifo_.clear();
  if (GRSTCTL["FCRST"].of(data)) value(HFNUM) = last_frame_number;  // The next frame is number 0.
  if (GRSTCTL["CSRST"].of(data)) soft_reset();
}

void UsbOtg::soft_reset() {
  constexpr std::array kept{GAHBCFG, GUSBCFG, GCCFG, CID, HCFG, PCGCCTL};
  std::array<u32, kept.size()> values{};
  for (size_t i = 0; i < kept.size(); ++i) values[i] = value(kept[i]);
  UsbOtg::reset();
  for (size_t i = 0; i < kept.size(); ++i) value(kept[i]) = values[i];
}

void UsbOtg::update() {
  finish_halts();
  Cycle wake = start_next_transaction();
  const bool enabled = get(GAHBCFG["GINTMSK"]) != 0;
  if (enabled && frames_run() && get(GINTMSK["SOFM"]) && !get(GINTSTS["SOF"])) {
    wake = std::min(wake, frame_start_ + frame_cycles_);
  }
  scheduler().schedule(frame_event_, wake);

  const bool level = enabled && (interrupt_status() & value(GINTMSK)) != 0;
  if (interrupt_level_ == level) return;
  interrupt_level_ = level;
  interrupt_(level);
}

// The port.

bool UsbOtg::is_host() const { return get(GUSBCFG["FHMOD"]) && !get(GUSBCFG["FDMOD"]); }

bool UsbOtg::port_is_live() const {
  return is_host() && get(GUSBCFG["PHYSEL"]) && get(GCCFG["PWRDWN"]) && get(HPRT["PPWR"]);
}

void UsbOtg::write_port(u32 data, u32 lanes) {
  const bool was_resetting = get(HPRT["PRST"]) != 0;
  store(HPRT.offset, data, lanes);
  value(HPRT) &= ~(data & port_changes);
  const bool resetting = get(HPRT["PRST"]) != 0;

  if (HPRT["PSUSP"].of(data) && get(HPRT["PENA"])) set(HPRT["PSUSP"], 1);
  if (get(HPRT["PRES"]) && get(HPRT["PSUSP"])) {
    set(HPRT["PSUSP"], 0);
    frame_start_ = now();
  }
  if (HPRT["PENA"].of(data) || resetting) disable_port();
  if (was_resetting && !resetting && get(HPRT["PCSTS"])) {
    scheduler().schedule(enable_event_, now() + context().clock.cycles_in(reset_recovery_seconds));
  }
}

void UsbOtg::sense_device(double attach_seconds) {
  disconnect();
  if (port_is_live() && socket_.device() != nullptr) {
    scheduler().schedule(connect_event_, now() + context().clock.cycles_in(attach_seconds));
  }
}

void UsbOtg::connect() {
  if (socket_.device() == nullptr) return;
  const bool low = socket_.device()->speed() == UsbSpeed::low;
  set(HPRT["PCSTS"], 1);
  set(HPRT["PCDET"], 1);
  set(HPRT["PSPD"], low ? 2 : 1);
  set(HPRT["PLSTS"], low ? 2 : 1);  // The idle bus: D- or D+ pulled up.
}

void UsbOtg::disconnect() {
  scheduler().cancel(connect_event_);
  disable_port();
  if (socket_.device() != nullptr) socket_.device()->bus_reset();
  if (get(HPRT["PCSTS"])) set(GINTSTS["DISCINT"], 1);
  set(HPRT["PCSTS"], 0);
  set(HPRT["PLSTS"], 0);
}

void UsbOtg::enable_port() {
  if (socket_.device() != nullptr) socket_.device()->bus_reset();
  set(HPRT["PENA"], 1);
  set(HPRT["PENCHNG"], 1);
  frame_start_ = now();
  time_frames();
}

void UsbOtg::disable_port() {
  scheduler().cancel(enable_event_);
  scheduler().cancel(transaction_event_);
  on_bus_.reset();
  requests_ = {};
  if (get(HPRT["PENA"])) set(HPRT["PENCHNG"], 1);
  set(HPRT["PENA"], 0);
  set(HPRT["PSUSP"], 0);
}

UsbSpeed UsbOtg::port_speed() const { return get(HPRT["PSPD"]) == 2 ? UsbSpeed::low : UsbSpeed::full; }

UsbSpeed UsbOtg::phy_speed() const {
  return PhyClock{get(HCFG["FSLSPCS"])} == PhyClock::mhz6 ? UsbSpeed::low : UsbSpeed::full;
}

// Frames.

bool UsbOtg::frames_run() const { return get(HPRT["PENA"]) && !get(HPRT["PSUSP"]); }

Cycle UsbOtg::frames_passed() const {
  const Cycle elapsed = now() - frame_start_;
  return elapsed < frame_cycles_ || !frames_run() ? 0 : elapsed / frame_cycles_;
}

u32 UsbOtg::frame_register() const {
  if (!frames_run()) return value(HFNUM);
  const Cycle passed = frames_passed();
  const Cycle remaining = frame_start_ + (passed + 1) * frame_cycles_ - now();
  return place(HFNUM["FRNUM"], (value(HFNUM) + passed) & last_frame_number) |
         place(HFNUM["FTREM"], remaining * frame_phy_clocks_ / frame_cycles_);
}

void UsbOtg::count_frames() {
  const Cycle passed = frames_passed();
  if (passed == 0) return;
  frame_start_ += passed * frame_cycles_;
  value(HFNUM) = (value(HFNUM) + passed) & last_frame_number;
  set(GINTSTS["SOF"], 1);
}

void UsbOtg::time_frames() {
  const u32 phy_khz = phy_speed() == UsbSpeed::low ? 6000 : 48000;
  // Until HFIR is programmed, the core works out a millisecond from the PHY clock.
  frame_phy_clocks_ = value(HFIR) == HFIR.reset ? phy_khz : value(HFIR);
  const double seconds = std::max(frame_phy_clocks_ / (phy_khz * 1e3), shortest_frame_seconds);
  frame_cycles_ = std::max<Cycle>(context().clock.cycles_in(seconds), 1);
  count_frames();
}

}  // namespace beamsim::stm32f4
