#pragma once

#include <array>
#include <future>

namespace beamsim {

/// Calls `task` for two builds at once, and gives both results. Builds with an extension take turns, since
/// Verilator's models share some global state.
template <class Build, class Task>
auto on_both(Build& a, Build& b, const Task& task) {
  const std::launch policy = b.session.extension() != nullptr ? std::launch::deferred : std::launch::async;
  auto of_b = std::async(policy, [&] { return task(b); });
  auto of_a = task(a);
  return std::array{std::move(of_a), of_b.get()};
}

}  // namespace beamsim
