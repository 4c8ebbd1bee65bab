#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

u64 skip_wait_loop(Runtime& runtime, u32 /*unused*/, Cycle time, const WaitLoop* loop) {
  const WaitLoop::Skipped skipped = loop->skip(time, runtime.scheduler.horizon());
  runtime.state.instructions += skipped.instructions;
  runtime.statistics.skipped += skipped.instructions;
  return skipped.cycles;
}

u64 decide_slots(Runtime& runtime, u32 /*unused*/, Cycle /*unused*/, u32 /*unused*/) {
  runtime.bus.decide_slots();
  return 0;
}

}  // namespace

Translation Translator::emit(const u8* address) {
  if (trace_.fork != nullptr) counts_ = trace_.fork->counts;
  if (tracing()) lay_out_pass();
  for (const TraceStep& step : trace_.steps) {
    step_ = &step;
    here_ = step.at;
    translate_step();
    follow_comparison();
    counts_.cycles += step.timing.cycles;
    ++counts_.instructions;
  }
  finish();
  // A cold path may add more of them.
  for (; !cold_paths_.empty(); cold_paths_.pop_front()) cold_paths_.front()();
  for (const auto& [noted, label] : addresses_) *noted = address + e_.offset_of(label);
  return {address, address + e_.offset_of(past_check_)};
}

Operand Translator::value(u8 guest, Operand scratch) {
  const Operand reg = result_register(guest, scratch);
  e_.move(reg, home(guest));
  return reg;
}

void Translator::translate_step() {
  if (step_->lookahead) check_horizon(*step_->lookahead);
  if (step_ == &trace_.steps.front()) e_.bind(past_check_);
  if (step_->checks_code) guard_protection(Protection::Use::execute);
  if (step_->condition != always && !in().is_conditional_branch()) {
    Position other = here_;
    other.known_condition = step_->condition ^ 1;
    leave_if(opposite(test(step_->condition)), {Exit::Kind::direct, trace_.mode, other}, nullptr);
    here_.known_condition = step_->condition;
  }
  if (step_->outcome.executed) prepare();
  if (target().watched) report_access();
  fetch();
  if (!step_->outcome.executed) return;
  execute();
  if (in().may_misalign_sp()) e_.apply(Alu::and_, home(sp), ~3U);
  if (tracing() && bit(in().writes, sp)) log_for_step(LogEntry::Kind::stack_pointer, value(sp, t1));
}

void Translator::jump_near_horizon(unsigned lookahead, Label label) {
  const bool at_once = counts_.cycles + lookahead == 0;
  if (!at_once) e_.load_address(t1.wide(), time(lookahead));
  e_.branch(at_once ? clock : t1.wide(), hs, e_.field(runtime_.scheduler.horizon()), label);
}

void Translator::check_horizon(unsigned lookahead) {
  if (trace_.mode != BlockMode::trace) return pause_at_horizon();
  Position resume = here_;
  resume.known_condition = always;
  jump_near_horizon(lookahead, exit_label({Exit::Kind::direct, BlockMode::stepwise, resume}));
}

void Translator::pause_at_horizon() {
  const Label resume = e_.new_label();
  jump_near_horizon(0, cold_path([=, this] {
                      const Exit exit{.kind = Exit::Kind::horizon, .to = here_, .counts = counts_};
                      flush_counts();
                      Exit& kept = emit_exit(exit);
                      // What has been logged or posted is delivered at the stop, and cannot be taken back.
                      if (trace_.mode == BlockMode::stepwise && !tracing() && exit.counts.posted == 0)
                        addresses_.emplace_back(&kept.resume, resume);
                    }));
  e_.bind(resume);
  // An event may empty the flash caches.
  lines_fetched_.clear();
  known_lines_.clear();
  latest_data_line_.reset();
}

void Translator::prepare() {
  if (trace_.mode != BlockMode::trace && in().interruptible_cycles() != 0)
    jump_near_horizon(in().interruptible_cycles() - 1, exit_here(Exit::Kind::fallback));
  if (in().uses_fpu()) prepare_fp();
  if (in().accesses_memory()) guard_access();
  if (step_->checks_data) guard_protection(Protection::use_by(in()));
  if (in().op == Op::div) guard_division();
  if (step_->checks_frame) guard_frame();
}

