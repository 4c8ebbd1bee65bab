#include "sim/analysis/lines/line_address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.hpp"
#include "base/user_error.hpp"

namespace beamsim {
namespace {

std::string without_spaces_or_case(std::string_view words) {
  std::string plain = lower_case(words);
  std::erase_if(plain, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return plain;
}

bool take_prefix(std::string_view& words, std::string_view prefix) {
  const bool has_it = words.starts_with(prefix);
  if (has_it) words.remove_prefix(prefix.size());
  return has_it;
}

std::optional<unsigned> whole_number(std::string_view digits) {
  unsigned value = 0;
  const auto [last, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && last == digits.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<RowName> row_name(const LineName& name) {
  if (!name.row) return std::nullopt;
  // A variable that is far from the row has been overwritten, or counts something else.
  constexpr unsigned max_lead = 2;
  const bool counts_rows = name.vga_line && *name.vga_line - *name.row + max_lead <= 2 * max_lead;
  return counts_rows ? RowName{"vga_line", *name.vga_line} : RowName{"row", *name.row};
}

std::optional<LineNumber> LineNumber::parse(std::string_view words) {
  const std::string plain = without_spaces_or_case(words);
  std::string_view rest = plain;
  Kind kind = Kind::plain;
  if (take_prefix(rest, "row") || take_prefix(rest, "vga_line")) {
    kind = Kind::row;
  } else if (take_prefix(rest, "line")) {
    kind = Kind::line;
  }
  if (kind != Kind::plain) take_prefix(rest, "=");
  const std::optional<unsigned> value = whole_number(rest);
  return value ? std::optional(LineNumber{*value, kind}) : std::nullopt;
}

bool LineNumber::matches(const LineName& name) const {
  if (kind != Kind::row) return name.line == value;
  const std::optional<RowName> row = row_name(name);
  return row && row->number == value;
}

std::string LineNumber::describe() const {
  return fmt::format("{} {}", kind == Kind::row ? "row" : "line", value);
}

LineAddress LineAddress::parse(std::string_view words) {
  const std::string plain = without_spaces_or_case(words);
  std::string_view rest = plain;
  take_prefix(rest, "frame");
  const size_t mark = rest.find_first_of(":,");
  const bool has_line = mark != std::string_view::npos;
  const LineAddress address{whole_number(rest.substr(0, mark)).value_or(0),
                            has_line ? LineNumber::parse(rest.substr(mark + 1)) : std::nullopt};
  if (address.frame != 0 && has_line == address.line.has_value()) return address;
  throw UserError(fmt::format(
      "'{}' is not a frame from 1 with a line or a row, such as 17:200, 17:row200 or 17:vga_line200", words));
}

std::string LineAddress::hint(const LineName& found, std::span<const LineName> all) const {
  const std::optional<RowName> row = row_name(found);
  if (!line || line->kind != LineNumber::Kind::plain || !row || row->number == line->value) return "";
  const LineNumber as_row{line->value, LineNumber::Kind::row};
  if (std::ranges::none_of(all, [&](const LineName& name) { return as_row.matches(name); })) return "";
  return fmt::format("A number alone counts the beam's lines. For {0} {1}, give {2}:{0}{1}.", row->word,
                     line->value, frame);
}

}  // namespace beamsim
