#include "sim/machine/cpu/code_cache.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim {

Site* CodeCache::decode_at(u32 address) {
  const Memory::Window* window = bus_.memory().window(address);
  if (window == nullptr || !window->executable()) return nullptr;
  const std::span<u8> bytes = bus_.memory().bytes_from(address);
  std::array<u16, 2> halves{};
  std::memcpy(halves.data(), bytes.data(), std::min(bytes.size(), sizeof halves));
  const Instruction instruction = decode(address, halves[0], halves[1], bus_.processor());
  if (instruction.size > bytes.size()) return nullptr;

  if (is_sram(window->region)) bus_.mark_code(bytes.data(), instruction.size);
  if (std::unique_ptr<Page>& page = *page_of(address); !page) page = std::make_unique<Page>();
  Site* site = slot(address);
  *site = {.instruction = instruction,
           .region = window->region,
           .breakpoint = probes_.breakpoints.contains(address),
           .rewrites = site->rewrites};
  return site;
}

void CodeCache::code_changed(bool in_flash, u32 offset, u32 size) {
  const u32 base = in_flash ? bus_.memory().map().flash.base : MemoryMap::sram_base;
  forget(base + offset, size);
  if (base != 0 && in_flash == (bus_.memory().window_at_zero().region == Region::flash)) forget(offset, size);
  for (u32 page = offset / page_size; in_flash && page * page_size < offset + size; ++page) {
    changes_.translations |= std::exchange(constants_[page], false);
  }
  announce();
}

void CodeCache::forget(u32 address, u32 size) {
  changes_.ranges.push_back({address, size});
  // An instruction that starts a halfword earlier may reach into the range.
  for (u32 at = std::max(address & ~1U, 2U) - 2; at < address + size; at += 2) {
    Site* site = slot(at);
    if (site == nullptr) at |= page_size - 2;
    if (site == nullptr || site->region == Region::none || site->instruction.next() <= address) continue;
    // Throwing translations away is dear, so code that keeps changing is left to Unicorn for ever longer.
    if (site->translated && is_sram(site->region) && site->rewrites < 0xFF) ++site->rewrites;
    changes_.translations |= site->translated;
    site->region = Region::none;
  }
}

void CodeCache::update_breakpoint(u32 address) {
  Site* site = slot(address);
  if (site == nullptr) return;
  site->breakpoint = probes_.breakpoints.contains(site->instruction.address);
  if (site->translated) timing_changed();
}

void CodeCache::layout_changed() {
  changes_.layout = true;
  timing_changed();
}

void CodeCache::timing_changed() {
  changes_.translations = true;
  announce();
}

void CodeCache::announce() {
  changed_ = true;
  scheduler_.alert_cpu();
}

CodeCache::Changes CodeCache::take_changes() {
  if (changes_.layout) std::fill_n(pages_.begin(), pages_per_area, nullptr);
  changed_ = false;
  return std::exchange(changes_, {});
}

}  // namespace beamsim
