#pragma once

#include <algorithm>

#include "app/commands.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {

/// Decides when a run stops waiting for a frame.
class Patience {
 public:
  static constexpr double default_seconds = 10;
  /// A program that was not asked for frames, has made none and is still computing may go on this long.
  static constexpr Cycle computing_cycles = 20'000'000'000;

  explicit Patience(const BatchOptions& options) : options_(options) {}

  /// Call it after each stretch of the run.
  bool has_run_out(Session& session) {
    if (session.seconds_without_frame() < options_.timeout.value_or(default_seconds)) return false;
    if (!options_.timeout && script_goes_on(session)) return false;
    if (options_.timeout || options_.frames || session.monitor().frame_number() != 0) return true;
    // A program that only waits is soon seen twice with the same registers.
    Machine& machine = session.machine();
    const std::array<u32, 16>& registers = machine.registers().r;
    if (std::ranges::count(seen_, registers) != 0) return true;
    seen_[looks_++ % seen_.size()] = registers;
    return machine.now() >= computing_cycles;
  }

 private:
  /// A script can time its events in milliseconds, for firmware that makes no frames.
  static bool script_goes_on(Session& session) {
    const InputScript& events = session.input().events();
    const u64 frame = session.monitor().frame_number();
    const auto later = std::ranges::lower_bound(events, InputMoment{frame + 1}, {}, &TimedInput::at);
    if (later == events.begin() || later[-1].at.frame != frame) return false;
    return session.seconds_without_frame() < static_cast<double>(later[-1].at.milliseconds) / 1000 + 1;
  }

  const BatchOptions& options_;
  std::array<std::array<u32, 16>, 16> seen_{};
  size_t looks_ = 0;
};

}  // namespace beamsim
