#pragma once

#include "sim/machine/cpu/exceptions.hpp"
#include "sim/machine/cpu/issue.hpp"
#include "sim/machine/cpu/semihosting.hpp"

namespace beamsim {

/// Deals with an instruction that has an obstacle: it raises the fault, or carries out one of the few
/// instructions that work on state which Unicorn does not share with us.
class SystemInstructions : NonCopyable {
 public:
  SystemInstructions(Context& context, CpuState& state, Bus& bus, Exceptions& exceptions,
                     cortex_m::Nvic& nvic, Issuer& issuer, Probes& probes);

  void handle(const Issue& issue);
  void fault_on_access(const Instruction& in, u32 address);
  void fault_on_undefined(const Instruction& in);
  /// The PC is where nothing can be executed.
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
