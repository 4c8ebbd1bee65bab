#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/analysis/lines/line_timing.hpp"

namespace beamsim {

/// A line as the user asks for it: by the beam's count, or by the row that it draws.
struct LineNumber {
  enum class Kind {
    line,
    plain,  ///< A number alone counts lines too, but the user may have meant a row.
    row,
  };

  unsigned value = 0;
  Kind kind = Kind::line;

  /// Reads "200", "line 200", "row200" or "vga_line=200".
  static std::optional<LineNumber> parse(std::string_view words);
  /// Where lines are doubled, a row matches two.
  bool matches(const LineName& name) const;
  /// "line 200" or "row 200".
  std::string describe() const;
};

/// The end of a frame, or one of its lines.
struct LineAddress {
  u64 frame = 0;
  std::optional<LineNumber> line;

  /// Reads "17", "17:200", "17:row200" or "frame 17, vga_line 200". Throws `UserError`.
  static LineAddress parse(std::string_view words);
  /// How to ask for the row instead, if a plain number has led to a line that draws another, and one
  /// of `all` draws that row. Otherwise empty.
  std::string hint(const LineName& found, std::span<const LineName> all) const;
};

/// The number that the game's author has for the row that a line draws, and the word for it.
struct RowName {
  std::string_view word;  ///< "vga_line" if the game has that variable, and otherwise "row".
  unsigned number = 0;
};
std::optional<RowName> row_name(const LineName& name);

}  // namespace beamsim
