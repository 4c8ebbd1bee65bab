#include "debugger_ui/control/host_clock.hpp"

#include <chrono>

namespace beamsim::ui {

double host_seconds() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace beamsim::ui
