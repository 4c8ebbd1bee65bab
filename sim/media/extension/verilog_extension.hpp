#pragma once

#include "peripherals/core/context.hpp"
#include "sim/machine/input/extension.hpp"
#include "sim/media/extension/design.hpp"

namespace beamsim {

class Chip;

/// A user's Verilog module, plugged into the extension port. It settles at once whenever a pin, a button or
/// its clock changes. One that fails is reported as a hazard, and from then on leaves its pins as they are.
class VerilogExtension final : public Extension {
 public:
  VerilogExtension(Context& context, Chip& chip, std::shared_ptr<const extension::Design> design);

  /// Gets what the module prints.
  std::function<void(std::string_view text)> on_text;

  const extension::Design& design() const { return *design_; }
  bool stopped() const { return stopped_; }
  bool takes(InputEvent::Target target) const override;
  void apply(const InputEvent& event) override;
  void serialize(Archive& archive) override;

 private:
  std::vector<ChipPin> pins() const override;
  void pins_changed() override;
  void power_on();
  void clock_due();
  void schedule_clock();
  double next_edge_seconds() const;
  u32 pin_inputs() const;
  void evaluate();
  void drive(u32 high, u32 driven);
  void check_for_shorts();
  void report_shorts(u32 pins);

  Context& context_;
  Chip& chip_;
  std::shared_ptr<const extension::Design> design_;
  const extension::Ports& ports_;
  const u32 outputs_ = ports_.pins_of(extension::Direction::output);
  const u32 inouts_ = ports_.pins_of(extension::Direction::inout);
  std::unique_ptr<extension::Module> module_;
  Connector& connector_;
  Scheduler::EventId power_event_;
  Scheduler::EventId clock_event_;
  bool driving_ = false;

  extension::Module::Inputs inputs_;
  u32 held_ = 0;  // These two are laid out as `inputs_.buttons`.
  u32 sticks_ = 0;
  u32 high_ = 0;
  u32 driven_ = 0;
  u32 shorted_ = 0;
  u64 clock_edges_ = 0;
  bool powered_ = false;
  bool stopped_ = false;
};

}  // namespace beamsim
