#include "sim/media/extension/verilog_extension.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/set_bits.hpp"
#include "base/text.hpp"
#include "peripherals/core/archive.hpp"
#include "peripherals/core/chip.hpp"
#include "peripherals/devices/usb/input_devices.hpp"

namespace beamsim {
namespace {

using extension::Ports;
using Target = InputEvent::Target;

unsigned first_button_of(Target pad) { return pad == Target::pad2 ? Ports::buttons_per_pad : 0; }
u32 buttons_of(Target pad) { return low_bits(Ports::buttons_per_pad) << first_button_of(pad); }

}  // namespace

VerilogExtension::VerilogExtension(Context& context, Chip& chip,
                                   std::shared_ptr<const extension::Design> design)
    : context_(context),
      chip_(chip),
      design_(std::move(design)),
      ports_(design_->ports()),
      module_(design_->instantiate()),
      connector_(*chip.connect(*this)),
      power_event_(context.scheduler.add("extension.power", [this] { power_on(); })),
      clock_event_(context.scheduler.add("extension.clock", [this] { clock_due(); })) {
  context.scheduler.schedule(power_event_, context.now());
  context.findings.add_check([this] { report_shorts(shorted_); });
}

std::vector<ChipPin> VerilogExtension::pins() const {
  std::vector<ChipPin> places(ports_.pins.size());
  std::ranges::transform(ports_.pins, places.begin(), &Ports::Pin::place);
  return places;
}

bool VerilogExtension::takes(Target target) const {
  return (target == Target::pad1 || target == Target::pad2) && (ports_.buttons & buttons_of(target)) != 0;
}

void VerilogExtension::apply(const InputEvent& event) {
  const unsigned first = first_button_of(event.target);
  if (event.action == InputEvent::Action::stick) {
    sticks_ =
        merge_bits(sticks_, UsbGamepad::directions_of(event.x, event.y) << first, buttons_of(event.target));
  } else if (event.code < Ports::buttons_per_pad) {
    held_ =
        merge_bits(held_, event.action == InputEvent::Action::press ? ~0U : 0, 1U << (first + event.code));
  }
  inputs_.buttons = held_ | sticks_;
  evaluate();
}

void VerilogExtension::power_on() {
  powered_ = true;
  inputs_.pins = pin_inputs();
  evaluate();
  if (ports_.has_reset) {
    // Two clock periods that take no time reset synchronous logic as well as asynchronous.
    inputs_.reset = true;
    for (const bool level : {false, true, false, true, false}) {
      inputs_.clock = level;
      evaluate();
    }
    inputs_.reset = false;
    evaluate();
  }
  schedule_clock();
}

u32 VerilogExtension::pin_inputs() const {
  const u32 levels = connector_.levels();
  return merge_bits(levels, levels | ~connector_.driven(), inouts_) & ~outputs_;
}

void VerilogExtension::pins_changed() {
  if (driving_ || !powered_ || stopped_) return;
  if (const u32 pins = pin_inputs(); pins != inputs_.pins) {
    inputs_.pins = pins;
    evaluate();
  } else {
    check_for_shorts();
  }
  if (const Cycle due = context_.scheduler.due(clock_event_); due != never)
    context_.scheduler.schedule(clock_event_, due, (connector_.watched() & (outputs_ | inouts_)) == 0);
}

double VerilogExtension::next_edge_seconds() const {
  return static_cast<double>(clock_edges_ + 1) / (2 * ports_.clock_hz);
}

void VerilogExtension::schedule_clock() {
  // The CPU's clock may change meanwhile, so a long wait is taken in parts.
  constexpr double max_wait_seconds = 50e-6;
  if (ports_.clock_hz == 0 || stopped_) return;
  const double wait = std::clamp(next_edge_seconds() - context_.seconds(), 0.0, max_wait_seconds);
  context_.scheduler.schedule(clock_event_,
                              context_.now() + std::max<Cycle>(context_.clock.cycles_in(wait), 1),
                              (connector_.watched() & (outputs_ | inouts_)) == 0);
}

void VerilogExtension::clock_due() {
  // Each edge falls on the nearest cycle. A clock faster than the CPU's has several on one.
  const double horizon = context_.seconds() + 0.5 / context_.clock.hz();
  for (; next_edge_seconds() <= horizon && !stopped_; ++clock_edges_) {
    inputs_.clock = !inputs_.clock;
    evaluate();
  }
  schedule_clock();
}

void VerilogExtension::evaluate() {
  if (!powered_ || stopped_) return;
  const extension::Module::Outputs outputs = module_->evaluate(inputs_, context_.seconds());
  if (*outputs.text != '\0' && on_text && !context_.replaying)
    on_text(design_->with_real_names(outputs.text));
  if (outputs.failure == nullptr) {
    drive(outputs.high & outputs.driven, outputs.driven);
    return;
  }
  stopped_ = true;
  context_.findings.hazard("extension", fmt::format("the extension {} has stopped: {}", design_->name(),
                                                    sanitise(design_->with_real_names(outputs.failure))));
}

void VerilogExtension::drive(u32 high, u32 driven) {
  const u32 changed = (high_ ^ high) | (driven_ ^ driven);
  high_ = high;
  driven_ = driven;
  if (changed == 0 && shorted_ == 0 && (driven_ & connector_.driven()) == 0) return;
  driving_ = true;
  for (const unsigned index : SetBits{changed & low_bits(ports_.pins.size())}) {
    const auto [port, pin] = ports_.pins[index].place;
    if (bit(driven, index)) {
      chip_.port(port).drive(pin, bit(high, index));
    } else {
      chip_.port(port).release(pin);
    }
  }
  driving_ = false;
  check_for_shorts();
}

/// A pin that both sides drive has the chip's level, so a short shows as a level other than the module's.
void VerilogExtension::check_for_shorts() {
  const u32 shorted = driven_ & (high_ ^ connector_.levels());
  const u32 newly_shorted = shorted & ~shorted_;
  shorted_ = shorted;
  report_shorts(newly_shorted);
}

void VerilogExtension::report_shorts(u32 pins) {
  for (const unsigned index : SetBits{pins & low_bits(ports_.pins.size())}) {
    context_.findings.hazard(
        "pin-short",
        fmt::format(
            "the chip and {} drive {} to opposite levels: make it an input or open drain on one side. "
            "Pins are named as the console sees them",
            design_->name(), ports_.pins[index].name));
  }
}

void VerilogExtension::serialize(Archive& archive) {
  archive(inputs_.pins, inputs_.buttons, inputs_.clock, held_, sticks_, high_, driven_, shorted_,
          clock_edges_, powered_, stopped_, connector_);
  archive.require(next_edge_seconds() + 1 > context_.seconds() || stopped_, "the extension's clock");
  std::string bytes;
  if (!archive.loading()) {
    const auto [data, size] = module_->save();
    bytes.assign(data, size);
  }
  archive(bytes);
  if (archive.loading())
    archive.require(module_->load({bytes.data(), bytes.size()}), "the extension's module");
}

}  // namespace beamsim
