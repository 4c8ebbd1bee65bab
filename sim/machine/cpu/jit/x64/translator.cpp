#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {

Label Translator::emit_path() {
  for (const TraceStep& step : trace_.steps) {
    step_ = &step;
    here_ = step.at;
    translate_step();
    cycles_ += step.timing.cycles;
    ++instructions_;
  }
  finish();
  return past_check_;
}

std::vector<std::pair<Exit*, Label>> Translator::emit_detours() {
  for (; !detours_.empty(); detours_.pop_front()) detours_.front()();
  return std::move(jumps_);
}

void Translator::translate_step() {
  if (step_->lookahead) check_horizon(*step_->lookahead);
  if (step_->condition != always && !in().is_conditional_branch()) {
    Position other = here_;
    other.holds = step_->condition ^ 1;
    a_.j(x86::negateCond(test(step_->condition)), exit_label({Exit::Kind::onward, trace_.pace, other}));
    here_.holds = step_->condition;
  }
  if (step_->outcome.executed) prepare();
  fetch();
  if (!step_->outcome.executed) return;
  carry_out();
  if (!in().may_misalign_sp()) return;
  a_.emit(Inst::kIdAnd, a_.home(sp), -4);
  host_flags_ = HostFlags::nothing;
}

void Translator::check_horizon(unsigned lookahead) {
  const bool at_once = cycles_ + lookahead == 0;
  if (!at_once) a_.lea(rcx, time(lookahead));
  a_.cmp(at_once ? clock : rcx, a_.field(a_.runtime().scheduler.horizon()));
  Position anyhow = here_;
  anyhow.holds = always;
  a_.jae(trace_.pace == Pace::fast ? exit_label({Exit::Kind::onward, Pace::careful, anyhow})
                                   : exit_here(Exit::Kind::horizon));
  host_flags_ = HostFlags::nothing;
  if (instructions_ > 0) return;
  past_check_ = a_.newLabel();
  a_.bind(past_check_);
}

void Translator::prepare() {
  if (in().uses_fpu()) prepare_fp();
  if (in().accesses_memory()) locate();
  if (in().op == Op::divide) {
    a_.emit(Inst::kIdCmp, a_.home(in().rm), 0);
    a_.je(exit_here(Exit::Kind::refused));
  }
}

void Translator::fetch() {
  if (tracing()) begin_record();
  for (unsigned i = 0; i < step_->timing.lines.size(); ++i) {
    if (const auto& line = step_->timing.lines[i]) fetch_line(*line, i);
  }
  if (step_->timing.fetch_contends) wait_for_sram(step_->outcome.code, 0, fetch_stall);
}

/// The function returns cycles to add.
void Translator::call_keeping_rax(const u8* function, u32 argument, unsigned later) {
  a_.push(rax);
  a_.push(rax);  // Twice, to keep the stack aligned.
  a_.mov(edx, argument);
  a_.lea(rcx, time(later));
  a_.call(function);
  stall(rax, fetch_stall);
  a_.pop(rax);
  a_.pop(rax);
}

void Translator::wait_for_sram(Region region, unsigned later, size_t member) {
  Bus& bus = a_.runtime().bus;
  if (bus.longest_sram_wait() == 0) return;
  a_.mov(rcx, a_.field(bus.contention(region).origin()));
  a_.movzx(ecx, x86::byte_ptr(rcx, clock, 0, static_cast<i32>(cycles_ + later)));
  stall(rcx, member);
  host_flags_ = HostFlags::nothing;
}

void Translator::carry_out() {
  const Op op = in().op;
  if (op == Op::nop || op == Op::if_then) return;
  if (in().within(Op::branch, Op::branch_computed)) return branch();
  if (in().is_data_processing()) return data_processing();
  host_flags_ = HostFlags::nothing;
  if (step_->is_posted()) return post_store();
  if (in().accesses_memory()) return step_->uses_bus() ? transfer_on_bus() : transfer();
  if (in().uses_fpu()) return carry_out_fp();
  switch (op) {
    case Op::multiply: return multiply();
    case Op::multiply_long: return multiply_long();
    case Op::multiply_halves:
    case Op::multiply_by_half:
    case Op::multiply_dual:
    case Op::multiply_high: return multiply_parts();
    case Op::divide: return divide();
    case Op::saturate:
    case Op::saturating_add: return saturate();
    case Op::parallel: return parallel();
    case Op::saturate_halves: return saturate_halves();
    case Op::sum_differences:
    case Op::extend_pair:
    case Op::pack_halves:
    case Op::select: return packed_operation();
    case Op::read_flags: return read_flags();
    case Op::write_flags:
      return write_flags(a_.home(in().rn), bit(in().variant, 1), bit(in().variant, 1), bit(in().variant, 0));
    default: return bit_operation();
  }
}

