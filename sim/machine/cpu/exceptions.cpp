// Priorities, sleep, and the entry to and return from handlers.
#include "sim/machine/cpu/exceptions.hpp"

#include <algorithm>
#include <cstring>

#include "peripherals/core/archive.hpp"

namespace beamsim {
using cortex_m::Scb;
namespace exception = cortex_m::exception;

Exceptions::Costs Exceptions::costs_of(Processor processor) {
  constexpr Costs cortex_m4{3, 9, 2, 9, 6, true};
  constexpr Costs cortex_m0_plus{0, 15, 0, 9, 6, false};
  return processor == Processor::cortex_m0_plus ? cortex_m0_plus : cortex_m4;
}

Exceptions::Exceptions(Context& context, CpuState& state, Bus& bus, cortex_m::CorePeripherals& peripherals,
                       const Probes& probes)
    : context_(context),
      state_(state),
      bus_(bus),
      nvic_(peripherals.nvic()),
      scb_(peripherals.scb()),
      mpu_(peripherals.mpu()),
      fpu_interrupt_(peripherals.fpu_interrupt()),
      probes_(probes),
      costs_(costs_of(bus.processor())) {
  peripherals.on_control_written = [this] { invalidate(); };
  scb_.masking_priority = [this] { return masking_priority(); };
}

void Exceptions::reset(u32 vectors) {
  constexpr Cycle reset_cycles = 6;
  state_.regs = {};
  state_.regs.r[sp] = bus_.peek(vectors).value_or(0) & ~3U;
  state_.regs.r[lr] = ~0U;
  state_.regs.branch_exchange(bus_.peek(vectors + 4).value_or(0));
  state_.pipeline = {};
  state_.now += reset_cycles;
  // An image that does not start at the beginning of flash is entered as a boot loader would enter it.
  if (vectors != bus_.memory().map().flash.base) scb_.value(Scb::VTOR) = vectors;
  activity_ = Activity::running;
  exclusive_ = false;
  fault_.reset();
  invalidate();
  probes_.notify(&CpuObserver::system_reset);
}

void Exceptions::refresh() {
  needs_refresh_ = false;
  state_.fpu_ready = fpu_enabled() && scb_.get(Scb::FPCCR["LSPACT"]) == 0 &&
                     (state_.regs.fp_context || scb_.get(Scb::FPCCR["ASPEN"]) == 0);
  state_.traps_unaligned = scb_.get(Scb::CCR["UNALIGN_TRP"]) != 0;
  state_.traps_division = scb_.get(Scb::CCR["DIV_0_TRP"]) != 0;
  bus_.set_privileged(privileged());
  if (state_.protection.in_use() || mpu_.enabled()) state_.protection.update(mpu_mode(privileged()));
  if (fpu_interrupt_) nvic_.set_line(*fpu_interrupt_, (state_.regs.fpscr & Registers::fpscr_interrupts) != 0);
}

int Exceptions::masking_priority() const {
  const Registers& regs = state_.regs;
  if (regs.faultmask) return -1;
  return regs.basepri != 0 ? nvic_.group_of(regs.basepri) : cortex_m::Nvic::thread_priority;
}

int Exceptions::execution_priority(bool with_primask) const {
  const int priority = std::min(nvic_.active_priority(), masking_priority());
  return state_.regs.primask && with_primask ? std::min(priority, 0) : priority;
}

bool Exceptions::outranks_running(unsigned number) const {
  return nvic_.group_of(nvic_.priority(number)) < execution_priority();
}

unsigned Exceptions::preempting(int priority) const {
  const unsigned number = nvic_.most_urgent();
  if (number == exception::none) return exception::none;
  return nvic_.group_of(nvic_.priority(number)) < priority ? number : exception::none;
}

/// An exception that arrives while `number` is being entered goes first, if it could have pre-empted it.
unsigned Exceptions::or_late_arrival(unsigned number) const {
  const unsigned late = preempting(nvic_.group_of(nvic_.priority(number)));
  return late != exception::none ? late : number;
}

void Exceptions::wake_if_signalled() {
  if (activity_ == Activity::running || activity_ == Activity::locked_up) return;
  // An interrupt that only PRIMASK holds back still ends a WFI.
  const bool woken = activity_ == Activity::waiting_for_event
                         ? nvic_.take_event()
                         : preempting(execution_priority(false)) != exception::none;
  if (woken) activity_ = Activity::running;
}

void Exceptions::enter(unsigned number) {
  if (number == exception::none) return;
  const Registers& regs = state_.regs;
  const u32 exc_return = return_base | (regs.fp_context ? 0 : basic_frame) | (in_handler() ? 0 : to_thread) |
                         (regs.process_stack ? to_process_stack : 0);
  if (!nvic_.pending().has(number)) {  // A fault or an SVC, during whose recognition nothing runs.
    nvic_.set_pending(number);
    advance_time(costs_.recognition);
  }
  const Cycle began = state_.now;
  if (!push_frame()) return;
  const bool shared_bus =
      on_system_bus(scb_.value(Scb::VTOR)) && on_system_bus(bus_.memory().timed_address(regs.r[sp]));
  advance_time(costs_.entry + (shared_bus ? costs_.shared_bus : 0));
  start_handler(or_late_arrival(number), exc_return, began);
}

/// With no wait states, the fetches of the vector and of the code take as long as a tail-chain. They run
/// beside the transfer of the frame, which hides some of any wait.
inline void Exceptions::fill_queue(Cycle time, Cycle system_bus_cycles) {
  if (is_armv6m()) {
    state_.pipeline = {};
    return;
  }
  const u32 code = bus_.memory().timed_address(state_.regs.r[pc]);
  state_.pipeline = Pipeline::after_exception(code);
  if (bus_.memory().is_flash(code)) time += bus_.accelerator().fetch({FlashAccelerator::line_of(code)}, time);
  state_.now = std::max(state_.now, time + 1) + (on_system_bus(code) ? system_bus_cycles : 0);
}

void Exceptions::start_handler(unsigned number, u32 exc_return, Cycle began) {
  if (number == exception::none) return;
  Registers& regs = state_.regs;
  const u32 vector = scb_.value(Scb::VTOR) + number * 4;
  const Memory::Window* table = bus_.memory().window(vector);
  if (table == nullptr) return fail_vector_fetch();
  if (is_sram(table->region)) bus_.catch_up_dma();
  u32 handler = 0;
  std::memcpy(&handler, table->at(vector), sizeof handler);

  nvic_.activate(number);
  needs_refresh_ |= mode_matters();
  regs.select_stack(false);
  regs.r[lr] = exc_return;
  regs.branch_exchange(handler);
  regs.it = 0;
  regs.continuation = 0;
  regs.fp_context = false;

  // A Cortex-M4 fetches a vector in flash like an instruction.
  Cycle time = began + costs_.tail_chain - 2;
  if (table->region == Region::flash && !is_armv6m()) {
    time += bus_.accelerator().fetch({FlashAccelerator::line_of(vector)}, time);
  } else {
    state_.now += bus_.memory_stall(*table, vector, 4, 1, state_.now);
  }
  constexpr Cycle handler_on_system_bus = 6;
  fill_queue(time + 1, handler_on_system_bus);

  activity_ = Activity::running;
  nvic_.send_event();
  exclusive_ = false;
  probes_.notify(&CpuObserver::exception_entered, number, nvic_.raised_at(number), state_.now);
  // A vector that looks like EXC_RETURN is a fault, because only a branch instruction can ask to return.
  if (return_requested()) fault_on_missing_handler(number, handler);
}

void Exceptions::resume(Cycle began) {
  constexpr Cycle return_to_system_bus = 3;
  fill_queue(began + costs_.tail_chain - 1, return_to_system_bus);
  nvic_.send_event();
  exclusive_ = false;
}

void Exceptions::tail_chain(unsigned number, u32 exc_return, Cycle began) {
  wait_until(began + costs_.tail_chain);
  start_handler(or_late_arrival(number), exc_return, began);
}

void Exceptions::return_from_handler() {
  Registers& regs = state_.regs;
  const u32 exc_return = regs.r[pc] | (regs.thumb ? 1 : 0);
  const unsigned number = nvic_.current();
  const bool was_active = number < exception::limit && nvic_.active().has(number);
  advance_time(0);
  if (was_active) {
    nvic_.deactivate(number);
    probes_.notify(&CpuObserver::exception_returned, number, state_.now);
  }
  if (number != exception::nmi) regs.faultmask = false;
  if (number == fault_handler_) fault_.reset();

  const bool thread = (exc_return & to_thread) != 0;
  const u32 choices = to_thread | to_process_stack | (is_armv6m() ? 0 : basic_frame);
  const bool well_formed = (exc_return | choices) == (return_base | basic_frame | choices) &&
                           (thread || (exc_return & to_process_stack) == 0);
  const bool nesting_fits =
      thread == nvic_.active().empty() || (thread && scb_.get(Scb::CCR["NONBASETHRDENA"]) != 0);
  if (!was_active || !well_formed || !nesting_fits) {
    return fail_return(Scb::CFSR["INVPC"],
                       "a handler returned to {:#010x}, which is no valid EXC_RETURN here", exc_return,
                       exc_return);
  }

  // An exception that is pending, or becomes so in time, takes over the frame instead.
  const Cycle began = state_.now - state_.refill;
  const Cycle popped = began + costs_.exit;
  while (true) {
    const unsigned next = preempting();
    if (due_at(next) <= popped) return tail_chain(next, exc_return, std::max(began, due_at(next)));
    if (!costs_.preempts_pop || context_.scheduler.next_due() > popped) wait_until(popped);
    if (state_.now >= popped) return pop_frame(exc_return, began);
    context_.scheduler.open_horizon(popped);
    wait_until(context_.scheduler.horizon());
  }
}

void Exceptions::serialize(Archive& archive) {
  archive(activity_, exclusive_, fault_, fault_handler_);
  const Registers& regs = state_.regs;
  archive.require(
      !is_armv6m() || !(regs.fp_context || fpu_enabled() || regs.it != 0 || regs.continuation != 0),
      "the state of a Cortex-M0+");
}

}  // namespace beamsim
