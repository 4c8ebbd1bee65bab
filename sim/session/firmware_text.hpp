#pragma once

#include <cstdio>
#include <functional>
#include <string_view>

#include "sim/machine/machine.hpp"

namespace beamsim {

/// Puts the firmware's text on the terminal: semihosting, the serial port, and whatever `write` is given.
class FirmwareText : CpuObserver {
 public:
  /// Nothing is printed if `stream` is null.
  FirmwareText(Machine& machine, std::FILE* stream);

  void write(std::string_view text) { write_to(output_, text); }
  /// The last text did not end with a line break.
  bool is_mid_line() const { return mid_line_; }

  /// Gets a copy of all text.
  std::function<void(std::string_view)> on_text;
  /// If it is set, it gets what the serial port sends, in place of the terminal.
  std::function<void(u8 byte)> on_serial;
  /// Called once before the next text is printed, so that a progress line can be erased.
  std::function<void()> before_next_text;

 private:
  struct Stream {
    explicit Stream(std::FILE* opened);

    std::FILE* file;
    bool is_terminal;
  };

  void semihosting_output(std::string_view text) override { write(text); }
  void semihosting_error(std::string_view text) override;
  void write_to(Stream stream, std::string_view text);

  Stream output_;
  Stream errors_{stderr};
  bool mid_line_ = false;
};

}  // namespace beamsim
