#include "peripherals/devices/port_trace.hpp"

#include <algorithm>

#include "peripherals/core/archive.hpp"

namespace beamsim {

void PortTrace::restart(u16 level) {
  initial_level_ = level;
  runs_.clear();
  levels_.clear();
  transfers_.clear();
}

void PortTrace::append(Cycle first, u32 period, std::span<const u16> levels) {
  if (levels.size() != 1) return append_run(first, period, levels);
  if (levels_.size() == capacity) return;
  note_write(first, static_cast<u32>(levels_.size()));
  levels_.push_back(levels.front());
}

[[gnu::noinline]] void PortTrace::append_run(Cycle first, u32 period, std::span<const u16> levels) {
  const auto start = static_cast<u32>(levels_.size());
  const auto count = static_cast<u32>(std::min(levels.size(), capacity - start));
  levels_.insert(levels_.end(), levels.begin(), levels.begin() + count);
  // A frame is too big for the host's cache, and the next row is likely to be as long as this one.
  constexpr size_t cache_line = 64 / sizeof(u16);
  const size_t wanted = std::min(levels_.size() + count, levels_.capacity());
  for (size_t at = levels_.size() + cache_line; at < wanted; at += cache_line)
    __builtin_prefetch(levels_.data() + at, 1);
  for (u32 i = 0; i < count; ++i) {
    note_write(first + Cycle{period} * i, start + i);
    if (Run& run = runs_.back(); run.count > 1 && run.period == period) {
      run.count += count - i - 1;  // The remaining writes have the same spacing.
      return;
    }
  }
}

void PortTrace::end_transfer(u32 sent, std::span<const u16> unsent) {
  if (transfers_.size() == max_transfers || sent > levels_.size()) return;
  transfers_.push_back({static_cast<u32>(levels_.size()) - sent, sent, {unsent.begin(), unsent.end()}});
}

u32 PortTrace::usual_period(u32 index, u32 count) const {
  const auto end_of = [](const Run& run) { return run.index + run.count; };
  u32 longest = 1;
  u32 period = 0;
  for (auto run = std::ranges::upper_bound(runs_, index, {}, end_of);
       run != runs_.end() && run->index < index + count; ++run) {
    const u32 shared = std::min(end_of(*run), index + count) - std::max(run->index, index);
    if (shared <= longest) continue;
    longest = shared;
    period = run->period;
  }
  return period;
}

void PortTrace::note_write(Cycle time, u32 index) {
  if (!runs_.empty()) {
    Run& run = runs_.back();
    const Cycle gap = time - run.last();
    if (run.count == 1) run.period = static_cast<u32>(gap);
    if (gap == run.period) {
      ++run.count;
      return;
    }
  }
  runs_.push_back({.first = time, .count = 1, .index = index});
}

void PortTrace::sample(double first, double step, std::span<u16> out) const {
  auto next = std::ranges::upper_bound(runs_, static_cast<Cycle>(first), {}, &Run::first);
  for (size_t i = 0; i < out.size();) {
    const auto time = static_cast<Cycle>(first + step * static_cast<double>(i));
    while (next != runs_.end() && next->first <= time) ++next;
    if (next == runs_.begin()) {
      out[i++] = initial_level_;
      continue;
    }
    const Run& run = next[-1];
    const u32 showing = run.count_before(time + 1) - 1;
    // In step with the run, each write but its last is shown for exactly one sample.
    const size_t in_step = step == run.period ? run.count - 1 - showing : 0;
    const size_t count = std::clamp<size_t>(in_step, 1, out.size() - i);
    std::copy_n(&levels_[run.index + showing], count, &out[i]);
    i += count;
  }
}

void PortTrace::serialize(Archive& archive) {
  archive(initial_level_, runs_, levels_);
  archive.section("monitor.transfers", transfers_);
  if (!archive.loading()) return;
  const auto fits = [&](const Run& run) {
    return run.count > 0 && u64{run.index} + run.count <= levels_.size() && archive.is_near(run.first);
  };
  archive.require(levels_.size() <= capacity && std::ranges::all_of(runs_, fits), "a run of pixels");
  const auto is_held = [&](const Transfer& one) { return u64{one.index} + one.count <= levels_.size(); };
  archive.require(std::ranges::all_of(transfers_, is_held), "a transfer of pixels");
}

}  // namespace beamsim
