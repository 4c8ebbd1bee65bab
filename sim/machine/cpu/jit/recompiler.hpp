#pragma once

#include <unordered_map>

#include "sim/machine/cpu/jit/backend.hpp"

namespace beamsim::jit {

/// Runs hot code as host code, with the same results as Unicorn and `Issuer`, cycle for cycle.
///
/// Each translation is specialised on where it starts (`Position`) and on the memory that each access goes
/// to. Translations are made when first reached, and then jump straight to one another.
class Recompiler : NonCopyable {
 public:
  Recompiler(CpuState& state, Bus& bus, CodeCache& code, Scheduler& scheduler, Probes& probes, bool wanted);

  bool active() const { return backend_ != nullptr && resting_until_ - runtime_.state.now > rest; }
  /// Runs towards the horizon. Returns false if the next instruction is due now and is not ours to run.
  bool run();
  void forget_all();

 private:
  static constexpr Cycle rest = 50'000;

  struct Key {
    Position position;
    Pace pace = Pace::fast;

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const;
  };
  struct Recent {
    Key key;
    Translation translation;
  };

  /// Made if need be, for which the registers must be those at `key`. Empty if it cannot be.
  Translation find(const Key& key);
  /// The same for the usual case, the start of a fast translation after a branch. Host code finds it too from
  /// then on.
  const u8* find_branch_target(u32 address);
  const u8* find_entry();
  Translation translate(const Key& key);
  bool follow(const Exit& exit);
  void link(const Exit& exit, Translation to);
  bool may_link(u32 address) const;

  CodeCache& code_;
  Cycle forgot_at_ = never;
  Cycle resting_until_ = 0;
  bool is_full_ = false;
  Runtime runtime_;
  TracePlanner planner_;
  std::unique_ptr<Backend> backend_;
  std::unordered_map<Key, Translation, Hash> translations_;
  std::array<Recent, 1024> recent_;
};

}  // namespace beamsim::jit
