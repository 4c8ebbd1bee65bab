#include "sim/report/profile_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"

namespace beamsim {
namespace {

constexpr size_t list_width = 100;
constexpr std::string_view overruns_label = "Overruns";

std::string clipped_name(const std::string& name, size_t max_length) {
  return name.size() <= max_length ? name : name.substr(0, max_length - 3) + "...";
}

/// "draw 4,100, blit 1,200, the rest 96": as many as fit.
std::string list_of(const std::vector<Share>& shares, Cycle total) {
  constexpr size_t room_for_rest = 18;
  constexpr size_t longest_name = 40;
  std::string text;
  for (const Share& share : shares) {
    const std::string item =
        fmt::format("{} {}", clipped_name(share.name, longest_name), with_separators(share.costs.total()));
    if (!text.empty()) text += ", ";
    const bool is_last = share.costs.total() == total;
    if (text.size() + item.size() + (is_last ? 0 : room_for_rest) > list_width)
      return text + "the rest " + with_separators(total);
    text += item;
    total -= share.costs.total();
  }
  return text;
}

std::string table(std::string_view title, const std::vector<Share>& shares, Cycle total) {
  constexpr size_t max_rows = 12;
  constexpr size_t name_width = 36;
  if (shares.empty()) return "";
  std::string text = fmt::format("\n{}\n", title);
  Cycle rest = 0;
  for (size_t i = 0; i < shares.size(); ++i) {
    const Share& share = shares[i];
    if (i >= max_rows) {
      rest += share.costs.total();
      continue;
    }
    std::string stalls;
    for (const Share& part : by_cause(share.costs)) {
      if (part.costs[Cause::executing] == 0 && part.name != share.name)
        stalls += fmt::format("{}{} {}", stalls.empty() ? "  " : ", ", part.name,
                              with_separators(part.costs.total()));
    }
    text += fmt::format("  {:<{}}{:>8}{:>6}{}\n", clipped_name(share.name, name_width), name_width,
                        with_separators(share.costs.total()), percent(share.costs.total(), total), stalls);
  }
  if (rest == 0) return text;
  return text + fmt::format("  {:<{}}{:>8}{:>6}\n", fmt::format("{} more", shares.size() - max_rows),
                            name_width, with_separators(rest), percent(rest, total));
}

std::string describe_game(const Profile::Game& game, const VideoMode& mode) {
  const double frame = static_cast<double>(mode.lines) * mode.line_cycles;
  std::string text =
      fmt::format("{} cycles a frame ({}) are left for it", with_separators(std::llround(game.free.mean())),
                  percent(game.free.mean(), frame));
  if (game.logic.count == 0) return text;
  return text + fmt::format("; it uses {}, at most {}", with_separators(std::llround(game.logic.mean())),
                            with_separators(game.logic.max));
}

std::string while_loading(u64 count) {
  return count == 0 ? "" : fmt::format(", apart from {} while loading", with_separators(count));
}

std::string describe_overruns(const Profile::Game& game) {
  const u64 frames = game.frames();
  if (frames == 0) return "unknown: the main program was not seen to wait for a frame";
  std::string text =
      fmt::format("{} of {}", game.overruns.count == 0 ? "none" : with_separators(game.overruns.count),
                  counted(frames, "game frame"));
  if (game.overruns.count > 0)
    text += fmt::format(", the first in frame {}", game.overruns.first.front().video_frame);
  return text + while_loading(game.loading.count);
}

std::string describe_sound(const Profile::Sound& sound) {
  if (sound.buffers == 0) return "no buffers were asked for";
  const u64 count = sound.underruns.count;
  std::string text = fmt::format("{} in {}", count == 0 ? "no underrun" : counted(count, "underrun"),
                                 counted(sound.buffers, "buffer"));
  if (count > 0) text += fmt::format(", the first in frame {}", sound.underruns.first.front());
  return text + while_loading(sound.underruns_while_loading);
}

std::string function_table(const Profile& profile) {
  constexpr size_t max_rows = 5;
  constexpr size_t name_width = 30;
  const bool has_frames = profile.frames.value_or(0) > 0;
  const std::vector<FunctionCost>& functions = has_frames ? profile.functions_in_frames : profile.functions;
  const Cycle total = has_frames ? profile.cycles_in_frames : profile.cycles;
  std::string text =
      fmt::format("{:<{}}{:>8}{:>10}{:>9}\n", has_frames ? "Share of a frame" : "Share of all cycles",
                  name_width + 2, "self", "in lines", "stalled");
  for (size_t i = 0; i < std::min(functions.size(), max_rows); ++i) {
    const Share& share = functions[i].share;
    const auto part = [&](Cycle cycles) { return percent(cycles, total); };
    text += fmt::format("  {:<{}}{:>8}{:>10}{:>9}\n", clipped_name(share.name, name_width), name_width,
                        part(share.costs.total()), part(functions[i].in_lines),
                        part(share.costs.total() - share.costs[Cause::executing]));
  }
  return text;
}

std::string blame_tables(const LineAddress& wanted, const BlamedLine& line, const LineBlames& all,
                         const Image& image) {
  const auto& [work, blame] = line;
  std::vector<LineName> names;
  names.reserve(all.worst.size());
  for (const auto& [number, worst] : all.worst) names.push_back(worst.work.name);
  std::string text = fmt::format("Frame {}, {}: {}\n", work.frame, describe(work.name),
                                 describe_work(work.cycles, work.budget));
  if (const std::string hint = wanted.hint(work.name, names); !hint.empty())
    text += fmt::format("  {}\n", hint);
  for (const std::string& sentence : advise(blame, work.budget, image))
    text += fmt::format("  > {}\n", sentence);
  for (const auto& [title, shares] : blame.tables(image.symbols)) text += table(title, shares, work.cycles);
  return text;
}

}  // namespace

std::string longest_overruns_text(const RunResult& result) {
  std::string text;
  for (const GameFrameProfile& slow : result.longest_overruns) {
    text += fmt::format("  {}\n    in   {}\n", describe_overrun(slow, result.timing.mode),
                        list_of(slow.blame.by(Grouping::inlined, slow.profile.symbols), slow.frame.logic));
    if (const std::optional<Culprit> culprit = find_culprit(slow.profile))
      text += fmt::format("    >    {} go to {}\n", counted(culprit->cycles, "cycle"), culprit->describe());
  }
  return text;
}

std::string field(std::string_view label, std::string_view text) {
  return fmt::format("{:<11}{}\n", label, text);
}

std::string blame_summary(const RunResult& result, const LineWork& work) {
  constexpr size_t max_advice = 2;
  const Blame* blame = result.blame_of(work);
  if (blame == nullptr) return "";
  const Symbols& symbols = result.image.symbols;
  std::string text =
      fmt::format("    in   {}\n    by   {}\n", list_of(blame->by(Grouping::inlined, symbols), work.cycles),
                  list_of(by_cause(blame->costs), work.cycles));
  const std::vector<std::string> advice = advise(*blame, work.budget, result.image);
  for (size_t i = 0; i < std::min(advice.size(), max_advice); ++i)
    text += fmt::format("    >    {}\n", advice[i]);
  return text;
}

std::string describe_overrun(const GameFrameProfile& slow, const VideoMode& mode) {
  const double length = static_cast<double>(slow.frame.busy) / mode.lines / mode.line_cycles;
  return fmt::format("frame {}: busy for {:.1f} video frames, with {}{} of logic", slow.frame.video_frame,
                     length, slow.is_cut() ? "over " : "", counted(slow.frame.logic, "cycle"));
}

std::vector<std::pair<std::string, std::string>> profile_facts(const RunResult& result) {
  std::vector<std::pair<std::string, std::string>> facts;
  const Profile::Game& game = result.game;
  if (game.free.count > 0) facts.emplace_back("Game logic", describe_game(game, result.timing.mode));
  if (game.free.count > 0 || game.frames() > 0) facts.emplace_back(overruns_label, describe_overruns(game));
  if (!result.profile) return facts;
  const Profile& profile = *result.profile;
  if (profile.has_sound_interrupts) facts.emplace_back("Sound", describe_sound(profile.sound));
  const std::string room = result.image.symbols.empty() ? "" : " of " + with_separators(result.stack.size);
  facts.emplace_back("Stack", "at most " + counted(profile.stack_used, "byte") + room);
  return facts;
}

std::string profile_summary(const RunResult& result) {
  std::string text;
  for (const auto& [label, fact] : profile_facts(result))
    text += field(label, fact) + (label == overruns_label ? longest_overruns_text(result) : "");
  if (!result.profile) return text;
  const Profile& profile = *result.profile;
  text += '\n' + function_table(profile);
  for (const LineAddress& wanted : profile.lines.wanted) {
    const std::vector<const BlamedLine*> lines = profile.lines.at(wanted);
    for (const BlamedLine* line : lines)
      text += '\n' + blame_tables(wanted, *line, profile.lines, result.image);
    if (lines.empty()) {
      text += fmt::format("\nFrame {}, {}: it had no line interrupt of its own in this run\n", wanted.frame,
                          wanted.line->describe());
    }
  }
  return text;
}

}  // namespace beamsim
