#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "debugger_ui/control/focus.hpp"
#include "debugger_ui/control/player.hpp"
#include "debugger_ui/panels/code_view.hpp"
#include "sim/host/input_file.hpp"

namespace beamsim::ui {
namespace {

/// Sources that were built elsewhere are sought by ever shorter ends of their path, in the ELF file's folder
/// and the one above.
std::string locate(const std::string& recorded, std::string_view elf) {
  const std::string folder(elf.substr(0, elf.rfind('/') + 1));
  if (access(recorded.c_str(), R_OK) == 0) return recorded;
  for (size_t slash = 0; slash != std::string::npos; slash = recorded.find('/', slash + 1)) {
    for (const char* way : {"./", "../"}) {
      std::string path = folder + way + recorded.substr(slash);
      if (access(path.c_str(), R_OK) == 0) return path;
    }
  }
  throw UserError(fmt::format(
      "{} was not found, there or beside the ELF file. The disassembly names the lines.", recorded));
}

std::vector<std::string> read_source(const std::string& path) {
  constexpr u64 max_bytes = 8 << 20;
  constexpr size_t max_line_length = 400;
  constexpr size_t tab_stop = 4;
  const InputFile file(path);
  file.refuse_above(max_bytes, "a source file");
  const std::string contents = file.head(file.size());
  std::vector<std::string> lines(1);
  for (const char letter : std::string_view(contents).substr(
           contents.starts_with(byte_order_mark) ? byte_order_mark.size() : 0)) {
    std::string& line = lines.back();
    if (letter == '\n') {
      lines.emplace_back();
    } else if (line.size() < max_line_length && letter == '\t') {
      line.append(tab_stop - line.size() % tab_stop, ' ');
    } else if (line.size() < max_line_length && letter != '\r' && letter != '\0') {
      line += letter;
    }
  }
  return lines;
}

/// Colours C well enough to find one's way in it.
struct Highlighter {
  /// Takes the next token off `rest`.
  std::pair<std::string_view, ImU32> take(std::string_view& rest) {
    const auto [length, in] = classify(rest);
    const std::string_view token = rest.substr(0, length);
    rest.remove_prefix(token.size());
    return {token, in};
  }

  std::pair<size_t, ImU32> classify(std::string_view rest) {
    constexpr std::string_view keywords =
        " break case const continue default do else enum extern for goto if inline return sizeof static "
        "struct "
        "switch typedef union volatile while ";
    constexpr std::string_view types = " bool char double float int long short signed unsigned void ";
    if (in_comment || rest.starts_with("/*")) {
      const size_t end = rest.find("*/", in_comment ? 0 : 2);
      in_comment = end == std::string_view::npos;
      return {in_comment ? end : end + 2, colour::faint};
    }
    if (rest.starts_with("//")) return {rest.size(), colour::faint};
    if (rest[0] == '"' || rest[0] == '\'') {
      size_t end = 1;
      while (end < rest.size() && rest[end] != rest[0]) end += rest[end] == '\\' ? 2 : 1;
      return {end + 1, colour::good};
    }
    const auto in_word = [](u8 letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter == '#' || letter > 127;
    };
    const std::string word(rest.begin(), std::ranges::find_if_not(rest, in_word));
    const auto is_among = [&](std::string_view list) {
      return list.find(' ' + word + ' ') != std::string_view::npos;
    };
    if (word.empty()) return {1, colour::text};
    if (std::isdigit(static_cast<u8>(word[0])) != 0) return {word.size(), colour::orange};
    if (word[0] == '#' || is_among(keywords)) return {word.size(), colour::violet};
    return {word.size(), word.ends_with("_t") || is_among(types) ? colour::cyan : colour::text};
  }

  bool in_comment = false;
};

class SourcePanel : public CodeView {
  std::optional<size_t> load(Workbench& bench, u32 address) override {
    const std::optional<SourceLine> source =
        bench.focus.code.source ? bench.focus.code.source : bench.symbols().line_at(address);
    if (!source) {
      caption = bench.symbols().has_lines()
                    ? fmt::format("No source line is known for {}.", bench.symbols().describe(address))
                    : "Source needs an ELF file that was built with -g: open it, keep it beside the image, "
                      "or give it with --elf.";
      return std::nullopt;
    }
    try {
      if (file_ != source->file || session_ != bench.player.sessions_opened())
        read(source->file, bench.symbols().path());
      session_ = bench.player.sessions_opened();
    } catch (const UserError& error) {
      caption = error.what();
      return std::nullopt;
    }
    caption = file_.substr(file_.rfind('/') + 1);
    return std::clamp<size_t>(source->line, 1, lines_.size()) - 1;
  }

  void read(const std::string& file, std::string_view elf) {
    lines_ = read_source(locate(file, elf));
    file_ = file;
    starts_.clear();
    Highlighter highlighter;
    for (std::string_view rest : lines_) {
      starts_.push_back(highlighter);
      while (!rest.empty()) highlighter.take(rest);
    }
  }

  size_t rows() const override { return lines_.size(); }

  std::optional<size_t> row_of(Workbench& bench, u32 address) const override {
    const std::optional<SourceLine> source = bench.symbols().line_at(address);
    return source && source->file == file_ && source->line <= rows() ? std::optional(source->line - 1)
                                                                     : std::nullopt;
  }

  Breakpoint breakpoint_at(size_t row) const override {
    return Breakpoint::at(SourceLine{file_, static_cast<unsigned>(row + 1)});
  }

  float draw_row(Workbench& /*bench*/, size_t row, ImVec2 at) override {
    const std::string number = fmt::format("{:4}  ", row + 1);
    draw_text(at, with_alpha(colour::faint, 150), number);
    float width = width_of(number);
    Highlighter highlighter = starts_[row];
    for (std::string_view rest = lines_[row]; !rest.empty();) {
      const auto [token, in] = highlighter.take(rest);
      draw_text(at + ImVec2(width, 0), in, token);
      width += width_of(token);
    }
    return width;
  }

  std::string file_;
  u64 session_ = 0;
  std::vector<std::string> lines_;
  std::vector<Highlighter> starts_;  // The highlighter's state at the start of each line.
};

}  // namespace

std::unique_ptr<Panel> make_source_panel() { return std::make_unique<SourcePanel>(); }

}  // namespace beamsim::ui
