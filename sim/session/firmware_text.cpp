#include "sim/session/firmware_text.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "sim/machine/boards/console.hpp"

namespace beamsim {

FirmwareText::Stream::Stream(std::FILE* opened)
    : file(opened), is_terminal(opened != nullptr && isatty(fileno(opened)) != 0) {}

FirmwareText::FirmwareText(Machine& machine, std::FILE* stream) : output_(stream) {
  machine.observe(*this);
  machine.console().listen_to_serial([this](u8 byte) {
    if (on_serial) {
      on_serial(byte);
    } else {
      write(std::string(1, static_cast<char>(byte)));
    }
  });
}

void FirmwareText::semihosting_error(std::string_view text) {
  if (output_.file != nullptr) std::fflush(output_.file);  // The two streams may share a terminal.
  write_to(errors_, text);
}

void FirmwareText::write_to(Stream stream, std::string_view text) {
  if (on_text) on_text(text);
  if (output_.file == nullptr || text.empty()) return;
  if (before_next_text) before_next_text();
  before_next_text = nullptr;
  mid_line_ = text.back() != '\n';
  const std::string shown = stream.is_terminal ? sanitise(text) : std::string(text);
  std::fwrite(shown.data(), 1, shown.size(), stream.file);
}

}  // namespace beamsim
