#pragma once

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <vector>

#include "sim/machine/bus/bus.hpp"
#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

/// A decoded instruction, and a profile of what it has done on Unicorn. The profile guides the recompiler,
/// and never changes a result.
struct CachedInstruction {
  Instruction instruction;
  u32 encoding = 0;
  Region region = Region::none;  ///< `none` until it is decoded.
  // Where it is fetched from as far as timing goes, which differs only under a `Relocation`.
  Region timed_region = Region::none;
  u8 veneer_cycles = 0;  ///< What a branch would spend in the linker's stub, if its target were out of reach.
  u32 timed_address = 0;
  bool translated = false;
  bool breakpoint = false;
  u8 rewrites = 0;    ///< How often it has been overwritten after it was translated.
  u8 overwrites = 0;  ///< How often it has been overwritten, until that is often.
  u32 runs = 0;       ///< On Unicorn, since it was last written.
  i32 bias = 0;       ///< How many more times its condition, or its IT block's, has passed than failed.
  u32 data_address = 0;
  struct {
    bool valid = false;
    Outcome outcome;
    Pipeline before;
    Pipeline after;
    StepCost step;
  } memo;

  bool is_often_overwritten() const { return overwrites >= 8; }

  /// Moves `pipeline` past the instruction.
  StepCost time(Pipeline& pipeline, const Outcome& outcome) const;
  /// `time`, memoised, because an instruction is mostly reached in the same state as last time.
  const StepCost& advance(Pipeline& pipeline, const Outcome& outcome) {
    if (!memo.valid || pipeline != memo.before || outcome != memo.outcome) {
      memo = {true, outcome, pipeline, pipeline};
      memo.step = time(memo.after, outcome);
    }
    pipeline = memo.after;
    return memo.step;
  }

  void update_profile(const Outcome& outcome, u32 address) {
    constexpr i32 max_count = 1 << 30;
    const bool passed = instruction.is_conditional_branch() ? outcome.branched : outcome.executed;
    bias = std::clamp(bias + (passed ? 1 : -1), -max_count, max_count);
    if (!outcome.executed) return;
    runs = std::min<u32>(runs + 1, max_count);
    data_address = address;
  }
};

/// Decodes each instruction once, and invalidates it when its bytes change.
class CodeCache final : public CodeWatcher {
 public:
  /// What the engines must invalidate. They cannot do so while they run, so it is kept here until they stop.
  struct Changes {
    std::vector<AddressRange> ranges;  ///< Code that has been overwritten.
    bool translations = false;         ///< The recompiler must discard all its host code.
    bool layout = false;               ///< Another memory is now at address 0.
  };

  CodeCache(Bus& bus, Scheduler& scheduler, const Probes& probes)
      : bus_(bus), scheduler_(scheduler), probes_(probes) {}

  /// Null where nothing can be executed. The pointer is valid until the next `take_changes`.
  CachedInstruction* at(u32 address) {
    CachedInstruction* cached = slot(address);
    return cached != nullptr && cached->region != Region::none ? cached : decode_at(address);
  }
  /// Notes that a translation has this word of flash built in, and must be discarded if the word changes.
  void depend_on_constant(u32 flash_offset) { constants_[flash_offset / page_size] = true; }

  /// To be called when a breakpoint has been set or cleared at `address`.
  void update_breakpoint(u32 address);

  /// Makes the engines stop and take the changes, even if there are none.
  void alert_core();
  bool has_changes() const { return changed_; }
  Changes take_changes();

  void code_changed(bool in_flash, u32 offset, u32 size) override;
  void layout_changed() override;
  void relocations_changed() override;
  void timing_changed() override;

 private:
  static constexpr u32 page_size = 1024;
  using Page = std::array<CachedInstruction, page_size / 2>;

  // Code can be in the window at 0, in flash or in SRAM. Each is given a megabyte of pages.
  static constexpr u32 pages_per_area = Memory::flash_size / page_size;
  static constexpr u32 area_shift = 27;
  static constexpr u32 areas = (MemoryMap::sram_base >> area_shift) + 1;

  std::unique_ptr<Page>* page_of(u32 address) {
    const u32 area = address >> area_shift;
    const u32 page = bits(address, area_shift - 1, 0) / page_size;
    return area < areas && page < pages_per_area ? &pages_[area * pages_per_area + page] : nullptr;
  }
  CachedInstruction* slot(u32 address) {
    const std::unique_ptr<Page>* page = page_of(address);
    return page != nullptr && *page ? &(**page)[address % page_size / 2] : nullptr;
  }
  CachedInstruction* decode_at(u32 address);
  void locate_for_timing(CachedInstruction& cached) const;
  void invalidate(u32 address, u32 size);
  void count_overwrite(CachedInstruction& cached);

  Bus& bus_;
  Scheduler& scheduler_;
  const Probes& probes_;
  bool changed_ = false;
  Changes changes_;
  std::unordered_set<u32> valid_encodings_;  // Those that have run in places that are often overwritten.
  std::array<bool, pages_per_area> constants_{};
  std::array<std::unique_ptr<Page>, size_t{areas} * pages_per_area> pages_;
};

}  // namespace beamsim
