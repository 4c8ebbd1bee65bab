#include "app/describe.hpp"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "base/user_error.hpp"
#include "completions.hpp"
#include "sim/media/demos/demos.hpp"

namespace beamsim {
namespace {

/// One line of roff that shows `text` as it is, without its indentation.
std::string roff_line(std::string_view text) {
  std::string line;
  for (const char letter : text.substr(std::min(text.find_first_not_of(' '), text.size()))) {
    if (letter == '-' || letter == '\\') line += '\\';
    line += letter;
  }
  return line.empty() ? "" : "\\&" + line + '\n';
}

struct ManPage {
  std::string synopsis;
  std::string body;
  std::set<std::string>
      rows;  ///< Of the help so far, so that an option of several commands is explained once.
};

/// The help has paragraphs, headings, and tables with a term and its meaning. A long term has its meaning on
/// the next line, further indented.
void add_help(ManPage& page, const std::string& help) {
  constexpr std::string_view usage = "Usage: ";
  std::istringstream lines(help);
  for (std::string line; std::getline(lines, line);) {
    const size_t indent = line.find_first_not_of(' ');
    const size_t gap = std::min(line.find("  ", 2), line.size());
    const bool is_repeat = line.starts_with("  -") && !page.rows.insert(line).second;
    if (line.starts_with(usage)) {
      page.synopsis += ".br\n" + roff_line(line.substr(usage.size()));
    } else if (indent == 2 && is_repeat) {
      page.body += ".TP\n.B " + roff_line(line.substr(0, gap)) + "As above.\n";
    } else if (indent == 2) {
      page.body += ".TP\n.B " + roff_line(line.substr(0, gap)) + roff_line(line.substr(gap));
    } else if (indent == 0 && line.ends_with(':')) {
      page.body += ".SS " + roff_line(line.substr(0, line.size() - 1));
    } else {
      page.body += (indent == 0 ? ".PP\n" : "") + roff_line(line);
    }
  }
}

std::string man_page(const std::vector<CommandHelp>& commands) {
  ManPage parts;
  for (const auto& [name, help] : commands) {
    parts.body += name.empty() ? ".SH DESCRIPTION\n" : ".SH beamsim " + name + '\n';
    add_help(parts, help);
  }
  std::string page = ".TH BEAMSIM 1 \"\" \"beamsim " BEAMSIM_VERSION
                     "\"\n.nh\n.ad l\n.SH NAME\nbeamsim \\- " BEAMSIM_SUMMARY "\n.SH SYNOPSIS\n" +
                     parts.synopsis + parts.body;
  page += ".SH DEMOS\n";
  for (const Demo& demo : demos()) page += ".TP\n.B " + roff_line(demo.name) + roff_line(demo.summary);
  return page +
         ".SH SEE ALSO\nThe manual begins at \\fIshare/doc/beamsim/README.md\\fR, under the prefix that "
         "holds the program.\n";
}

}  // namespace

std::string describe_program(const std::string& format, const std::vector<CommandHelp>& commands) {
  if (format == "man") return man_page(commands);
  if (format == "bash") return bash_completion;
  if (format == "zsh") return zsh_completion;
  throw UserError(fmt::format("'{}' is not man, bash or zsh", format));
}

}  // namespace beamsim