/// A destination that is not known while translating is left in eax.
void Translator::branch() {
  if (in().op == Op::branch_if_zero) {
    a_.emit(Inst::kIdCmp, a_.home(in().rn), 0);
    a_.j(step_->outcome.branched == in().negate ? CondCode::kZ : CondCode::kNZ, other_way());
    host_flags_ = HostFlags::nothing;
  } else if (in().condition != always && step_->condition != always) {
    a_.j(x86::negateCond(test(step_->condition)), other_way());
  }
  if (step_ == &trace_.steps.back() && trace_.ends_indirectly) {
    a_.load(eax, in().rm);
    if (in().imm != 0) a_.add(eax, Emitter::word(in().imm));
    if (in().op == Op::branch_computed) a_.or_(eax, 1);
  }
  if (in().rd != no_register) a_.assign(in().rd, Emitter::word(in().next() | 1));
}

Label Translator::other_way() {
  return detour([this] {
    Outcome outcome = step_->outcome;
    outcome.branched = !outcome.branched;
    if (tracing()) describe(outcome, step_->other_way_cycles);
    cycles_ += step_->other_way_cycles;
    ++instructions_;
    settle();
    jump_out(onward(step_->other_way));
  });
}

Exit Translator::onward(const Position& to) const {
  const bool resumes = trace_.pace == Pace::careful && to.pipeline.refilling;
  return {Exit::Kind::onward, resumes ? Pace::fast : trace_.pace, to};
}

void Translator::finish() {
  settle();
  Exit exit = onward(trace_.end);
  Runtime& runtime = a_.runtime();
  if (trace_.ends_indirectly) {
    exit.kind = Exit::Kind::computed;
    const Label unknown = detour([=, this] {
      a_.assign(pc, eax);
      jump_out(exit);
    });
    if (exit.pace == Pace::fast && exit.to.pipeline.is_fresh()) {
      const auto slot = [&](const auto& member) {
        return x86::qword_ptr(base, rcx, 3, a_.offset_of(&member));
      };
      a_.mov(ecx, eax);
      a_.and_(ecx, Runtime::jump_mask);
      a_.cmp(rax, slot(runtime.jumps[0].target));
      a_.jne(unknown);
      a_.jmp(slot(runtime.jumps[0].code));
    } else {
      a_.jmp(unknown);
    }
    return;
  }
  if (const std::optional<WaitLoop> loop = tracing() ? std::nullopt : WaitLoop::find(trace_, runtime.bus)) {
    const Label done = a_.newLabel();
    a_.lea(rcx, time(loop->reach()));
    a_.cmp(rcx, a_.field(runtime.scheduler.horizon()));
    a_.jae(done);
    a_.mov(rdx, &runtime.wait_loops.emplace_back(*loop));
    a_.mov(rcx, clock);
    a_.call(support_.skip_wait_loop);
    a_.add(clock, rax);
    a_.bind(done);
  }
  jump_out(exit);
}

/// Brings the clock and the instruction count up to date.
void Translator::settle() {
  count_records(instructions_);
  count_posted();
  if (cycles_ != 0) a_.add(clock, std::exchange(cycles_, 0));
  if (instructions_ != 0) a_.add(a_.field(a_.state().instructions), std::exchange(instructions_, 0));
}

void Translator::jump_out(Exit exit) {
  std::deque<Exit>& exits = a_.runtime().exits;
  const Label jump = a_.newLabel();
  a_.bind(jump);
  // Linking overwrites the start of this with a jump.
  a_.mov(eax, exits.size());
  a_.jmp(support_.leave);
  jumps_.emplace_back(&exits.emplace_back(exit), jump);
}

Label Translator::exit_label(Exit exit) {
  return detour([=, this] {
    settle();
    jump_out(exit);
  });
}

Label Translator::detour(std::function<void()> emit) {
  const Label label = a_.newLabel();
  detours_.emplace_back([this, label, emit = std::move(emit), step = step_, here = here_, cycles = cycles_,
                         instructions = instructions_, posted = posted_] {
    step_ = step;
    here_ = here;
    cycles_ = cycles;
    instructions_ = instructions;
    posted_ = posted;
    a_.bind(label);
    emit();
  });
  return label;
}

}  // namespace beamsim::jit::x64
