#include "sim/machine/cpu/jit/wait_loop.hpp"

#include <algorithm>

#include "sim/machine/cpu/jit/flag_use.hpp"

namespace beamsim::jit {
namespace {

/// Whether a step changes nothing but the registers and flags that it declares, at a cost that their values
/// do not affect.
bool is_pure(const TraceStep& step) {
  const Instruction& in = step.instruction();
  if (!step.outcome.executed) return true;
  if (bit(in.writes, sp) || step.target.watched) return false;  // Observers hear of each of these.
  return in.within(Op::and_, Op::mul) || in.within(Op::xt, Op::bfx) || in.within(Op::nop, Op::it) ||
         in.within(Op::b, Op::bx) || ((in.op == Op::ldr || in.op == Op::ldrd) && !step.uses_bus());
}

/// Whether an iteration reads a register or flag that an earlier one wrote.
bool has_loop_carried_dependency(const Trace& trace) {
  u32 inherited = 0;
  u32 written = 0;
  for (const TraceStep& step : trace.steps) {
    const bool executed = step.outcome.executed;
    inherited |= ((executed ? step.instruction().reads : 0) | u32{flags_read(step)} << 16) & ~written;
    written |= (executed ? step.instruction().writes : 0) | u32{flags_written(step)} << 16;
  }
  return (inherited & written) != 0;
}

/// Whether all that an iteration reads from flash is known, and can be in the cache at once.
bool fits_direct_mapped(const Trace& trace, const FlashAccelerator& flash) {
  std::vector<u32> lines;
  for (const TraceStep& step : trace.steps) {
    for (const auto& fetch : step.timing.lines) {
      if (fetch) lines.push_back(fetch->line);
    }
    if (step.outcome.data.region != Region::flash) continue;
    if (!step.target.address) return false;
    lines.push_back((*step.target.address - step.target.base + step.target.flash_offset) /
                    DirectMappedCache::line_size);
  }
  if (lines.empty() || flash.settings().wait_states == 0) return true;
  DirectMappedCache cache;
  for (const u32 line : lines) cache.fill(line);
  const auto stayed = [&](u32 line) { return cache.tags[line % DirectMappedCache::lines] == line; };
  return flash.caches_data() && std::ranges::all_of(lines, stayed);
}

}  // namespace

std::optional<WaitLoop> WaitLoop::find(const Trace& trace, Bus& bus) {
  if (trace.mode != BlockMode::trace || trace.ends_indirectly || trace.end != trace.steps.front().at ||
      has_loop_carried_dependency(trace))
    return {};
  WaitLoop loop;
  unsigned fetches = 0;
  unsigned flash_reads = 0;
  bool one_sram = true;
  const auto contend = [&](Region region, unsigned at, LogEntry::Kind stall) {
    one_sram &= loop.sram_ == nullptr || loop.sram_ == &bus.contention(region);
    loop.sram_ = &bus.contention(region);
    loop.sram_accesses_.push_back({loop.cycles_ + at, loop.instructions_, stall});
  };
  for (const TraceStep& step : trace.steps) {
    if (!is_pure(step)) return {};
    for (const auto& line : step.timing.lines) fetches += line ? 1 : 0;
    if (step.timing.unused_line) ++fetches;
    if (step.timing.fetch_contends) contend(step.outcome.code, 0, LogEntry::Kind::fetch_stall);
    if (is_sram(step.outcome.data.region))
      contend(step.outcome.data.region, step.timing.access_at, LogEntry::Kind::data_stall);
    if (step.outcome.data.region == Region::flash) ++flash_reads;
    loop.cycles_ += step.timing.cycles;
    ++loop.instructions_;
  }

  loop.worst_cycles_ = loop.cycles_ + static_cast<unsigned>(loop.sram_accesses_.size()) * bus.max_sram_wait();

  // The loop must stay in the flash caches, so that no iteration after the first waits for flash.
  if (bus.accelerator().direct_mapped())
    return fits_direct_mapped(trace, bus.accelerator()) ? std::optional(loop) : std::nullopt;
  const FlashSettings& flash = bus.accelerator().settings();
  const bool code_stays = fetches <= (flash.instruction_cache ? FlashAccelerator::instruction_lines : 1);
  const bool data_stays = 2 * flash_reads <= (flash.data_cache ? DataCache::size : 0);
  if (!one_sram || (flash.wait_states != 0 && !(code_stays && data_stays))) return {};
  return loop;
}

void WaitLoop::log_to(PassLog& log, u32 path) {
  log_ = &log;
  path_ = path;
  const Path round = (*log.table)[path];
  addresses_ = round.addresses;
  for (SramAccess& access : sram_accesses_)
    access.path = log.table->add_path(*round.layout, access.step + 1, access.stall);
}

[[gnu::noinline]] void WaitLoop::log_stalls(Cycle time) const {
  for (const SramAccess& access : sram_accesses_) {
    const u32 stall = sram_->covered_wait(time + access.at);
    time += stall;
    log_->add({access.path, stall});
  }
}

/// Goes through the iterations of one skip. A plain loop reads one variable in SRAM.
template <bool is_plain, bool logs>
class WaitLoop::Skipper {
 public:
  Skipper(const WaitLoop& loop, Cycle start) : loop_(loop), cycles_(loop.cycles_), time_(start) {}

