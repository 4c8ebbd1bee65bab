#pragma once

#include <map>

#include "sim/machine/machine.hpp"

namespace beamsim {

/// Puts the sound mixer's interrupt off while the game's logic is at work, for as long as its buffer allows.
/// A note then starts in the same buffer whatever the game's speed. That changes the run, as parking does.
/// The mixer is taken to be the handler that takes longest, of those that come no more than every 2 ms.
class MixerDelay : CpuObserver {
 public:
  explicit MixerDelay(Machine& machine) : machine_(machine) { machine.observe(*this); }

  /// Call these between runs: as a game frame begins, and then about once a millisecond.
  void begin();
  void update(bool has_logic_ended);

  /// The second in which the logic first went on for longer than the mixer could wait.
  std::optional<double> first_outlasted() const { return first_outlasted_; }

  /// How many more buffers it has filled than the other's mixer in the same time.
  i64 lead_over(const MixerDelay& other) const;
  /// Keeps the mixer from running until that many more buffers have been played.
  void hold_for(u64 buffers);
  /// Whether the mixer is back at its pace after that.
  bool has_settled() const;

 private:
  /// Its latest call.
  struct Handler {
    Cycle raised = 0;
    Cycle started = 0;
    Cycle period = 0;
    Cycle duration = 0;
    u64 calls = 0;
  };

  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;
  /// Its interrupt line.
  std::optional<unsigned> find_mixer() const;
  void delay(unsigned line, Cycle limit);
  Cycle millisecond() const { return machine_.context().clock.cycles_in(0.001); }

  Machine& machine_;
  std::map<unsigned, Handler> handlers_;  // By interrupt line.
  std::optional<unsigned> delayed_;
  Cycle limit_ = 0;
  Cycle held_until_ = 0;
  std::optional<double> first_outlasted_;
};

}  // namespace beamsim
