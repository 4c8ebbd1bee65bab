#include "sim/media/image/variables.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "peripherals/core/memory_map.hpp"
#include "sim/media/image/debug_info.hpp"

namespace beamsim {
namespace {

using Kind = DataType::Kind;

/// The operand of an expression that consists of that one operation.
std::optional<Dwarf_Word> operand(Dwarf_Die& die, unsigned name, unsigned operation) {
  Dwarf_Attribute attribute{};
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&die, name, &attribute), &steps, &count) != 0) return std::nullopt;
  return count == 1 && steps[0].atom == operation ? std::optional(steps[0].number) : std::nullopt;
}

Kind kind_of_encoding(Dwarf_Word encoding, std::string_view name) {
  if (name == "char") return Kind::character;
  if (encoding == DW_ATE_float) return Kind::real;
  return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? Kind::signed_integer
                                                                     : Kind::unsigned_integer;
}

class Reader {
 public:
  Reader(std::deque<DataType>& types, std::vector<Variable>& variables)
      : types_(types), variables_(variables), void_(&types.emplace_back()) {}

  void read_scope(Dwarf_Die& scope, const std::string& prefix, unsigned depth) {
    if (depth > max_die_depth) return;
    for (Dwarf_Die& die : die_children(scope)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace) {
        read_scope(die, prefix + die_name(die) + "::", depth + 1);
      } else if (tag == DW_TAG_lexical_block) {
        read_scope(die, prefix, depth + 1);
      } else if (tag == DW_TAG_variable) {
        // What the linker dropped is left at address 0.
        const auto address = static_cast<u32>(operand(die, DW_AT_location, DW_OP_addr).value_or(0));
        if (address != 0 && largest_memory_map.holding(largest_memory_map.without_alias(address)))
          variables_.push_back({prefix + die_name(die, "?"), address, type_of(die, 0)});
      }
    }
  }

  /// An alias is completed last, since what it stands for may have been half read when it was met.
  void complete_aliases() {
    for (DataType& type : types_) {
      const DataType* plain = &type;
      for (unsigned hops = 0; hops < max_die_depth && aliases_.contains(plain); ++hops)
        plain = aliases_.at(plain);
      if (plain == &type) continue;
      std::string name = std::move(type.name);
      type = *plain;
      type.name = std::move(name);
    }
  }

 private:
  const DataType* type_of(Dwarf_Die& owner, unsigned depth) {
    Dwarf_Attribute attribute{};
    Dwarf_Die die{};
    if (depth > max_die_depth ||
        dwarf_formref_die(dwarf_attr_integrate(&owner, DW_AT_type, &attribute), &die) == nullptr) {
      return void_;
    }
    const auto [entry, is_new] = known_.try_emplace(die.addr, void_);
    if (!is_new) return entry->second;
    DataType& type = types_.emplace_back();
    entry->second = &type;
    describe(die, type, depth + 1);
    return &type;
  }

  void describe(Dwarf_Die& die, DataType& type, unsigned depth) {
    Dwarf_Word size = 0;
    dwarf_aggregate_size(&die, &size);
    type.size = static_cast<u32>(size);
    type.name = die_name(die, "{...}");
    switch (dwarf_tag(&die)) {
      case DW_TAG_base_type:
        type.kind = kind_of_encoding(die_number(die, DW_AT_encoding).value_or(0), type.name);
        break;
      case DW_TAG_enumeration_type: read_enumerators(die, type); break;
      case DW_TAG_array_type: read_array(die, type, depth); break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type: read_members(die, type, depth); break;
      case DW_TAG_pointer_type:
      case DW_TAG_reference_type:
        type.kind = Kind::pointer;
        type.size = 4;
        type.element = type_of(die, depth);
        type.name = type.element->name + "*";
        break;
      case DW_TAG_subroutine_type: type.name = "function"; break;
      default:
        const DataType* meaning = type_of(die, depth);
        type.name = die_name(die, meaning->name.c_str());
        aliases_[&type] = meaning;
    }
  }

  static void read_enumerators(Dwarf_Die& die, DataType& type) {
    type.kind = Kind::signed_integer;
    for (Dwarf_Die& child : die_children(die))
      type.enumerators.emplace_back(die_number(child, DW_AT_const_value).value_or(0), die_name(child));
  }

  void read_array(Dwarf_Die& die, DataType& type, unsigned depth) {
    const DataType* element = type_of(die, depth);
    const std::string base = element->name;
    std::string extents;
    std::vector<Dwarf_Die> ranges = die_children(die);
    for (size_t index = ranges.size(); index-- > 0;) {
      const std::optional<Dwarf_Word> last = die_number(ranges[index], DW_AT_upper_bound);
      const auto count =
          static_cast<u32>(last ? *last + 1 : die_number(ranges[index], DW_AT_count).value_or(0));
      extents.insert(0, fmt::format("[{}]", count));
      DataType& array = index == 0 ? type : types_.emplace_back();
      array = {base + extents, Kind::array, count * element->size, element, count};
      element = &array;
    }
  }

  void read_members(Dwarf_Die& die, DataType& type, unsigned depth) {
    type.kind = Kind::record;
    for (Dwarf_Die& child : die_children(die)) {
      const int tag = dwarf_tag(&child);
      if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
          dwarf_hasattr(&child, DW_AT_declaration) != 0)
        continue;
      const DataType* member = type_of(child, depth);
      const Dwarf_Word width = die_number(child, DW_AT_bit_size).value_or(0);
      Dwarf_Word position = 8 * operand(child, DW_AT_data_member_location, DW_OP_plus_uconst).value_or(0) +
                            die_number(child, DW_AT_data_bit_offset).value_or(0);
      // Before DWARF 4, a bit field is placed from the top of its unit.
      if (const std::optional<Dwarf_Word> from_top = die_number(child, DW_AT_bit_offset))
        position += 8 * die_number(child, DW_AT_byte_size).value_or(member->size) - *from_top - width;
      type.members.push_back({die_name(child, member->name.c_str()), member, static_cast<u32>(position / 8),
                              static_cast<unsigned>(position % 8), static_cast<unsigned>(width % 64)});
    }
  }

  std::deque<DataType>& types_;
  std::vector<Variable>& variables_;
  const DataType* void_;
  std::map<const void*, const DataType*> known_;
  std::map<const DataType*, const DataType*> aliases_;
};

}  // namespace

