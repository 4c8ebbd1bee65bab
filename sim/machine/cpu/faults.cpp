// Faults and SVC, and their escalation to HardFault or to lock-up.
#include <fmt/core.h>

#include <utility>

#include "sim/machine/cpu/exceptions.hpp"

namespace beamsim {
namespace {

using cortex_m::Scb;
namespace exception = cortex_m::exception;

/// The exception that a bit of HFSR or CFSR belongs to.
unsigned handler_of(const Field& status) {
  if (status.offset == Scb::HFSR.offset) return exception::hard_fault;
  if (status.low < Scb::CFSR["IBUSERR"].low) return exception::mem_manage;
  return status.low < Scb::CFSR["UNDEFINSTR"].low ? exception::bus_fault : exception::usage_fault;
}

}  // namespace

unsigned Exceptions::escalate(unsigned number) {
  if (can_take(number)) return number;
  if (execution_priority() < 0) {
    activity_ = Activity::locked_up;
    return exception::none;
  }
  scb_.set(Scb::HFSR["FORCED"], 1);
  return exception::hard_fault;
}

unsigned Exceptions::record_fault(const Field& status, std::string cause) {
  advance_time(0);
  scb_.set(status, 1);
  state_.pipeline = {};
  const unsigned number = escalate(handler_of(status));
  // Only the first fault is kept for the user, because those that follow are its consequences.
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

std::string Exceptions::why_refused(u32 address) const {
  const std::optional<unsigned> region = mpu_.region_at(address);
  return region ? fmt::format("which MPU region {} forbids", *region) : "which is in no MPU region";
}

std::string Exceptions::describe(const Field& status, const char* cause, u32 value) const {
  const std::string text = fmt::format(fmt::runtime(cause), value);
  return handler_of(status) == exception::mem_manage ? text + ", " + why_refused(value) : text;
}

bool Exceptions::fail_push(const Field& status, const char* cause, u32 value) {
  const unsigned derived = record_fault(status, describe(status, cause, value));
  if (derived != exception::none) nvic_.set_pending(derived);
  return derived != exception::none;
}

void Exceptions::fail_return(const Field& status, const char* cause, u32 value, u32 exc_return) {
  const unsigned number = record_fault(status, describe(status, cause, value));
  nvic_.set_pending(number, number != exception::none);
  const Cycle began = state_.now;
  advance_time(costs_.tail_chain);
  start_handler(number, exc_return, began);
}

void Exceptions::fail_vector_fetch() {
  record_fault(Scb::HFSR["VECTTBL"],
               fmt::format("the vector table at {:#010x} is not in memory", scb_.value(Scb::VTOR)));
  activity_ = Activity::locked_up;
}

void Exceptions::fault_on_missing_handler(unsigned number, u32 vector) {
  raise(Scb::CFSR["IACCVIOL"],
        fmt::format("exception {} has no handler: its vector is {:#010x}", number, vector));
}

void Exceptions::raise_protection_error(u32 address, std::string_view access) {
  scb_.value(Scb::MMFAR) = address;
  scb_.set(Scb::CFSR["MMARVALID"], 1);
  raise(Scb::CFSR["DACCVIOL"], fmt::format("{}, {}", access, why_refused(address)));
}

/// Whether DebugMonitor would take a debug event now.
bool Exceptions::has_monitor() const {
  return !is_armv6m() && scb_.get(Scb::DEMCR["MON_EN"]) != 0 && outranks_running(exception::debug_monitor);
}

void Exceptions::raise_breakpoint() {
  scb_.set(Scb::DFSR["BKPT"], 1);
  if (has_monitor()) {
    advance_time(0);
    return enter(exception::debug_monitor);
  }
  raise(Scb::HFSR["DEBUGEVT"], "a breakpoint instruction, with no debugger to take it");
}

void Exceptions::call_supervisor() {
  advance_time(0);
  if (escalate(exception::sv_call) == exception::sv_call) return enter(exception::sv_call);
  raise(Scb::HFSR["FORCED"], "SVC while its exception is masked or outranked");
}

}  // namespace beamsim
