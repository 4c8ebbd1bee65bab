#include <fmt/core.h>

#include "app/commands.hpp"
#include "base/user_error.hpp"
#include "sim/host/input_file.hpp"
#include "sim/host/terminal.hpp"
#include "sim/report/report.hpp"

namespace beamsim {
namespace {

RunResult read_report(const std::string& path) {
  constexpr u64 max_bytes = 64 << 20;
  const InputFile file(path);
  file.refuse_above(max_bytes, "a report");
  const std::string bytes = file.head(max_bytes);
  try {
    return from_json(bytes);
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}; make one with 'beamsim run IMAGE --profile --report FILE.json'",
                                path, error.what()));
  }
}

}  // namespace

void compare_command(const std::string& path_a, const std::string& path_b) {
  const RunResult a = read_report(path_a);
  const RunResult b = read_report(path_b);
  print_text(stdout, fmt::format("A is {}\nB is {}\n{}", path_a, path_b, compare(a, b)));
}

}  // namespace beamsim
