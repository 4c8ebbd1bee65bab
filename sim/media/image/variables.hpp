#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/types.hpp"

struct Dwarf;

namespace beamsim {

/// A C or C++ type, with typedefs and qualifiers resolved.
struct DataType {
  enum class Kind : u8 { opaque, signed_integer, unsigned_integer, character, real, pointer, array, record };

  struct Member {
    std::string name;
    const DataType* type = nullptr;
    u32 offset = 0;
    unsigned low = 0;    ///< Of a bit field, within the byte at `offset`.
    unsigned width = 0;  ///< 0 unless it is a bit field.
  };

  std::string name = "void";  ///< As declared: "uint16_t[640]".
  Kind kind = Kind::opaque;
  u32 size = 0;
  const DataType* element = nullptr;  ///< Of an array or a pointer.
  u32 count = 0;                      ///< Of an array.
  std::vector<Member> members;
  std::vector<std::pair<u64, std::string>> enumerators;

  bool is_scalar() const { return kind != Kind::opaque && kind < Kind::array && size >= 1 && size <= 8; }
  /// A scalar in words. Its value is the low `width` bits of `bits`.
  std::string describe(u64 bits, unsigned width) const;
};

struct Variable {
  std::string name;  ///< "score", or "draw::count" for one that is static in a function.
  u32 address = 0;
  const DataType* type = nullptr;
};

/// Reads the variables that have a fixed address, in order of name, and stores their types in `types`. In a
/// damaged file, a type may contain itself. `dwarf` may be null.
std::vector<Variable> read_variables(Dwarf* dwarf, std::deque<DataType>& types);

}  // namespace beamsim
