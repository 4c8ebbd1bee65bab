#pragma once

#include <functional>
#include <string>

#include "sim/machine/machine.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

/// Formats the calls of the SDK's `message(format, ...)`, which does nothing on the board. It costs no
/// cycles.
class MessageLog : CpuObserver {
 public:
  /// A longer message is cut.
  static constexpr size_t max_length = 1024;
  /// The log takes this much at once, and gains room again at this rate a simulated second.
  static constexpr double max_burst_bytes = 1024 * 1024;
  static constexpr double bytes_a_second = 64 * 1024;

  MessageLog(Machine& machine, const Symbols& symbols, std::function<void(std::string_view)> show);

 private:
  void breakpoint_reached(u32 address) override;
  bool has_room();

  Machine& machine_;
  const Symbols& symbols_;
  std::optional<u32> address_;
  std::function<void(std::string_view)> show_;
  double room_ = max_burst_bytes;
  double last_call_seconds_ = 0;
};

}  // namespace beamsim
