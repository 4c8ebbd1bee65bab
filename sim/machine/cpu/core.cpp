#include "sim/machine/cpu/core.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {

using Activity = Exceptions::Activity;

Core::Core(Context& context, Bus& bus, cortex_m::CorePeripherals& peripherals, bool recompile)
    : context_(context),
      bus_(bus),
      scb_(peripherals.scb()),
      state_(peripherals.mpu()),
      code_(bus, context.scheduler, probes_),
      issuer_(state_, bus, context.scheduler, probes_),
      exceptions_(context, state_, bus, peripherals, probes_),
      system_(context, state_, bus, exceptions_, peripherals.nvic(), issuer_, probes_),
      recompiler_(context, state_, bus, code_, probes_, recompile),
      unicorn_(state_, bus, code_, issuer_, context.scheduler) {
  bus.connect(code_);
  bus.bridged_writes().connect(state_.access_pc);
}

inline bool Core::service_events() {
  if (exceptions_.needs_refresh() || code_.has_changes()) prepare_engines();
  const Cycle due = exceptions_.due_at();
  if (due <= state_.now) {
    recompiler_.abandon_pause();
    exceptions_.take_pending();
    return false;
  }
  Cycle limit = std::min(limit_, due);
  if (exceptions_.activity() != Activity::running && due == never) exceptions_.wake_if_signalled();
  if (exceptions_.activity() != Activity::running) {
    sleep(limit);
    return false;
  }
  if (probes_.tracing()) {
    limit = std::min(limit, state_.now + probes_.batch_length());
    probes_.begin_batch(state_.now);
  }
  context_.scheduler.open_horizon(std::min(limit, bus_.cover(state_.now)));
  return true;
}

[[gnu::noinline]] void Core::sleep(Cycle limit) {
  context_.scheduler.open_horizon(limit);
  const Cycle waking = context_.scheduler.horizon();
  if (waking == never) return stop();  // Nothing will ever happen again.
  const Cycle asleep = std::exchange(state_.now, waking);
  probes_.notify(&CpuObserver::slept, asleep, waking);
}

[[gnu::always_inline]] inline void Core::execute(bool single_step) {
  const bool recompiled = !single_step && recompiler_.run();
  if (!recompiled) execute_without_recompiler(single_step);
  probes_.deliver();
  state_.access_pc = 0;
  state_.regs.r[sp] &= ~3U;
  if (state_.failed_access) {
    fault_on_failed_access();
  } else if (exceptions_.return_requested() && exceptions_.activity() == Activity::running) {
    exceptions_.return_from_handler();
  }
}

bool Core::run_until(Cycle limit) {
  limit_ = limit;
  stopped_ = false;
  while (true) {
    context_.scheduler.advance_to(state_.now);
    const bool has_ended = state_.now >= limit_ || system_.exit_code();
    if (has_ended || scb_.reset_requested()) {
      bus_.catch_up_dma();
      return has_ended;
    }
    bus_.let_dma_lag();
    if (!service_events()) continue;
    execute(false);
    if (stopped_) return true;
  }
}

void Core::step(Cycle limit) {
  limit_ = limit;
  context_.scheduler.advance_to(state_.now);
  while (!system_.exit_code() && (state_.now < limit_ || exceptions_.activity() == Activity::running)) {
    if (service_events()) execute(true);
    context_.scheduler.advance_to(state_.now);
    if (exceptions_.activity() == Activity::running || scb_.reset_requested()) return;
  }
}

void Core::stop() {
  limit_ = 0;
  context_.scheduler.alert_cpu();
}

void Core::fault_on_failed_access() {
  const u32 address = std::exchange(state_.failed_access, std::nullopt).value_or(0);
  system_.fault_on_access(code_.at(state_.regs.r[pc])->instruction, address);
}

