#pragma once

#include <array>

#include "sim/debug/history/timeline.hpp"

namespace beamsim {

/// Pad buttons that are set for stepped frames. They go through the input history, as a player's do.
class HeldButtons : NonCopyable {
 public:
  HeldButtons(Session& session, Timeline& timeline) : session_(session), timeline_(timeline) {}

  /// For each pad, a bit for each `UsbGamepad::Button`.
  std::array<u16, 2> wanted{};

  /// Presses what is wanted, and lets go of what is no longer wanted and has been polled.
  void update(bool at_sync_edge);

 private:
  std::vector<InputEvent> take_changes(unsigned pad);

  Session& session_;
  Timeline& timeline_;
  std::array<u16, 2> pressed_{};
};

}  // namespace beamsim
