#pragma once

#include <stdexcept>

namespace beamsim {

/// Bad usage or a bad file. The message names the file and the cause, and is shown as it is.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace beamsim
