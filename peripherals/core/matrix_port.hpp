#pragma once

#include <functional>

#include "base/types.hpp"

namespace beamsim {

/// A port of the bus matrix, through which both the CPU and a DMA controller reach registers.
struct MatrixPort {
  /// The CPU uses the port for this cycle. Returns its wait for DMA.
  unsigned share(Cycle now) const { return granted ? share_with_grant() : wait(now); }
  /// The CPU keeps the port for an access over a bridge, to a bus that has a clock every `divider` cycles,
  /// and DMA waits. Returns the cycles until the access ends.
  unsigned hold(Cycle now, unsigned divider) { return granted ? hold_up_grant(divider) : take(now, divider); }

  // The rest is the controller's side.
  unsigned wait(Cycle now) const { return last_dma_use == now ? 1 : 0; }
  /// The access ends on the edge that is nearest to two of the bus's clocks after it begins.
  unsigned take(Cycle now, unsigned divider) {
    const Cycle end = (now + wait(now) + Cycle{2} * divider + divider / 2) & ~Cycle{divider - 1};
    free_from = end + 1;
    return static_cast<unsigned>(end - now);
  }

  Cycle last_dma_use = never;
  Cycle free_from = 0;
  /// The controller has granted a request, so it must be asked through the next two.
  bool granted = false;
  std::function<unsigned()> share_with_grant;
  std::function<unsigned(unsigned divider)> hold_up_grant;
};

}  // namespace beamsim
