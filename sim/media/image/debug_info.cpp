#include "sim/media/image/debug_info.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace beamsim {
namespace {

std::string path_in(Dwarf_Die& root, const char* name) {
  Dwarf_Attribute attribute{};
  const char* folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute));
  return sanitise(*name == '/' || folder == nullptr ? name : fmt::format("{}/{}", folder, name));
}

Inlined describe_inlined(Dwarf_Die& root, Dwarf_Die& die) {
  Inlined inlined{die_name(die, "?")};
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  if (dwarf_getsrcfiles(&root, &files, &count) != 0) return inlined;
  if (const char* file =
          dwarf_filesrc(files, die_number(die, DW_AT_call_file).value_or(0), nullptr, nullptr)) {
    inlined.call = {path_in(root, file), static_cast<unsigned>(die_number(die, DW_AT_call_line).value_or(0))};
  }
  return inlined;
}

/// libdw unpacks sections that zlib has compressed, but before version 0.189 not those of zstd. This puts
/// their plain bytes in their place, and returns the buffers, which must outlive any use of them.
std::vector<std::vector<u8>> unpack_zstd_sections(const ElfHandle& elf) {
  constexpr unsigned zstd_compression = 2;  // ELFCOMPRESS_ZSTD
  u64 budget = u64{256} << 20;
  std::vector<std::vector<u8>> buffers;
  for (auto [handle, header] : elf.sections()) {
    GElf_Chdr packing{};
    if (gelf_getchdr(handle, &packing) == nullptr || packing.ch_type != zstd_compression) continue;
    if (packing.ch_size > budget) {
      header.sh_type = SHT_NOBITS;  // Or a newer libdw would unpack it, whatever its size.
      gelf_update_shdr(handle, &header);
      continue;
    }
    budget -= packing.ch_size;
    // A library that can do it must, since its libdw does not look at bytes that were put in.
    if (elf_compress(handle, 0, 0) > 0) continue;
    Elf_Data* data = elf_getdata(handle, nullptr);
    if (data == nullptr || data->d_size < sizeof(Elf32_Chdr)) continue;
    std::vector<u8>& plain = buffers.emplace_back(packing.ch_size);
    const u8* packed = static_cast<const u8*>(data->d_buf) + sizeof(Elf32_Chdr);
    if (ZSTD_decompress(plain.data(), plain.size(), packed, data->d_size - sizeof(Elf32_Chdr)) !=
        plain.size())
      continue;
    data->d_buf = plain.data();
    data->d_size = plain.size();
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    gelf_update_shdr(handle, &header);
  }
  return buffers;
}

/// A function must keep s16 to s31 for its caller.
constexpr unsigned first_saved_fp_register = 16;

/// Where a function has saved a register, from its caller's stack pointer.
std::optional<i32> saved_offset(Dwarf_Frame* rules, unsigned number) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(rules, static_cast<int>(number), storage.data(), &steps, &count) != 0 ||
      count == 0 || steps[0].atom != DW_OP_call_frame_cfa || steps[count - 1].atom == DW_OP_stack_value)
    return std::nullopt;
  return count == 1 ? 0 : static_cast<i32>(steps[1].number);
}

}  // namespace

std::string readable_name(const char* name) {
  // Only C++ names are demangled, or the variable `i` would become "int".
  if (!std::string_view(name).starts_with("_Z")) return sanitise(name);
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                    std::free);
  return sanitise(text ? text.get() : name);
}

std::string die_name(Dwarf_Die& die, const char* otherwise) {
  const char* name = dwarf_diename(&die);
  return name != nullptr ? readable_name(name) : otherwise;
}

std::optional<Dwarf_Word> die_number(Dwarf_Die& die, unsigned attribute_name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute_name, &attribute), &value) != 0)
    return std::nullopt;
  return value;
}

std::optional<Dwarf_Die> die_reference(Dwarf_Die& die, unsigned attribute_name) {
  Dwarf_Attribute attribute{};
  Dwarf_Die other{};
  if (dwarf_formref_die(dwarf_attr_integrate(&die, attribute_name, &attribute), &other) == nullptr)
    return std::nullopt;
  return other;
}

std::vector<AddressRange> die_ranges(Dwarf_Die& die) {
  std::vector<AddressRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;)
    ranges.push_back({static_cast<u32>(begin), static_cast<u32>(end - begin)});
  return ranges;
}

