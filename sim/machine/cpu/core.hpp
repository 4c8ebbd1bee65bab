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

  /// Runs to the first boundary at or after `limit`; or less, on `stop` or an exit. An IT block counts
  /// as one instruction. Returns false if it broke off only because the firmware asked for a reset.
  bool run_until(Cycle limit);
  /// Runs one instruction, even inside an IT block; or takes one exception; or sleeps, at most until `limit`.
  void step(Cycle limit);
  void stop();

  const CpuState& state() const { return state_; }
  Registers& registers() { return state_.regs; }
  Probes& probes() { return probes_; }
  void trace_instructions(bool wanted);
  void set_breakpoint(u32 address, bool wanted);
  void set_watchpoint(const Watchpoint& watchpoint, bool wanted);
  Exceptions& exceptions() { return exceptions_; }
  std::optional<int> exit_code() const { return system_.exit_code(); }
  /// The instruction in progress, or else the next.
  u32 executing() const;

  void serialize(Archive& archive);

 private:
  /// Returns whether the core is ready for its next instruction.
  bool attend_to_events();
  bool between_instructions() const;
  void execute(bool just_one);
  void execute_without_recompiler(bool just_one);
  /// Returns whether an observer has asked to stop.
  bool report_probes(const Issue& issue);
  void prepare_engines();
  void forget_changed_code();

  Context& context_;
  Bus& bus_;
  cortex_m::Scb& scb_;
  CpuState state_;
  Probes probes_;
  CodeCache code_;
  Issuer issuer_;
  Exceptions exceptions_;
  SystemInstructions system_;
  jit::Recompiler recompiler_;
  UnicornEngine unicorn_;
  Cycle limit_ = 0;
  bool stopped_ = false;
  std::optional<std::pair<u64, u32>> reported_;  // The count and address of the instruction last reported.
};

}  // namespace beamsim