/// The stacks of an RTOS's tasks are variables, and so lie beyond the limit.
void Translator::guard_frame() {
  const AddressRange beyond = runtime_.probes.stack_limit.beyond;
  const Label done = e_.new_label();
  e_.compute(Alu::sub, t0, home(sp), beyond.base + in().imm);
  e_.branch(t0, hs, beyond.size, done);
  e_.branch(e_.field(runtime_.state.regs.process_stack), eq, 0, exit_here(Exit::Kind::fallback));
  e_.bind(done);
}

void Translator::fetch() {
  if (tracing()) log_address();
  for (unsigned i = 0; i < step_->timing.lines.size(); ++i) {
    if (const auto& line = step_->timing.lines[i]) fetch_line(*line, i);
  }
  if (step_->timing.fetch_contends) wait_for_sram(step_->outcome.code, 0, fetch_stall);
  // Which line a conditional branch wastes depends on which way it goes.
  if (!in().is_conditional_branch()) fetch_unused_line(step_->timing);
}

/// Adding the wait without a branch would make each access wait for the look-up of the one before.
void Translator::wait_for_sram(Region region, unsigned later, LogEntry::Kind kind) {
  if (runtime_.bus.max_sram_wait() == 0) return;
  const Label look_up = e_.new_label();
  const Label done = e_.new_label();
  const Operand wait = time(later).indexed(t1).sized(1);
  e_.bind(look_up);
  e_.move(t1.wide(), e_.field(runtime_.bus.contention(region).origin()));
  e_.branch(wait, ne, 0, cold_path([=, this] {
              e_.move(t1, wait);
              e_.branch(t1, eq, Contention::unknown_wait, cold_path([=, this] {
                          call(decide_slots);
                          e_.jump(look_up);
                        }));
              stall(t1, kind);
              e_.jump(done);
            }));
  e_.bind(done);
}

void Translator::execute() {
  if (in().within(Op::nop, Op::it)) return;
  if (in().within(Op::b, Op::mov_pc)) return branch();
  if (in().is_data_processing()) return data_processing();
  if (step_->is_posted()) return post_store();
  if (step_->uses_bus()) return transfer_on_bus();
  if (in().accesses_memory()) return transfer();
  if (in().uses_fpu()) return execute_fp();
  switch (in().op) {
    case Op::mul: return multiply();
    case Op::mull: return multiply_long();
    case Op::smulxy:
    case Op::smulwy:
    case Op::smuad:
    case Op::smmul: return dsp_multiply();
    case Op::div: return divide();
    case Op::sat:
    case Op::qadd: return saturate();
    case Op::parallel: return parallel();
    case Op::sat16: return saturate_halves();
    case Op::usad8:
    case Op::xtb16:
    case Op::pkh:
    case Op::sel: return packed_operation();
    case Op::mrs_apsr:
    case Op::msr_apsr: return transfer_apsr();
    default: return bit_operation();
  }
}

/// A destination that is not known while translating is left in t0.
void Translator::branch() {
  const StepCost& timing = step_->side_exit_timing;
  if (in().op == Op::cbz) {
    e_.compare(home(in().rn), 0);
    leave_if(step_->outcome.branched == in().negate ? eq : ne, direct_exit(step_->side_exit, timing),
             &timing);
  } else if (in().condition != always && step_->condition != always) {
    leave_if(opposite(test(step_->condition)), direct_exit(step_->side_exit, timing), &timing);
  }
  if (in().is_conditional_branch()) fetch_unused_line(step_->timing);
  if (step_ == &trace_.steps.back() && trace_.ends_indirectly) {
    e_.move(t0, home(in().rm));
    if (in().imm != 0) e_.apply(Alu::add, t0, in().imm);
    if (in().op == Op::mov_pc) e_.apply(Alu::orr, t0, 1);
  }
  if (in().rd != no_register) assign(in().rd, in().next() | 1);
}

/// With a `timing`, the exit comes after the instruction, which is a branch that has gone the other way.
void Translator::leave_if(Condition condition, const Exit& exit, const StepCost* timing) {
  Fork* fork = nullptr;
  if (step_->cover_at_fork) {
    const unsigned depth = trace_.fork != nullptr ? trace_.fork->depth + 1 : 1;
    fork = &runtime_.forks.emplace_back(Fork{trace_.end.address, depth, {}, *step_->cover_at_fork});
  }
  e_.jump_if(condition, cold_path([this, way_out = exit, timing, fork]() mutable {
               if (timing != nullptr) {
                 lines_fetched_.clear();  // By now it has those of the whole trace.
                 fetch_unused_line(*timing);
                 counts_.cycles += timing->cycles;
                 ++counts_.instructions;
               }
               if (fork != nullptr) {
                 fork->counts = counts_;
                 note_address(fork->jump);
                 way_out.fork = fork;
               }
               flush_counts(timing != nullptr);
               emit_exit(way_out);
             }));
  const bool fetches = timing != nullptr && timing->unused_line && !flash_.fetches_are_free();
  if (fork != nullptr && !fetches) note_address(fork->branch_end);
}