std::string DataType::describe(u64 bits, unsigned width) const {
  const unsigned unused_bits = 64 - std::clamp(width, 1U, 64U);
  const u64 value = bits << unused_bits >> unused_bits;
  for (const auto& [constant, word] : enumerators) {
    if (constant << unused_bits >> unused_bits == value) return word;
  }
  switch (kind) {
    case Kind::signed_integer: return std::to_string(static_cast<i64>(bits << unused_bits) >> unused_bits);
    case Kind::pointer: return fmt::format("{:#010x}", value);
    case Kind::real:
      return size == sizeof(float) ? fmt::format("{}", std::bit_cast<float>(static_cast<u32>(value)))
                                   : fmt::format("{}", std::bit_cast<double>(value));
    case Kind::character:
      if (std::isprint(static_cast<u8>(value)) != 0)
        return fmt::format("{} '{}'", value, static_cast<char>(value));
      [[fallthrough]];
    default: return value < 10 ? std::to_string(value) : fmt::format("{0} ({0:#x})", value);
  }
}

std::vector<Variable> read_variables(Dwarf* dwarf, std::deque<DataType>& types) {
  std::vector<Variable> variables;
  Reader reader(types, variables);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root{};
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0)
    reader.read_scope(root, "", 0);
  reader.complete_aliases();

  // Old compilers describe a variable in every unit that declares it.
  const auto identity = [](const Variable& variable) {
    std::string name = variable.name;
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<u8>(letter)));
    return std::pair(name, variable.address);
  };
  std::ranges::sort(variables, {}, identity);
  variables.erase(std::ranges::unique(variables, {}, identity).begin(), variables.end());
  return variables;
}

}  // namespace beamsim
