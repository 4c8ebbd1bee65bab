#include "sim/machine/cpu/jit/recompiler.hpp"

#include <utility>

namespace beamsim::jit {

size_t Recompiler::Hash::operator()(const Key& key) const {
  u64 mixed = key.position.address + (u64{key.position.it} << 32) + (u64{static_cast<u8>(key.pace)} << 40);
  for (const u32 word : std::bit_cast<std::array<u32, sizeof(Pipeline) / 4>>(key.position.pipeline))
    mixed = std::rotl(mixed, 13) + word;
  constexpr u64 golden_ratio = 0x9E3779B97F4A7C15;
  return mixed * golden_ratio >> 32;
}

Recompiler::Recompiler(CpuState& state, Bus& bus, CodeCache& code, Scheduler& scheduler, Probes& probes,
                       bool wanted)
    : code_(code),
      runtime_{state, bus, scheduler, probes},
      planner_(bus, code, probes,
               [this](const Position& position) {
                 return translations_.contains({position, Pace::fast});
               }),
      backend_(wanted ? make_backend(runtime_) : nullptr) {}

void Recompiler::forget_all() {
  if (translations_.empty()) return;
  // Firmware that keeps changing the flash settings would have us translate for ever. Unicorn is quicker
  // then.
  constexpr Cycle too_soon = 2'000;
  const Cycle now = runtime_.state.now;
  const Cycle before = std::exchange(forgot_at_, now);
  if (before <= now && now - std::max(before, resting_until_) < too_soon) resting_until_ = now + rest;
  translations_.clear();
  recent_.fill({});
  runtime_.exits.clear();
  runtime_.wait_loops.clear();
  runtime_.jumps.fill({});
  backend_->clear();
  is_full_ = false;
}

Translation Recompiler::translate(const Key& key) {
  const Trace trace = planner_.plan(key.position, key.pace, runtime_.state.regs);
  if (trace.steps.empty()) return {};
  const Translation made = backend_->translate(trace);
  is_full_ = !backend_->has_room();
  return made;
}

Translation Recompiler::find(const Key& key) {
  Recent& recent = recent_[Hash{}(key) % recent_.size()];
  if (recent.translation.entry != nullptr && recent.key == key) return recent.translation;
  auto known = translations_.find(key);
  if (known == translations_.end()) {
    const Site* site = code_.at(key.position.address);
    if (site == nullptr || (key.position.it == 0 && !is_hot(*site))) return {};
    const Translation made = translate(key);
    if (made.entry == nullptr) return {};
    known = translations_.emplace(key, made).first;
  }
  recent = {key, known->second};
  return known->second;
}

const u8* Recompiler::find_branch_target(u32 address) {
  Runtime::Jump& jump = runtime_.jumps[(address & Runtime::jump_mask) / 2];
  if (jump.target == (address | 1)) return jump.code;
  const u8* code = find({{.address = address}, Pace::fast}).entry;
  if (code != nullptr) jump = {address | 1, code};
  return code;
}

/// Fast translations start at branch targets. From anywhere else, careful ones lead to the next branch.
const u8* Recompiler::find_entry() {
  const CpuState& state = runtime_.state;
  Pace pace = state.pipeline.refilling && state.regs.it == 0 ? Pace::fast : Pace::careful;
  if (runtime_.bus.accelerator().is_busy(state.now)) pace = Pace::flash_busy;
  if (pace == Pace::fast && state.pipeline.is_fresh()) return find_branch_target(state.regs.r[pc]);
  const Translation found = find({{state.regs.r[pc], state.regs.it, always, state.pipeline}, pace});
  return pace == Pace::fast ? found.entry : found.past_check;
}

bool Recompiler::run() {
  if (!runtime_.state.regs.thumb) return false;
  if (is_full_) forget_all();
  const u8* code = find_entry();
  if (code == nullptr) return false;

  const u32 exit = backend_->enter(code);
  runtime_.bus.deliver_posted();
  if (runtime_.thrown) std::rethrow_exception(std::exchange(runtime_.thrown, nullptr));
  return follow(runtime_.exits[exit]);
}

/// Not to an exception return, nor while translations may be out of date.
bool Recompiler::may_link(u32 address) const {
  return address < Memory::peripherals.base && !code_.has_changes();
}

void Recompiler::link(const Exit& exit, Translation to) {
  // A careful translation that hands its own instruction on has looked at the horizon already.
  const bool same_instruction = exit.kind == Exit::Kind::other_target || exit.to.holds != always;
  backend_->link(exit, same_instruction && exit.pace != Pace::fast ? to.past_check : to.entry);
}

bool Recompiler::follow(const Exit& exit) {
  Registers& regs = runtime_.state.regs;
  runtime_.state.pipeline = exit.to.pipeline;
  regs.it = exit.to.it;
  if (exit.kind == Exit::Kind::computed) {
    regs.branch_exchange(regs.r[pc]);
    return true;
  }

  regs.r[pc] = exit.to.address;
  if (exit.kind == Exit::Kind::onward && may_link(exit.to.address)) {
    const Translation found = find({exit.to, exit.pace});
    if (found.entry == nullptr) return regs.it == 0 && runtime_.state.now >= runtime_.scheduler.horizon();
    link(exit, found);
  } else if (exit.kind == Exit::Kind::other_target) {
    // This one is reached from that exit alone, so a chain of them cannot run in a circle.
    const Translation variant = translate({exit.to, exit.pace});
    if (variant.entry == nullptr) return false;
    link(exit, variant);
  }
  return exit.kind != Exit::Kind::refused;
}

}  // namespace beamsim::jit
