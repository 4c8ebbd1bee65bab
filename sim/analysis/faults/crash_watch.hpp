#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/analysis/faults/backtrace.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

struct Crash {
  std::string cause;
  u32 pc = 0;
  Cycle time = 0;
  std::string instruction;  ///< At `pc`, if that faulted.
  std::vector<StackFrame> backtrace;
  std::vector<u32> die_codes;
};

/// Polls a machine between slices of its run, to find whether it has crashed and where it is stuck.
class CrashWatch : CpuObserver {
 public:
  /// A fault whose handler has not returned after this long is a crash.
  static constexpr double fault_seconds = 0.1;

  CrashWatch(Machine& machine, const Symbols& symbols);

  /// Call it often: about once a simulated millisecond.
  void poll(double timeout_seconds = fault_seconds);

  const std::optional<Crash>& crash() const { return crash_; }
  /// Call it when the machine has been changed from outside. If it is still crashed, `poll` finds that again.
  void clear_crash() { crash_.reset(); }
  /// The cause, the place and the backtrace, a line each.
  std::string describe(const Crash& crash) const;

  /// Where the main program was last seen, or the present handler if it keeps the main program from running.
  u32 stuck_pc() const;
  /// The same in words: "the main program is at wait+0x4 (game.c:12), pc 0x08004b04".
  std::string whereabouts() const;
  /// False while a handler keeps the main program from running.
  bool main_program_runs() const;

 private:
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void breakpoint_reached(u32 address) override;
  void time_jumped() override;
  /// The SDK's `die`, if `address` is in it.
  const Symbol* die_at(u32 address) const;
  Crash crash_here(std::string cause, u32 address, Cycle time);
  std::string place(u32 address) const;

  Machine& machine_;
  const Symbols& symbols_;
  std::optional<Crash> crash_;
  std::optional<Crash> last_fault_;  // As its handler began.
  u32 main_pc_ = 0;
  bool main_sleeping_ = false;
  unsigned polls_since_main_ = 0;
};

}  // namespace beamsim
