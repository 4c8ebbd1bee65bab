#pragma once

#include <functional>

#include "peripherals/core/clock.hpp"
#include "peripherals/core/dma_observer.hpp"
#include "peripherals/core/findings.hpp"
#include "peripherals/core/scheduler.hpp"

namespace beamsim {

/// What every part of one machine shares.
struct Context {
  Scheduler scheduler;
  Clock clock;
  Findings findings;
  ObserverList<DmaObserver> dma_observers;
  /// The machine is running again what it has run before, so it must produce no output. This is not state.
  bool replaying = false;

  Cycle now() const { return scheduler.now(); }
  double seconds() const { return clock.seconds_at(now()); }
  void serialize(Archive& archive);
};

/// A one-bit output, such as an interrupt or DMA request line, called with its level.
using Wire = std::function<void(bool level)>;

/// The interrupt controller's inputs. Lines are levels, numbered as in the vector table less 16.
class InterruptLines : NonCopyable {
 public:
  virtual ~InterruptLines() = default;
  virtual void set_line(unsigned irq, bool level) = 0;

  Wire wire(unsigned irq) {
    return [this, irq](bool level) { set_line(irq, level); };
  }
};

}  // namespace beamsim
