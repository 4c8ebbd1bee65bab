#include "sim/host/signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace beamsim {
namespace {

using HostClock = std::chrono::steady_clock;

/// `timeout` signals both its command and its process group, so one Ctrl-C can arrive twice within a moment.
constexpr std::chrono::milliseconds repeat_window{200};

std::atomic<bool> interrupted = false;
std::atomic<HostClock::time_point> first_ctrl_c = HostClock::time_point::max();

void handle(int signal) {
  interrupted = true;
  if (signal != SIGINT) return;
  const HostClock::time_point now = HostClock::now();
  if (now < first_ctrl_c.load()) {
    first_ctrl_c = now;
  } else if (now - first_ctrl_c.load() > repeat_window) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

void catch_interruptions() {
  std::signal(SIGINT, handle);
  std::signal(SIGTERM, handle);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, handle);
  // A reader that stops early, such as head, must not cost the user the files.
  std::signal(SIGPIPE, SIG_IGN);
}

bool is_interrupted() { return interrupted; }

}  // namespace beamsim
