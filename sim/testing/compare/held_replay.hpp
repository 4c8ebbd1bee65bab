#pragma once

#include "sim/machine/plain_state.hpp"
#include "sim/session/session.hpp"

namespace beamsim {

/// Draws the frames that a session would have drawn if its main program had been held since some moment. They
/// show no game logic at work, while all that the handlers count goes on as it did.
class HeldReplay {
 public:
  explicit HeldReplay(Session& session) : session_(session) {}

  /// The moment is the session's present.
  void hold_from_now();
  /// The picture of that frame, as sent. It is empty if there is none, or if a later one has been asked for.
  Picture picture_of(u64 frame);

 private:
  Session& session_;
  PlainState state_;
  std::unique_ptr<Machine> replay_;
  bool is_loaded_ = false;
};

}  // namespace beamsim
