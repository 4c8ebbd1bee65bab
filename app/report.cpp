#include <fmt/core.h>
#include <xxhash.h>

#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "app/outcome.hpp"
#include "sim/analysis/wording.hpp"

namespace beamsim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int report_format = 1;

double rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

void add_name(Json& json, const LineName& name) {
  json["line"] = name.line;
  json["row"] = or_null(name.row);
  if (name.half) json["half"] = *name.half;
  if (name.vga_line) json["vga_line"] = *name.vga_line;
  json["blanking"] = !name.in_picture;
}

void add_place(Json& json, u32 pc, const Symbols& symbols) {
  json["pc"] = pc;
  if (const Symbol* function = symbols.function_at(pc)) json["function"] = function->name;
  if (const std::optional<SourceLine> source = symbols.line_at(pc)) {
    json["source"] = fmt::format("{}:{}", source->file, source->line);
  }
}

Json work_json(const LineWork& work) {
  Json json{{"frame", work.frame}};
  add_name(json, work.name);
  json["cycles"] = work.cycles;
  json["budget"] = work.budget;
  json["slack"] = work.slack();
  return json;
}

void add_time(Json& json, const FrameAndLine& when) {
  json["frame"] = when.frame;
  json["line"] = nullptr;
  if (when.line) add_name(json, *when.line);
}

Json backtrace_json(const std::vector<StackFrame>& frames) {
  Json list = Json::array();
  for (const StackFrame& frame : frames) {
    Json& json = list.emplace_back(Json{{"pc", frame.pc}});
    if (!frame.function.empty()) json["function"] = frame.function;
    if (frame.source) json["source"] = fmt::format("{}:{}", frame.source->file, frame.source->line);
    if (frame.inlined) json["inlined"] = true;
    if (frame.interrupted_by != 0) json["interrupted_by"] = frame.interrupted_by;
  }
  return list;
}

Json causes_json(const Costs& costs) {
  Json json = Json::object();
  for (const Cause cause : all_causes) {
    if (costs[cause] != 0) json[std::string(cause_key(cause))] = costs[cause];
  }
  return json;
}

/// Past `most`, the rest become one entry, so that the list still adds up.
Json shares_json(std::vector<Share> shares, size_t most) {
  if (shares.size() > most) {
    Share rest{fmt::format("({} more)", shares.size() - most + 1)};
    for (; shares.size() >= most; shares.pop_back()) rest.costs += shares.back().costs;
    shares.push_back(rest);
  }
  Json list = Json::array();
  for (const Share& share : shares)
    list.push_back(
        {{"name", share.name}, {"cycles", share.costs.total()}, {"causes", causes_json(share.costs)}});
  return list;
}

Json blame_json(const Blame& blame, Cycle budget, const Image& image, size_t most) {
  const Symbols& symbols = image.symbols;
  return {{"causes", causes_json(blame.costs)},
          {"functions", shares_json(blame.by(Grouping::function, symbols), most)},
          {"inlined", shares_json(blame.by(Grouping::inlined, symbols), most)},
          {"source_lines", shares_json(blame.by(Grouping::source, symbols), most)},
          {"flash_data", shares_json(blame.by_flash_data(symbols), most)},
          {"advice", advise(blame, budget, image)}};
}

void add_blame(Json& json, Session& session, const LineWork& work) {
  constexpr size_t max_shares = 5;
  const Blame* blame = session.profile() != nullptr ? session.profile()->lines().find(work) : nullptr;
  if (blame != nullptr) json["blame"] = blame_json(*blame, work.budget, session.image(), max_shares);
}

Json overruns_json(Session& session, const Overruns& overruns) {
  Json list = Json::array();
  for (const Overrun& overrun : overruns.list) {
    Json& json = list.emplace_back(work_json(overrun.work));
    json["effect"] = describe_effect(overrun);
    json["damage"] = kind_name(overrun.first_damage.kind);
    json["damaged_lines"] = overrun.damaged_lines;
    if (overrun.damaged_lines > 0) json["first_damaged_line"] = overrun.first_damaged_line;
    json["lost_interrupts"] = overrun.lost_interrupts;
    json["returned"] = overrun.returned;
    json["follower_count"] = overrun.follower_count;
    json["followers"] = Json::array();
    for (const LineWork& follower : overrun.followers) json["followers"].push_back(work_json(follower));
    add_blame(json, session, overrun.work);
  }
  return list;
}

