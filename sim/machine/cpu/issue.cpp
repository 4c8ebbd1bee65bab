#include "sim/machine/cpu/issue.hpp"

namespace beamsim {

bool Issuer::is_protected(const Instruction& in, u32 address) const {
  Protection& protection = state_.protection;
  if (in.unprivileged)
    return protection.first_refused(Protection::use_by(in), address, in.bytes(), true).has_value();
  return !protection.allows(Protection::use_by(in), address, in.bytes());
}

void Issuer::resolve_address(Issue& issue, u32 address) const {
  const Instruction& in = issue.cached->instruction;
  const Access access = Access::of(in, address, bus_.memory());
  issue.outcome.data = access;
  issue.address = address;

  const AddressRange bytes{address, in.bytes()};
  issue.watched = probes_.watches(false, bytes, in.is_store()) || probes_.watches(true, bytes, in.is_store());
  // Transfers of registers are never split, which leaves them to the engines.
  if (has_registers(access.region) && state_.regs.continuation == 0) issue.slow_path = SlowPathReason::none;
  if (access.misalignment != 0 && (!in.may_be_unaligned() || state_.traps_unaligned)) {
    issue.slow_path = SlowPathReason::unaligned;
  } else if (state_.protection.in_use() && is_protected(in, address)) {
    issue.slow_path = SlowPathReason::protected_data;
  } else if (access.region == Region::none) {
    issue.slow_path = SlowPathReason::no_memory;
  } else if (access.region == Region::flash && in.is_store()) {
    issue.slow_path = SlowPathReason::flash_store;
  } else if (in.unprivileged && access.is_private) {
    issue.slow_path = SlowPathReason::system;
  } else {
    issue.outcome.data.region = bus_.memory().timed_region(address);
  }
}

Cycle Issuer::charge(const Issue& issue) {
  const Instruction& in = issue.cached->instruction;
  const StepCost& step = issue.cached->advance(state_.pipeline, issue.outcome);
  Cycle now = state_.now;
  state_.access_pc = in.address;
  state_.refill = step.refill;
  if (issue.cached->runs == 0 && issue.outcome.executed)
    probes_.notify(&CpuObserver::first_executed, in.address);
  if (probes_.checks_frame(in) && issue.outcome.executed && !state_.regs.process_stack &&
      probes_.stack_limit.beyond.holds(issue.sp - in.imm)) {
    probes_.notify(&CpuObserver::frame_passed_stack_limit, in.address);
  }
  issue.cached->update_profile(issue.outcome, issue.address);
  for (unsigned i = 0; i < step.lines.size(); ++i) {
    if (const auto& line = step.lines[i]) now += bus_.accelerator().fetch(*line, now + i);
  }
  if (step.fetch_contends) now += bus_.contention(issue.outcome.code).wait(now);
  if (step.unused_line) now += bus_.accelerator().fetch(*step.unused_line, now + step.cycles - 1);
  const Cycle fetched = now;
  const Region region = issue.outcome.data.region;
  if (region != Region::none && !has_registers(region) && issue.slow_path != SlowPathReason::flash_store) {
    const Memory::Window& window = *bus_.memory().window(issue.address);
    const u32 timed = bus_.memory().timed_address(issue.address);
    if (step.data_contends)
      now +=
          bus_.memory_stall(*bus_.memory().window(timed), timed, in.bytes(), in.count, now + step.access_at);
    if (in.locks_bus() && is_sram(region)) bus_.lock(region, in.count, now + step.access_at);
    if (in.is_store() && is_sram(window.region))
      bus_.before_store(window.at(issue.address), in.bytes(), now + step.access_at);
  }
  if (probes_.tracing()) {
    Executed& record = *probes_.cursor++;
    record = Probes::describe(in, issue.outcome, step.cycles + issue.extra_cycles);
    record.data_address = issue.address;
    record.fetch_stall = static_cast<u32>(fetched - state_.now);
    record.data_stall = static_cast<u32>(now - fetched);
    record.sp = issue.sp;
  }
  state_.now = now + step.cycles + issue.extra_cycles;
  return now + step.access_at;
}

void Issuer::stall(Cycle cycles) {
  state_.now += cycles;
  if (probes_.tracing()) probes_.cursor[-1].data_stall += static_cast<u32>(cycles);
}

void Issuer::cut_short(Cycle time, u32 bytes) {
  if (probes_.tracing()) {
    Executed& record = probes_.cursor[-1];
    record.cycles -= static_cast<u8>(state_.now - time);
    record.data_size = static_cast<u8>(bytes);
    if (record.kind == Executed::Kind::branch) record.kind = Executed::Kind::load;
    if (bytes == 0) record.kind = Executed::Kind::plain;
  }
  state_.now = time;
  state_.pipeline = {};
  ++state_.instructions;
}

void Issuer::advance_pc(const Issue& issue) {
  const Instruction& in = issue.cached->instruction;
  Registers& regs = state_.regs;
  regs.r[pc] = in.next();
  regs.it = in.op == Op::it && issue.outcome.executed ? static_cast<u8>(in.imm) : advance_it(regs.it);
  regs.continuation = 0;
  ++state_.instructions;
}

}  // namespace beamsim
