#pragma once

#include <string>
#include <utility>

#include "base/user_error.hpp"
#include "debugger_ui/control/host_clock.hpp"

namespace beamsim::ui {

/// The message that the window shows for a few seconds. A new one replaces the last.
class Notices {
 public:
  void show(std::string text, bool is_error = false) {
    text_ = std::move(text);
    is_error_ = is_error;
    until_ = host_seconds() + (is_error ? 10 : 4);
  }
  void clear() { until_ = 0; }

  /// Runs `work`. If that throws a `UserError`, it shows the error and returns false.
  template <class Work>
  bool attempt(Work work) {
    try {
      work();
      return true;
    } catch (const UserError& error) {
      show(error.what(), true);
      return false;
    }
  }

  bool is_showing() const { return host_seconds() < until_; }
  const std::string& text() const { return text_; }
  bool is_error() const { return is_error_; }

 private:
  std::string text_;
  bool is_error_ = false;
  double until_ = 0;
};

}  // namespace beamsim::ui