Exit Translator::direct_exit(const Position& to, const StepCost& last) const {
  BlockMode mode = trace_.mode == BlockMode::rewritten ? BlockMode::stepwise : trace_.mode;
  if (mode == BlockMode::stepwise && to.pipeline.refilling) mode = BlockMode::trace;
  return {Exit::Kind::direct, mode, to, last.refill};
}

void Translator::finish() {
  flush_counts();
  if (trace_.ends_indirectly) return jump_indirectly();
  skip_if_wait_loop();
  emit_exit(direct_exit(trace_.end, step_->timing));
}

/// Jumps to the address in t0, through the jump table if a trace may start there.
void Translator::jump_indirectly() {
  Exit exit = direct_exit(trace_.end, step_->timing);
  exit.kind = Exit::Kind::indirect;
  const Label unknown = cold_path([=, this] {
    assign(pc, t0);
    emit_exit(exit);
  });
  if (exit.mode != BlockMode::trace || !exit.to.pipeline.is_initial()) return e_.jump(unknown);
  static_assert(sizeof(Runtime::Jump) == 2 << 3, "an even index is scaled to it");
  const Runtime::Jump& first = runtime_.jumps[0];
  e_.compute(Alu::and_, t1, t0, Runtime::jump_mask);
  e_.branch(t0.wide(), ne, e_.field(first.target).indexed(t1, 3), unknown);
  e_.jump_through(e_.field(first.code).indexed(t1, 3));
}

void Translator::skip_if_wait_loop() {
  std::optional<WaitLoop> loop = WaitLoop::find(trace_, runtime_.bus);
  if (!loop) return;
  if (tracing()) loop->log_to(runtime_.probes.log, last_path_);
  const Label done = e_.new_label();
  jump_near_horizon(loop->min_distance(), done);
  call_at(0, skip_wait_loop, reinterpret_cast<intptr_t>(&runtime_.wait_loops.emplace_back(*loop)));
  e_.apply(Alu::add, clock, t1.wide());
  e_.bind(done);
}

void Translator::flush_counts(bool by_side_exit) {
  if (comparison_.is_deferred && comparison_.flags != 0) {
    repeat_comparison(true);
    store_host_flags(comparison_.flags, t1);
  }
  e_.guest_flags = 0;  // No one will ask for them, so a back end need not keep them.
  end_pass(counts_.instructions, by_side_exit);
  advance_posted_cursor();
  if (counts_.cycles != 0) e_.apply(Alu::add, clock, counts_.cycles);
  if (counts_.instructions != 0)
    e_.apply(Alu::add, e_.field(runtime_.state.instructions), counts_.instructions);
  counts_ = {};
}

void Translator::note_address(const u8*& address) {
  const u8 guest_flags = e_.guest_flags;
  e_.bind(addresses_.emplace_back(&address, e_.new_label()).second);
  e_.guest_flags = guest_flags;  // Nothing jumps to that label.
}

Exit& Translator::emit_exit(Exit exit) {
  Exit& kept = runtime_.exits.emplace_back(exit);
  note_address(kept.jump);
  e_.move(t0.wide(), reinterpret_cast<intptr_t>(&kept));
  e_.jump(thunks_.leave());
  return kept;
}

Label Translator::exit_label(Exit exit) {
  return cold_path([=, this] {
    flush_counts();
    emit_exit(exit);
  });
}

Label Translator::cold_path(std::function<void()> emit) {
  const Label label = e_.new_label();
  cold_paths_.emplace_back([this, label, emit = std::move(emit), step = step_, here = here_, counts = counts_,
                            comparison = comparison_] {
    step_ = step;
    here_ = here;
    counts_ = counts;
    comparison_ = comparison;
    e_.bind(label);
    emit();
  });
  return label;
}

}  // namespace beamsim::jit
