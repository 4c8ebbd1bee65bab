#pragma once

#include <string>
#include <string_view>

#include "base/types.hpp"

namespace beamsim {

/// Some editors start a UTF-8 file with it.
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// "12,345".
std::string with_separators(i64 number);
/// "1 line", "1,200 lines".
std::string counted(u64 count, std::string_view noun);

/// "18 KB", "12 bytes".
std::string describe_size(u32 bytes);
/// "12%".
std::string percent(double part, double whole);
/// With every control character but white space replaced, so that it sends a terminal no commands.
std::string sanitise(std::string_view text);
/// As one word of a shell's command.
std::string shell_word(const std::string& text);

}  // namespace beamsim
