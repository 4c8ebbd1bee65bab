#include "sim/testing/explore/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/report/move_summary.hpp"
#include "sim/report/profile_summary.hpp"
#include "sim/report/report.hpp"

namespace beamsim::explore {
namespace {

std::string indented(std::string_view text) {
  std::string result;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) result += fmt::format("    {}\n", line);
  }
  return result;
}

std::string describe_line(const WorstCase& found) {
  const RunResult& result = found.result;
  const std::vector<Overrun>& misses = result.timing.misses.list;
  const bool is_tightest = found.sighting.kind == Sighting::Kind::tightest;
  if (is_tightest ? !result.timing.tightest : misses.empty()) return describe(found.when) + '\n';
  const LineWork& work = is_tightest ? *result.timing.tightest : misses.front().work;
  std::string text = describe(work) + '\n';
  // A line that is late because of an earlier one is explained by that one.
  const auto cause = std::ranges::find_if(
      misses.rbegin(), misses.rend(), [&](const Overrun& miss) { return miss.work.raised <= work.raised; });
  if (cause == misses.rend()) return text + blame_summary(result, work);
  if (cause->work.raised != work.raised) {
    text += fmt::format("    it began with {}: {}\n", describe(cause->work.name),
                        describe_work(cause->work.cycles, cause->work.budget));
  }
  return text + fmt::format("    {}\n", describe_effect(*cause)) + blame_summary(result, cause->work);
}

/// Its first line says what happened.
std::string describe_case(const WorstCase& found) {
  using enum Sighting::Kind;
  const Sighting::Kind kind = found.sighting.kind;
  if (kind == tightest || kind == blanking_miss) return describe_line(found);
  if (kind == overrun) return longest_overruns_text(found.result).erase(0, 2);
  std::string text = found.result.end.message;
  if (kind == hazard) {
    RunResult only_hazard = found.result;
    only_hazard.end = {};
    text = to_diagnostics(only_hazard);
    text.erase(0, text.find(' ') + 1);
  }
  return indented(text).erase(0, 4);
}

std::string run_command(const Exploration& exploration, const Circumstances& circumstances, size_t index) {
  const WorstCase& found = exploration.cases[index];
  return fmt::format(
      "beamsim run{} --input {}{} --frames {} {}", circumstances.arguments,
      shell_word(circumstances.script_paths[index]),
      circumstances.from_frame != 0 ? fmt::format(" --from-frame {}", circumstances.from_frame) : "",
      std::max(found.script.frames, circumstances.from_frame) - exploration.first_frame,
      found.sighting.is_failure() && !found.result.profile ? "--check" : "--profile");
}

std::string window_command(const Exploration& exploration, const Circumstances& circumstances, size_t index) {
  const FrameAndLine& when = exploration.cases[index].when;
  return fmt::format("beamsim{} --input {} --at {}{}", circumstances.arguments,
                     shell_word(circumstances.script_paths[index]), std::max<u64>(when.frame, 1),
                     when.line && when.frame != 0 ? fmt::format(":{}", when.line->line) : "");
}

/// "6 presses: start, up, up, down, left, a".
std::string describe_presses(const InputScript& script) {
  constexpr size_t max_named = 12;
  size_t count = 0;
  std::string names;
  for (const TimedInput& input : script) {
    if (input.event.action != InputEvent::Action::press) continue;
    ++count;
    const std::string line = format_input_script({&input, 1});
    const size_t name = line.rfind(' ') + 1;
    names += fmt::format(
        "{}{}{}", count == 1 ? ": " : ", ", input.event.target == InputEvent::Target::pad2 ? "pad2 " : "",
        input.event.target == InputEvent::Target::button ? "button"
                                                         : line.substr(name, line.size() - name - 1));
  }
  if (count == 0) return "no press";
  return fmt::format("{} press{}{}", with_separators(count), count == 1 ? "" : "es",
                     count <= max_named ? names : "");
}

}  // namespace

std::string_view kind_name(const Sighting& sighting) {
  constexpr std::array names{"crash", "no-video", "miss", "hazard", "tightest", "overrun"};
  return sighting.is_miss() ? "miss" : names.at(static_cast<size_t>(sighting.kind));
}

std::string to_text(const Exploration& exploration, const Circumstances& circumstances) {
  std::string text = field("Image", circumstances.name);
  text += field("Explored", fmt::format("{:.1f} simulated seconds with seed {}, in {:.1f} on {}",
                                        exploration.seconds, circumstances.options.seed,
                                        circumstances.host_seconds, counted(exploration.jobs, "job")));
  text += field("Reached", counted(exploration.instructions, "different instruction"));
  if (std::ranges::none_of(exploration.cases, &Sighting::is_failure, &WorstCase::sighting))
    text += field("Found", "no miss, hazard or crash");

  for (size_t i = 0; i < exploration.cases.size(); ++i) {
    const WorstCase& found = exploration.cases[i];
    std::string label(kind_name(found.sighting));
    label[0] = static_cast<char>(std::toupper(label[0]));
    std::ranges::replace(label, '-', ' ');
    text += fmt::format("\n{:<11}{}", label, describe_case(found)) + advice_summary(found.result);
    text += field("Script", describe_presses(found.script.events) +
                                (found.is_fully_shortened ? "" : "; the time for shortening it ran out"));
    if (circumstances.script_paths.empty()) continue;
    text += fmt::format("    {}\n    {}\n", run_command(exploration, circumstances, i),
                        window_command(exploration, circumstances, i));
  }
  if (circumstances.script_paths.empty() && !exploration.cases.empty())
    text += "\nThe same command with --record FILE saves the scripts that repeat these.\n";
  return text;
}

std::string to_json(const Exploration& exploration, const Circumstances& circumstances) {
  using Json = nlohmann::ordered_json;
  const auto tightest = std::ranges::find(exploration.cases, Sighting::Kind::tightest,
                                          [](const WorstCase& one) { return one.sighting.kind; });
  Json report{
      {"format", 1},
      {"seed", circumstances.options.seed},
      {"budget", circumstances.options.budget},
      {"simulated_seconds", exploration.seconds},
      {"shortening_seconds", exploration.shortening_seconds},
      {"host_seconds", circumstances.host_seconds},
      {"instructions_reached", exploration.instructions},
      {"end",
       {{"status", static_cast<int>(circumstances.status)}, {"failed_checks", circumstances.failed_checks}}},
      {"min_slack", tightest != exploration.cases.end() ? Json(-tightest->sighting.severity) : Json()},
      {"cases", Json::array()}};
  for (size_t i = 0; i < exploration.cases.size(); ++i) {
    const WorstCase& found = exploration.cases[i];
    const std::string description = describe_case(found);
    Json& json =
        report["cases"].emplace_back(Json{{"kind", kind_name(found.sighting)},
                                          {"frame", found.when.frame},
                                          {"line", found.when.line ? Json(found.when.line->line) : Json()},
                                          {"message", description.substr(0, description.find('\n'))},
                                          {"script", format_recording(found.script)}});
    if (!circumstances.script_paths.empty()) json["script_file"] = circumstances.script_paths[i];
    json["report"] = Json::parse(beamsim::to_json(found.result));
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace beamsim::explore
