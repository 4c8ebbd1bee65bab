#include "sim/testing/advice/placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/machine/boards/board_title.hpp"

namespace beamsim {
namespace {

/// What is kept free for the stack while no run has shown its depth, and beyond that depth once one has.
constexpr u32 stack_allowance = 256;

AddressRange range_of(Placement placement, const MemoryMap& map) {
  const std::array<AddressRange, 4> ranges{map.sram1, map.ccm.range(), map.sram2, map.flash.range()};
  return ranges.at(static_cast<size_t>(placement));
}

Placement placement_at(u32 address, const MemoryMap& map) {
  for (const Placement placement : {Placement::ram, Placement::ccm, Placement::sram2}) {
    if (range_of(placement, map).holds(address)) return placement;
  }
  return Placement::flash;
}

/// The parts of `memory` that the linker has left free, in order.
std::vector<AddressRange> unlinked_parts(AddressRange memory, const Image& image) {
  std::vector<AddressRange> used = image.run_time_ranges;
  std::ranges::sort(used, {}, &AddressRange::base);

  std::vector<AddressRange> parts;
  u32 from = memory.base;
  for (const AddressRange& range : used) {
    if (range.size == 0 || !range.overlaps(memory)) continue;
    if (range.base > from) parts.push_back({from, range.base - from});
    from = std::max(from, range.base + std::min(range.size, memory.end() - range.base));
  }
  parts.push_back({from, memory.end() - from});
  return parts;
}

/// Memory that nothing has used is as it was at power-on, or holds a word that start-up code has filled it
/// with.
u32 longest_untouched(std::span<const u8> bytes, std::span<const u8> at_power_on) {
  constexpr size_t word = 4;
  u32 longest = 0;
  u32 length = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    length = i < word || bytes[i] == at_power_on[i] || bytes[i] == bytes[i - word] ? length + 1 : 0;
    longest = std::max(longest, length);
  }
  return longest;
}

u32 room_in(Placement placement, const Image& image, const Machine* used, const Machine* fresh) {
  const MemoryMap& map = image.memory_map();
  AddressRange memory = range_of(placement, map);
  // Many linker scripts take both SRAMs as one memory.
  const auto spans_both = [&](AddressRange range) { return range.holds(map.sram2.base - 1, 2); };
  if (placement == Placement::ram && std::ranges::any_of(image.run_time_ranges, spans_both))
    memory = map.sram.range();

  const u32 stack_top = image.word_at(image.vector_table).value_or(0);
  u32 room = 0;
  for (const AddressRange& part : unlinked_parts(memory, image)) {
    const u32 size = used == nullptr ? part.size
                                     : longest_untouched(used->bytes_from(part.base).first(part.size),
                                                         fresh->bytes_from(part.base));
    room += size - std::min(size, part.holds(stack_top - 1) ? stack_allowance : 0);
  }
  return room;
}

/// What follows an item in flash closes the gap that it leaves, and so falls into other lines of the caches.
/// The constants after the code are left where they are if a function goes, as veneers come between the two.
void close_gaps_in_flash(std::vector<MemoryMove> moves, const Image& image,
                         std::vector<Relocation>& relocations) {
  const NamedRange flash = image.memory_map().flash;
  std::erase_if(moves, [&](const MemoryMove& move) {
    return !flash.holds(move.symbol.address) || move.to == move.from;
  });
  std::ranges::sort(moves, {}, [](const MemoryMove& move) { return move.symbol.address; });
  u32 code_end = 0;
  for (const Symbol& function : image.symbols.functions()) {
    if (flash.holds(function.address)) code_end = function.address + function.size;
  }
  std::array<u32, 2> shifts{};  // Of code, and of constants.
  for (size_t i = 0; i < moves.size(); ++i) {
    const Symbol& symbol = moves[i].symbol;
    const bool is_among_code = symbol.address < code_end;
    u32& shift = shifts[is_among_code ? 0 : 1];
    shift += (symbol.size + 3) / 4 * 4;
    const u32 begin = symbol.address + symbol.size;
    const u32 next = i + 1 < moves.size() ? moves[i + 1].symbol.address : flash.end();
    const u32 end = is_among_code ? std::min(next, code_end) : next;
    if (begin < end && begin - flash.base >= shift)
      relocations.push_back({{begin, end - begin}, begin - shift});
  }
}

}  // namespace

Room::Room(const Image& image, const Machine* used, const Machine* fresh) : is_after_run(used != nullptr) {
  for (const Placement placement : {Placement::ram, Placement::ccm, Placement::sram2})
    bytes[static_cast<size_t>(placement)] = room_in(placement, image, used, fresh);
}

bool lies_in_a_memory(const Image& image, const Symbol& symbol) {
  const u32 address = image.memory_map().without_alias(symbol.address);
  const std::optional<NamedRange> memory = image.memory_map().holding(address);
  return memory && memory->holds(address, symbol.size);
}

MemoryMove make_move(const Image& image, const Symbol& symbol, Placement to) {
  MemoryMove move{.symbol = symbol,
                  .is_function = image.symbols.function_at(symbol.address) == &symbol,
                  .from = placement_at(symbol.address, image.memory_map()),
                  .to = to};
  const auto holds_symbol = [&](AddressRange range) { return range.holds(symbol.address); };
  move.has_initial_values =
      move.from == Placement::flash || std::ranges::any_of(image.loaded_ranges, holds_symbol);
  return move;
}

std::optional<std::string> obstacle_to(std::span<const MemoryMove> moves, const Image& image,
                                       const Room& room) {
  const MemoryMove& move = moves.back();
  if (range_of(move.to, image.memory_map()).size == 0)
    return fmt::format("{} has no such memory", title_of(*image.board));
  if (move.to == Placement::ccm && move.is_function) return "the CPU cannot run code from CCM";
  if (move.to == move.from) return std::nullopt;
  if (move.to == Placement::flash && !move.has_initial_values)
    return "it has no initial value, so the program must write to it, and flash is read-only";
  // Its initial values are in flash already.
  if (move.to == Placement::flash) return std::nullopt;

  i64 left = room.bytes[static_cast<size_t>(move.to)];
  for (const MemoryMove& other : moves.first(moves.size() - 1)) {
    if (other.from == move.to) left += other.symbol.size;
    if (other.to == move.to) left -= other.symbol.size;
  }
  if (left >= move.symbol.size) return std::nullopt;
  return fmt::format("there is no room, as it takes {} and only {} are free{}",
                     counted(move.symbol.size, "byte"), with_separators(std::max<i64>(left, 0)),
                     room.is_after_run ? " beside the stack and heap" : "");
}

std::vector<Relocation> relocations_for(std::span<const MemoryMove> moves, const Image& image) {
  constexpr u32 flash_line = 16;
  const MemoryMap& map = image.memory_map();
  std::vector<Relocation> relocations;
  // Each item in flash needs lines of its own in the caches. Within a RAM, only alignment matters.
  u32 flash_end = map.flash.end();
  for (const MemoryMove& move : moves) {
    const auto& [name, address, size] = move.symbol;
    if (move.to == move.from) continue;
    const AddressRange memory = range_of(move.to, map);
    u32 base = memory.base + (size + 4 <= memory.size ? address % 4 : 0);
    if (move.to == Placement::flash) {
      flash_end -= (size / flash_line + 2) * flash_line;
      base = flash_end + address % 4;
    }
    relocations.push_back({{address, size}, base});
  }
  close_gaps_in_flash({moves.begin(), moves.end()}, image, relocations);
  return relocations;
}

}  // namespace beamsim
