#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "base/types.hpp"

namespace beamsim {

/// Some bits of a register.
struct Field {
  std::string_view name;
  u32 offset = 0;  ///< Of its register, in the device.
  u32 stride = 0;  ///< Between the copies of its register.
  unsigned low = 0;
  unsigned width = 1;
  bool read_only = false;

  constexpr u32 mask() const { return low_bits(width) << low; }
  /// This field's value in a word of its register.
  constexpr u32 of(u32 word) const { return (word >> low) & low_bits(width); }
};

/// The one description of a register, read by the model, by messages and by the debugger:
///
///     constexpr Register CR{"CR", 0x00, "HSION (HSIRDY) - HSITRIM:5 (HSICAL:8) HSEON", 0x83};
///     if (get(CR["HSEON"])) ...
///
/// Fields are listed from bit 0 up. `:5` is a width, `-` is reserved, and parentheses mark a field that a
/// plain write does not store: status that only hardware sets, or a command bit that the device handles.
///
/// Registers of 8 and 16 bits share their word, and a device is handed whole words. So `CTRLB["EOEN"]` is
/// that field where the word has it, and `CTRLB.of(word)` is the register alone.
struct Register {
  std::string_view name;
  u32 offset = 0;
  std::string_view layout = "VALUE:32";
  u32 reset = 0;
  u32 count = 1;  ///< Copies, one for each stream or channel. An `x` in the name stands for the number.
  u32 stride = 4;
  u32 size = 4;  ///< In bytes.

  template <class Visit>
  constexpr void for_each_field(Visit visit) const {
    unsigned low = 0;
    for (std::string_view rest = layout; !rest.empty();) {
      std::string_view word = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(rest.size(), word.size() + 1));
      const bool read_only = word.starts_with('(');
      if (read_only) word = word.substr(1, word.size() - 2);
      const std::string_view field = word.substr(0, word.find(':'));
      unsigned width = field == word ? 1 : 0;
      for (size_t i = field.size() + 1; i < word.size(); ++i) width = width * 10 + (word[i] - '0');
      if (field != "-") visit(Field{field, offset, stride, low, width, read_only});
      low += width;
    }
  }

  /// Looked up while compiling: it costs nothing, and a wrong name is an error.
  consteval Field operator[](const char* wanted) const {
    Field found;
    for_each_field([&](const Field& field) {
      if (field.name == wanted) found = field;
    });
    if (found.name.empty()) throw std::invalid_argument("the register has no such field");
    found.low += shift();
    return found;
  }

  constexpr u32 writable() const {
    u32 mask = 0;
    for_each_field([&](const Field& field) { mask |= field.read_only ? 0 : field.mask(); });
    return mask;
  }

  constexpr u32 at(unsigned copy) const { return offset + copy * stride; }
  /// The offset of the word that holds it, and its place in that word.
  constexpr u32 word(unsigned copy = 0) const { return at(copy) & ~3U; }
  constexpr unsigned shift(unsigned copy = 0) const { return at(copy) % 4 * 8; }
  constexpr u32 lanes(unsigned copy = 0) const { return low_bits(8 * size) << shift(copy); }
  constexpr u32 of(u32 word, unsigned copy = 0) const { return (word & lanes(copy)) >> shift(copy); }
};

constexpr Register register8(std::string_view name, u32 offset, std::string_view layout, u32 reset = 0,
                             u32 count = 1, u32 stride = 1) {
  return {name, offset, layout, reset, count, stride, 1};
}
constexpr Register register16(std::string_view name, u32 offset, std::string_view layout, u32 reset = 0,
                              u32 count = 1, u32 stride = 2) {
  return {name, offset, layout, reset, count, stride, 2};
}

}  // namespace beamsim
