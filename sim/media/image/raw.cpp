#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "peripherals/core/memory_map.hpp"
#include "sim/media/file_types.hpp"
#include "sim/media/image/formats.hpp"
#include "sim/media/image/vector_table.hpp"

namespace beamsim::formats {
namespace {

constexpr NamedRange flash = largest_memory_map.flash;
constexpr NamedRange sram = largest_memory_map.sram;
constexpr std::string_view size_limit_name = "a raw image, the size of flash,";

/// The starts of the flash sectors (RM0090, table 5), and the end of the last.
constexpr std::array<u32, 13> sector_bounds_kib{0, 16, 32, 48, 64, 128, 256, 384, 512, 640, 768, 896, 1024};

bool is_text(std::string_view head) {
  const auto is_text_byte = [](u8 byte) { return std::iscntrl(byte) == 0 || std::isspace(byte) != 0; };
  const bool has_utf16_mark = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
  return has_utf16_mark || (!head.starts_with('\xFF') && std::ranges::all_of(head, is_text_byte));
}

/// A record is S, its type, and then at least a count, an address and a checksum in hexadecimal.
bool is_s_records(const std::string& head) {
  constexpr size_t min_digits = 9;
  const std::string text = ascii_of(head);
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string::npos && text.size() > start + min_digits &&
         std::toupper(static_cast<u8>(text[start])) == 'S' &&
         text.find_first_not_of("0123456789ABCDEFabcdef", start + 1) > start + min_digits;
}

/// Refuses a file without a vector table, and says what it is instead where that can be recognised.
[[noreturn]] void refuse_foreign(const InputFile& file, std::span<const u8> start) {
  const std::string head(start.begin(), start.end());
  const auto refuse_as = [&](std::string_view name, std::string_view advice) {
    file.refuse(fmt::format("is {}, not a firmware image (.bin, .elf, .hex or .usc){}{}", name,
                            advice.empty() ? "" : ". ", advice));
  };
  if (const FileType* type = file_type_of(head)) refuse_as(type->name, type->advice);
  if (is_s_records(head))
    refuse_as("a file of Motorola S-records",
              "Convert it with 'arm-none-eabi-objcopy -I srec -O ihex FILE game.hex'");
  file.require_size(2 * sizeof(u32));
  if (is_text(head)) refuse_as("text", "");
  file.refuse_above(flash.size, size_limit_name);
  file.refuse(fmt::format(
      "is not firmware for this console: it should start with a stack pointer and a reset vector, but "
      "starts with {:#010x} and {:#010x}",
      little_endian<u32>(start, 0), little_endian<u32>(start, 4)));
}

/// The usual load addresses that come before the reset handler in its memory, in ascending order.
std::vector<u32> possible_bases(u32 reset, size_t size, const SharedBoard& chosen) {
  if (sram.holds(reset)) return {sram.base};
  std::vector<u32> bases;
  if (flash.holds(reset)) {
    for (const u32 bound : sector_bounds_kib) bases.push_back(flash.base + bound * kib);
  } else {
    const SharedBoard usvc = boards::named("usvc");
    const bool may_be_usvc = chosen == nullptr || chosen->outline().processor == Processor::cortex_m0_plus;
    bases = {0};
    for (const u32 base : {usvc->loader.base, usvc->program_start()}) {
      if (may_be_usvc && usvc->memory().flash.holds(base, size)) bases.push_back(base);
    }
  }
  std::erase_if(bases, [&](u32 base) { return base > reset; });
  return bases;
}

u32 find_base(const InputFile& file, std::span<const u8> bytes, const SharedBoard& chosen) {
  const u32 reset = vector_table::reset_handler(bytes);
  const std::vector<u32> bases = possible_bases(reset, bytes.size(), chosen);
  std::multimap<unsigned, u32, std::greater<>> by_evidence;
  for (const u32 base : bases) {
    if (reset - base < bytes.size()) by_evidence.emplace(vector_table::evidence_for(bytes, base), base);
  }
  if (by_evidence.empty()) return bases.back();  // It will be refused as truncated, whatever the base.

  const auto [evidence, base] = *by_evidence.begin();
  if (by_evidence.size() == 1) return base;
  const auto [runner_up_evidence, runner_up] = *std::next(by_evidence.begin());
  if (2 * evidence > 3 * runner_up_evidence) return base;
  file.refuse(fmt::format("could be linked at {:#010x} or at {:#010x}: say which with --load-address",
                          std::min(base, runner_up), std::max(base, runner_up)));
}

/// Start-up code may point near the start of a sector for another program's vector table, or saved settings.
bool is_near_sector_bound(u32 address) {
  return std::ranges::any_of(sector_bounds_kib, [&](u32 bound) {
    constexpr i64 margin = 64;
    return std::abs(i64{address} - (flash.base + bound * kib)) <= margin;
  });
}

/// A raw image does not state its length. But it holds its handlers, and ends with the initial values of its
/// variables, which the reset handler fetches.
void refuse_if_cut_short(const InputFile& file, std::span<const u8> bytes, u32 base) {
  const u64 end = base + bytes.size();
  const auto refuse = [&](std::string_view what, u32 address) {
    file.refuse(fmt::format(
        "is truncated: loaded at {:#010x}, its {} bytes end before {} at {:#010x} (if the file is whole, "
        "give --load-address)",
        base, bytes.size(), what, address));
  };
  for (const u32 handler : vector_table::handlers(bytes, base)) {
    if (u64{handler} + 2 > end) refuse("the handler", handler);
  }
  for (const u32 constant : vector_table::start_up_constants(bytes, base)) {
    // Without any variables, the address of their values is the end of the image, rounded up.
    const u32 alignment = constant & -constant;
    const bool is_past_end = flash.holds(base) && flash.holds(constant) && constant - alignment >= end;
    if (is_past_end && !is_near_sector_bound(constant)) {
      refuse("what its start-up code uses", constant);
    }
  }
}

void refuse_if_misplaced(const InputFile& file, std::span<const u8> bytes, u32 base) {
  const u32 start = largest_memory_map.without_alias(base);
  if (start % 4 != 0 || !largest_memory_map.holding(start)) {
    file.refuse(fmt::format("--load-address {:#010x} is not a word address in flash or RAM", base));
  }
  const u32 reset = vector_table::reset_handler(bytes);
  if (largest_memory_map.without_alias(reset) - start >= bytes.size()) {
    file.refuse(fmt::format(
        "is truncated, or not linked at --load-address {:#010x}: its reset handler at {:#010x} is outside it",
        base, reset));
  }
}

/// A dump of all flash starts with blank sectors if the program is linked after a boot loader that is not
/// there.
u32 blank_sectors_size(const InputFile& file) {
  if (file.size() > flash.size) return 0;
  const std::vector<u8> bytes = file.read(0, file.size());
  const auto first_used = std::ranges::find_if(bytes, [](u8 byte) { return byte != 0xFF; });
  u32 size = 0;
  for (const u32 bound : sector_bounds_kib) {
    if (bound * kib <= first_used - bytes.begin()) size = bound * kib;
  }
  return vector_table::is_at_start_of(std::span(bytes).subspan(size)) ? size : 0;
}

}  // namespace

Image read_raw(const InputFile& file, const LoadOptions& options) {
  const u32 blank = blank_sectors_size(file);
  const std::optional<u32> load_address =
      blank != 0 ? options.load_address.value_or(flash.base) + blank : options.load_address;
  const std::vector<u8> start = file.read(blank, std::min(head_size, file.size() - blank));
  if (!vector_table::is_at_start_of(start)) refuse_foreign(file, start);
  file.refuse_above(flash.size, size_limit_name);

  std::vector<u8> bytes = file.read(blank, file.size() - blank);
  const u32 base = load_address ? *load_address : find_base(file, bytes, options.board);
  if (load_address) {
    refuse_if_misplaced(file, bytes, base);
  } else {
    refuse_if_cut_short(file, bytes, base);
  }
  return assemble(file, {{base, std::move(bytes)}}, options.board);
}

}  // namespace beamsim::formats
