#include "app/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "sim/machine/boards/board.hpp"
#include "sim/machine/input/input_names.hpp"
#include "sim/media/demos/demos.hpp"

namespace beamsim {
namespace {

using Argument = CommandHelp::Argument;
using Commands = std::vector<CommandHelp>;

/// What a shell should offer for an argument.
struct Offer {
  std::string words;
  bool files = false;
};

template <class List, class Name>
std::string words_of(const List& list, Name name) {
  std::string words;
  for (const auto& item : list) {
    const std::string_view word = std::invoke(name, item);
    words += fmt::format("{}{}", words.empty() ? "" : " ", word);
  }
  return words;
}

Offer offer_for(const Argument& argument) {
  if (argument.name == "--board") return {words_of(boards::all, &Board::name)};
  if (argument.name == "IMAGE") return {words_of(demos(), &Demo::name), true};
  if (argument.value == "DEVICE") return {words_of(usb_kind_names.entries(), &NameTable::Entry::name)};
  if (argument.value.find('|') != std::string::npos) {
    std::string words = argument.value;
    std::ranges::replace(words, '|', ' ');
    return {words};
  }
  return {"", !argument.is_option() || argument.value.starts_with("FILE") || argument.value == "PATH"};
}

std::string command_names(const Commands& commands) {
  return words_of(std::span(commands).subspan(1), &CommandHelp::name);
}

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char letter : text)
    escaped += fmt::format("{}{}", before.find(letter) != before.npos ? "\\" : "", letter);
  return escaped;
}

std::string roff(std::string_view text) { return "\\&" + with_backslashes(text, "-\\"); }

std::string single_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string man_usage(const CommandHelp& command) {
  std::string usage = fmt::format("\\fBbeamsim{}{}\\fR", command.name.empty() ? "" : " ", command.name);
  if (std::ranges::count_if(command.arguments, &Argument::is_option) > 1) usage += " [\\fIOPTIONS\\fR]";
  for (const Argument& argument : command.arguments) {
    if (argument.is_option()) continue;
    usage += fmt::format(fmt::runtime(argument.required ? " \\fI{}\\fR" : " [\\fI{}\\fR]"), argument.name);
  }
  return usage;
}

/// Those that the program takes without a command are described only once.
std::string man_arguments(const CommandHelp& command, const CommandHelp& program) {
  std::string shared;
  std::string own;
  for (const Argument& argument : command.arguments) {
    if (&command == &program || std::ranges::count(program.arguments, argument) == 0) {
      own += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(argument.name), roff(argument.value),
                         roff(argument.summary));
    } else if (argument.is_option() && argument.name != "--help") {
      shared += fmt::format("{}\\fB\\%{}\\fR", shared.empty() ? ".PP\nAs without a command:\n" : ",\n",
                            roff(argument.name));
    }
  }
  return shared + (shared.empty() ? "" : ".\n") + own;
}

}  // namespace

std::string man_page(const Commands& commands, const std::string& exit_statuses) {
  const CommandHelp& program = commands.front();
  std::string page = ".TH BEAMSIM 1 \"\" \"beamsim " BEAMSIM_VERSION
                     "\"\n.nh\n.ad l\n.SH NAME\nbeamsim \\- " BEAMSIM_SUMMARY "\n.SH SYNOPSIS\n";
  for (const CommandHelp& command : commands) page += man_usage(command) + "\n.br\n";
  page += fmt::format(".SH DESCRIPTION\n{}\n.SH OPTIONS\n{}.SH COMMANDS\n", roff(program.summary),
                      man_arguments(program, program));
  for (const CommandHelp& command : std::span(commands).subspan(1))
    page +=
        fmt::format(".SS {}\n{}.\n{}", command.name, roff(command.summary), man_arguments(command, program));
  page += ".SH DEMOS\n";
  for (const Demo& demo : demos()) page += fmt::format(".TP\n.B {}\n{}\n", demo.name, roff(demo.summary));

  page += ".SH EXIT STATUS\n";
  std::istringstream statuses(exit_statuses);
  std::string meaning;
  for (int status = 0; statuses >> status >> std::ws && std::getline(statuses, meaning);)
    page += fmt::format(".TP\n.B {}\n{}\n", status, roff(meaning));
  return page +
         ".SH SEE ALSO\nThe manual begins at \\fIshare/doc/beamsim/README.md\\fR, under the prefix that "
         "holds the program.\n";
}

std::string bash_completion(const Commands& commands) {
  std::string values;
  std::string rest;
  for (const CommandHelp& command : commands) {
    std::string options;
    Offer positional;
    for (const Argument& argument : command.arguments) {
      const Offer offer = offer_for(argument);
      if (!argument.is_option()) {
        positional = {positional.words + offer.words, positional.files || offer.files};
        continue;
      }
      options += argument.name + " ";
      if (argument.value.empty() || argument.value.starts_with('[')) continue;
      values += fmt::format("    '{} {}') words='{}' files={} ;;\n", command.name, argument.name, offer.words,
                            offer.files);
    }
    rest += fmt::format("    '{} '*) options='{}' words='{}' files={} ;;\n", command.name, options,
                        positional.words, positional.files);
  }
  return fmt::format(R"bash(# Completion of beamsim for bash, as 'beamsim describe bash' prints it.
_beamsim() {{
  local commands='{}' command='' options='' words='' files=false word
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $command || " $commands " != *" $word "* ]] || command=$word
  done
  case "$command $3" in
{}{}  esac
  ((COMP_CWORD > 1)) || words+=" $commands"
  [[ $2 != -* ]] || words=$options files=false
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2"; ! $files || compgen -f -- "$2")
}}
complete -o filenames -F _beamsim beamsim
)bash",
                     command_names(commands), values, rest);
}

std::string zsh_completion(const Commands& commands) {
  std::string cases;
  std::string summaries;
  for (const CommandHelp& command : commands) {
    if (!command.name.empty())
      summaries += fmt::format("  {}\n", single_quoted(command.name + ":" + command.summary));
    cases += fmt::format("  '{}') specs=(\n", command.name);
    for (const Argument& argument : command.arguments) {
      const auto [words, files] = offer_for(argument);
      const std::string action = words.empty() ? (files ? "_files" : " ")
                                 : files       ? fmt::format("{{_files; compadd {}}}", words)
                                               : fmt::format("({})", words);
      std::string spec = fmt::format(":{}:{}", argument.name, action);
      if (argument.is_option()) {
        spec = fmt::format("*{}[{}]", argument.name, with_backslashes(argument.summary, "[]\\"));
        if (!argument.value.empty() && !argument.value.starts_with('['))
          spec += fmt::format(":{}:{}", with_backslashes(argument.value, ":"), action);
      }
      cases += fmt::format("    {}\n", single_quoted(spec));
    }
    cases += "  ) ;;\n";
  }
  return fmt::format(R"zsh(#compdef beamsim
# Completion of beamsim for zsh, as 'beamsim describe zsh' prints it.
local command specs commands=(
{})
if ((CURRENT == 2)); then
  _describe command commands
elif ((${{${{commands%%:*}}[(Ie)$words[2]]}})); then
  command=$words[2]
  shift words
  ((CURRENT--))
fi
case $command in
{}esac
_arguments $specs
)zsh",
                     summaries, cases);
}

}  // namespace beamsim
