#include "peripherals/cortex_m/core_peripherals.hpp"

#include <fmt/core.h>

#include "peripherals/core/archive.hpp"

namespace beamsim::cortex_m {
namespace {

constexpr u32 scb_base = 0xE000ED00;

std::string_view unit_at(u32 address) {
  if (address < 0xE0001000) return "ITM";
  if (address < 0xE0002000) return "DWT";
  if (address < 0xE0003000) return "FPB";
  if (address >= 0xE0042000 && address < 0xE0043000) return "DBGMCU";
  return "core";
}

}  // namespace

CorePeripherals::CorePeripherals(Context& context, const ChipOutline& outline)
    : context_(context),
      nvic_(context, outline.interrupt_lines, outline.priority_bits),
      scb_(context, nvic_, outline.processor),
      mpu_(context),
      systick_(context, nvic_, outline),
      dwt_(context),
      trace_(context, outline.debug_id),
      type_register_{{{"ICTR", 0, "(INTLINESNUM:4)", (outline.interrupt_lines - 1) / 32}}},
      type_(context, "SCS", type_register_),
      map_{{0xE000E010, &systick_}, {0xE000E100, &nvic_}, {scb_base, &scb_}} {
  if (outline.processor != Processor::cortex_m4f) return;
  const auto fpu = std::ranges::find(outline.interrupt_names, "FPU");
  if (fpu != outline.interrupt_names.end()) fpu_interrupt_ = fpu - outline.interrupt_names.begin();
  map_.emplace_back(0xE000ED90, &mpu_);
  map_.insert(map_.begin(), {0xE0001000, &dwt_});
  map_.emplace_back(0xE000E004, &type_);
  trace_.add_to(map_);
}

CorePeripherals::Target CorePeripherals::find(u32 address) const {
  for (const auto& [base, device] : map_) {
    const u32 offset = (address & ~3U) - base;
    if (device->has_register(offset)) return {device, offset};
  }
  return {};
}

void CorePeripherals::report_unmodelled(u32 address) {
  context_.findings.note(
      "unmodelled",
      fmt::format("the {} register at {:#010x} is not modelled: it reads as 0 and ignores writes",
                  unit_at(address), address & ~3U));
}

BusReply CorePeripherals::read(u32 address, unsigned size, bool privileged) {
  if (!privileged && !Itm::stimulus_ports.holds(address)) return {.error = true};
  const auto [device, offset] = find(address);
  if (device != nullptr) return {(device->read(offset) >> (address % 4 * 8)) & low_bits(size * 8)};
  report_unmodelled(address);
  return {};
}

BusReply CorePeripherals::write(u32 address, unsigned size, u32 value, bool privileged) {
  const bool open_to_all = address == scb_base + Scb::STIR.offset && scb_.get(Scb::CCR["USERSETMPEND"]) != 0;
  if (!privileged && !open_to_all && !Itm::stimulus_ports.holds(address)) return {.error = true};
  const auto [device, offset] = find(address);
  if (device == nullptr) {
    report_unmodelled(address);
    return {};
  }
  const unsigned shift = address % 4 * 8;
  device->write(offset, value << shift, low_bits(size * 8) << shift);
  if (device == &scb_) dwt_.set_trace_enabled(scb_.get(Scb::DEMCR["TRCENA"]) != 0);
  if (device == &scb_ || device == &mpu_) on_control_written();
  return {};
}

std::optional<u32> CorePeripherals::peek(u32 address) const {
  const auto [device, offset] = find(address);
  return device != nullptr ? device->peek(offset) : 0;
}

void CorePeripherals::reset() {
  // The debug logic, DHCSR, DEMCR and the DWT, is reset only by power-on.
  const u32 debug_control = scb_.value(Scb::DEMCR);
  const u32 debug_status = scb_.value(Scb::DHCSR);
  nvic_.reset();
  mpu_.reset();
  scb_.reset();
  systick_.reset();
  scb_.value(Scb::DEMCR) = debug_control & ~Scb::monitor_bits;
  scb_.value(Scb::DHCSR) = debug_status;
}

void CorePeripherals::serialize(Archive& archive) { archive(nvic_, scb_, mpu_, systick_, dwt_, trace_); }

}  // namespace beamsim::cortex_m
