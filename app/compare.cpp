#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "app/commands.hpp"
#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/host/input_file.hpp"
#include "sim/host/terminal.hpp"

namespace beamsim {
namespace {

using Json = nlohmann::json;

constexpr size_t name_width = 48;

/// What is compared of a report.
struct Build {
  struct Line {
    LineName name;
    double mean = 0;
    double max = 0;
  };

  std::vector<std::pair<std::string, std::optional<double>>> totals;
  std::string mode;
  std::string picture;
  double frames = 0;  ///< Those that count.
  std::map<unsigned, Line> lines;
  /// By function, in cycles a frame.
  struct Functions {
    std::optional<std::map<std::string, double>> measured;  ///< Reports of 0.2.0 and before lack it.
    std::map<std::string, double> estimated;                ///< From its share of all that was profiled.
    bool estimate_has_start_up = false;
  };
  std::optional<Functions> functions;
};

template <class Value>
std::optional<Value> optional_at(const Json& json, const char* pointer) {
  const Json::json_pointer place(pointer);
  return json.contains(place) && !json.at(place).is_null() ? std::optional(json.at(place).get<Value>())
                                                           : std::nullopt;
}

/// Only a profile states it. But each line is timed once in each frame that counts.
double frames_that_count(const Json& report) {
  if (const auto frames = optional_at<double>(report, "/profile/frames")) return *frames;
  double most = 0;
  for (const Json& line : report.at("lines")) most = std::max(most, line.at("count").get<double>());
  return std::min(most, report.at("frames").get<double>());
}

Build::Functions parse_functions(const Json& report) {
  const double frame_cycles = optional_at<double>(report, "/video/line_cycles").value_or(0) *
                              optional_at<double>(report, "/video/lines").value_or(0);
  const double profiled = report.at("profile").at("cycles");
  Build::Functions functions{.estimate_has_start_up = profiled == report.at("cycles")};
  if (report.at("profile").contains("frames")) functions.measured.emplace();
  for (const Json& function : report.at("functions")) {
    const std::string name = function.at("name");
    functions.estimated[name] +=
        function.at("self_cycles").get<double>() / std::max(profiled, 1.0) * frame_cycles;
    if (functions.measured) (*functions.measured)[name] += function.at("cycles_per_frame").get<double>();
  }
  return functions;
}

Build parse(const Json& report) {
  Build build;
  build.frames = frames_that_count(report);
  build.picture = optional_at<std::string>(report, "/frame_hash").value_or("");
  build.mode = fmt::format("{} cycles a line",
                           with_separators(optional_at<int>(report, "/video/line_cycles").value_or(0)));

  double total = 0;
  double count = 0;
  for (const Json& line : report.at("lines")) {
    const LineName name{line.at("line"), !line.value("blanking", false), optional_at<unsigned>(line, "/row"),
                        optional_at<unsigned>(line, "/half"), optional_at<u32>(line, "/vga_line")};
    const Build::Line& added = build.lines[name.line] = {name, line.at("mean"), line.at("max")};
    total += name.in_picture ? added.mean : 0;
    count += name.in_picture ? 1 : 0;
  }
  if (report.contains("functions")) build.functions = parse_functions(report);
  const Json& findings = report.at("findings");
  build.totals = {
      {"frames", build.frames},
      {"missed deadlines", report.at("deadlines").at("missed").get<double>()},
      {"least slack", optional_at<double>(report, "/deadlines/min_slack")},
      {"mean work of a picture line", count > 0 ? std::optional(total / count) : std::nullopt},
      {"hazards", std::count_if(findings.begin(), findings.end(),
                                [](const Json& one) { return one.value("severity", "") == "hazard"; })},
      {"cycles a frame left for game logic", optional_at<double>(report, "/profile/game/free_cycles/mean")},
      {"frame overruns", optional_at<double>(report, "/profile/game/overrun_count")}};
  return build;
}

Build read_report(const std::string& path) {
  constexpr u64 largest = 64 << 20;
  const InputFile file(path);
  file.refuse_above(largest, "a report");
  const std::string bytes = file.head(largest);
  const auto refuse = [&](std::string_view why) {
    return UserError(
        fmt::format("{}: {}; make one with 'beamsim run IMAGE --profile --report FILE.json'", path, why));
  };
  const Json report = Json::parse(bytes, nullptr, false);
  if (!report.is_object() || !report.contains("format")) throw refuse("it is not a report");
  if (report.at("format") != 1) throw refuse("it is a report in a format that this version does not know");
  try {
    return parse(report);
  } catch (const Json::exception&) {
    throw refuse("it is not a whole report");
  }
}

std::string whole(double value) {
  constexpr double most = 1e15;
  return with_separators(std::llround(std::clamp(value, -most, most)));
}

void print_row(std::string_view name, std::string_view a, std::string_view b, std::string_view change,
               std::string_view part = "") {
  std::string shown = sanitise(name.substr(0, name_width));
  std::ranges::replace_if(
      shown, [](u8 byte) { return std::isspace(byte) != 0; }, ' ');
  fmt::print("{:<{}}{:>12}{:>12}{:>12}{:>{}}\n", shown, name_width, a, b, change, part, part.empty() ? 0 : 8);
}

struct Change {
  std::string name;
  double a = 0;
  double b = 0;

