#include "sim/machine/cpu/exceptions.hpp"

#include <fmt/core.h>

#include <cstring>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

using cortex_m::Scb;
namespace exception = cortex_m::exception;

constexpr Cycle reset_cycles = 6;
constexpr Cycle fp_frame_cycles = 17;

constexpr std::array<u8, 7> stacked_registers{0, 1, 2, 3, 12, lr, pc};
constexpr u32 basic_words = 8;
constexpr u32 fp_words = 18;  // s0-s15, FPSCR and a spare.
constexpr u32 stacked_singles = 16;
constexpr u32 padded_frame = 1U << 9;  // In the stacked xPSR.
constexpr u32 fpscr_modes = Scb::FPDSCR.writable();

/// The fields of EXC_RETURN.
constexpr u32 return_base = 0xFFFFFFE1;
constexpr u32 to_process_stack = 4;
constexpr u32 to_thread = 8;
constexpr u32 basic_frame = 16;

unsigned handler_of(const Field& status) {
  if (status.offset == Scb::HFSR.offset) return exception::hard_fault;
  if (status.low < Scb::CFSR["IBUSERR"].low) return exception::mem_manage;
  return status.low < Scb::CFSR["UNDEFINSTR"].low ? exception::bus_fault : exception::usage_fault;
}

}  // namespace

/// Leaving and chaining count from the end of the instruction that returns.
struct Exceptions::Costs {
  Cycle entry;
  Cycle shared_bus;  ///< More, if stacking and fetching the vector cannot overlap.
  Cycle leaving;
  Cycle chaining;
  bool abandons_leaving;  ///< For an exception that arrives while the frame is being popped.
};

const Exceptions::Costs& Exceptions::costs() const {
  static constexpr Costs cortex_m4{12, 3, 9, 5, true};
  static constexpr Costs cortex_m0_plus{15, 0, 9, 6, false};
  return is_armv6m() ? cortex_m0_plus : cortex_m4;
}

Exceptions::Exceptions(Context& context, CpuState& state, Bus& bus, cortex_m::CorePeripherals& peripherals,
                       const Probes& probes)
    : context_(context),
      state_(state),
      bus_(bus),
      nvic_(peripherals.nvic()),
      scb_(peripherals.scb()),
      probes_(probes) {}

void Exceptions::reset(u32 vectors) {
  state_.regs = {};
  state_.regs.r[sp] = bus_.peek(vectors).value_or(0) & ~3U;
  state_.regs.r[lr] = ~0U;
  state_.regs.branch_exchange(bus_.peek(vectors + 4).value_or(0));
  state_.pipeline = {};
  state_.now += reset_cycles;
  // An image that does not start at the foot of flash is entered as a boot loader would enter it.
  if (vectors != bus_.memory().map().flash.base) scb_.value(Scb::VTOR) = vectors;
  activity_ = Activity::running;
  exclusive_ = false;
  fault_.reset();
  probes_.notify(&CpuObserver::system_reset);
}

bool Exceptions::fpu_enabled() const {
  const u32 access = scb_.get(Scb::CPACR["CP10"]);
  return access == 3 || (access == 1 && privileged());
}

void Exceptions::refresh() {
  state_.fpu_ready = fpu_enabled() && scb_.get(Scb::FPCCR["LSPACT"]) == 0 &&
                     (state_.regs.fp_context || scb_.get(Scb::FPCCR["ASPEN"]) == 0);
  state_.traps_unaligned = scb_.get(Scb::CCR["UNALIGN_TRP"]) != 0;
  state_.traps_division = scb_.get(Scb::CCR["DIV_0_TRP"]) != 0;
  bus_.set_privileged(privileged());
}

int Exceptions::execution_priority(bool with_primask) const {
  const Registers& regs = state_.regs;
  int priority = nvic_.active_priority();
  if (regs.basepri != 0) priority = std::min(priority, nvic_.group_of(regs.basepri));
  if (regs.primask && with_primask) priority = std::min(priority, 0);
  return regs.faultmask ? std::min(priority, -1) : priority;
}

unsigned Exceptions::preempting(int priority) const {
  const unsigned number = nvic_.most_urgent();
  return number != exception::none && nvic_.group_of(nvic_.priority(number)) < priority ? number
                                                                                        : exception::none;
}

