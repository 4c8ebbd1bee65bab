#pragma once

#include "sim/machine/cpu/exceptions.hpp"
#include "sim/machine/cpu/jit/recompiler.hpp"
#include "sim/machine/cpu/system_instructions.hpp"
#include "sim/machine/cpu/unicorn_engine.hpp"

namespace beamsim {

/// The processor. Between instructions it runs events and takes exceptions; the instructions themselves go
/// to the recompiler when they are hot, and otherwise to Unicorn.
class Core : NonCopyable {
 public:
  Core(Context& context, Bus& bus, cortex_m::CorePeripherals& peripherals, bool recompile);

  /// Runs to the first instruction boundary at or after `limit`. `stop` and an exit end it sooner. Returns
  /// false if it ended only because the firmware asked for a reset.
  bool run_until(Cycle limit);
  /// Runs one instruction, or as much of it as an exception allows; or takes one exception; or sleeps, at
  /// most until `limit`.
  void step(Cycle limit);
  void stop();

  const CpuState& state() const { return state_; }
  /// The engines check what they rely on again before they next run.
  Registers& registers() {
    exceptions_.invalidate();
    return state_.regs;
  }
  Probes& probes() { return probes_; }
  void trace_instructions(bool wanted);
  void add_breakpoint(u32 address);
  void remove_breakpoint(u32 address);
  void add_watchpoint(const Watchpoint& watchpoint);
  void remove_watchpoint(const Watchpoint& watchpoint);
  void watch_stack_frames(StackLimit limit);
  Exceptions& exceptions() { return exceptions_; }
  std::optional<int> exit_code() const { return system_.exit_code(); }
  /// The address of the instruction in progress, or else of the next.
  u32 executing() const;
  const jit::Statistics& recompiler_statistics() const { return recompiler_.statistics(); }

  void serialize(Archive& archive);

 private:
  /// Takes an exception or sleeps, or else sets the horizon. Returns whether an instruction is to run next.
  bool service_events();
  void sleep(Cycle limit);
  void execute(bool single_step);
  void execute_without_recompiler(bool single_step);
  [[gnu::cold]] void fault_on_failed_access();
  bool is_breakpoint(const CachedInstruction& cached) const;
  /// Returns whether an observer has asked to stop.
  bool report_probes(const Issue& issue);
  /// Catches up with changes to the code, the controls and the registers.
  void prepare_engines();

  Context& context_;
  Bus& bus_;
  cortex_m::Scb& scb_;
  CpuState state_;
  Probes probes_{state_};
  CodeCache code_;
  Issuer issuer_;
  Exceptions exceptions_;
  SystemInstructions system_;
  jit::Recompiler recompiler_;
  UnicornEngine unicorn_;
  Cycle limit_ = 0;
  bool stopped_ = false;
  // The instruction count and the address of the last report, which resuming from there must not repeat.
  std::optional<std::pair<u64, u32>> reported_;
};

}  // namespace beamsim
