#pragma once

#include <memory>
#include <optional>

#include "peripherals/core/context.hpp"
#include "sim/machine/cpu/cpu_observer.hpp"
#include "sim/machine/firmware.hpp"
#include "sim/machine/relocation.hpp"

namespace beamsim {

class Console;
struct PlacedDevice;
struct Registers;

struct MachineOptions {
  bool jit = true;  ///< Recompile hot code. It changes the speed and nothing else.
  std::vector<Relocation> relocations;
};

/// A console, powered on with an image in it. A run is a pure function of the image and of timed input.
class Machine : NonCopyable {
 public:
  explicit Machine(const Firmware& firmware, const MachineOptions& options = {});
  ~Machine();

  /// Runs to the first instruction boundary at or after `time`. Returns sooner after `request_stop`, or
  /// when the firmware exits. Where a run is cut makes no difference to it.
  void run_until(Cycle time);
  /// The reset button: memories keep their contents, and the clock runs on. Call it between runs.
  void reset();
  /// For observers: ends `run_until` at the next instruction boundary.
  void request_stop();
  /// Runs one instruction; or takes one exception; or sleeps, at most until `limit`.
  /// Breakpoints and watchpoints do not stop it.
  void step(Cycle limit);
  /// Replaces the relocations that the options gave. Call it between runs.
  void relocate(std::vector<Relocation> relocations);

  // These choose what observers are notified of. Call them between runs only. Those that take `wanted` count
  // their callers.
  void observe(CpuObserver& observer);
  /// During a replay, only observers that ask to hear replays are notified. The serial port's listener is
  /// not.
  void set_replaying(bool replaying);
  void announce_time_jump();
  /// A record of every instruction. It is cheap unless an observer wants `Executed` records.
  void trace_instructions(bool wanted);
  /// While it is set, the trace is delivered after every cycle. An observer may call it during a run.
  void trace_singly(bool wanted);
  void add_breakpoint(u32 address);
  void remove_breakpoint(u32 address);
  void add_watchpoint(const Watchpoint& watchpoint);
  void remove_watchpoint(const Watchpoint& watchpoint);
  void watch_stack_frames(StackLimit limit);

  Context& context();
  Console& console();
  const MemoryMap& memory_map() const;
  /// False once the firmware has mapped another memory there.
  bool has_flash_at_zero() const;
  Cycle now() const;
  u64 instructions() const;

  /// r0 to r15; r15 is the address of the next instruction.
  u32 reg(unsigned index) const;
  const Registers& registers() const;
  /// A debugger may change the registers between runs.
  Registers& registers_to_change();
  /// The exception being handled, or 0 in the main program.
  unsigned active_exception() const;
  bool sleeping() const;
  /// The address in the vector table, without its Thumb bit.
  u32 handler_of(unsigned exception) const;
  /// Since when an interrupt has been pending that would end a WFI at once; `never` if none is.
  Cycle waking_since() const;
  /// True for PendSV, and for an interrupt that no device has raised.
  bool is_software_interrupt(unsigned exception) const;
  /// The aligned word at `address`, memory or register, without side effects.
  std::optional<u32> peek(u32 address) const;
  /// The `size` bytes at `address`, as far as they lie in one word; 0 where nothing answers.
  u32 peek_part(u32 address, unsigned size) const;
  /// The bytes from `address` to the end of its memory. Empty where there is none.
  std::span<const u8> bytes_from(u32 address) const;
  /// The blocks of registers of the chip and the core.
  std::vector<PlacedDevice> devices() const;
  /// Whether those bytes lie in one memory, or are an aligned byte, halfword or word of a register.
  bool can_poke(u32 address, u32 size) const;
  /// Changes memory or a register between runs, as a debugger does. A register takes it as a privileged store
  /// by the core. False if they cannot be written.
  bool poke(u32 address, std::span<const u8> bytes);

  /// DHCSR's C_DEBUGEN. While it is set, a BKPT instruction is reported as a breakpoint and then does
  /// nothing.
  bool has_debugger() const;
  void set_debugger(bool attached);
  /// Where the next reset finds its vectors, for a debugger that has loaded another program.
  void set_vector_table(u32 address);

  /// The firmware has erased or written some of its flash since power-on.
  bool has_programmed_flash() const;
  /// The fault whose handler has not yet returned, if any.
  const std::optional<Fault>& fault() const;
  /// The core faulted where it could take no fault, and executes nothing more. Time and devices go on.
  bool locked_up() const;
  /// Set once the firmware has exited through semihosting. 0 is success.
  std::optional<int> exit_code() const;

  void serialize(Archive& archive);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace beamsim
