#include "sim/machine/cpu/code_cache.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim {

namespace {

/// A direct branch reaches 16 MiB, so the linker sends one between flash and SRAM through a veneer.
u8 cycles_in_veneer(const Instruction& in, const Memory& memory) {
  const u32 from = memory.timed_address(in.address);
  if (in.op != Op::b || on_system_bus(from) == on_system_bus(memory.timed_address(in.imm))) return 0;
  // ARMv6-M's veneer is PUSH, LDR, MOV, POP and BX. ARMv7-M's is one load of the PC.
  if (in.processor == Processor::cortex_m0_plus) return 9;
  const Region region = memory.timed_region(in.address);
  const Instruction load = decode(from & ~7U, 0xF85F, 0xF000, in.processor);
  return Pipeline().advance(load, {.code = region, .branched = true, .data = {region}}).cycles;
}

}  // namespace

StepCost CachedInstruction::time(Pipeline& pipeline, const Outcome& outcome) const {
  Instruction timed = instruction;
  timed.address = timed_address;
  if (timed.is_conditional_branch()) timed.imm += timed_address - instruction.address;
  StepCost step = pipeline.advance(timed, outcome);
  if (outcome.branched) step.cycles += veneer_cycles;
  return step;
}

CachedInstruction* CodeCache::decode_at(u32 address) {
  const Memory::Window* window = bus_.memory().window(address);
  if (window == nullptr || !window->executable()) return nullptr;
  if (is_sram(window->region)) bus_.catch_up_dma();
  const std::span<u8> bytes = bus_.memory().bytes_from(address);
  std::array<u16, 2> halves{};
  std::memcpy(halves.data(), bytes.data(), std::min(bytes.size(), sizeof halves));
  const Instruction instruction = decode(address, halves[0], halves[1], bus_.processor());
  if (instruction.size > bytes.size()) return nullptr;

  if (is_sram(window->region)) bus_.mark_code(bytes.data(), instruction.size);
  if (std::unique_ptr<Page>& page = *page_of(address); !page) page = std::make_unique<Page>();
  CachedInstruction* cached = slot(address);
  const u32 encoding = halves[0] | (instruction.size == 4 ? u32{halves[1]} << 16 : 0);
  *cached = {.instruction = instruction,
             .encoding = encoding,
             .region = window->region,
             .breakpoint = probes_.breakpoints.contains(address),
             .rewrites = cached->rewrites,
             .overwrites = cached->overwrites};
  locate_for_timing(*cached);
  // Unicorn takes microseconds to translate the code again, so it need not vouch for the same encoding twice.
  if (cached->is_often_overwritten() && valid_encodings_.contains(encoding)) cached->runs = 1;
  return cached;
}

void CodeCache::locate_for_timing(CachedInstruction& cached) const {
  const Memory& memory = bus_.memory();
  cached.timed_region = memory.timed_region(cached.instruction.address);
  cached.timed_address = memory.timed_address(cached.instruction.address);
  cached.veneer_cycles = cycles_in_veneer(cached.instruction, memory);
  cached.memo.valid = false;
}

void CodeCache::relocations_changed() {
  for (const std::unique_ptr<Page>& page : pages_) {
    if (page == nullptr) continue;
    for (CachedInstruction& cached : *page) {
      if (cached.region != Region::none) locate_for_timing(cached);
    }
  }
  timing_changed();
}

void CodeCache::code_changed(bool in_flash, u32 offset, u32 size) {
  const u32 base = in_flash ? bus_.memory().map().flash.base : MemoryMap::sram_base;
  invalidate(base + offset, size);
  if (base != 0 && in_flash == (bus_.memory().window_at_zero().region == Region::flash))
    invalidate(offset, size);
  for (u32 page = offset / page_size; in_flash && page * page_size < offset + size; ++page) {
    changes_.translations |= constants_[page];
    constants_[page] = false;
  }
  alert_core();
}

void CodeCache::invalidate(u32 address, u32 size) {
  changes_.ranges.push_back({address, size});
  // An instruction that starts a halfword earlier may reach into the range.
  for (u32 at = std::max(address & ~1U, 2U) - 2; at < address + size; at += 2) {
    CachedInstruction* cached = slot(at);
    if (cached == nullptr) at |= page_size - 2;  // Skips a page on which nothing has been decoded.
    if (cached == nullptr || cached->region == Region::none || cached->instruction.next() <= address)
      continue;
    if (is_sram(cached->region)) count_overwrite(*cached);
    changes_.translations |= cached->translated;
    cached->region = Region::none;
  }
}

/// Discarding translations is slow, so `is_hot` waits longer after each rewrite before translating again.
void CodeCache::count_overwrite(CachedInstruction& cached) {
  if (cached.translated && cached.rewrites < 0xFF) ++cached.rewrites;
  if (!cached.is_often_overwritten()) ++cached.overwrites;
  if (!cached.is_often_overwritten()) return;
  cached.rewrites = std::max<u8>(cached.rewrites, 1);
  constexpr size_t max_encodings = 1 << 18;
  if (valid_encodings_.size() == max_encodings) valid_encodings_.clear();
  if (cached.runs > 0) valid_encodings_.insert(cached.encoding);
}

void CodeCache::update_breakpoint(u32 address) {
  CachedInstruction* cached = slot(address);
  if (cached == nullptr) return;
  cached->breakpoint = probes_.breakpoints.contains(cached->instruction.address);
  if (cached->translated) timing_changed();
}

void CodeCache::layout_changed() {
  changes_.layout = true;
  timing_changed();
}

void CodeCache::timing_changed() {
  changes_.translations = true;
  alert_core();
}

void CodeCache::alert_core() {
  changed_ = true;
  scheduler_.alert_cpu();
}

CodeCache::Changes CodeCache::take_changes() {
  if (changes_.layout) std::fill_n(pages_.begin(), pages_per_area, nullptr);
  changed_ = false;
  return std::exchange(changes_, {});
}

}  // namespace beamsim
