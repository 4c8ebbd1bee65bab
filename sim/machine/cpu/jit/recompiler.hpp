#pragma once

#include <unordered_map>

#include "sim/machine/cpu/jit/backend.hpp"

namespace beamsim::jit {

/// Runs hot code as host code, with the same results as Unicorn and `Issuer`, cycle for cycle.
///
/// Each translation is specialised on the `Position` at which it starts, and on the memory that each access
/// goes to. Translations are made when first reached, and are then linked to jump straight to one another.
class Recompiler : NonCopyable {
 public:
  /// If it is wanted and cannot work here, it says why in a note among the findings.
  Recompiler(Context& context, CpuState& state, Bus& bus, CodeCache& code, Probes& probes, bool wanted);

  /// The unsigned difference is large once a suspension is over, and also after a rewind to before it.
  bool active() const { return backend_ != nullptr && suspended_until_ - runtime_.state.now > suspension; }
  /// Runs towards the horizon. Returns false if the next instruction is due now and must run on Unicorn.
  bool run();
  /// After a stop at the horizon, `run` goes on in the same translation, which relies on all that it has
  /// checked. This must be called if anything but events has changed the CPU since.
  void abandon_pause() { paused_ = nullptr; }
  void invalidate_all();
  /// Goes over to the translations that log passes, or to those that do not, if tracing has begun or ended.
  /// The others are kept, because tracing is often brief.
  void follow_tracing();
  const Statistics& statistics() const { return runtime_.statistics; }

 private:
  static constexpr Cycle suspension = 50'000;

  struct Key {
    Position position;
    BlockMode mode = BlockMode::trace;
    u32 encoding = 0;  ///< Of a `rewritten` instruction.

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const;
  };
  /// A place where the core has entered host code.
  struct Entry {
    u32 address = ~0U;
    u8 it = 0;
    bool flash_is_busy = false;
    Pipeline pipeline;
    const u8* code = nullptr;
  };

  /// Looks a translation up, or makes it, for which the guest must be at `position`. Empty if none can be
  /// made.
  Translation find(const Position& position, BlockMode mode);
  /// The code for where the guest is, or null.
  const u8* entry();
  const u8* resume();
  const u8* find_entry(Entry& recent, bool flash_is_busy);
  bool is_worth_translating(const Position& position);
  Translation translate(const Trace& trace);
  /// Brings the guest to where the exit leads, and links it if it can. Returns what `run` returns.
  bool follow(const Exit& exit);
  void add_to_jump_table(u32 address);
  bool follow_unlinked(const Exit& exit);
  bool follow_direct(const Exit& exit);
  void link(const Exit& exit, Translation to);
  bool may_link(u32 address) const;
  void forget_entries();

  CodeCache& code_;
  Cycle invalidated_at_ = never;
  Cycle suspended_until_ = 0;
  bool is_full_ = false;
  const Exit* paused_ = nullptr;
  Runtime runtime_;
  TracePlanner planner_;
  std::unique_ptr<Backend> backend_;
  std::unordered_map<Key, Translation, Hash> translations_;
  bool are_traced_ = false;
  std::unordered_map<Key, Translation, Hash> dormant_;  // Those of the other kind.
  std::array<Entry, 4096> entries_;                     // A direct-mapped cache in front of `translations_`.
};

}  // namespace beamsim::jit
