#include "peripherals/cortex_m/systick.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::cortex_m {
namespace {

constexpr Register CTRL{"CTRL", 0x0, "ENABLE TICKINT CLKSOURCE -:13 (COUNTFLAG)"};
constexpr Register LOAD{"LOAD", 0x4, "RELOAD:24"};
constexpr Register VAL{"VAL", 0x8, "(CURRENT:24)"};
constexpr Register CALIB{"CALIB", 0xC, "(TENMS:24) -:6 (SKEW) (NOREF)"};
constexpr std::array systick_registers{CTRL, LOAD, VAL, CALIB};

}  // namespace

SysTick::SysTick(Context& context, Nvic& nvic, const ChipOutline& outline)
    : Device(context, "SysTick", systick_registers),
      nvic_(nvic),
      reference_divider_(outline.systick_divider),
      calibration_(outline.systick_calibration),
      reached_zero_(add_event("zero", [this] {
        nvic_.set_pending(exception::sys_tick);
        catch_up();
        plan_interrupt();
      })) {
  value(CALIB) = calibration_;
}

Cycle SysTick::divider() const { return get(CTRL["CLKSOURCE"]) != 0 ? 1 : reference_divider_; }

u32 SysTick::count() const {
  if (get(CTRL["ENABLE"]) == 0) return value(VAL);
  const Cycle ticks = now() / divider() - counted_at_ / divider();
  if (ticks <= value(VAL)) return static_cast<u32>(value(VAL) - ticks);
  return static_cast<u32>(value(LOAD) - (ticks - value(VAL) - 1) % (value(LOAD) + 1));
}

Cycle SysTick::next_zero() const {
  if (get(CTRL["ENABLE"]) == 0 || (value(VAL) == 0 && value(LOAD) == 0)) return never;
  const Cycle ticks = value(VAL) != 0 ? value(VAL) : value(LOAD) + 1;
  return (counted_at_ / divider() + ticks) * divider();
}

void SysTick::catch_up() {
  value(CTRL) = peek(CTRL.offset);
  value(VAL) = count();
  counted_at_ = now();
}

void SysTick::plan_interrupt() {
  scheduler().schedule(reached_zero_, get(CTRL["TICKINT"]) != 0 ? next_zero() : never);
}

u32 SysTick::peek(u32 offset) const {
  if (offset == VAL.offset) return count();
  const bool wrapped = offset == CTRL.offset && now() >= next_zero();
  return Device::peek(offset) | (wrapped ? CTRL["COUNTFLAG"].mask() : 0);
}

u32 SysTick::read(u32 offset) {
  const u32 word = peek(offset);
  if (offset == CTRL.offset) {
    catch_up();
    set(CTRL["COUNTFLAG"], 0);
  }
  return word;
}

void SysTick::write(u32 offset, u32 value, u32 lanes) {
  catch_up();
  store(offset, value, lanes);
  if (offset == VAL.offset) {
    set(VAL["CURRENT"], 0);
    set(CTRL["COUNTFLAG"], 0);
  }
  plan_interrupt();
}

void SysTick::reset() {
  Device::reset();
  value(CALIB) = calibration_;
  plan_interrupt();
}

void SysTick::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(counted_at_);
  require_no_reserved_bits(archive);
  archive.require(counted_at_ <= now(), "SysTick");
}

}  // namespace beamsim::cortex_m
