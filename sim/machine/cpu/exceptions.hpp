#pragma once

#include <optional>

#include "peripherals/cortex_m/core_peripherals.hpp"
#include "sim/machine/bus/bus.hpp"
#include "sim/machine/cpu/cpu_state.hpp"
#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

/// The ARMv7-M exception model (section B1.5 of the architecture manual), with the time that each step takes.
/// It is also that of ARMv6-M, whose missing registers stay at their reset values.
///
/// exceptions.cpp has priorities, entry and return; stack_frames.cpp has stacking and the FP context; and
/// faults.cpp has faults and their escalation.
class Exceptions : NonCopyable {
 public:
  enum class Activity : u8 { running, waiting_for_interrupt, waiting_for_event, locked_up };

  Exceptions(Context& context, CpuState& state, Bus& bus, cortex_m::CorePeripherals& peripherals,
             const Probes& probes);

  /// Starts the program whose vector table is at `vectors`.
  void reset(u32 vectors);
  /// The cycle from which the core takes the most urgent pending exception, or `never` if none may pre-empt.
  Cycle due_at() const { return due_at(preempting()); }
  /// When that exception became pending.
  Cycle raised_at() const { return nvic_.raised_at(preempting()); }
  /// Enters the handler of the exception that is due.
  void take_pending() { enter(preempting()); }
  /// Ends a WFI or a WFE for a reason other than taking an exception.
  void wake_if_signalled();
  /// Whether the PC holds EXC_RETURN, which the last instruction branched to.
  bool return_requested() const { return state_.regs.r[pc] >= 0xF0000000 && in_handler(); }
  void return_from_handler();

  /// The instruction at the PC has faulted. `status` is its bit in CFSR, or in HFSR.
  [[gnu::cold]] void raise(const Field& status, std::string cause);
  void raise_bus_error(u32 address, std::string cause);
  /// `access` is in words, such as "read of 0x20000000".
  void raise_protection_error(u32 address, std::string_view access);
  /// In words, which part of the MPU's settings keeps code from an address.
  std::string why_refused(u32 address) const;
  void raise_breakpoint();
  bool has_debugger() const { return scb_.get(cortex_m::Scb::DHCSR["C_DEBUGEN"]) != 0; }
  /// SVC. The PC must already be past the instruction.
  void call_supervisor();
  /// Does what must come before an FP instruction: a fault, the lazy save, or a fresh FP context.
  void prepare_fpu();
  /// Brings up to date what `CpuState` derives from the control registers, and drives the FPU's interrupt
  /// line. The engines stop after an instruction that changes any of that.
  void refresh();
  /// Asks for a `refresh`. Exceptions and writes to the SCB or the MPU do so by themselves.
  void invalidate() { needs_refresh_ = true; }
  bool needs_refresh() const { return needs_refresh_; }

  void wait_for_interrupt() { activity_ = Activity::waiting_for_interrupt; }
  void wait_for_event() { activity_ = Activity::waiting_for_event; }

  /// The exclusive monitor, which LDREX sets. STREX, CLREX and any exception clear it.
  bool exclusive() const { return exclusive_; }
  void set_exclusive(bool exclusive) { exclusive_ = exclusive; }

  bool in_handler() const { return nvic_.current() != cortex_m::exception::none; }
  bool privileged() const { return in_handler() || !state_.regs.unprivileged; }
  int execution_priority(bool with_primask = true) const;
  Activity activity() const { return activity_; }
  const std::optional<Fault>& fault() const { return fault_; }

  void serialize(Archive& archive);

 private:
  /// In cycles. The return and the tail-chain count from when the instruction that returns has its target.
  struct Costs {
    Cycle recognition;  ///< From becoming pending to the start of the entry. Instructions run meanwhile.
    Cycle entry;
    Cycle shared_bus;  ///< Added to the entry if the vector is fetched over the bus that the stack uses.
    Cycle exit;
    Cycle tail_chain;
    bool preempts_pop;  ///< An exception that arrives while the frame is being popped is tail-chained.
  };

