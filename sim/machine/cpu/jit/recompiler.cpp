#include "sim/machine/cpu/jit/recompiler.hpp"

#include <fmt/core.h>

#include <utility>

namespace beamsim::jit {

size_t Recompiler::Hash::operator()(const Key& key) const {
  u64 mixed = key.position.address + (u64{key.position.it} << 32) + (u64{static_cast<u8>(key.mode)} << 40) +
              (u64{key.encoding} << 20);
  for (const u32 word : std::bit_cast<std::array<u32, sizeof(Pipeline) / 4>>(key.position.pipeline))
    mixed = std::rotl(mixed, 13) + word;
  constexpr u64 golden_ratio = 0x9E3779B97F4A7C15;
  return mixed * golden_ratio >> 32;
}

Recompiler::Recompiler(Context& context, CpuState& state, Bus& bus, CodeCache& code, Probes& probes,
                       bool wanted)
    : code_(code),
      runtime_{state, bus, context.scheduler, probes},
      planner_(bus, code, probes, state.protection, [this](const Position& position, BlockMode mode) {
        return translations_.contains({position, mode});
      }) {
  if (!wanted) return;
  const std::string_view unsupported = why_unsupported();
  if (unsupported.empty()) backend_ = make_backend(runtime_);
  if (backend_ != nullptr) return;
  context.findings.note(
      "no-recompiler",
      fmt::format("the recompiler is off because {}: the results are the same, but the run is much slower",
                  unsupported.empty() ? "the system refused it executable memory" : unsupported));
}

void Recompiler::invalidate_all() {
  if (translations_.empty() && dormant_.empty()) return;
  // Firmware that keeps changing the flash settings would spend all its time being translated. Unicorn is
  // quicker then, so two invalidations in quick succession suspend the recompiler for a while.
  constexpr Cycle too_soon = 2'000;
  const Cycle now = runtime_.state.now;
  if (invalidated_at_ <= now && now - std::max(invalidated_at_, suspended_until_) < too_soon)
    suspended_until_ = now + suspension;
  invalidated_at_ = now;
  translations_.clear();
  dormant_.clear();
  forget_entries();
  runtime_.exits.clear();
  runtime_.forks.clear();
  runtime_.wait_loops.clear();
  runtime_.probes.log.table = std::make_shared<PathTable>();
  runtime_.fp_instructions.clear();
  backend_->clear();
  is_full_ = false;
}

void Recompiler::follow_tracing() {
  if (are_traced_ == runtime_.probes.tracing()) return;
  are_traced_ = !are_traced_;
  translations_.swap(dormant_);
  forget_entries();
}

void Recompiler::forget_entries() {
  paused_ = nullptr;
  entries_.fill({});
  runtime_.jumps.fill({});
}

Translation Recompiler::translate(const Trace& trace) {
  if (trace.steps.empty()) return {};
  const size_t first_exit = runtime_.exits.size();
  const Translation made = backend_->translate(trace);
  // Linking now, while the code is writable, saves changing the rights of its memory again.
  for (size_t i = first_exit; i < runtime_.exits.size(); ++i) {
    const Exit& exit = runtime_.exits[i];
    const bool is_plain =
        exit.kind == Exit::Kind::direct && exit.fork == nullptr && exit.mode != BlockMode::rewritten;
    if (!is_plain || !may_link(exit.to.address)) continue;
    if (const auto known = translations_.find({exit.to, exit.mode}); known != translations_.end())
      link(exit, known->second);
  }
  is_full_ = !backend_->has_room();
  return made;
}

bool Recompiler::is_worth_translating(const Position& position) {
  const CachedInstruction* cached = code_.at(position.address);
  return cached != nullptr && (position.it != 0 || is_hot(*cached));
}

Translation Recompiler::find(const Position& position, BlockMode mode) {
  Key key{position, mode};
  if (mode == BlockMode::rewritten) {
    key.encoding = code_.at(position.address)->encoding;
  } else if (!is_worth_translating(position)) {
    return {};
  }
  if (const auto known = translations_.find(key); known != translations_.end()) return known->second;
  const Translation made = translate(planner_.plan(position, mode, runtime_.state.regs));
  if (made.entry != nullptr) translations_.emplace(key, made);
  return made;
}

inline const u8* Recompiler::resume() {
  runtime_.state.now -= paused_->counts.cycles;
  runtime_.state.instructions -= paused_->counts.instructions;
  return paused_->resume;
}

inline const u8* Recompiler::entry() {
  const CpuState& state = runtime_.state;
  const bool flash_is_busy = runtime_.bus.accelerator().is_busy(state.now);
  if (paused_ != nullptr && !flash_is_busy) return resume();
  if (!state.regs.thumb || state.regs.continuation != 0 || !active()) return nullptr;
  if (is_full_) invalidate_all();
  const u32 address = state.regs.r[pc];
  Entry& recent = entries_[(address + (state.pipeline.refilling ? 1 : 0)) % entries_.size()];
  const bool is_recent = recent.address == address && recent.it == state.regs.it &&
                         recent.flash_is_busy == flash_is_busy && recent.pipeline == state.pipeline;
  return is_recent ? recent.code : find_entry(recent, flash_is_busy);
}

/// Traces start at branch targets. From anywhere else, stepwise translations lead to the next branch.
[[gnu::noinline]] const u8* Recompiler::find_entry(Entry& recent, bool flash_is_busy) {
  const CpuState& state = runtime_.state;
  const Position position{state.regs.r[pc], state.regs.it, always, state.pipeline};
  CachedInstruction* cached = code_.at(position.address);
  if (!flash_is_busy && cached != nullptr && keeps_changing(*cached)) {
    const u8* code = cached->breakpoint ? nullptr : find(position, BlockMode::rewritten).past_check;
    if (code != nullptr) ++cached->runs;  // If it is left alone, it becomes hot.
    return code;
  }
  const bool starts_trace = !flash_is_busy && state.pipeline.refilling && position.it == 0;
  const u8* code =
      starts_trace ? find(position, BlockMode::trace).entry
                   : find(position, flash_is_busy ? BlockMode::flash_busy : BlockMode::stepwise).past_check;
  if (code == nullptr) return nullptr;
  recent = {position.address, position.it, flash_is_busy, position.pipeline, code};
  return code;
}

bool Recompiler::run() {
  const u64 instructions_before = runtime_.state.instructions;
  const u8* code = entry();
  if (code == nullptr) return false;

  const Exit& exit = backend_->enter(code);
  runtime_.statistics.recompiled += runtime_.state.instructions - instructions_before;
  runtime_.bus.deliver_posted();
  if (runtime_.thrown) std::rethrow_exception(std::exchange(runtime_.thrown, nullptr));
  return follow(exit);
}

/// An exit is never linked to an EXC_RETURN value, nor while translations may be out of date.
bool Recompiler::may_link(u32 address) const {
  return address < Memory::peripherals.base && !code_.has_changes();
}

void Recompiler::link(const Exit& exit, Translation to) {
  // A stepwise translation that exits to another translation of the same instruction has already checked
  // the horizon. A second check could stop in the middle of the instruction.
  const bool same_instruction = exit.kind == Exit::Kind::guard_failed || exit.to.known_condition != always;
  backend_->link(exit, same_instruction && exit.mode != BlockMode::trace ? to.past_check : to.entry);
}

inline bool Recompiler::follow(const Exit& exit) {
  Registers& regs = runtime_.state.regs;
  runtime_.state.pipeline = exit.to.pipeline;
  runtime_.state.refill = exit.refill;
  regs.it = exit.to.it;
  paused_ = exit.resume != nullptr ? &exit : nullptr;
  if (exit.kind == Exit::Kind::indirect) {
    regs.branch_exchange(regs.r[pc]);
    if (regs.thumb && exit.mode == BlockMode::trace && exit.to.pipeline.is_initial() && may_link(regs.r[pc]))
      add_to_jump_table(regs.r[pc]);
    return true;
  }
  regs.r[pc] = exit.to.address;
  return exit.kind == Exit::Kind::horizon || follow_unlinked(exit);
}

[[gnu::noinline]] bool Recompiler::follow_unlinked(const Exit& exit) {
  if (exit.kind == Exit::Kind::direct && may_link(exit.to.address)) return follow_direct(exit);
  if (exit.kind == Exit::Kind::guard_failed && may_link(exit.to.address)) {
    // The variant is kept out of `translations_`. Only this exit leads to it, so guards cannot loop.
    const Translation variant = translate(planner_.plan(exit.to, exit.mode, runtime_.state.regs));
    if (variant.entry == nullptr) return false;
    link(exit, variant);
  }
  return exit.kind != Exit::Kind::fallback;
}

[[gnu::noinline]] void Recompiler::add_to_jump_table(u32 address) {
  if (const u8* code = find({.address = address}, BlockMode::trace).entry)
    runtime_.jumps[(address & Runtime::jump_mask) / 2] = {address | 1, code};
}

bool Recompiler::follow_direct(const Exit& exit) {
  if (exit.fork != nullptr && exit.to.address != exit.fork->head && is_worth_translating(exit.to)) {
    const Trace way_back = planner_.plan(exit.to, exit.mode, runtime_.state.regs, exit.fork);
    if (way_back.loops) {
      backend_->link(*exit.fork, translate(way_back).entry);
      return true;
    }
  }
  if (const Translation found = find(exit.to, exit.mode); found.entry != nullptr) {
    link(exit, found);
    return true;
  }
  const CachedInstruction* cached = code_.at(exit.to.address);
  const bool has_own_entry =
      exit.mode != BlockMode::rewritten && cached != nullptr && keeps_changing(*cached);
  return has_own_entry || runtime_.state.now >= runtime_.scheduler.horizon();
}

}  // namespace beamsim::jit
