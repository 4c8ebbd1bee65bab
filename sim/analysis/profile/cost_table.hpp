#pragma once

#include <map>

#include "sim/analysis/profile/blame.hpp"

namespace beamsim {

/// What one instruction cost over a short time, such as a frame.
struct InstructionCost {
  u32 runs = 0;
  u32 cycles = 0;
  u32 stalls = 0;  ///< Part of `cycles`.
};

/// The cycles of every instruction, added up over a run. Its size depends on the code alone.
class CostTable {
 public:
  /// Totals of the instructions that were added at once. They save the caller a second pass.
  struct Batch {
    Cycle cycles = 0;
    u32 lowest_sp = ~0U;
  };

  /// `on_register` gets the address of each access to a device.
  template <class OnRegister>
  Batch add(std::span<const Executed> instructions, OnRegister on_register) {
    Batch batch;
    if (instructions.empty()) return batch;
    u32 page_number = instructions.front().pc / page_size;
    Page* page = &page_at(page_number);
    for (const Executed& record : instructions) {
      if (record.pc / page_size != page_number) [[unlikely]] {
        page_number = record.pc / page_size;
        page = &page_at(page_number);
      }
      const u32 slot = record.pc % page_size / 2;
      page->executing[slot] += record.cycles;
      batch.cycles += record.cycles;
      batch.lowest_sp = std::min(batch.lowest_sp, record.sp);
      if ((record.fetch_stall | record.data_stall | (record.sources & Executed::device_data)) == 0) [[likely]]
        continue;
      batch.cycles += Cycle{record.fetch_stall} + record.data_stall;
      page->stalls[slot][fetch_cause(record)] += record.fetch_stall;
      page->stalls[slot][data_cause(record)] += record.data_stall;
      if ((record.sources & Executed::device_data) != 0) on_register(record.data_address);
    }
    return batch;
  }

  /// Also counts how often each instruction ran, for `by_address`. That would slow a whole run's profile.
  void add_with_runs(std::span<const Executed> instructions) {
    add(instructions, [](u32) {});
    for (const Executed& record : instructions)
      ++page_at(record.pc / page_size).runs[record.pc % page_size / 2];
  }

  Blame blame() const;
  std::map<u32, InstructionCost> by_address() const;

 private:
  static constexpr u32 page_size = 4096;

  /// Most instructions have no stall, so stalls are kept apart, where they take no room in the host's cache.
  struct Page {
    std::array<Cycle, page_size / 2> executing{};
    std::array<u32, page_size / 2> runs{};
    std::array<Costs, page_size / 2> stalls{};
  };

  /// Calls `visit(pc, runs, costs)` for each instruction that has run, in order of address.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [number, page] : pages_) {
      for (u32 slot = 0; slot < page_size / 2; ++slot) {
        Costs costs = page.stalls[slot];
        costs[Cause::executing] = page.executing[slot];
        if (page.runs[slot] != 0 || costs.total() != 0)
          visit(number * page_size + 2 * slot, page.runs[slot], costs);
      }
    }
  }

  Page& page_at(u32 number) {
    auto& [recent_number, page] = recent_[number % recent_.size()];
    if (page == nullptr || recent_number != number) {
      recent_number = number;
      page = &pages_[number];
    }
    return *page;
  }

  std::map<u32, Page> pages_;
  std::array<std::pair<u32, Page*>, 64> recent_{};
};

inline Blame CostTable::blame() const {
  Blame blame;
  for_each([&](u32 address, u32 /*runs*/, const Costs& costs) {
    if (costs.total() == 0) return;
    blame.costs += costs;
    blame.instructions.push_back({address, costs});
  });
  return blame;
}

inline std::map<u32, InstructionCost> CostTable::by_address() const {
  std::map<u32, InstructionCost> all;
  for_each([&](u32 address, u32 runs, const Costs& costs) {
    const u32 cycles = costs.total();
    all[address] = {runs, cycles, cycles - static_cast<u32>(costs[Cause::executing])};
  });
  return all;
}

}  // namespace beamsim
