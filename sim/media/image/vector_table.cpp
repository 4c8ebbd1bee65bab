#include "sim/media/image/vector_table.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "peripherals/core/memory_map.hpp"
#include "sim/media/image/formats.hpp"

namespace beamsim::vector_table {
namespace {

using formats::little_endian;

constexpr unsigned reset_slot = 1;
constexpr unsigned hard_fault_slot = 3;
constexpr std::array<unsigned, 3> configurable_fault_slots{4, 5, 6};
constexpr unsigned slot_count = 16 + 82;

/// Programs keep other things in the reserved slots. The Bitbox SDK puts a pointer to an icon there.
constexpr bool is_reserved(unsigned slot) { return (slot >= 7 && slot <= 10) || slot == 13; }

u32 entry(std::span<const u8> bytes, u64 slot) { return little_endian<u32>(bytes, 4 * slot); }
constexpr u32 without_thumb_bit(u32 pointer) { return pointer & ~1U; }

bool is_executable(u32 address) {
  return address != 0 && (largest_memory_map.flash.holds(largest_memory_map.without_alias(address)) ||
                          largest_memory_map.sram.holds(address));
}
bool is_code_pointer(u32 value) { return bit(value, 0) && is_executable(value); }
bool is_stack_top(u32 value) { return largest_memory_map.is_ram(value - 1); }

/// A Thumb instruction's first halfword, with its operands left open (Arm DDI 0403, A5).
struct Opcode {
  u16 mask;
  u16 value;

  constexpr bool matches(u16 halfword) const { return (halfword & mask) == value; }
};

constexpr Opcode push_with_lr{0xFF00, 0xB500};
constexpr Opcode push_wide{0xFFFF, 0xE92D};
constexpr Opcode pop_with_pc{0xFF00, 0xBD00};
constexpr Opcode bx_lr{0xFFFF, 0x4770};
constexpr Opcode branch_to_self{0xFFFF, 0xE7FE};
constexpr Opcode nop{0xFFFF, 0xBF00};
constexpr Opcode load_literal{0xF800, 0x4800};
constexpr Opcode load_literal_wide{0xFFFF, 0xF8DF};
constexpr Opcode movw{0xFBF0, 0xF240};
constexpr Opcode movt{0xFBF0, 0xF2C0};

constexpr bool is_wide(u16 halfword) { return bits(halfword, 15, 11) >= 0b11101; }

/// The operand of MOVW or MOVT.
constexpr u32 immediate16(u16 first, u16 second) {
  return bits(first, 3, 0) << 12 | bits(first, 10, 10) << 11 | bits(second, 14, 12) << 8 | bits(second, 7, 0);
}

/// Code that opens a function, or that follows the end of one or of its pool of addresses.
bool starts_function(std::span<const u8> bytes, u32 offset) {
  if (offset < 4 || offset >= bytes.size()) return false;
  const auto here = little_endian<u16>(bytes, offset);
  const auto before = little_endian<u16>(bytes, offset - 2);
  return push_with_lr.matches(here) || push_wide.matches(here) || branch_to_self.matches(here) ||
         bx_lr.matches(before) || pop_with_pc.matches(before) || branch_to_self.matches(before) ||
         (offset % 4 == 0 &&
          (nop.matches(before) || largest_memory_map.holding(entry(bytes, offset / 4 - 1))));
}

/// Whether it has handlers for MemManage, BusFault and UsageFault, whose slots a Cortex-M0+ reserves.
bool has_configurable_faults(std::span<const u8> bytes) {
  return std::ranges::all_of(configurable_fault_slots,
                             [&](unsigned slot) { return is_code_pointer(entry(bytes, slot)); });
}

}  // namespace

bool is_at_start_of(std::span<const u8> bytes) {
  // A missing Thumb bit or a wrong stack pointer is a fault for the run to show, so one sign may be absent.
  if (is_stack_top(entry(bytes, 0))) return is_executable(entry(bytes, reset_slot));
  for (unsigned slot = reset_slot; slot <= hard_fault_slot; ++slot) {
    if (!is_code_pointer(entry(bytes, slot)) || largest_memory_map.is_at_zero(entry(bytes, slot)))
      return false;
  }
  return true;
}

u32 reset_handler(std::span<const u8> bytes) { return without_thumb_bit(entry(bytes, reset_slot)); }

std::vector<u32> handlers(std::span<const u8> bytes, u32 base) {
  std::vector<u32> found{reset_handler(bytes)};
  // A table may be short. It ends where the code begins, or at the first word that is no vector.
  u32 code = found.front();
  for (unsigned slot = reset_slot + 1; slot < slot_count && base + 4 * slot < code; ++slot) {
    const u32 value = entry(bytes, slot);
    if (value == 0 || is_reserved(slot)) continue;
    if (!is_code_pointer(value)) break;
    if (value < base || largest_memory_map.holding(value) != largest_memory_map.holding(base)) continue;
    found.push_back(without_thumb_bit(value));
    code = std::min(code, found.back());
  }
  return found;
}

unsigned evidence_for(std::span<const u8> bytes, u32 base) {
  constexpr unsigned handler_weight = 8;  // Any other word may be a pointer only by chance.
  std::set<u32> seen;
  const auto is_new_function = [&](u32 address) {
    return starts_function(bytes, address - base) && seen.insert(address).second;
  };
  // Its rivals are the uSVC's two bases, and a program for that console has no use for such handlers.
  unsigned evidence = base == 0 && has_configurable_faults(bytes) ? handler_weight : 0;
  for (const u32 handler : handlers(bytes, base)) evidence += is_new_function(handler) ? handler_weight : 0;
  for (u64 index = 0; index < bytes.size() / 4; ++index) {
    const u32 word = entry(bytes, index);
    if (bit(word, 0) && is_new_function(without_thumb_bit(word))) ++evidence;
  }
  return evidence;
}

std::vector<u32> start_up_constants(std::span<const u8> bytes, u32 base) {
  constexpr unsigned instructions_read = 40;
  std::vector<u32> constants;
  std::array<u32, 16> low_halves{};
  u64 offset = reset_handler(bytes) - base;
  for (unsigned count = 0; count < instructions_read; ++count) {
    const auto first = little_endian<u16>(bytes, offset);
    const auto second = little_endian<u16>(bytes, offset + 2);
    const u64 pool = offset / 4 * 4 + 4;
    u32& low_half = low_halves.at(bits(second, 11, 8));
    if (load_literal.matches(first)) {
      constants.push_back(entry(bytes, pool / 4 + bits(first, 7, 0)));
    } else if (load_literal_wide.matches(first)) {
      constants.push_back(little_endian<u32>(bytes, pool + bits(second, 11, 0)));
    } else if (movw.matches(first)) {
      low_half = immediate16(first, second);
    } else if (movt.matches(first)) {
      constants.push_back(immediate16(first, second) << 16 | low_half);
    } else if (bx_lr.matches(first) || pop_with_pc.matches(first) || branch_to_self.matches(first)) {
      break;
    }
    offset += is_wide(first) ? 4 : 2;
  }
  return constants;
}

}  // namespace beamsim::vector_table
