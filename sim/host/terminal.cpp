#include "sim/host/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/user_error.hpp"

namespace beamsim {

void print_text(std::FILE* stream, std::string_view text) {
  std::fputs(sanitise(text).c_str(), stream);
  std::fflush(stream);
}

bool standard_output_has_failed() {
  std::fflush(stdout);
  return std::ferror(stdout) != 0 && lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
}

void tell_user(std::string_view message) { print_text(stderr, fmt::format("beamsim: {}\n", message)); }

bool try_saving(const std::function<void()>& save) {
  try {
    save();
    return true;
  } catch (const UserError& error) {
    tell_user(error.what());
    return false;
  }
}

}  // namespace beamsim