Json deadlines_json(Session& session) {
  const LineTiming& timing = session.timing();
  const std::optional<LineWork>& tightest = timing.tightest();
  return {{"missed", timing.misses().count},
          {"miss_groups", timing.misses().groups},
          {"min_slack", tightest ? Json(tightest->slack()) : Json()},
          {"tightest", tightest ? work_json(*tightest) : Json()},
          {"damaged_lines", timing.damaged_lines()},
          {"misses", overruns_json(session, timing.misses())},
          {"blanking_overrun_count", timing.blanking_overruns().count},
          {"blanking_overruns", overruns_json(session, timing.blanking_overruns())}};
}

Json lines_json(const LineTiming& timing) {
  Json list = Json::array();
  for (unsigned number = 0; number < timing.lines().size(); ++number) {
    const LineTiming::Line& line = timing.lines()[number];
    if (line.work.count == 0) continue;
    Json& json = list.emplace_back();
    add_name(json, timing.name_of(number));
    json["min"] = line.work.min;
    json["mean"] = rounded(line.work.mean(), 1);
    json["max"] = line.work.max;
    json["budget"] = line.budget;
    json["worst_frame"] = line.worst_frame;
    json["count"] = line.work.count;
    json["missed"] = line.misses;
  }
  return list;
}

Json video_json(Session& session) {
  const VideoMode& mode = session.monitor().last_frame().mode;
  const double line_hz = session.video_cpu_hz() / mode.line_cycles;
  return {{"width", mode.width()},
          {"height", mode.height},
          {"mode_height", session.video_mode().height},
          {"line_cycles", mode.line_cycles},
          {"line_hz", rounded(line_hz, 3)},
          {"frame_hz", rounded(line_hz / mode.lines, 3)},
          {"lines", mode.lines},
          {"pixels", mode.pixels()},
          {"pixel_cycles", rounded(mode.pitch(), 3)},
          {"first_pixel_cycle", mode.burst.origin},
          {"doubled", mode.doubled()}};
}

Json spacing_json(const PixelStores::Spacing& spacing) {
  const auto gap = [&](Cycle cycles) { return spacing.lines == 0 ? Json() : Json(cycles); };
  return {{"lines", spacing.lines},
          {"uneven_lines", spacing.uneven_lines},
          {"min_cycles_apart", gap(spacing.least)},
          {"max_cycles_apart", gap(spacing.most)}};
}

std::string hash_of(const Picture& picture) {
  return fmt::format("{:016x}", XXH64(picture.pixels.data(), picture.pixels.size() * sizeof(Rgb), 0));
}

Json end_json(Session& session, const Outcome& outcome) {
  constexpr std::array reasons{"frames", "seconds", "exit", "crash", "no-video", "interrupted"};
  Json json{{"reason", reasons.at(static_cast<size_t>(outcome.end))},
            {"status", static_cast<int>(outcome.status)},
            {"failed_checks", outcome.failed_checks}};
  if (!outcome.message.empty()) json["message"] = outcome.message;
  if (const std::optional<int> code = session.machine().exit_code()) json["exit_code"] = *code;
  if (const std::optional<Crash>& crash = session.watch().crash()) {
    json["cause"] = crash->cause;
    add_place(json, crash->pc, session.image().symbols);
    add_time(json, session.time_of(crash->time));
    if (!crash->instruction.empty()) json["instruction"] = crash->instruction;
    if (!crash->die_codes.empty()) json["die_codes"] = crash->die_codes;
    json["backtrace"] = backtrace_json(crash->backtrace);
    json["history"] = outcome.post_mortem.crash_history;
  } else if (outcome.end == Outcome::End::no_video) {
    add_place(json, session.watch().stuck_pc(), session.image().symbols);
  }
  return json;
}

Json findings_json(Session& session, const Outcome& outcome) {
  Json list = Json::array();
  for (const Finding& finding : session.findings()) {
    const size_t index = list.size();
    Json& json =
        list.emplace_back(Json{{"kind", finding.kind}, {"severity", severity_name(finding.severity)}});
    add_place(json, finding.pc, session.image().symbols);
    json["cycle"] = finding.time;
    add_time(json, session.hazard_watch().time_of(index));
    json["message"] = finding.message;
    if (finding.severity != Finding::Severity::hazard) continue;
    json["count"] = finding.count;
    json["last_cycle"] = finding.last_time;
    if (finding.address) json["address"] = *finding.address;
    if (const Symbol* variable =
            finding.address ? session.image().symbols.object_at(*finding.address) : nullptr)
      json["variable"] = variable->name;
    const auto calls = outcome.post_mortem.backtraces.find(index);
    if (calls != outcome.post_mortem.backtraces.end()) json["backtrace"] = backtrace_json(calls->second);
  }
  return list;
}

Json statistics_json(const WorkStatistics& cycles) {
  return cycles.count == 0
             ? Json()
             : Json{{"min", cycles.min}, {"mean", rounded(cycles.mean(), 1)}, {"max", cycles.max}};
}