  double difference() const { return std::round(b) - std::round(a); }
  void print(bool with_part) const {
    const char* sign = difference() > 0 ? "+" : difference() < 0 ? "-" : "";
    print_row("  " + name, whole(a), whole(b), sign + whole(std::abs(difference())),
              with_part && a >= 1 ? sign + percent(std::abs(difference()), a) : "");
  }
};

/// The greatest changes each way, the slower first.
void print_changes(std::string_view title, std::string_view noun, std::vector<Change> changes) {
  constexpr size_t max_each_way = 5;
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& one) { return std::abs(one.difference()); });
  fmt::print("\n{}\n", title);
  size_t unchanged = changes.size();
  for (const auto& [sign, word] : {std::pair{1, "slower"}, {-1, "faster"}}) {
    size_t count = 0;
    std::vector<const Change*> shown;
    for (const Change& change : changes) {
      if (change.difference() * sign > 0 && ++count <= max_each_way) shown.push_back(&change);
    }
    if (count > 0)
      fmt::print(" {} {}{}\n", counted(count, noun), word, count > shown.size() ? ", most of all:" : ":");
    for (const Change* change : shown) change->print(true);
    unchanged -= count;
  }
  if (unchanged > 0) fmt::print(" {} unchanged\n", counted(unchanged, noun));
}

void print_functions(const Build::Functions& a, const Build::Functions& b) {
  // Both by the same method, or the method would show as a change.
  const bool measured = a.measured && b.measured;
  std::map<std::string, Change> by_name;
  for (const auto& [name, cycles] : measured ? *a.measured : a.estimated) by_name[name] = {name, cycles};
  for (const auto& [name, cycles] : measured ? *b.measured : b.estimated)
    by_name.try_emplace(name, name).first->second.b = cycles;
  std::vector<Change> functions;
  functions.reserve(by_name.size());
  for (const auto& [name, change] : by_name) functions.push_back(change);
  print_changes("Functions, in cycles a frame (one that waits grows as the others shrink)", "function",
                functions);
  if (!measured && (a.estimate_has_start_up || b.estimate_has_start_up))
    fmt::print(
        " A report is from an older beamsim, so these are averages over the run, with its start-up.\n");
}

}  // namespace

ExitStatus compare_command(const std::string& path_a, const std::string& path_b) {
  const Build a = read_report(path_a);
  const Build b = read_report(path_b);
  print_text(stdout, fmt::format("A is {}\nB is {}\n", path_a, path_b));
  if (a.mode != b.mode) fmt::print("The modes differ: A has {} and B {}.\n", a.mode, b.mode);
  if (a.frames != b.frames) {
    fmt::print("The runs differ in length, so they may show different scenes.\n");
  } else if (!a.picture.empty()) {
    fmt::print("The last picture {}.\n", a.picture == b.picture ? "is the same" : "differs");
  }
  fmt::print("\n");
  print_row("", "A", "B", "change");
  for (size_t i = 0; i < a.totals.size(); ++i) {
    const auto& [name, value] = a.totals[i];
    if (value && b.totals[i].second) Change{name, *value, *b.totals[i].second}.print(false);
  }

  std::vector<Change> lines;
  for (const auto& [number, line] : b.lines) {
    if (const auto old = a.lines.find(number); old != a.lines.end())
      lines.push_back({describe(line.name), old->second.max, line.max});
  }
  if (!lines.empty()) print_changes("Lines, by their worst work in cycles", "line", lines);
  if (!a.functions || !b.functions) {
    fmt::print("\nTo compare functions, make both reports with --profile.\n");
    return ExitStatus::done;
  }
  if (a.frames == 0 || b.frames == 0) {
    fmt::print("\nTo compare functions, both runs need a complete frame that counts.\n");
    return ExitStatus::done;
  }
  print_functions(*a.functions, *b.functions);
  return ExitStatus::done;
}

}  // namespace beamsim