/// One that arrives while `number` is being entered goes first, but only if it could have pre-empted it.
unsigned Exceptions::or_late_arrival(unsigned number) const {
  const unsigned late = preempting(nvic_.group_of(nvic_.priority(number)));
  return late != exception::none ? late : number;
}

bool Exceptions::wake_and_take() {
  if (activity_ == Activity::locked_up) return false;
  const unsigned number = preempting(execution_priority());
  if (number != exception::none) {
    enter(number);
    return true;
  }
  const bool woken =
      activity_ == Activity::waiting_for_event
          ? nvic_.take_event()
          : preempting(execution_priority(false)) != exception::none;  // PRIMASK does not keep it asleep.
  if (woken) activity_ = Activity::running;
  return false;
}

void Exceptions::spend(Cycle cycles) {
  state_.now += cycles;
  context_.scheduler.advance_to(state_.now);
}

bool Exceptions::store_words(u32 address, std::span<const u32> words) {
  const auto size = static_cast<u32>(words.size_bytes());
  const Region region = bus_.memory().region(address, size);
  if (region == Region::flash) return true;  // The flash interface drops the writes without a bus error.
  if (region != Region::ccm && !is_sram(region)) return false;
  u8* bytes = bus_.memory().bytes_from(address).data();
  if (is_sram(region)) {
    state_.now += bus_.contention(region).wait(state_.now);
    bus_.lock(region, size / 4, state_.now);
    bus_.announce_store(bytes, size, state_.now);
  }
  std::memcpy(bytes, words.data(), size);
  return true;
}

bool Exceptions::store_fp_registers(u32 address) {
  std::array<u32, stacked_singles + 1> words{};
  std::copy_n(state_.regs.s.begin(), stacked_singles, words.begin());
  words.back() = state_.regs.fpscr;
  const bool stored = store_words(address, words);
  state_.now += fp_frame_cycles;
  return stored;
}

bool Exceptions::push_frame() {
  Registers& regs = state_.regs;
  const bool padded = bit(regs.r[sp], 2) && (regs.fp_context || scb_.get(Scb::CCR["STKALIGN"]) != 0);
  regs.r[sp] = (regs.r[sp] & ~3U) - (basic_words + (regs.fp_context ? fp_words : 0) + (padded ? 1 : 0)) * 4;

  std::array<u32, basic_words> frame{};
  for (size_t i = 0; i < stacked_registers.size(); ++i) frame[i] = regs.r[stacked_registers[i]];
  frame.back() = regs.program_status() | nvic_.current() | (padded ? padded_frame : 0);
  if (!store_words(regs.r[sp], frame)) return false;
  if (!regs.fp_context) return true;

  const u32 fp_frame = regs.r[sp] + basic_words * 4;
  if (scb_.get(Scb::FPCCR["LSPEN"]) == 0) return store_fp_registers(fp_frame);
  scb_.value(Scb::FPCAR) = fp_frame;
  scb_.set(Scb::FPCCR["LSPACT"], 1);
  scb_.set(Scb::FPCCR["USER"], privileged() ? 0 : 1);
  scb_.set(Scb::FPCCR["THREAD"], in_handler() ? 0 : 1);
  scb_.set(Scb::FPCCR["HFRDY"], execution_priority() >= 0 ? 1 : 0);
  return true;
}

void Exceptions::enter(unsigned number) {
  if (number == exception::none) return;
  const Registers& regs = state_.regs;
  const u32 exc_return = return_base | (regs.fp_context ? 0 : basic_frame) | (in_handler() ? 0 : to_thread) |
                         (regs.process_stack ? to_process_stack : 0);
  nvic_.set_pending(number);
  if (!push_frame()) {
    const unsigned derived = record_fault(
        Scb::CFSR["STKERR"],
        fmt::format("the stack ran out of memory at {:#010x} on taking an exception", regs.r[sp]));
    if (derived == exception::none) return;
    nvic_.set_pending(derived);
  }
  // SRAM is on the system bus; CCM and the data side of flash are on the D-code bus.
  const bool shared_bus =
      (regs.r[sp] >= MemoryMap::sram_base) == (scb_.value(Scb::VTOR) >= MemoryMap::sram_base);
  spend(costs().entry + (shared_bus ? costs().shared_bus : 0));
  start_handler(or_late_arrival(number), exc_return);
}

