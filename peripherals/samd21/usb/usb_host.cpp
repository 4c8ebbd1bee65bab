#include "peripherals/samd21/usb/usb_host.hpp"

#include <utility>

#include "peripherals/core/archive.hpp"
#include "peripherals/samd21/usb/usb_registers.hpp"

namespace beamsim::samd21 {

using namespace usb;

namespace {

constexpr double frame_seconds = 1e-3;
// The shortest that USB 2.0 allows, in its section 7.1.7.
constexpr double reset_seconds = 10e-3;
constexpr double resume_seconds = 20e-3;
/// Drivers that poll the line need this gap to notice that a device was swapped.
constexpr double plug_in_seconds = 0.25;

enum LineState : u8 { both_low, full_speed_idle, low_speed_idle };

}  // namespace

UsbHost::UsbHost(Context& context, SystemMemory& memory, Wire interrupt, std::function<double()> clock_hz)
    : Peripheral(context, "USB", usb::registers, interrupts, [this](bool) { publish(); }),
      memory_(memory),
      interrupt_(std::move(interrupt)),
      clock_hz_(std::move(clock_hz)),
      socket_([this] { change_device(); }),
      plugged_in_(add_event("plugged_in", [this] { update(); })),
      signal_ended_(add_event("signal_ended", [this] { end_signal(); })),
      frame_began_(add_event("frame_began", [this] { raise(flag(INTFLAG["HSOF"])); })),
      bus_free_(add_event("bus_free", [this] { use_bus(); })) {
  context.findings.add_check([this] {
    if (sends_frames()) check_clock();
  });
}

u32 UsbHost::peek(u32 offset) const {
  if (offset != FNUM.word() || !sends_frames()) return Device::peek(offset);
  constexpr Field number = FNUM["FNUM"];
  return static_cast<u32>((now() - first_frame_) / frame_length_) << number.low & number.mask();
}

void UsbHost::write(u32 offset, u32 data, u32 lanes) {
  if (offset == CTRLA.word() && CTRLA["SWRST"].of(data) != 0) return reset();
  if (offset >= PCFG.offset) {
    origin_ = context().findings.here();
    write_pipe((offset - PCFG.offset) / PCFG.stride, offset, data, lanes);
  } else {
    Peripheral::write(offset, data, lanes);
  }
  if (offset == CTRLB.word()) write_control(data);
  if (offset == CTRLA.word() && get(CTRLA["ENABLE"]) != 0 && get(CTRLA["MODE"]) == 0) {
    context().findings.note("unmodelled", "the USB controller is modelled as a host only, not as a device");
  }
  update();
}

void UsbHost::write_control(u32 data) {
  if (get(CTRLB["BUSRESET"]) != 0 || get(CTRLA["ENABLE"]) == 0) return;
  if (CTRLB["BUSRESET"].of(data) != 0) {
    set(CTRLB["BUSRESET"], 1);
    scheduler().schedule(signal_ended_, now() + context().clock.cycles_in(reset_seconds));
    set(HSOFC, 0);
    for (unsigned pipe = 0; pipe < pipe_count; ++pipe) clear_pipe(pipe);
    if (socket_.device() != nullptr) socket_.device()->bus_reset();
    check_clock();
  } else if (CTRLB["RESUME"].of(data) != 0 && get(CTRLB["RESUME"]) == 0) {
    set(CTRLB["RESUME"], 1);
    scheduler().schedule(signal_ended_, now() + context().clock.cycles_in(resume_seconds));
  }
}

void UsbHost::write_pipe(unsigned pipe, u32 offset, u32 data, u32 lanes) {
  if (offset == PCFG.word(pipe)) {
    const bool was_enabled = get(PCFG["PTYPE"], pipe) != disabled;
    store(offset, data, lanes);
    const bool is_enabled = get(PCFG["PTYPE"], pipe) != disabled;
    if (is_enabled && !was_enabled) set(PSTATUS["PFREEZE"], 1, pipe);
    if (was_enabled && !is_enabled) clear_pipe(pipe);
  } else if (offset == PSTATUS.word(pipe)) {
    set(PSTATUS, (get(PSTATUS, pipe) & ~PSTATUSCLR.of(data)) | PSTATUSSET.of(data), pipe);
    set(PINTFLAG, get(PINTFLAG, pipe) & ~PINTFLAG.of(data), pipe);
  } else {
    const u32 wanted = (get(PINTENSET, pipe) & ~PINTENCLR.of(data)) | PINTENSET.of(data);
    set(PINTENCLR, wanted, pipe);
    set(PINTENSET, wanted, pipe);
  }
}

void UsbHost::clear_pipe(unsigned pipe) {
  for (const Register& reg : {PCFG, BINTERVAL, PINTFLAG, PINTENCLR, PINTENSET}) set(reg, 0, pipe);
  set(PSTATUS["PFREEZE"], 0, pipe);
  schedules_[pipe] = {};
  if (pipe_on_bus_ == pipe) pipe_on_bus_.reset();
}

void UsbHost::end_signal() {
  const bool was_reset = get(CTRLB["BUSRESET"]) != 0;
  if (was_reset) first_frame_ = now();
  set(CTRLB["BUSRESET"], 0);
  set(CTRLB["RESUME"], 0);
  set(CTRLB["SOFE"], 1);
  raise(was_reset ? flag(INTFLAG["RST"]) : flag(INTFLAG["DNRSM"]));
  update();
}

void UsbHost::change_device() {
  detach();
  if (now() != 0) scheduler().schedule(plugged_in_, now() + context().clock.cycles_in(plug_in_seconds));
  update();
}

void UsbHost::detach() {
  if (!attached_) return;
  attached_ = false;
  set(CTRLB["SOFE"], 0);
  pipe_on_bus_.reset();
  if (socket_.device() != nullptr) socket_.device()->bus_reset();
  raise(flag(INTFLAG["DDISC"]));
}

void UsbHost::update() {
  update_port();
  // Frames are counted in the CPU's cycles, so they start afresh if its clock has changed.
  const Cycle length = std::max<Cycle>(context().clock.cycles_in(frame_seconds), 1);
  if (frame_length_ != length) first_frame_ = now();
  frame_length_ = length;
  // The flag stays set, so frames need an event only once firmware has cleared it.
  const bool awaits_frame = sends_frames() && get(INTFLAG["HSOF"]) == 0;
  scheduler().schedule(frame_began_, awaits_frame ? frame_at_or_after(now() + 1) : never);
  schedule_pipes();
  publish();
}

void UsbHost::update_port() {
  const UsbDevice* device = scheduler().due(plugged_in_) == never ? socket_.device() : nullptr;
  if (device == nullptr || get(CTRLA["ENABLE"]) == 0 || get(CTRLA["MODE"]) == 0 ||
      get(CTRLB["VBUSOK"]) == 0) {
    detach();
    return set(STATUS, 0);
  }
  if (!attached_) raise(flag(INTFLAG["DCONN"]) | flag(INTFLAG["WAKEUP"]));
  attached_ = true;
  const bool slow = device->speed() == UsbSpeed::low;
  set(STATUS["SPEED"], slow ? 1 : 0);
  set(STATUS["LINESTATE"],
      get(CTRLB["BUSRESET"]) != 0 ? both_low : (slow ? low_speed_idle : full_speed_idle));
}

void UsbHost::publish() {
  u32 summary = 0;
  for (unsigned pipe = 0; pipe < pipe_count; ++pipe) {
    if ((get(PINTFLAG, pipe) & get(PINTENSET, pipe)) != 0) summary |= 1U << pipe;
  }
  set(PINTSMRY, summary);
  interrupt_(summary != 0 || (flags() & enabled()) != 0);
}

bool UsbHost::has_clock() const {
  constexpr double needed_hz = 48e6;
  constexpr double tolerance = 0.0025;
  return std::abs(clock_hz_() / needed_hz - 1) <= tolerance;
}

void UsbHost::check_clock() {
  if (has_clock()) return;
  context().findings.hazard(
      "usb-clock", "the USB controller's generic clock is not 48 MHz, so no device can understand it");
}

bool UsbHost::sends_frames() const {
  return attached_ && socket_.device() != nullptr && get(CTRLB["SOFE"]) != 0 && get(CTRLB["BUSRESET"]) == 0;
}

Cycle UsbHost::frame_at_or_after(Cycle time) const {
  return first_frame_ + (time - first_frame_ + frame_length_ - 1) / frame_length_ * frame_length_;
}

void UsbHost::reset() {
  detach();
  schedules_ = {};
  for (const auto event : {signal_ended_, frame_began_, bus_free_}) scheduler().cancel(event);
  Peripheral::reset();
  publish();
}

void UsbHost::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(attached_, first_frame_, frame_length_, schedules_, pipe_on_bus_, transaction_);
  archive.require(frame_length_ != 0 && pipe_on_bus_.value_or(0) < pipe_count, "the USB host's schedule");
}

}  // namespace beamsim::samd21
