#include "sim/machine/cpu/core.hpp"

#include <algorithm>

#include "peripherals/core/archive.hpp"

namespace beamsim {

using Activity = Exceptions::Activity;

Core::Core(Context& context, Bus& bus, cortex_m::CorePeripherals& peripherals, bool recompile)
    : context_(context),
      bus_(bus),
      scb_(peripherals.scb()),
      code_(bus, context.scheduler, probes_),
      issuer_(state_, bus, probes_),
      exceptions_(context, state_, bus, peripherals, probes_),
      system_(context, state_, bus, exceptions_, peripherals.nvic(), issuer_, probes_),
      recompiler_(state_, bus, code_, context.scheduler, probes_, recompile),
      unicorn_(state_, bus, code_, issuer_, context.scheduler) {
  bus.connect(code_);
}

bool Core::run_until(Cycle limit) {
  limit_ = limit;
  stopped_ = false;
  while (true) {
    if (between_instructions()) {
      context_.scheduler.advance_to(state_.now);
      if (state_.now >= limit_ || system_.exit_code()) return true;
      if (scb_.reset_requested()) return false;
      if (!attend_to_events()) continue;
    }
    execute(false);
    if (stopped_) return true;
  }
}

void Core::step(Cycle limit) {
  limit_ = limit;
  if (between_instructions()) context_.scheduler.advance_to(state_.now);
  while (!system_.exit_code() && (state_.now < limit_ || exceptions_.activity() == Activity::running)) {
    if (!between_instructions() || attend_to_events()) execute(true);
    if (between_instructions()) context_.scheduler.advance_to(state_.now);
    if (exceptions_.activity() == Activity::running || scb_.reset_requested()) return;
  }
}

void Core::stop() {
  limit_ = 0;
  context_.scheduler.alert_cpu();
}

/// Events and exceptions wait for the end of an IT block.
bool Core::between_instructions() const {
  return state_.regs.it == 0 || exceptions_.activity() != Activity::running || system_.exit_code();
}

bool Core::attend_to_events() {
  if (exceptions_.take_pending()) return false;
  Scheduler& scheduler = context_.scheduler;
  if (exceptions_.activity() != Activity::running) {
    scheduler.open_horizon(limit_);
    const Cycle waking = scheduler.horizon();
    if (waking == never) {
      stop();  // Nothing will ever happen again.
    } else {
      probes_.notify(&CpuObserver::slept, std::exchange(state_.now, waking), waking);
    }
    return false;
  }
  const Cycle limit = probes_.tracing() ? std::min(limit_, state_.now + Probes::batch_cycles) : limit_;
  scheduler.open_horizon(std::min(limit, bus_.cover(state_.now)));
  return true;
}

void Core::execute(bool just_one) {
  if (state_.regs.it != 0) bus_.cover(state_.now);
  prepare_engines();
  if (just_one || !recompiler_.active() || !recompiler_.run()) execute_without_recompiler(just_one);
  probes_.deliver();
  state_.accessing = 0;
  state_.regs.r[sp] &= ~3U;
  if (state_.failed_access) {
    system_.fault_on_access(code_.at(state_.regs.r[pc])->instruction,
                            *std::exchange(state_.failed_access, std::nullopt));
  } else if (exceptions_.return_requested() && exceptions_.activity() == Activity::running) {
    exceptions_.return_from_handler();
  }
}

void Core::execute_without_recompiler(bool just_one) {
  probes_.deliver();
  prepare_engines();
  const Registers& regs = state_.regs;
  Site* site = regs.thumb ? code_.at(regs.r[pc]) : nullptr;
  if (site == nullptr) return system_.fault_on_fetch();
  const Issue issue = issuer_.examine(*site, [&](u8 index) { return regs.r[index]; });
  if ((site->breakpoint || issue.watched) && report_probes(issue) && !just_one) return;
  if (!issue.outcome.executed) {
    issuer_.charge(issue);
    issuer_.step_over(issue);
  } else if (issue.obstacle != Obstacle::none) {
    system_.handle(issue);
  } else if (!unicorn_.run(just_one, recompiler_.active() ? jit::is_hot : nullptr)) {
    probes_.deliver();
    system_.fault_on_undefined(code_.at(regs.r[pc])->instruction);
  }
}

bool Core::report_probes(const Issue& issue) {
  const Instruction& in = issue.site->instruction;
  const std::pair place(state_.instructions, in.address);
  if (std::exchange(reported_, place) == place) return false;  // The run is resuming from here.
  if (issue.site->breakpoint) probes_.notify(&CpuObserver::breakpoint_reached, in.address);
  if (issue.watched)
    probes_.notify(&CpuObserver::watchpoint_reached, issue.address, in.bytes(), in.is_store());
  stopped_ = limit_ == 0;
  return stopped_;
}

void Core::prepare_engines() {
  if (code_.has_changes()) forget_changed_code();
  exceptions_.refresh();
  probes_.begin_batch(state_.now);
}

void Core::forget_changed_code() {
  const CodeCache::Changes changes = code_.take_changes();
  unicorn_.forget(changes);
  if (changes.translations) recompiler_.forget_all();
}

u32 Core::executing() const { return state_.accessing != 0 ? state_.accessing : state_.regs.r[pc]; }

void Core::trace_instructions(bool wanted) {
  const bool before = probes_.tracing();
  wanted ? ++probes_.tracers : --probes_.tracers;
  if (probes_.tracing() != before) code_.timing_changed();
}

void Core::set_breakpoint(u32 address, bool wanted) {
  wanted ? void(probes_.breakpoints.insert(address)) : void(probes_.breakpoints.extract(address));
  code_.update_breakpoint(address);
}

void Core::set_watchpoint(const Watchpoint& watchpoint, bool wanted) {
  std::vector<Watchpoint>& all = probes_.watchpoints;
  if (wanted) {
    all.push_back(watchpoint);
  } else if (const auto found = std::ranges::find(all, watchpoint); found != all.end()) {
    all.erase(found);
  }
  code_.timing_changed();
}

void Core::serialize(Archive& archive) {
  archive(state_, exceptions_, system_);
  if (!archive.loading()) return;
  archive.require(state_.now >= context_.now() && archive.is_near(state_.now), "the CPU's time");
  reported_.reset();
  context_.scheduler.alert_cpu();
}

}  // namespace beamsim