void Exceptions::start_handler(unsigned number, u32 exc_return) {
  if (number == exception::none) return;
  Registers& regs = state_.regs;
  const u32 vector = scb_.value(Scb::VTOR) + number * 4;
  const Memory::Window* table = bus_.memory().window(vector);
  if (table == nullptr) {
    record_fault(Scb::HFSR["VECTTBL"],
                 fmt::format("the vector table at {:#010x} is not in memory", scb_.value(Scb::VTOR)));
    activity_ = Activity::locked_up;
    return;
  }
  state_.now += bus_.memory_stall(*table, vector, 4, 1, state_.now);
  u32 handler = 0;
  std::memcpy(&handler, table->at(vector), sizeof handler);

  nvic_.activate(number);
  regs.select_stack(false);
  regs.r[lr] = exc_return;
  regs.branch_exchange(handler);
  regs.it = 0;
  regs.fp_context = false;
  state_.pipeline = {};
  activity_ = Activity::running;
  nvic_.send_event();
  exclusive_ = false;
  probes_.notify(&CpuObserver::exception_entered, number, nvic_.raised_at(number), state_.now);
  // No instruction branched there, so this is no request to return.
  if (return_requested())
    raise(Scb::CFSR["IACCVIOL"],
          fmt::format("exception {} has no handler: its vector is {:#010x}", number, handler));
}

bool Exceptions::tail_chain(u32 exc_return) {
  const unsigned number = preempting(execution_priority());
  if (number == exception::none) return false;
  spend(costs().chaining);
  start_handler(or_late_arrival(number), exc_return);
  return true;
}

void Exceptions::return_from_handler() {
  Registers& regs = state_.regs;
  const u32 exc_return = regs.r[pc] | (regs.thumb ? 1 : 0);
  const unsigned number = nvic_.current();
  const bool was_active = number < exception::limit && nvic_.active().has(number);
  spend(0);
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
    return fail_return(
        Scb::CFSR["INVPC"],
        fmt::format("a handler returned to {:#010x}, which is no valid EXC_RETURN here", exc_return),
        exc_return);
  }

  // An exception that is pending takes over the frame.
  const Cycle popped = state_.now + costs().leaving;
  while (!tail_chain(exc_return)) {
    if (!costs().abandons_leaving) spend(costs().leaving);
    if (state_.now >= popped) return pop_frame(exc_return);
    context_.scheduler.open_horizon(popped);
    spend(std::max(context_.scheduler.horizon(), state_.now) - state_.now);
  }
}

void Exceptions::pop_frame(u32 exc_return) {
  Registers& regs = state_.regs;
  const bool thread = (exc_return & to_thread) != 0;
  const bool process = (exc_return & to_process_stack) != 0;
  const bool with_fp = (exc_return & basic_frame) == 0;
  const u32 address = regs.stack_pointer(process) & ~3U;
  const u32 size = (basic_words + (with_fp ? fp_words : 0)) * 4;
  const std::span<u8> bytes = bus_.memory().bytes_from(address);
  if (bytes.size() < size) {
    return fail_return(
        Scb::CFSR["UNSTKERR"],
        fmt::format("a handler returned with its stack at {:#010x}, where there is no memory", address),
        exc_return);
  }
  std::array<u32, basic_words + fp_words> frame;
  std::memcpy(frame.data(), bytes.data(), size);
  const u32 xpsr = frame[basic_words - 1];
  const unsigned resumed = bits(xpsr, 8, 0);
  if (thread != (resumed == exception::none)) {
    return fail_return(Scb::CFSR["INVPC"], "a handler returned to a damaged stack frame", exc_return);
  }
  if (const Region region = bus_.memory().window(address)->region; is_sram(region)) {
    state_.now += bus_.contention(region).wait(state_.now);
    bus_.lock(region, size / 4, state_.now);
  }

  // If the lazy save never happened, the FP registers were never touched.
  if (with_fp && scb_.get(Scb::FPCCR["LSPACT"]) == 0) {
    std::copy_n(frame.begin() + basic_words, stacked_singles, regs.s.begin());
    regs.fpscr = frame[basic_words + stacked_singles] & Registers::fpscr_bits;
    state_.now += fp_frame_cycles;
  }
  if (with_fp) scb_.set(Scb::FPCCR["LSPACT"], 0);
  regs.fp_context = with_fp;
  regs.select_stack(process);
  const bool padded = (xpsr & padded_frame) != 0 && (with_fp || scb_.get(Scb::CCR["STKALIGN"]) != 0);
  regs.r[sp] = (address + size) | (padded ? 4 : 0);
  for (size_t i = 0; i < stacked_registers.size(); ++i) regs.r[stacked_registers[i]] = frame[i];
  regs.r[pc] &= ~1U;
  regs.set_program_status(is_armv6m() ? xpsr & Registers::armv6m_status_bits : xpsr);
  nvic_.set_current(resumed);
  state_.pipeline = {};
  nvic_.send_event();
  exclusive_ = false;
  if (thread && scb_.get(Scb::SCR["SLEEPONEXIT"]) != 0) wait_for_interrupt();
}

