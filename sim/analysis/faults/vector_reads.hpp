#pragma once

#include <set>

#include "sim/machine/machine.hpp"

namespace beamsim {

/// VTOR is 0 after reset, so firmware that reads its vectors through it, as an RTOS does, seems to follow a
/// null pointer. This tells the two apart by following the value that was read from VTOR.
class VectorReads {
 public:
  static constexpr Watchpoint vtor{0xE000ED08, 4, true, false};

  explicit VectorReads(const Machine& machine) : machine_(machine) {}

  /// Call it when the next instruction loads VTOR.
  void follow_vtor();
  /// Call it for each load from near address 0. Returns whether it reads vectors.
  bool take_load(const WatchedAccess& load);

 private:
  /// The value has gone where it cannot be followed: to memory, or to another function.
  struct Escape {
    u64 last_use = 0;  ///< As a count of instructions.
    u32 next_address = 0;
  };

  const Machine& machine_;
  std::set<u32> readers_;  // The loads whose address comes from VTOR.
  std::optional<Escape> escape_;
};

}  // namespace beamsim
