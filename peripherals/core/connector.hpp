#pragma once

#include <vector>

#include "base/types.hpp"

namespace beamsim {

class Archive;

struct ChipPin {
  unsigned port;  ///< Port A is 0.
  unsigned pin;

  bool operator==(const ChipPin&) const = default;
};

/// A circuit on some of a chip's pins, which answers them in the same cycle. It drives them through `Port`.
class Plug : NonCopyable {
 public:
  virtual ~Plug() = default;

  virtual std::vector<ChipPin> pins() const = 0;
  /// Called when any of the `Connector`'s masks may have changed, even by the plug's own doing.
  virtual void pins_changed() = 0;
};

/// The chip's side of a `Plug`. In each mask, bit n stands for the plug's pin n.
class Connector : NonCopyable {
 public:
  virtual ~Connector() = default;

  virtual u32 levels() const = 0;
  /// The pins that the chip holds high or low, with more than a pull resistor.
  virtual u32 driven() const = 0;
  /// The pins whose changes the CPU could notice without a register access, so that a quiet event must leave
  /// them alone.
  virtual u32 watched() const = 0;
  /// The plug must call this, because the chip does not save its connector.
  virtual void serialize(Archive& archive) = 0;
};

}  // namespace beamsim
