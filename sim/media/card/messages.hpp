#pragma once

#include <set>
#include <string>
#include <utility>

#include "sim/media/card/host_card.hpp"

namespace beamsim::card {

/// Tells each message once, since firmware repeats a read and the window repeats a save.
class Messages {
 public:
  explicit Messages(Tell tell) : tell_(std::move(tell)) {}

  void tell(const std::string& message) {
    if (told_.insert(message).second) tell_(message);
  }
  void tell_failure(const std::string& message) {
    if (failures_.insert(message).second) tell_(message);
  }
  /// After a save that did not fail, the same failure is news again.
  void clear_failures() { failures_.clear(); }

 private:
  Tell tell_;
  std::set<std::string> told_;
  std::set<std::string> failures_;
};

}  // namespace beamsim::card
