#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace beamsim {

/// Shows the user one message, on the terminal or in the window.
using Notify = std::function<void(const std::string& message)>;

/// Writes text that may hold names from anywhere, without its control characters. It never throws, since a
/// terminal that has gone must not cost the user the files.
void print_text(std::FILE* stream, std::string_view text);
/// True if standard output is a file and did not get everything. The reader of a pipe may leave early.
bool standard_output_has_failed();
/// Prints a line to standard error, after the name of the program.
void tell_user(std::string_view message);
/// Tells the user if `save` fails, and returns false then, so that one file does not cost the others.
bool try_saving(const std::function<void()>& save);

}  // namespace beamsim