std::vector<Dwarf_Die> die_children(Dwarf_Die& parent) {
  std::vector<Dwarf_Die> all;
  Dwarf_Die die{};
  for (int end = dwarf_child(&parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) all.push_back(die);
  return all;
}

DebugInfo::DebugInfo(std::vector<u8> elf_bytes)
    : bytes_(std::move(elf_bytes)),
      elf_(bytes_),
      unpacked_sections_(unpack_zstd_sections(elf_)),
      dwarf_(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr), dwarf_end) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root{};
  u8 unit_type = 0;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &unit_type, &root, nullptr) == 0) {
    is_split_ |= unit_type == DW_UT_skeleton;
    read_lines(root);
    read_inlined(root, root, 0);
  }
  std::ranges::stable_sort(lines_, {}, &LineSpan::address);
  std::ranges::stable_sort(inlined_, {}, &InlinedSpan::address);
}

void DebugInfo::read_lines(Dwarf_Die& root) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&root, &rows, &count) != 0) return;
  // Code that the linker dropped is said to be at 0, where firmware may have mapped other code.
  std::vector<AddressRange> code = die_ranges(root);
  std::erase_if(code, [](AddressRange range) { return range.base == 0; });
  const char* last_name = nullptr;
  const std::string* file = nullptr;
  for (size_t index = 0; index + 1 < count; ++index) {
    Dwarf_Line* row = dwarf_onesrcline(rows, index);
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    bool ends_sequence = false;
    int line = 0;
    dwarf_lineaddr(row, &begin);
    dwarf_lineaddr(dwarf_onesrcline(rows, index + 1), &end);
    dwarf_lineendsequence(row, &ends_sequence);
    dwarf_lineno(row, &line);
    const char* name = dwarf_linesrc(row, nullptr, nullptr);
    if (ends_sequence || line <= 0 || name == nullptr) continue;
    // Rows also describe code that the linker dropped, and can straddle another unit's code.
    if (std::ranges::none_of(code, [&](AddressRange range) { return range.holds(begin); })) continue;
    if (std::exchange(last_name, name) != name) file = &*files_.insert(path_in(root, name)).first;
    const LineSpan place{static_cast<u32>(begin), 0, file, static_cast<unsigned>(line)};
    if (end > begin) lines_.push_back({place.address, static_cast<u32>(end - begin), file, place.line});
    bool is_statement = false;
    dwarf_linebeginstatement(row, &is_statement);
    const bool is_same_line =
        !statements_.empty() && statements_.back().file == file && statements_.back().line == place.line;
    if (is_statement && !is_same_line) statements_.push_back(place);
  }
}

void DebugInfo::read_inlined(Dwarf_Die& root, Dwarf_Die& parent, unsigned depth) {
  if (depth > max_die_depth) return;
  for (Dwarf_Die& die : die_children(parent)) {
    if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
      const Inlined inlined = describe_inlined(root, die);
      for (const AddressRange code : die_ranges(die))
        inlined_.push_back({code.base, code.size, depth, inlined});
    }
    read_inlined(root, die, depth + 1);
  }
}

std::vector<Inlined> DebugInfo::inlined_at(u32 address, u32 function_start) const {
  std::map<unsigned, const Inlined*> by_depth;
  auto span = std::ranges::lower_bound(inlined_, function_start, {}, &InlinedSpan::address);
  for (; span != inlined_.end() && span->address <= address; ++span) {
    if (address - span->address < span->size) by_depth[span->depth] = &span->inlined;
  }
  std::vector<Inlined> chain;
  chain.reserve(by_depth.size());
  for (const auto& [depth, inlined] : by_depth) chain.push_back(*inlined);
  return chain;
}

const Declarations& DebugInfo::declarations() {
  const std::scoped_lock lock(dwarf_in_use_);
  if (!declarations_) declarations_.emplace(dwarf_.get());
  return *declarations_;
}

std::optional<CallFrame> DebugInfo::call_frame_at(u32 address) {
  const std::scoped_lock lock(dwarf_in_use_);
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(dwarf_getcfi(dwarf_.get()), address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> rules(found, std::free);

  // Compilers for Arm use no rules but "register plus offset" and "saved at an offset from that".
  CallFrame frame;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(rules.get(), &steps, &count) != 0 || count != 1 || steps[0].atom != DW_OP_bregx ||
      steps[0].number >= frame.saved_at.size()) {
    return std::nullopt;
  }
  frame.base_register = steps[0].number;
  frame.offset = static_cast<i32>(steps[0].number2);
  for (unsigned index = 0; index < frame.saved_at.size(); ++index)
    frame.saved_at[index] = saved_offset(rules.get(), index);
  // GCC numbers the single registers, and Clang the pairs.
  for (unsigned index = first_saved_fp_register; index < frame.fp_saved_at.size(); ++index) {
    const std::optional<i32> pair = saved_offset(rules.get(), dwarf_d0 + index / 2);
    frame.fp_saved_at[index] =
        pair ? std::optional<i32>(*pair + 4 * (index % 2)) : saved_offset(rules.get(), dwarf_s0 + index);
  }
  return frame;
}

}  // namespace beamsim