Json game_json(const Profile::Game& game) {
  const auto listed = [](const Sample<GameFrame>& frames) {
    Json list = Json::array();
    for (const GameFrame& frame : frames.first)
      list.push_back(
          {{"frame", frame.video_frame}, {"cycles", frame.end - frame.start}, {"logic_cycles", frame.logic}});
    return list;
  };
  return {{"frames", game.logic.count + game.loading.count},
          {"free_cycles", statistics_json(game.free)},
          {"logic_cycles", statistics_json(game.logic)},
          {"overrun_count", game.overruns.count},
          {"overruns", listed(game.overruns)},
          {"loading_count", game.loading.count},
          {"loading", listed(game.loading)}};
}

/// The worst picture lines, and those that were asked for.
Json blamed_lines_json(Session& session) {
  constexpr size_t max_shares = 20;
  Json list = Json::array();
  const LineBlames& blames = session.profile()->lines();
  const auto add = [&](const BlamedLine& line, size_t most) {
    list.emplace_back(work_json(line.work))["blame"] =
        blame_json(line.blame, line.work.budget, session.image(), most);
  };
  for (const LineAddress wanted : *session.options().profile) {
    if (const BlamedLine* line = blames.find(wanted)) add(*line, SIZE_MAX);
  }
  for (const BlamedLine* line : blames.tightest()) add(*line, max_shares);
  return list;
}

void add_profile(Json& report, Session& session, const Profile& profile) {
  constexpr size_t max_functions = 1000;
  constexpr size_t max_source_lines = 100;
  const Symbols& symbols = session.image().symbols;
  std::vector<FunctionCost> functions = profile.functions(symbols);
  const size_t function_count = functions.size();
  functions.resize(std::min(function_count, max_functions));
  std::map<std::string, Cycle> in_frames;
  for (const FunctionCost& function : profile.functions_in_frames(symbols))
    in_frames[function.share.name] += function.share.costs.total();
  Json& list = report["functions"] = Json::array();
  for (const auto& [share, in_lines] : functions) {
    list.push_back(
        {{"name", share.name},
         {"self_cycles", share.costs.total()},
         {"line_cycles", in_lines},
         {"cycles_per_frame", rounded(profile.per_frame(std::exchange(in_frames[share.name], 0)), 1)},
         {"causes", causes_json(share.costs)}});
  }
  Blame all = profile.instructions();
  all.costs[Cause::exception] = profile.cycles() - profile.asleep() - all.costs.total();
  const StackRoom& stack = session.hazard_watch().stack();
  const Profile::Sound& sound = profile.sound();
  report["profile"] = {
      {"cycles", profile.cycles()},
      {"frames", profile.frames()},
      {"sleep_cycles", profile.asleep()},
      {"causes", causes_json(all.costs)},
      {"function_count", function_count},
      {"source_lines", shares_json(all.by(Grouping::source, symbols), max_source_lines)},
      {"lines", blamed_lines_json(session)},
      {"game", game_json(profile.game())},
      {"sound",
       {{"buffers", sound.buffers},
        {"underrun_count", sound.underruns.count},
        {"underrun_frames", sound.underruns.first},
        {"loading_count", sound.underruns_while_loading}}},
      {"stack",
       {{"used", profile.stack_used()}, {"room", symbols.empty() ? Json() : Json(stack.top - stack.limit)}}}};
}

/// Symbol names are whatever bytes the file held.
std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string json_string(std::string_view text) { return text_of(text, -1); }

std::string make_report(Session& session, const Outcome& outcome) {
  const Monitor& monitor = session.monitor();
  const bool any_frame = monitor.frames() > 0;
  Json report{{"format", report_format},
              {"board", session.image().board->name},
              {"cpu_hz", std::llround(session.cpu_hz())},
              {"cycles", session.machine().now()},
              {"instructions", session.counts().instructions},
              {"frames", session.counts().frames},
              {"from_frame", session.options().first_frame},
              {"simulated_seconds", rounded(session.counts().seconds, 9)},
              {"host_seconds", rounded(outcome.host_seconds, 6)},
              {"end", end_json(session, outcome)},
              {"video", any_frame ? video_json(session) : Json()},
              {"no_signal", or_null(monitor.no_signal())},
              {"frame_hash", any_frame ? Json(hash_of(monitor.picture())) : Json()},
              {"deadlines", deadlines_json(session)},
              {"lines", lines_json(session.timing())},
              {"findings", findings_json(session, outcome)}};
  if (const PixelStores* stores = session.pixel_stores())
    report["pixel_stores"] = spacing_json(stores->spacing());
  if (const Profile* profile = session.profile()) add_profile(report, session, *profile);
  return text_of(report, 2) + '\n';
}

}  // namespace beamsim
