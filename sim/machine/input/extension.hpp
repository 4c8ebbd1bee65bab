#pragma once

#include "peripherals/core/connector.hpp"
#include "sim/machine/input/input_event.hpp"

namespace beamsim {

/// A circuit on the extension port. It may have buttons, which the pads' input presses.
class Extension : public Plug {
 public:
  /// Whether it has inputs for that pad.
  virtual bool takes(InputEvent::Target target) const = 0;
  /// Called only for a target that it takes.
  virtual void apply(const InputEvent& event) = 0;
  virtual void serialize(Archive& archive) = 0;
};

}  // namespace beamsim
