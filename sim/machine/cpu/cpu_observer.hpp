#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/address_range.hpp"
#include "base/observer.hpp"
#include "sim/machine/cpu/executed.hpp"

namespace beamsim {

struct Passes;

/// A fault that the core has taken.
struct Fault {
  std::string cause;  ///< In words: "read of 0x30000000, where there is no memory".
  u32 pc = 0;         ///< The faulting instruction.
  u32 lr = 0;
  Cycle time = 0;

  template <class A>
  void serialize(A& archive) {
    archive(cause, pc, lr, time);
  }
};

/// Addresses whose use by an instruction is to be reported. An alias of them is not.
struct Watchpoint {
  u32 address = 0;
  u32 size = 0;
  bool loads = false;
  bool stores = false;
  /// It is reported by `CpuObserver::accessed`, which cannot stop the core, and so is many times quicker.
  bool is_passive = false;

  bool sees(u32 first, u32 length, bool is_store) const {
    return (is_store ? stores : loads) && AddressRange{address, size}.overlaps({first, length});
  }
  bool operator==(const Watchpoint&) const = default;
};

/// A function's stack frame can leap over a watchpoint without storing to it. This sees it being made.
struct StackLimit {
  AddressRange beyond;  ///< Where the main stack must not reach.
  u32 min_frame = ~0U;  ///< Smaller frames are not checked.
};

/// An instruction that is about to touch a passive watchpoint.
struct WatchedAccess {
  u32 pc = 0;
  u32 address = 0;
  u32 size = 0;
  bool is_store = false;
  Cycle time = 0;
  u64 instructions = 0;  ///< Those that have run before it.
};

/// Watches the core without changing the run. Exceptions are numbered as in IPSR: an interrupt line plus 16.
class CpuObserver : public Observer<CpuObserver> {
 public:
  /// Most observers keep count, and hear nothing while a debugger replays the past.
  virtual bool hears_replays() const { return false; }
  /// The machine goes on from some other moment than the one last heard of: a state was loaded, or a debugger
  /// has made a past moment the present.
  virtual void time_jumped() { system_reset(); }

  /// `raised` is when it became pending; `started` is when its handler's first instruction begins.
  virtual void exception_entered(unsigned /*number*/, Cycle /*raised*/, Cycle /*started*/) {}
  /// `time` is the end of the handler's last instruction, before unstacking or tail-chaining.
  virtual void exception_returned(unsigned /*number*/, Cycle /*time*/) {}
  /// A WFI has ended at `time`. The core sleeps from then, unless an interrupt is pending already.
  virtual void waited_for_interrupt(Cycle /*time*/) {}
  /// A system reset ended every active handler.
  virtual void system_reset() {}
  virtual void semihosting_output(std::string_view /*text*/) {}
  /// Text for the firmware's standard error.
  virtual void semihosting_error(std::string_view text) { semihosting_output(text); }
  /// The machine is executing this instruction for the first time since it was made, whatever states it has
  /// loaded. It may come again, as when the code is rewritten. The registers are not current.
  virtual void first_executed(u32 /*address*/) {}

  /// While tracing: instructions that ran back to back from cycle `start`, in order with the calls above.
  /// Time that is neither theirs nor sleep goes to entering and leaving exceptions, and saving FP registers.
  virtual void executed(Cycle /*start*/, std::span<const Executed> /*instructions*/) {
    wants_records_ = false;
  }
  /// The same for instructions that host code has run. Unless it is overridden, which is far quicker, it
  /// gives their records to `executed`.
  virtual void passed(const Passes& passes);
  /// The log of all the passes so far is about to be overwritten. This comes during replays too.
  virtual void passes_expire() {}
  virtual void slept(Cycle /*from*/, Cycle /*to*/) {}
  /// The instruction at a breakpoint is about to run, and the machine's registers are current. Asked to stop
  /// now, the machine stops before it.
  virtual void breakpoint_reached(u32 /*address*/) {}
  /// Likewise for an instruction that is about to touch a watchpoint.
  virtual void watchpoint_reached(u32 /*address*/, u32 /*size*/, bool /*is_store*/) {}
  /// The machine's registers, time and count of instructions are not current.
  virtual void accessed(const WatchedAccess& /*access*/) {}
  /// The instruction at that address is about to make a frame that ends beyond the `StackLimit`. The
  /// registers are not current.
  virtual void frame_passed_stack_limit(u32 /*address*/) {}

 private:
  friend class Probes;

  void offer(const Passes& passes) {
    if (wants_passes_) passed(passes);
  }

  bool wants_records_ = true;  // Until `executed` turns out not to be overridden.
  bool wants_passes_ = true;   // Likewise for both it and `passed`.
};

}  // namespace beamsim