void Exceptions::fail_return(const Field& status, std::string cause, u32 exc_return) {
  const unsigned number = record_fault(status, std::move(cause));
  nvic_.set_pending(number, number != exception::none);
  spend(costs().chaining);
  start_handler(number, exc_return);
}

unsigned Exceptions::escalate(unsigned number) {
  const int running = execution_priority();
  if (nvic_.enabled().has(number) && nvic_.group_of(nvic_.priority(number)) < running) return number;
  if (running < 0) {
    activity_ = Activity::locked_up;
    return exception::none;
  }
  scb_.set(Scb::HFSR["FORCED"], 1);
  return exception::hard_fault;
}

unsigned Exceptions::record_fault(const Field& status, std::string cause) {
  spend(0);
  scb_.set(status, 1);
  state_.pipeline = {};
  const unsigned number = escalate(handler_of(status));
  // The first fault is the one to explain; those that follow are its consequences.
  if (!fault_) {
    fault_ = Fault{std::move(cause), state_.regs.r[pc], state_.regs.r[lr], state_.now};
    fault_handler_ = number;
  }
  return number;
}

void Exceptions::raise(const Field& status, std::string cause) {
  enter(record_fault(status, std::move(cause)));
}

void Exceptions::raise_bus_error(u32 address, std::string cause) {
  scb_.value(Scb::BFAR) = address;
  scb_.set(Scb::CFSR["BFARVALID"], 1);
  raise(Scb::CFSR["PRECISERR"], std::move(cause));
}

void Exceptions::raise_breakpoint() {
  scb_.set(Scb::DFSR["BKPT"], 1);
  raise(Scb::HFSR["DEBUGEVT"], "a breakpoint instruction, with no debugger to take it");
}

void Exceptions::call_supervisor() {
  spend(0);
  if (escalate(exception::sv_call) == exception::sv_call) return enter(exception::sv_call);
  raise(Scb::HFSR["FORCED"], "SVC while its exception is masked or outranked");
}

void Exceptions::prepare_fpu() {
  if (!fpu_enabled())
    return raise(Scb::CFSR["NOCP"],
                 "a floating-point instruction while the FPU is off (enable it in SCB->CPACR)");
  Registers& regs = state_.regs;
  if (scb_.get(Scb::FPCCR["LSPACT"]) != 0) {
    scb_.set(Scb::FPCCR["LSPACT"], 0);
    const u32 address = scb_.value(Scb::FPCAR);
    if (!store_fp_registers(address)) {
      return raise(Scb::CFSR["LSPERR"],
                   fmt::format("the FP registers could not be saved at {:#010x}", address));
    }
  }
  if (regs.fp_context || scb_.get(Scb::FPCCR["ASPEN"]) == 0) return;
  regs.fp_context = true;
  regs.fpscr = merge_bits(regs.fpscr, scb_.value(Scb::FPDSCR), fpscr_modes);
}

void Exceptions::serialize(Archive& archive) {
  archive(activity_, exclusive_, fault_, fault_handler_);
  archive.require(!is_armv6m() || !(state_.regs.fp_context || fpu_enabled() || state_.regs.it != 0),
                  "the state of a Cortex-M0+");
}

}  // namespace beamsim
