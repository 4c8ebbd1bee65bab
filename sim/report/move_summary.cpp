#include "sim/report/move_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/report/profile_summary.hpp"

namespace beamsim {

std::string describe(const MemoryMove& move) {
  const std::array memories{move.from == Placement::sram2 ? "SRAM1" : "RAM", "CCM", "SRAM2", "flash"};
  return fmt::format("`{}` ({}) in {}", move.symbol.name, describe_size(move.symbol.size),
                     memories.at(static_cast<size_t>(move.to)));
}

std::string describe(const MeasuredMoves& measured) {
  std::string subject;
  for (const MemoryMove& move : measured.moves) subject += (subject.empty() ? "" : " and ") + describe(move);
  subject += measured.moves.size() == 1 ? " saves" : " together save";
  return fmt::format("{} {}, for a least slack of {} in that frame", subject,
                     counted(measured.saving, "cycle"), with_separators(measured.least_slack));
}

std::string line_of_c(const MemoryMove& move) {
  // The compiler adds endings such as ".constprop.0" to the names of its own copies.
  const std::string name = move.symbol.name.substr(0, move.symbol.name.find_first_of(".("));
  if (move.to == Placement::flash) {
    return move.is_function ? fmt::format("// Take the section attribute off {}.", name)
                            : fmt::format("const  // before the definition of {}", name);
  }
  // Start-up code copies all that is in `.data.*` to RAM, but nothing to the other memories.
  const bool is_copied = move.to == Placement::ram;
  const char* contents = move.is_function ? "its code" : "its values";
  const std::string kind = move.is_function ? "code" : move.from == Placement::flash ? "tables" : "variables";
  return fmt::format(
      "__attribute__((section(\".{}\"){}))  // before the definition of {}{}",
      is_copied ? "data." + kind : std::string(name_of(move.to)), move.is_function ? ", noinline" : "", name,
      is_copied || !move.has_initial_values ? "" : fmt::format("; copy {} at start-up", contents));
}

std::string what_if_summary(const RunResult& result) {
  std::string text;
  for (const MemoryMove& move : result.what_if) {
    text += field(text.empty() ? "What if" : "", fmt::format("a prediction, timed with {}", describe(move)));
    text += field("", move.obstacle.empty() ? line_of_c(move) : "that cannot work: " + move.obstacle);
  }
  return text;
}

std::string advice_summary(const RunResult& result) {
  std::string text;
  std::set<std::string> explained;
  for (const auto& [line, measured] : result.advice) {
    const auto is_known = [&](const MeasuredMoves& one) {
      return explained.contains(one.moves.front().option());
    };
    if (std::ranges::all_of(measured, is_known)) continue;
    text += field("Moves", fmt::format("measured on {} in frame {}", describe(line.name), line.frame));
    for (const MeasuredMoves& one : measured) {
      text += fmt::format("    >    {}\n", describe(one));
      if (explained.insert(one.moves.front().option()).second)
        text += fmt::format("           {}\n", line_of_c(one.moves.front()));
    }
  }
  return text;
}

}  // namespace beamsim
