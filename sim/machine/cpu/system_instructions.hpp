#pragma once

#include "sim/machine/cpu/exceptions.hpp"
#include "sim/machine/cpu/issue.hpp"
#include "sim/machine/cpu/semihosting.hpp"

namespace beamsim {

/// The slow path for instructions that no engine can run. It raises their faults, and executes the few that
/// work on state which Unicorn does not share, such as the special registers and the exclusive monitor.
class SystemInstructions : NonCopyable {
 public:
  SystemInstructions(Context& context, CpuState& state, Bus& bus, Exceptions& exceptions,
                     cortex_m::Nvic& nvic, Issuer& issuer, Probes& probes);

  void handle(const Issue& issue);
  void fault_on_access(const Instruction& in, u32 address);
  void fault_on_undefined(const Instruction& in);
  /// For a PC at which nothing can be executed.
  void fault_on_fetch();

  std::optional<int> exit_code() const { return exit_code_; }
  void serialize(Archive& archive);

 private:
  void execute(const Issue& issue);
  /// Exclusive accesses, and stores that the flash interface must see. False after a bus fault.
  bool transfer(const Issue& issue, Cycle time);
  u32 read_special(u32 number);
  void write_special(const Instruction& in, u32 value);
  void semihost();

  Context& context_;
  CpuState& state_;
  Bus& bus_;
  Exceptions& exceptions_;
  cortex_m::Nvic& nvic_;
  Issuer& issuer_;
  Probes& probes_;
  Semihosting semihosting_;
  std::optional<int> exit_code_;
};

}  // namespace beamsim