  Cycle time() const { return time_; }
  u64 iterations() const { return iterations_; }

  void skip_towards(Cycle horizon) {
    // Where patterns are short, stepping is cheaper than asking for each of them.
    constexpr Cycle worth_asking = 32;
    for (Cycle stride = 0;;) {
      const Cycle asked = time_;
      const auto [period, end] =
          is_plain || loop_.sram_ != nullptr ? loop_.sram_->pattern_at(time_) : no_waits;
      // The iteration that is left to run takes at most this long.
      const Cycle spare = period == 1 && end >= horizon ? cycles_ : loop_.worst_cycles_;
      const Cycle limit = std::min(end, horizon - std::min(horizon, spare));
      if (period == 1) {
        skip_free(limit);
      } else {
        skip_repeats(period, limit);
      }
      stride = end - asked < worth_asking ? 2 * stride + cycles_ : 0;
      do {
        const Cycle next = end_of(time_);
        if (next >= horizon || end_of(next) > horizon) return;
        skip_to(next);
      } while (time_ < std::max(end, asked + stride));
    }
  }

 private:
  static constexpr Contention::Pattern no_waits{1, never};

  Cycle end_of(Cycle time) const {
    if (is_plain) return time + *reinterpret_cast<const u8*>(origin_ + time) + cycles_;
    for (const SramAccess& access : loop_.sram_accesses_) time += loop_.sram_->covered_wait(time + access.at);
    return time + cycles_;
  }
  void skip_to(Cycle end) {
    if (logs && end != time_ + cycles_) loop_.log_stalls(time_);
    if (logs) loop_.log_->add_again(loop_.path_, loop_.addresses_, 1);
    time_ = end;
    ++iterations_;
  }
  /// Skips the iterations that start before `limit`, until one would stall. Returns whether one would.
  bool skip_unstalled(Cycle limit) {
    u32 count = 0;
    for (; time_ < limit && end_of(time_) == time_ + cycles_; time_ += cycles_) ++count;
    iterations_ += count;
    if (logs) loop_.log_->add_again(loop_.path_, loop_.addresses_, count);
    return time_ < limit;
  }
  /// The last `length` iterations, which took `span` cycles, run again as often as fits before `end`.
  void repeat(u64 length, Cycle span, Cycle end) {
    const u32 repeats = static_cast<u32>(end - time_) / static_cast<u32>(span);
    time_ += repeats * span;
    iterations_ += repeats * length;
    if (logs) loop_.log_->repeat(loop_.path_, static_cast<u32>(length), repeats);
  }

  /// Nothing stalls until `end`.
  void skip_free(Cycle end) {
    if (time_ + cycles_ > end) return;
    skip_to(time_ + cycles_);
    repeat(1, cycles_, end);
  }

  /// Until `end`, DMA's waits repeat with that period. So do the iterations, once one starts in the same
  /// phase as an earlier one. Brent's method looks for that among those that follow a stall.
  void skip_repeats(u32 period, Cycle end) {
    const Cycle last_start = end - std::min<Cycle>(end, loop_.worst_cycles_);
    Cycle checkpoint = time_;
    u64 checkpoint_iterations = iterations_;
    Cycle first_free_run = 0;  // From the checkpoint to the first iteration that stalls.
    for (u32 stalls = 1, next_checkpoint = 1; time_ < last_start; ++stalls) {
      const Cycle all_phases = time_ + Cycle{period} * cycles_;
      const bool follows_checkpoint = time_ == checkpoint;
      if (!skip_unstalled(std::min(all_phases, last_start))) {
        if (time_ == all_phases) skip_free(end);
        return;
      }
      if (follows_checkpoint) first_free_run = time_ - checkpoint;
      skip_to(end_of(time_));
      if (static_cast<u32>(time_ - checkpoint) % period == 0) {
        repeat(iterations_ - checkpoint_iterations, time_ - checkpoint, end);
        return skip_free(std::min(end, time_ + first_free_run));
      }
      if (stalls != next_checkpoint) continue;
      next_checkpoint *= 2;
      checkpoint = time_;
      checkpoint_iterations = iterations_;
    }
  }

  const WaitLoop& loop_;
  const u32 cycles_;
  Cycle time_;
  u64 iterations_ = 0;
  const uintptr_t origin_ = is_plain ? loop_.sram_->origin() + loop_.sram_accesses_[0].at : 0;
};

[[gnu::flatten]] WaitLoop::Skipped WaitLoop::skip(Cycle start, Cycle horizon) const {
  const auto skip_with = [&](auto skipper) -> Skipped {
    skipper.skip_towards(horizon);
    return {skipper.time() - start, skipper.iterations() * instructions_};
  };
  const bool is_plain = sram_accesses_.size() == 1;
  if (log_ != nullptr)
    return is_plain ? skip_with(Skipper<true, true>(*this, start))
                    : skip_with(Skipper<false, true>(*this, start));
  return is_plain ? skip_with(Skipper<true, false>(*this, start))
                  : skip_with(Skipper<false, false>(*this, start));
}

}  // namespace beamsim::jit
