#include "sim/analysis/program/message_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <utility>

#include "sim/analysis/program/sdk_functions.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim {
namespace {

constexpr int longest = MessageLog::max_length;

std::optional<std::string> text_at(const Machine& machine, u32 address) {
  if (address == 0 || !machine.memory_map().holding(address)) return std::nullopt;
  std::string text;
  for (; text.size() < longest; ++address) {
    const auto byte = static_cast<char>(machine.peek_part(address, 1));
    if (byte == '\0') break;
    text += byte;
  }
  return text;
}

/// printf, on the arguments of a call that is about to begin. The host's printf gets only conversions that
/// are put together here, never the firmware's own text.
class Formatter {
 public:
  Formatter(const Machine& machine, std::string_view format) : machine_(machine), rest_(format) {}

  std::string run() {
    std::string text;
    while (!rest_.empty() && text.size() < longest) {
      const char character = take();
      text += character == '%' ? convert() : std::string(1, character);
    }
    return text.substr(0, longest);
  }

 private:
  char take() {
    const char character = rest_.empty() ? '\0' : rest_.front();
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return character;
  }
  std::string take_any(std::string_view characters) {
    std::string taken;
    while (!rest_.empty() && characters.find(rest_.front()) != std::string_view::npos) taken += take();
    return taken;
  }
  int take_number() {
    if (!take_any("*").empty()) return std::clamp(static_cast<int>(word()), -longest, longest);
    int number = 0;
    for (const char digit : take_any("0123456789")) number = std::min(10 * number + digit - '0', longest);
    return number;
  }

  /// Arguments are in r0 to r3 and then on the stack, and those of 64 bits start at an even place.
  u32 word() {
    constexpr unsigned in_registers = 4;
    const unsigned index = next_++;
    if (index < in_registers) return machine_.reg(index);
    return machine_.peek(machine_.reg(sp) + 4 * (index - in_registers)).value_or(0);
  }
  u64 double_word() {
    next_ += next_ % 2;
    const u64 low = word();
    return low | u64{word()} << 32;
  }
  long long integer(std::string_view length, bool is_signed) {
    if (length == "ll" || length == "j") return static_cast<long long>(double_word());
    const unsigned width = length == "hh" ? 8 : length == "h" ? 16 : 32;
    const u32 value = word() & low_bits(width);
    return is_signed ? static_cast<i32>(sign_extend(value, width)) : static_cast<long long>(value);
  }

  std::string convert() {
    const std::string_view before = rest_;
    const std::string flags = take_any("-+ #0");
    const int width = take_number();
    const int precision = take_any(".").empty() ? -1 : take_number();
    const std::string length = take_any("hljztL");
    const char kind = take();
    const auto print = [&](std::string_view conversion, auto value) {
      std::array<char, longest + 1> buffer{};
      std::snprintf(buffer.data(), buffer.size(), fmt::format("%{}*.*{}", flags, conversion).c_str(), width,
                    precision, value);
      return std::string(buffer.data());
    };
    const auto is_one_of = [&](std::string_view kinds) { return kinds.find(kind) != std::string_view::npos; };
    if (is_one_of("diuoxX")) return print(fmt::format("ll{}", kind), integer(length, is_one_of("di")));
    if (is_one_of("fFeEgGaA")) return print({&kind, 1}, std::bit_cast<double>(double_word()));
    if (kind == 'c') return print("s", std::string(1, static_cast<char>(word())).c_str());
    if (kind == 'p') return print("s", fmt::format("{:#x}", word()).c_str());
    if (kind == 's') {
      const u32 address = word();
      return print("s",
                   text_at(machine_, address).value_or(address == 0 ? "(null)" : "(bad pointer)").c_str());
    }
    if (kind == 'n') word();
    return kind == '%' ? "%" : fmt::format("%{}", before.substr(0, before.size() - rest_.size()));
  }

  const Machine& machine_;
  std::string_view rest_;
  unsigned next_ = 1;
};

}  // namespace

MessageLog::MessageLog(Machine& machine, const Symbols& symbols, std::function<void(std::string_view)> show)
    : machine_(machine), symbols_(symbols), address_(symbols.address_of("message")), show_(std::move(show)) {
  if (!address_ || symbols.function_at(*address_) == nullptr) return;
  machine.observe(*this);
  machine.add_breakpoint(*address_);
}

void MessageLog::breakpoint_reached(u32 address) {
  if (address != address_ || !symbols_.covers(address) || !is_empty_and_variadic(machine_, address)) return;
  if (!has_room()) {
    machine_.context().findings.note(
        "log-limit", "message() is called for more than 64 KB of text a second, so some calls are not shown");
  } else if (const std::optional<std::string> format = text_at(machine_, machine_.reg(0))) {
    const std::string text = Formatter(machine_, *format).run();
    room_ -= static_cast<double>(text.size());
    show_(text);
  }
}

bool MessageLog::has_room() {
  const double seconds = machine_.context().clock.seconds_at(machine_.now());
  const double elapsed = std::max(seconds - last_call_seconds_, 0.0);
  last_call_seconds_ = seconds;
  room_ = std::min(room_ + elapsed * bytes_a_second, max_burst_bytes);
  return room_ > 0;
}

}  // namespace beamsim