[[gnu::noinline]] void Core::execute_without_recompiler(bool single_step) {
  if (bus_.lagging != nullptr) {
    context_.scheduler.advance_to(state_.now);
    bus_.catch_up_dma();
  }
  probes_.deliver();
  prepare_engines();
  probes_.begin_batch(state_.now);
  exceptions_.invalidate();  // What runs here may change any control.
  const Registers& regs = state_.regs;
  CachedInstruction* cached = regs.thumb ? code_.at(regs.r[pc]) : nullptr;
  if (cached == nullptr) return system_.fault_on_fetch();
  if (regs.continuation != 0) cached = system_.remainder_of(*cached);
  if (cached == nullptr) return;
  const Issue issue = issuer_.examine(*cached, [&](u8 index) { return regs.r[index]; });
  if (is_breakpoint(*cached) || issue.watched) {
    const bool stops = report_probes(issue);
    if (stops && !single_step) return;
  }
  if (!issue.outcome.executed) {
    issuer_.charge(issue);
    issuer_.advance_pc(issue);
  } else if (issue.slow_path != SlowPathReason::none) {
    system_.handle(issue);
  } else if (!unicorn_.run(single_step, recompiler_.active() ? jit::is_hot : nullptr)) {
    probes_.deliver();
    system_.fault_on_undefined(code_.at(regs.r[pc])->instruction);
  }
}

bool Core::is_breakpoint(const CachedInstruction& cached) const {
  return cached.breakpoint || (cached.instruction.halts_for_debugger() && exceptions_.has_debugger());
}

bool Core::report_probes(const Issue& issue) {
  const Instruction& in = issue.cached->instruction;
  const std::pair place(state_.instructions, in.address);
  if (reported_ == place) return false;
  reported_ = place;
  if (is_breakpoint(*issue.cached)) probes_.notify(&CpuObserver::breakpoint_reached, in.address);
  if (issue.watched) {
    probes_.access = {in.address, issue.address, in.bytes(), in.is_store(), state_.now, state_.instructions};
    probes_.report_access();
    if (probes_.watches(false, {issue.address, in.bytes()}, in.is_store()))
      probes_.notify(&CpuObserver::watchpoint_reached, issue.address, in.bytes(), in.is_store());
  }
  stopped_ = limit_ == 0;
  return stopped_;
}

[[gnu::noinline]] void Core::prepare_engines() {
  recompiler_.abandon_pause();
  if (code_.has_changes()) {
    const CodeCache::Changes changes = code_.take_changes();
    unicorn_.invalidate(changes);
    if (changes.translations) recompiler_.invalidate_all();
    recompiler_.follow_tracing();
  }
  const bool was_protected = state_.protection.in_use();
  exceptions_.refresh();
  if (state_.protection.in_use() != was_protected) recompiler_.invalidate_all();
}

u32 Core::executing() const { return state_.access_pc != 0 ? state_.access_pc : state_.regs.r[pc]; }

void Core::trace_instructions(bool wanted) {
  const bool before = probes_.tracing();
  probes_.trace(wanted);
  if (probes_.tracing() != before) code_.alert_core();
}

void Core::add_breakpoint(u32 address) {
  probes_.breakpoints.insert(address);
  code_.update_breakpoint(address);
}

void Core::remove_breakpoint(u32 address) {
  probes_.breakpoints.extract(address);  // Removes one, as several observers may have set the same.
  code_.update_breakpoint(address);
}

void Core::add_watchpoint(const Watchpoint& watchpoint) {
  probes_.watchpoints.push_back(watchpoint);
  code_.timing_changed();
}

void Core::remove_watchpoint(const Watchpoint& watchpoint) {
  std::vector<Watchpoint>& all = probes_.watchpoints;
  if (const auto found = std::ranges::find(all, watchpoint); found != all.end()) all.erase(found);
  code_.timing_changed();
}

void Core::watch_stack_frames(StackLimit limit) {
  probes_.stack_limit = limit;
  code_.timing_changed();
}

void Core::serialize(Archive& archive) {
  archive(state_, exceptions_, system_);
  if (!archive.loading()) return;
  archive.require(state_.now >= context_.now() && archive.is_near(state_.now), "the CPU's time");
  reported_.reset();
  probes_.forget_reported_access();
  exceptions_.invalidate();
  context_.scheduler.alert_cpu();
}

}  // namespace beamsim
