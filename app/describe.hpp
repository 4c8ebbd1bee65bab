#pragma once

#include <string>
#include <vector>

namespace beamsim {

/// What `--help` prints for one command.
struct CommandHelp {
  std::string name;  ///< Empty for the program without a command, which comes first.
  std::string text;
};

/// The man page, which is the help of every command, or a script from packaging/ for a shell's completions.
/// Throws `UserError` unless `format` is "man", "bash" or "zsh".
std::string describe_program(const std::string& format, const std::vector<CommandHelp>& commands);

}  // namespace beamsim
