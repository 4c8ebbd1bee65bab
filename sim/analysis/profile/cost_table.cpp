#include "sim/analysis/profile/cost_table.hpp"

#include <numeric>

namespace beamsim {
namespace {

/// `known` has run `times` times. Its stalls are those of all of them.
void charge_entry(CostTable::Entry& entry, const Executed& known, u64 times) {
  if (known.kind != Executed::Kind::skipped) entry.runs += times;
  entry.costs[Cause::executing] += times * known.cycles;
  entry.costs[fetch_cause(known)] += known.fetch_stall;
  entry.costs[data_cause(known)] += known.data_stall;
}

}  // namespace

void CostTable::add(std::span<const Executed> instructions) {
  for (const Executed& record : instructions) charge_entry(entries_[record.pc], record, 1);
}

void CostTable::add(const Passes& passes) {
  if (table_ != passes.table) {
    add_sums_to(entries_);
    table_ = passes.table;
    sums_.clear();
  }
  sums_.resize(table_->size());
  Sum* const sums = sums_.data();
  // Every kind is summed, since a branch would be as hard to predict as the firmware.
  std::span<const LogEntry> rest = passes.all.entries;
  for (; rest.size() >= lanes; rest = rest.subspan(lanes)) {
    for (size_t lane = 0; lane < lanes; ++lane) sums[rest[lane].path][lane] += rest[lane].value;
  }
  for (const LogEntry& entry : rest) sums[entry.path][0] += entry.value;
  for (const auto& [begin, end, times] : passes.repeats) {
    for (const LogEntry& entry : passes.all.entries.subspan(begin.entry, end.entry - begin.entry))
      sums[entry.path][0] += u64{entry.value} * (times - 1);
  }
}

void CostTable::add_sums_to(Entries& entries) const {
  for (u32 number = 0; number < sums_.size(); ++number) {
    const u64 sum = std::reduce(sums_[number].begin(), sums_[number].end());
    if (sum == 0) continue;
    const Path& path = (*table_)[number];
    const Executed last = path.last();
    switch (path.kind) {
      case LogEntry::Kind::pass:
        for (size_t index = 0; index < path.instructions; ++index)
          charge_entry(entries[path.known(index).pc], path.known(index), sum);
        break;
      case LogEntry::Kind::fetch_stall: entries[last.pc].costs[fetch_cause(last)] += sum; break;
      case LogEntry::Kind::data_stall: entries[last.pc].costs[data_cause(last)] += sum; break;
      case LogEntry::Kind::extra_cycles: entries[last.pc].costs[Cause::executing] += sum; break;
      case LogEntry::Kind::stack_pointer:
      case LogEntry::Kind::device_address: break;
    }
  }
}

std::map<u32, CostTable::Entry> CostTable::entries() const {
  Entries all = entries_;
  add_sums_to(all);
  return {all.begin(), all.end()};
}

Blame CostTable::blame() const {
  Blame blame;
  for (const auto& [pc, entry] : entries()) {
    if (entry.costs.total() == 0) continue;
    blame.costs += entry.costs;
    blame.instructions.push_back({pc, entry.costs});
  }
  return blame;
}

}  // namespace beamsim
