#pragma once

#include <algorithm>

#include <memory>
#include <vector>

#include "sim/machine/bus/bus.hpp"
#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

/// An instruction in memory, and what it has been seen to do. The history only guides the recompiler.
struct Site {
  Instruction instruction;
  Region region = Region::none;  ///< `none` until it is decoded.
  bool translated = false;
  bool breakpoint = false;
  u8 rewrites = 0;
  u32 runs = 0;  ///< On Unicorn, since it was last written.
  i32 bias = 0;  ///< Times its condition, or that of its IT block, held, less times it did not.
  u32 data_address = 0;
  struct {
    bool valid = false;
    Outcome outcome;
    Pipeline before;
    Pipeline after;
    StepCost step;
  } last;

  /// `pipeline.advance`, which mostly gives what it gave last time.
  const StepCost& advance(Pipeline& pipeline, const Outcome& outcome) {
    if (!last.valid || pipeline != last.before || outcome != last.outcome) {
      last = {true, outcome, pipeline, pipeline};
      last.step = last.after.advance(instruction, outcome);
    }
    pipeline = last.after;
    return last.step;
  }

  void observe(const Outcome& outcome, u32 address) {
    constexpr i32 enough = 1 << 30;
    const bool held = instruction.is_conditional_branch() ? outcome.branched : outcome.executed;
    bias = std::clamp(bias + (held ? 1 : -1), -enough, enough);
    if (!outcome.executed) return;
    runs = std::min<u32>(runs + 1, enough);
    data_address = address;
  }
};

/// Decodes each instruction once, and forgets it when its bytes change.
class CodeCache final : public CodeWatcher {
 public:
  /// What the engines must forget in their turn. They cannot while they run, so it waits here.
  struct Changes {
    struct Range {
      u32 address;
      u32 size;
    };
    std::vector<Range> ranges;
    bool translations = false;
    bool layout = false;
  };

  CodeCache(Bus& bus, Scheduler& scheduler, const Probes& probes)
      : bus_(bus), scheduler_(scheduler), probes_(probes) {}

  /// Null where nothing can be executed. Sites stay where they are until the changes are taken.
  Site* at(u32 address) {
    Site* site = slot(address);
    return site != nullptr && site->region != Region::none ? site : decode_at(address);
  }
  /// A translation has this word of flash built into it.
  void depend_on_constant(u32 flash_offset) { constants_[flash_offset / page_size] = true; }

  /// A breakpoint has been set or cleared there.
  void update_breakpoint(u32 address);

  bool has_changes() const { return changed_; }
  Changes take_changes();

  void code_changed(bool in_flash, u32 offset, u32 size) override;
  void layout_changed() override;
  void timing_changed() override;

 private:
  static constexpr u32 page_size = 1024;
  using Page = std::array<Site, page_size / 2>;

  // Code can be in the window at 0, in flash or in SRAM. Each is given a megabyte of pages.
  static constexpr u32 pages_per_area = Memory::flash_size / page_size;
  static constexpr u32 area_shift = 27;
  static constexpr u32 areas = (MemoryMap::sram_base >> area_shift) + 1;

  std::unique_ptr<Page>* page_of(u32 address) {
    const u32 area = address >> area_shift;
    const u32 page = bits(address, area_shift - 1, 0) / page_size;
    return area < areas && page < pages_per_area ? &pages_[area * pages_per_area + page] : nullptr;
  }
  Site* slot(u32 address) {
    const std::unique_ptr<Page>* page = page_of(address);
    return page != nullptr && *page ? &(**page)[address % page_size / 2] : nullptr;
  }
  Site* decode_at(u32 address);
  void forget(u32 address, u32 size);
  void announce();

  Bus& bus_;
  Scheduler& scheduler_;
  const Probes& probes_;
  bool changed_ = false;
  Changes changes_;
  std::array<bool, pages_per_area> constants_{};
  std::array<std::unique_ptr<Page>, size_t{areas} * pages_per_area> pages_;
};

}  // namespace beamsim