  // The fields of EXC_RETURN.
  static constexpr u32 return_base = 0xFFFFFFE1;
  static constexpr u32 to_process_stack = 4;
  static constexpr u32 to_thread = 8;
  static constexpr u32 basic_frame = 16;

  static Costs costs_of(Processor processor);
  bool is_armv6m() const { return bus_.processor() == Processor::cortex_m0_plus; }
  Cycle due_at(unsigned number) const {
    if (number == cortex_m::exception::none || activity_ == Activity::locked_up) return never;
    return nvic_.raised_at(number) + costs_.recognition;
  }
  /// The pending exception that may pre-empt `priority`, or none.
  unsigned preempting(int priority) const;
  /// Likewise for what is running.
  unsigned preempting() const {
    using cortex_m::exception::none;
    return nvic_.most_urgent() != none ? preempting(execution_priority()) : none;
  }
  unsigned or_late_arrival(unsigned number) const;
  /// The priority that BASEPRI and FAULTMASK impose.
  int masking_priority() const;
  bool outranks_running(unsigned number) const;
  bool can_take(unsigned number) const { return nvic_.enabled().has(number) && outranks_running(number); }
  bool has_monitor() const;
  cortex_m::Mpu::Mode mpu_mode(bool is_privileged) const { return {is_privileged, execution_priority() < 0}; }
  /// Returns the exception that a fault or SVC becomes, or none if the core locks up.
  unsigned escalate(unsigned number);
  [[gnu::cold]] unsigned record_fault(const Field& status, std::string cause);
  void enter(unsigned number);
  // In these, `began` is when the stacking, the unstacking or the tail-chain began.
  void start_handler(unsigned number, u32 exc_return, Cycle began);
  void pop_frame(u32 exc_return, Cycle began);
  void resume(Cycle began);
  /// Fetches the code at the PC, from `time` on.
  void fill_queue(Cycle time, Cycle system_bus_cycles);
  /// Whether `refresh` would tell a handler from the code that it interrupts.
  bool mode_matters() const {
    return state_.regs.fp_context || state_.regs.unprivileged || state_.protection.in_use();
  }
  /// Returns false if that has locked the core up.
  bool push_frame();
  void defer_fp_save(u32 address);
  /// The first address of a transfer to or from a stack that the MPU refuses.
  std::optional<u32> first_refused(Protection::Use use, AddressRange range, bool is_privileged) const {
    return mpu_.first_refused(use, range.base, range.size, mpu_mode(is_privileged));
  }
  // In these three, `cause` is a format for `value`. If `status` is one of the MPU's, its reason is added.
  std::string describe(const Field& status, const char* cause, u32 value) const;
  [[gnu::cold]] bool fail_push(const Field& status, const char* cause, u32 value);
  [[gnu::cold]] void fail_return(const Field& status, const char* cause, u32 value, u32 exc_return);
  [[gnu::cold]] void fail_vector_fetch();
  [[gnu::cold]] void fault_on_missing_handler(unsigned number, u32 vector);
  void tail_chain(unsigned number, u32 exc_return, Cycle began);
  void occupy_sram(Region sram, u32 size);
  /// Stores `count` words, each of which `word` gives by its index.
  template <class Word>
  bool store_words(u32 address, u32 count, Word word);
  bool store_fp_registers(u32 address);
  bool fpu_enabled() const;
  /// Lets cycles pass, and runs the events that fall in them.
  void advance_time(Cycle cycles) {
    state_.now += cycles;
    context_.scheduler.advance_to(state_.now);
  }
  void wait_until(Cycle time) { advance_time(std::max(time, state_.now) - state_.now); }

  Context& context_;
  CpuState& state_;
  Bus& bus_;
  cortex_m::Nvic& nvic_;
  cortex_m::Scb& scb_;
  const cortex_m::Mpu& mpu_;
  std::optional<unsigned> fpu_interrupt_;
  const Probes& probes_;
  const Costs costs_;
  bool needs_refresh_ = true;

  Activity activity_ = Activity::running;
  bool exclusive_ = false;
  std::optional<Fault> fault_;
  unsigned fault_handler_ = cortex_m::exception::none;
};

}  // namespace beamsim
