// The passes that observers get while tracing. A step logs nothing until its guards have passed.
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {

void Translator::lay_out_pass() {
  PassLayout& layout = runtime_.probes.log.table->add_layout();
  for (const TraceStep& step : trace_.steps) {
    LoggedInstruction logged{Probes::describe(step.instruction(), step.outcome, step.timing.cycles)};
    if (step.constant) logged.known.data_address = step.likely_address;
    logged.logs_address = step.outcome.data.region != Region::none && !step.constant && !step.uses_bus();
    layout.push_back(logged);
  }
  layout_ = &layout;
}

void Translator::log_entry(PassLog::Tape<LogEntry>& tape, u32 path, Operand value) {
  const Operand cursor = e_.field(tape.cursor);
  e_.move(t2.wide(), cursor);
  e_.move(memory_at(t2, offsetof(LogEntry, path), sizeof(u32)), path);
  e_.move(memory_at(t2, offsetof(LogEntry, value), sizeof(u32)), value);
  e_.apply(Alu::add, t2.wide(), sizeof(LogEntry));
  e_.move(cursor, t2.wide());
}

void Translator::log_for_step(LogEntry::Kind kind, Operand value) {
  PassLog& log = runtime_.probes.log;
  const u32 path = log.table->add_path(*layout_, step_index() + 1, kind);
  log_entry(log.entries, path, value);
  if (kind >= LogEntry::Kind::stack_pointer) log_entry(log.pointers, path, value);
}

/// The cursor of the addresses is moved only on leaving the translation.
void Translator::log_address() {
  if (step_->uses_bus()) {
    load_data_address(t1, 0);
    log_for_step(LogEntry::Kind::device_address, t1);
  } else if ((*layout_)[step_index()].logs_address) {
    load_data_address(t2, 0);
    e_.move(t1.wide(), e_.field(runtime_.probes.log.addresses.cursor));
    e_.move(memory_at(t1, static_cast<i64>(addresses_logged_++ * sizeof(u32)), sizeof(u32)), t2);
  }
}

void Translator::end_pass(unsigned steps, bool by_side_exit) {
  if (!tracing() || steps == 0) return;
  PassLog& log = runtime_.probes.log;
  const TraceStep& step = trace_.steps[steps - 1];
  Outcome outcome = step.outcome;
  outcome.branched ^= by_side_exit;
  const Executed last = Probes::describe(step.instruction(), outcome,
                                         by_side_exit ? step.side_exit_timing.cycles : step.timing.cycles);
  last_path_ = log.table->add_path(*layout_, steps, LogEntry::Kind::pass, &last);
  log_entry(log.entries, last_path_, 1);
  if (const auto bytes = static_cast<i64>((*log.table)[last_path_].addresses * sizeof(u32)); bytes != 0)
    e_.apply(Alu::add, e_.field(log.addresses.cursor), bytes);
}

void Translator::stall(Operand cycles, LogEntry::Kind kind) {
  e_.apply(Alu::add, clock, cycles.wide());
  if (tracing()) log_for_step(kind, cycles.sized(sizeof(u32)));
}

}  // namespace beamsim::jit
